"""Says for each loop nest where it went and why."""

from collections.abc import Collection, Iterator, Mapping

from chlorophyll.ir import Array, Kind, Op
from chlorophyll.matrix import prices
from chlorophyll.matrix.move import Move
from chlorophyll.matrix.offer import NO_SUM, STREAMS, Nest
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.steps import Order
from chlorophyll.matrix.wishes import wishes_for
from chlorophyll.source import Span
from simulator.tile.commands import Action
from simulator.tile.description import BATCH, K, M, N, dimension

Position = tuple[str, int, int]


def position(span: Span) -> Position:
    return span.file, span.line, span.column


def explain(plan: Plan, held: Collection[Array], small: Mapping[Position, int]) -> Iterator[Nest]:
    """`small` has the cut-off of each nest that keeps a copy on cores."""
    survey = plan.survey
    for op in survey.ops:
        outermost = all(frame.op.kind is not Kind.REPEAT for frame in survey.path[op])
        open_ended = (
            op.kind is Kind.LOOP and not op.is_endless and all(it.kind is not Kind.REPEAT for it in op.walk())
        )
        if (
            outermost
            and (op.kind is Kind.REPEAT or open_ended)
            and not (op.span.offload and position(op.span) in small)
        ):
            inside = set(survey.inside(op))
            moves = [it for it in plan.moves if it.seed in inside]
            notes = [note for move in moves for note in _of_move(plan, move)]
            notes += [f"line {it.seed.span.line}: {it.reason}" for it in plan.refused if it.seed in inside]
            notes += [
                _of_cut_off(turns)
                for at, turns in small.items()
                if at in {position(it.span) for it in inside}
            ]
            yield Nest(
                op.span, "tile" if moves else "grid", tuple(dict.fromkeys(notes or _of_rest(plan, op, held)))
            )


def _of_cut_off(turns: int) -> str:
    return f"a test at run time keeps it on cores while each count is at most {turns}, and their sum small"


def _of_rest(plan: Plan, loop: Op, held: Collection[Array]) -> Iterator[str]:
    arrays = dict.fromkeys(op.array for op in loop.walk() if op.kind in (Kind.LOAD, Kind.STORE))
    names = ", ".join(f"`{array.name}`" for array in arrays if array and array in held)
    if loop.kind is Kind.LOOP:
        yield "its number of turns is not known when it starts"
    elif any(wishes_for(plan.survey, op, ()).side == "grid" for op in loop.walk()):
        yield "`@grid`, a place or the schedule keeps it there"
    elif not names:
        yield NO_SUM
    if names:
        yield f"{STREAMS} {names} to or from the scratchpad"


def _of_move(plan: Plan, move: Move) -> Iterator[str]:
    orders = list(prices.orders_in(move.steps))
    products = [(order, times) for order, times in orders if order.action is Action.MULTIPLY]
    what = "a copy within the tile"
    if products:
        main, times = max(products, key=lambda it: it[0].size * it[1])
        cycles = sum(prices.cycles(order, plan.tile) * times for order, times in products)
        others = f" and {len(products) - 1} more" * (len(products) > 1)
        what = f"{_shape(main)}{others}{f', {times} times' * (times > 1)}; {cycles:,} array cycles"
    yield f"line {plan.site(move.link).span.line}: {what}"
    why = "as asked; " * move.forced
    yield f"  {why}about {move.on_tile:,.0f} ns with its transfers, against {move.on_cores:,.0f} ns on cores"
    if move.stopped_by:
        yield f"  repeated on each turn of the loop around it: {move.stopped_by}"


def _shape(order: Order) -> str:
    sizes = [1] * 4
    for loop, turns in zip(order.loops, order.turns, strict=True):
        sizes[dimension(*(bool(stride) for stride in loop.strides))] *= turns
    batch = f" in a batch of {sizes[BATCH]}" * (sizes[BATCH] > 1)
    dataflow = "weight" if order.weight_stationary else "output"
    return f"a {sizes[M]} x {sizes[K]} by {sizes[K]} x {sizes[N]} product{batch} ({dataflow}-stationary)"
