"""The numbers that a loop's values take on each turn, for those that depend on the turn alone."""

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Value
from chlorophyll.ir.meaning import EXACT, evaluate
from chlorophyll.source import CompileError

MOST_EVALUATED = 12_000  # ops, for one loop

Trace = dict[Operand, list[int | None]]  # None on a turn where computing the value would be an error


def trace(loop: Op, turns: int, written: set[Array | None]) -> Trace:
    """Follows the first `turns` turns, and both arms of every branch. Empty if that is too much work."""
    body = loop.blocks[0]
    starts = dict(zip(body.params, loop.args[loop.kind is Kind.REPEAT :], strict=True))
    following = dict(zip(body.params, body.yields, strict=True))
    state: dict[Value, int | None] = {param: x for param, x in starts.items() if isinstance(x, int)}
    while True:
        static: set[Operand] = set(state)
        steps = _static_steps(body, static, written)
        lost = [param for param in state if not _is_static(following[param], static)]
        if not lost:
            break
        state = {param: x for param, x in state.items() if param not in lost}
    if turns * (len(steps) + len(state)) > MOST_EVALUATED or not state:
        return {}
    found: Trace = {x: [] for x in (*state, *(value for value, _ in steps))}
    for _ in range(turns):
        now: dict[Operand, int | None] = dict(state.items())
        for value, op in steps:
            now[value] = _evaluated(op, value, now)
        for x, number in now.items():
            found[x].append(number)
        state = {param: _number(following[param], now) for param in state}
    return found


def _is_static(x: Operand, static: set[Operand]) -> bool:
    return isinstance(x, int) or x in static


def _number(x: Operand, now: dict[Operand, int | None]) -> int | None:
    return x if isinstance(x, int) else now[x]


def _static_steps(block: Block, static: set[Operand], written: set[Array | None]) -> list[tuple[Value, Op]]:
    """The values that follow from those in `static`, which they join."""
    steps = []
    for op in block.ops:
        for inner in op.blocks:
            steps += _static_steps(inner, static, written)
        if op.kind in EXACT or op.kind is Kind.IF or (op.kind is Kind.LOAD and op.array not in written):
            for result, *ways in zip(op.results, *(arm.yields for arm in op.blocks), strict=True):
                if all(_is_static(x, static) for x in (*op.args, *ways)):
                    static.add(result)
                    steps.append((result, op))
    return steps


def _evaluated(op: Op, result: Value, now: dict[Operand, int | None]) -> int | None:
    args = [number for x in op.args if (number := _number(x, now)) is not None]
    if len(args) < len(op.args):
        return None
    if op.kind is Kind.IF:
        return _number(op.blocks[not op.test.passes(args[0])].yields[op.results.index(result)], now)
    if op.kind is Kind.LOAD and op.array:
        if not 0 <= args[0] < op.array.size:
            return None
        return result.type.wrap(op.array.initial[args[0]]) if args[0] < len(op.array.initial) else 0
    try:
        return evaluate(op, args)[0]
    except CompileError:
        return None
