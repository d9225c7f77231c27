"""Finds perfect nests: counted loops, one inside another, whose turns can be visited in any order.

Between two loops of a nest there may be ops that can be done again at no risk, and the tests that skip a loop
with no turns. Each loop carries only counters, and totals that run through the whole nest.
"""

from dataclasses import dataclass

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Test, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.counters import counters
from chlorophyll.opt.rewriter import exits_of, uses
from chlorophyll.tune.steps.editor import holds_loop, is_loop
from chlorophyll.tune.steps.names import describe
from chlorophyll.tune.steps.reductions import running_total
from chlorophyll.tune.steps.step import Refusal


@dataclass(frozen=True)
class Guard:
    """The loop is entered only if `x` passes the test."""

    test: Test
    x: Operand


@dataclass(frozen=True)
class Level:
    loop: Op
    way: tuple[Op | Guard, ...] = ()  # from the start of the outer loop's body


@dataclass(frozen=True)
class Nest:
    levels: tuple[Level, ...]
    varying: set[Operand]  # the values between the loops that depend on a turn
    totals: dict[Value, Value]  # from a parameter of the outermost loop to that of the innermost

    @property
    def loops(self) -> list[Op]:
        return [level.loop for level in self.levels]


def require_counted(loop: Op) -> None:
    if loop.kind is Kind.REPEAT:
        return
    exits, name = exits_of(loop.blocks[0]), f"`{loop.span.label}`"
    if not exits:
        raise Refusal(f"{name} has no end")
    if len(exits) > 1:
        raise Refusal(f"each turn of {name} depends on {describe(exits[-1])}, which may end it early")
    raise Refusal(
        f"each turn of {name} depends on {describe(exits[0])}, so its turns cannot be counted ahead"
    )


def levels_from(loop: Op, depth: int) -> list[Level]:
    """So many loops, of which each has nothing to do but run the next. Raises Refusal."""
    require_counted(loop)
    levels = [Level(loop)]
    while len(levels) < depth:
        levels.append(_inner(levels[-1].loop))
        require_counted(levels[-1].loop)
    return levels


def _inner(outer: Op) -> Level:
    written = {op.array for op in outer.walk() if op.kind in (Kind.STORE, Kind.RESET)}
    block, way = outer.blocks[0], list[Op | Guard]()
    while True:
        holder = next(filter(holds_loop, block.ops), None)
        if not holder:
            raise Refusal(f"there is no loop inside `{outer.span.label}`")
        inner = next(filter(is_loop, holder.walk()))
        arm = next((arm for arm in holder.blocks if inner in arm.walk()), None)
        skipping = [op for other in holder.blocks if arm and other is not arm for op in other.ops]
        for op in Block(ops=(*(op for op in block.ops if op is not holder), *skipping)).walk():
            if op in skipping or not _is_repeatable(op, written):
                message = f"{describe(op)} is inside `{outer.span.label}` but outside `{inner.span.label}`"
                raise Refusal(message, hint="`fission` can give it a loop of its own")
        way += block.ops[: block.ops.index(holder)]
        if not arm:
            return Level(holder, tuple(way))
        way.append(Guard(holder.test if arm is holder.blocks[0] else holder.test.opposite, holder.args[0]))
        block = arm


def _is_repeatable(op: Op, written: set[Array | None]) -> bool:
    return op.kind in PURE or op.kind is Kind.IF or (op.kind is Kind.LOAD and op.array not in written)


def find_nest(loop: Op, depth: int) -> Nest:
    """Raises Refusal."""
    levels = levels_from(loop, depth)
    nest = Nest(tuple(levels), _varying(levels), _totals(levels))
    for level in levels[1:]:
        tested = [item.x for item in level.way if isinstance(item, Guard)]
        if not nest.varying.isdisjoint([level.loop.args[0], *tested]):
            raise Refusal(f"the turns of `{level.loop.span.label}` depend on those of a loop round it")
    return nest


def _varying(levels: list[Level]) -> set[Operand]:
    varying: set[Operand] = set()
    for level in levels:
        for op in level.way:
            if isinstance(op, Op) and not varying.isdisjoint(uses(Block(ops=(op,)))):
                varying.update(op.results)
        varying.update(level.loop.blocks[0].params)
    return varying


def _totals(levels: list[Level]) -> dict[Value, Value]:
    body, innermost = levels[0].loop.blocks[0], levels[-1].loop
    if len(levels) == 1:  # the turns of one loop keep their order, so it may carry anything
        return {param: param for param in body.params if param not in counters(body)}
    inside = set(innermost.walk())
    between = [op for op in body.walk() if op not in inside and not holds_loop(op)]
    totals, explained = {}, set[Operand]()
    for param in body.params:
        if param not in counters(body) and (chain := running_total(body, param)):
            ends = [end for end in innermost.blocks[0].params if end in chain]
            if len(ends) == 1 and all(chain.isdisjoint(uses(Block(ops=(op,)))) for op in between):
                totals[param] = ends[0]
                explained |= chain
    for level in reversed(levels):
        for param in level.loop.blocks[0].params:
            if param not in explained and param not in counters(level.loop.blocks[0]):
                raise carried(level.loop, param)
    return totals


def carried(loop: Op, param: Value) -> Refusal:
    """Names where a variable is set on one turn and read on the next."""
    body = loop.blocks[0]
    following = body.yields[body.params.index(param)]
    setter = next((op for op in body.ops if following in op.results), loop)
    reader = next((op for op in body.walk() if param in op.args), loop)
    name = f"`{param.name}`" if param.name else "a value"
    message = f"{name} is set on line {setter.span.line} on one turn of `{loop.span.label}`"
    hint = "only counters, and totals by one of + * & | ^ that run through the whole nest, may be carried"
    return Refusal(f"{message}, and used on line {reader.span.line} on the next", hint=hint)
