"""Offers a program with the tile and without, the likelier first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import networkx as nx

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.matrix import prices, profit
from chlorophyll.matrix.boxes import box_loops
from chlorophyll.matrix.buffers import buffer_input
from chlorophyll.matrix.counts import settle_counts
from chlorophyll.matrix.explain import UNCOUNTED, Position, explain, outer_loops, position
from chlorophyll.matrix.lift import lift, needs_zeros
from chlorophyll.matrix.listing import show_commands
from chlorophyll.matrix.offer import NO_SUM, Nest, Offer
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
    held: Collection[Array]
    program: Program
    ns: float
    nests: tuple[Nest, ...]
    listing: str = ""


def offload(program: Program, chip: Chip, goal: str) -> list[Offer]:
    """Raises CompileError if `@mxu` cannot hold. A second offer serves if the first fails or is close."""
    prepared = _prepare(program)
    if obstacle := _obstacle(prepared, chip):
        nests = tuple(Nest(loop.span, "grid", (obstacle,)) for loop in outer_loops(prepared.main))
        _check_wishes(prepared, [], obstacle)
        return [Offer(program, nests)]
    attempts: list[_Attempt] = []
    for number, tile in enumerate(chip.tiles):
        if len(tile.ports) >= FEWEST_PORTS:
            attempts.append(_best_for(attempts[-1].program if attempts else prepared, tile, number))
    nests, used = _nests(attempts), [it for it in attempts if it.listing]
    forced = _check_wishes(prepared, [it.plan for it in attempts], NO_SUM)
    if not used:
        return [Offer(program, nests)]
    with_tile = Offer(join_relays(used[-1].program), nests, "\n".join(it.listing for it in used))
    if forced:
        return [with_tile]
    ns, on_grid = used[-1].ns, profit.estimate(prepared)
    reason = f"the whole program is estimated at {on_grid:,.0f} ns without the tile, and {ns:,.0f} ns with it"
    without = Offer(program, tuple(nest.left_on_grid(reason) for nest in nests))
    first, second = (with_tile, without) if ns < on_grid else (without, with_tile)
    return [first, replace(second, is_close=goal != "time" or max(ns, on_grid) < CLOSE * min(ns, on_grid))]


def _prepare(program: Program) -> Program:
    for step in STEPS:
        if step.name in _PREPARING:
            report_faults(program)
            program = step(program, Schedule())
    return program if program.functions else sink_stores(box_loops(settle_counts(program)))


def _obstacle(program: Program, chip: Chip) -> str:
    if program.functions:
        return f"`{next(iter(program.functions))}` stays a call, and a program with calls cannot use the tile"
    if all(len(tile.ports) < FEWEST_PORTS for tile in chip.tiles):
        return f"the compiler needs a tile with {FEWEST_PORTS} ports: for commands, words in and words out"
    return ""


def _nests(attempts: Sequence[_Attempt]) -> tuple[Nest, ...]:
    """Each as the first tile that takes it tells it. A function has a nest for each call that differs."""
    told: dict[Position, list[Nest]] = {}
    for attempt in attempts:
        taken = {at for at, nests in told.items() if any(it.side == "tile" for it in nests)}
        for at in dict.fromkeys(
            position(nest.span) for nest in attempt.nests if position(nest.span) not in taken
        ):
            told[at] = list(dict.fromkeys(nest for nest in attempt.nests if position(nest.span) == at))
    return tuple(nest for at in sorted(told) for nest in told[at])


def _asking(program: Program) -> list[Op]:
    loops = (op for op in program.walk() if op.kind in (Kind.LOOP, Kind.REPEAT))
    return [op for op in loops if op.span.offload and op.span.offload.side == "mxu"]


def _check_wishes(program: Program, plans: Sequence[Plan], otherwise: str) -> bool:
    """Returns whether any loop asks for the tile."""

    def lies_in(loop: Op, plan: Plan, seed: Op) -> bool:
        return any(it.span == loop.span for it in loops_around(plan.survey, seed))

    for loop in (asking := _asking(program)):
        if not any(lies_in(loop, plan, move.seed) for plan in plans for move in plan.moves):
            reasons = (it.reason for plan in plans for it in plan.refused if lies_in(loop, plan, it.seed))
            why = next(reasons, UNCOUNTED if any(op.kind is Kind.LOOP for op in loop.walk()) else otherwise)
            raise CompileError(f"this loop cannot run on the tile: {why}", loop.span, hint="remove `@mxu`")
    return bool(asking)


def _best_for(program: Program, tile: Tile, number: int) -> _Attempt:
    """Each group of arrays that commands tie together is also tried on cores, with the work on it."""
    barred: set[Array | Span] = {array for array in program.arrays() if array.span.keep}
    # `p[i] = p[i - 1] + a[i]` is a sum only once it is carried in a value, and cores are quicker at it.
    running = reuse_elements(program) if _asking(program) else program
    starts = dict.fromkeys([program, buffer_input(program, tile.scratchpad // 2), running])
    best = min(
        (_attempt(it if it is program else tidy(it), tile, number, barred) for it in starts), key=_rank
    )
    if not best.listing and best.plan.refused:  # prices are for arrays in the tile, which flatters cores here
        return _attempt(program, tile, number, barred, slack=CLOSE)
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
    graph.add_nodes_from(array for array in attempt.held if array in attempt.plan.survey.accesses)
    for move in attempt.plan.moves:
        nx.add_star(graph, [move.seed.span, *filter(graph.has_node, move.arrays)])
    return list(nx.connected_components(graph))


def _attempt(
    program: Program,
    tile: Tile,
    number: int,
    barred: set[Array | Span],
    small: Mapping[Position, int] = {},
    slack: float = 1,
) -> _Attempt:
    plan = Plan(program, tile, barred, slack)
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
    ns, nests = profit.estimate(done, _tile_ns(plan)), tuple(explain(plan, held, small))
    return _Attempt(plan, held, done, ns, nests, show_commands(done, number, bases))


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
    """Moves are priced at their largest counts, and programs at likely ones."""
    turns, total = profit.Turns(plan.program), 0.0
    for move in plan.moves:
        likely = prod(turns(frame.op) for frame in plan.survey.path[move.seed])
        total += prices.of_steps(move.steps, plan.tile).tile * likely / prices.runs(move.region, move.seed)
        total += prices.of_steps(move.setup, plan.tile).tile
    return total
