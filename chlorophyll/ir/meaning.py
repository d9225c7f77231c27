"""What each pure op computes. The interpreter and constant folding both read it from here."""

import operator
from collections.abc import Callable, Sequence

from chlorophyll.ir.nodes import UNSIGNED_WORD, WORD, Kind, Op
from chlorophyll.source import CompileError
from simulator.meaning import multiply_step


def quotient(x: int, y: int) -> int:
    """Division that truncates toward zero."""
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def remainder(x: int, y: int) -> int:
    return x - y * quotient(x, y)


def multiply_steps(s: int, t: int, a: int, count: int) -> tuple[int, int]:
    """T and A, as signed words, after `count` of the chip's `+*` steps."""
    s, t, a = (UNSIGNED_WORD.wrap(word) for word in (s, t, a))
    for _ in range(count):
        t, a = multiply_step(s, t, a)
    return WORD.wrap(t), WORD.wrap(a)


# The exact value of each op with one result, before it wraps to the result's type.
EXACT: dict[Kind, Callable[..., int]] = {
    Kind.COPY: operator.pos,
    Kind.AT: operator.pos,
    Kind.NOT: operator.invert,
    Kind.ADD: operator.add,
    Kind.SUB: operator.sub,
    Kind.MUL: operator.mul,
    Kind.DIV: quotient,
    Kind.REM: remainder,
    Kind.AND: operator.and_,
    Kind.OR: operator.or_,
    Kind.XOR: operator.xor,
    Kind.SHL: operator.lshift,
    Kind.SHR: operator.rshift,
    Kind.EQ: operator.eq,
    Kind.NE: operator.ne,
    Kind.LT: operator.lt,
    Kind.LE: operator.le,
    Kind.BOUND: lambda x, _low, _high: x,
}

PURE = frozenset({*EXACT, Kind.MULSTEP, Kind.ASSUME})  # they depend on nothing but their arguments
FALLIBLE = frozenset({Kind.DIV, Kind.REM, Kind.SHL, Kind.SHR, Kind.BOUND, Kind.ASSUME})


def check_arguments(op: Op, args: Sequence[int]) -> None:
    """Raises the run-time error, if any, that `op` meets when its arguments have these values."""
    match op.kind, args:
        case (Kind.BOUND, (x, low, high)) if not low <= x <= high:
            if op.array:
                message = f"index {x} is out of bounds for `{op.array.name}`, whose size is {high + 1}"
                raise CompileError(message, op.span)
            raise CompileError(f"the value {x} is outside {low}..{high}", op.span)
        case (Kind.DIV | Kind.REM, (_, 0)):
            raise CompileError("division by zero", op.span)
        case (Kind.SHL | Kind.SHR, (_, count)) if not 0 <= count < op.results[0].type.bits:
            raise CompileError(f"shift count {count} is outside 0..{op.results[0].type.bits - 1}", op.span)
        case (Kind.ASSUME, (0,)):
            raise CompileError("this assumption is false", op.span)


def evaluate(op: Op, args: Sequence[int]) -> tuple[int, ...]:
    """The results of a pure op whose arguments have these values. Raises CompileError if it has none."""
    check_arguments(op, args)
    if op.kind is Kind.ASSUME:
        return ()
    exact = multiply_steps(*args) if op.kind is Kind.MULSTEP else (EXACT[op.kind](*args),)
    return tuple(result.type.wrap(number) for result, number in zip(op.results, exact, strict=True))
