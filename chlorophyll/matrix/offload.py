"""Offers a program with the tile and without, the likelier first."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod

import networkx as nx

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.matrix import prices, profit
from chlorophyll.matrix.buffers import buffer_input
from chlorophyll.matrix.counts import settle_counts
from chlorophyll.matrix.explain import Position, explain, position
from chlorophyll.matrix.lift import lift, needs_zeros
from chlorophyll.matrix.listing import show_commands
from chlorophyll.matrix.offer import Nest, Offer
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.ports import FEWEST_PORTS
from chlorophyll.matrix.relays import join_relays
from chlorophyll.matrix.sinking import sink_stores
from chlorophyll.matrix.transfers import stream_accesses
from chlorophyll.matrix.versions import both_versions, cut_offs
from chlorophyll.matrix.wishes import loops_around, wishes_for
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.faults import report_faults
from chlorophyll.opt.pipeline import STEPS
from chlorophyll.opt.reuse import reuse_elements
from chlorophyll.opt.simplify import tidy
from chlorophyll.source import CompileError, Span
from chlorophyll.tune.schedule import Schedule
from simulator.chip import Chip
from simulator.tile.description import Tile

CLOSE = 3  # estimates within this factor of each other cannot tell which side is faster
MOST_GROUPS = 6  # of arrays, that are each tried on cores
_PREPARING = ("promote", "inline", "count", "narrow", "faults", "resets")


@dataclass(frozen=True)
class _Attempt:
    plan: Plan
    bases: dict[Array, int]
    program: Program
    ns: float
    nests: tuple[Nest, ...]


def offload(program: Program, chip: Chip, goal: str) -> list[Offer]:
    """Raises CompileError if `@mxu` cannot hold. A second offer serves if the first fails or is close."""
    prepared = _prepare(program)
    best, listings, nests = prepared, [], dict[Position, Nest]()
    ns = on_grid = profit.estimate(prepared) if not prepared.functions else 0
    for number, tile in enumerate(chip.tiles if not prepared.functions else ()):
        if len(tile.ports) >= FEWEST_PORTS:
            attempt = _best_for(best, tile, number)
            nests = {position(it.span): it for it in attempt.nests} | {
                k: it for k, it in nests.items() if it.side == "tile"
            }
            if attempt.bases:
                best, ns = attempt.program, attempt.ns
                listings.append(show_commands(best, number, attempt.bases))
    found = tuple(sorted(nests.values(), key=lambda nest: position(nest.span)))
    forced = _check_wishes(prepared, found)
    if best is prepared:
        return [Offer(program, found)]
    with_tile = Offer(join_relays(best), found, "\n".join(listings))
    if forced:
        return [with_tile]
    reason = f"the whole program is estimated at {on_grid:,.0f} ns without the tile, and {ns:,.0f} ns with it"
    without = Offer(program, tuple(nest.left_on_grid(reason) for nest in found))
    first, second = (with_tile, without) if ns < on_grid else (without, with_tile)
    return [first, replace(second, is_close=goal != "time" or max(ns, on_grid) < CLOSE * min(ns, on_grid))]


def _prepare(program: Program) -> Program:
    for step in STEPS:
        if step.name in _PREPARING:
            report_faults(program)
            program = step(program, Schedule())
    return program if program.functions else sink_stores(settle_counts(program))


def _check_wishes(program: Program, nests: Collection[Nest]) -> bool:
    """Returns whether any loop asks for the tile."""
    loops = [op for op in program.walk() if op.kind in (Kind.LOOP, Kind.REPEAT)]
    asking = [op for op in loops if op.span.offload and op.span.offload.side == "mxu"]
    for loop in asking:
        related = {position(op.span) for it in loops if loop in it.walk() for op in (it, *loop.walk())}
        own = [nest for nest in nests if position(nest.span) in related]
        if not any(nest.side == "tile" for nest in own):
            why = next((note for nest in own for note in nest.notes), "the tile cannot be reached from here")
            raise CompileError(f"this loop cannot run on the tile: {why}", loop.span, hint="remove `@mxu`")
    return bool(asking)


def _best_for(program: Program, tile: Tile, number: int) -> _Attempt:
    """Each group of arrays that commands tie together is also tried on cores, with the work on it."""
    barred: set[Array | Span] = {array for array in program.arrays() if array.span.keep}
    starts = dict.fromkeys([program, buffer_input(program, tile.scratchpad // 2)])
    best = min(
        (_attempt(it if it is program else tidy(it), tile, number, barred) for it in starts), key=_rank
    )
    groups = _groups(best)
    for group in groups[:MOST_GROUPS] if len(groups) > 1 else ():
        other = _attempt(best.plan.program, tile, number, barred | group)
        if _rank(other) < _rank(best):
            best, barred = other, barred | group
    if cuts := cut_offs(best.plan):
        small = {position(loop.span): cut.turns for loop, cut in cuts.items()}
        best = replace(
            _attempt(tidy(both_versions(best.plan, cuts)), tile, number, barred, small), ns=best.ns
        )
    return best


def _rank(attempt: _Attempt) -> tuple[int, float]:
    return -sum(move.forced for move in attempt.plan.moves), attempt.ns


def _groups(attempt: _Attempt) -> list[set[Array | Span]]:
    graph = nx.Graph()
    graph.add_nodes_from(array for array in attempt.bases if array in attempt.plan.survey.accesses)
    for move in attempt.plan.moves:
        nx.add_star(graph, [move.seed.span, *filter(graph.has_node, move.arrays)])
    return list(nx.connected_components(graph))


def _attempt(
    program: Program, tile: Tile, number: int, barred: set[Array | Span], small: Mapping[Position, int] = {}
) -> _Attempt:
    plan = Plan(program, tile, barred)
    held = dict.fromkeys([*plan.arrays, *_streamed_arrays(plan)])
    if not held:
        return _Attempt(plan, {}, program, profit.estimate(program), tuple(explain(plan, (), small)))
    zero = plan.scratchpad.table((0,))
    if any(needs_zeros(plan, array) for array in held):
        held[zero] = None
    bases = plan.scratchpad.lay_out(held)
    lifted = tidy(lift(plan, number, bases))
    streamed = stream_accesses(remove_dead_code(tidy(reuse_elements(lifted))), plan, number, bases)
    done = remove_dead_code(tidy(remove_dead_code(streamed)))
    return _Attempt(
        plan, bases, done, profit.estimate(done, _tile_ns(plan)), tuple(explain(plan, held, small))
    )


def _streamed_arrays(plan: Plan) -> Iterator[Array]:
    """Large arrays that loops walk in a fixed pattern are quicker to reach in the tile than in banks."""
    survey = plan.survey
    for array in plan.scratchpad.holdable:
        large = array.size > profit.CORE_ARRAY and survey.is_written(array)
        if large and all(_is_streamed(plan, access) for access in survey.accesses[array] if access.args):
            yield array


def _is_streamed(plan: Plan, access: Op) -> bool:
    loops = loops_around(plan.survey, access)
    if not loops or loops[-1].kind is Kind.LOOP:
        return isinstance(access.args[0], int)
    linear = plan.region(loops[-1], access).is_linear(plan.algebra.index(access.args[0]))
    return linear and wishes_for(plan.survey, access, ()).side != "grid"


def _tile_ns(plan: Plan) -> float:
    turns = profit.Turns(plan.program)
    passes = (prod(turns(it.op) for it in plan.survey.path[move.region.anchor]) for move in plan.moves)
    each = (
        prices.of_steps(move.steps, plan.tile).tile * times
        for move, times in zip(plan.moves, passes, strict=True)
    )
    return sum(each) + sum(prices.of_steps(move.setup, plan.tile).tile for move in plan.moves)
