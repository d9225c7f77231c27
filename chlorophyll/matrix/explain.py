"""Says for each loop nest where it went and why."""

from collections.abc import Collection, Iterator, Mapping

from chlorophyll.ir import Array, Block, Kind, Op
from chlorophyll.matrix import prices
from chlorophyll.matrix.move import Move
from chlorophyll.matrix.offer import NO_SUM, STREAMS, Nest
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.steps import Order
from chlorophyll.matrix.wishes import wishes_for
from chlorophyll.source import Span
from simulator.tile.commands import Action
from simulator.tile.description import BATCH, K, M, N, product_sizes

UNCOUNTED = "the number of turns is not known when the loop starts"

Position = tuple[str, int, int]


def position(span: Span) -> Position:
    return span.file, span.line, span.column


def explain(plan: Plan, held: Collection[Array], small: Mapping[Position, int]) -> Iterator[Nest]:
    """`small` has the cut-off of each nest that keeps a copy on cores."""
    for nest in outer_loops(plan.program.main):
        if nest.span.offload and position(nest.span) in small:
            continue  # that copy
        inside = dict.fromkeys(nest.walk())
        moves = [it for it in plan.moves if it.seed in inside]
        notes = [note for move in moves for note in _of_move(plan, move)]
        notes += [f"line {it.seed.span.line}: {it.reason}" for it in plan.refused if it.seed in inside]
        notes += [f"line {op.span.line}: {UNCOUNTED}" for op in inside if op.kind is Kind.LOOP]
        cuts = (small[at] for at in map(position, (op.span for op in inside)) if at in small)
        notes += [f"a test at run time keeps it on cores at the smallest sizes, up to {it}" for it in cuts]
        yield Nest(
            nest.span, "tile" if moves else "grid", tuple(dict.fromkeys(notes or _of_rest(plan, nest, held)))
        )


def outer_loops(block: Block) -> Iterator[Op]:
    """The counted loops that lie in no other, and any other loop that ends and holds none of those."""
    for op in block.ops:
        alone = (
            op.kind is Kind.LOOP and not op.is_endless and all(it.kind is not Kind.REPEAT for it in op.walk())
        )
        if op.kind is Kind.REPEAT or alone:
            yield op
        else:
            yield from (loop for inner in op.blocks for loop in outer_loops(inner))


def _of_rest(plan: Plan, loop: Op, held: Collection[Array]) -> Iterator[str]:
    arrays = dict.fromkeys(op.array for op in loop.walk() if op.kind in (Kind.LOAD, Kind.STORE))
    names = ", ".join(f"`{array.name}`" for array in arrays if array and array in held)
    if any(wishes_for(plan.survey, op, ()).side == "grid" for op in loop.walk()):
        yield "`@grid`, a place or the schedule keeps it there"
    elif not names:
        yield NO_SUM
    if names:
        yield f"{STREAMS} {names} to or from the scratchpad"


def _of_move(plan: Plan, move: Move) -> Iterator[str]:
    orders = list(prices.orders_in(move.steps))
    products = [(order, times) for order, times in orders if order.action is Action.MULTIPLY]
    what = "the tile copies or clears the elements itself"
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
    sizes = product_sizes(order.outline)
    batch = f" in a batch of {sizes[BATCH]}" * (sizes[BATCH] > 1)
    dataflow = "weight" if order.weight_stationary else "output"
    return f"{sizes[M]} x {sizes[K]} by {sizes[K]} x {sizes[N]} product{batch} ({dataflow}-stationary)"
