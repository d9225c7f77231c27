"""Tells whether `reduce` may fold its pieces apart and then fold their results.

The language asks for an associative function. Those that plainly are not, as `total + x * x` is not, are
found by trying them, so that they too give the same answer however their array is divided.
"""

from random import Random

from chlorophyll.ir import PIN_KINDS, Block, Builder, Kind, Op, Operand, Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError

_MAGNITUDES = (4, 16, 256, 1 << 15) * 4  # of the numbers in each trial
_STEPS = 20_000  # of the interpreter, for each trial


def may_regroup(functions: dict[str, Block], name: str) -> bool:
    """The function takes two values of the type that it returns."""
    functions = _reached(functions, name)
    if any(_has_effect(op) for body in functions.values() for op in body.walk()):
        return False
    return not any(
        _order_matters(functions, name, Random(seed), magnitude) for seed, magnitude in enumerate(_MAGNITUDES)
    )


def _reached(functions: dict[str, Block], name: str) -> dict[str, Block]:
    reached, waiting = {}, [name]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached[name] = functions[name]
            waiting += [op.callee for op in functions[name].walk() if op.callee]
    return reached


def _has_effect(op: Op) -> bool:
    if op.kind is Kind.STORE and op.array:
        return not op.array.local
    return op.kind in (Kind.IN, Kind.OUT, *PIN_KINDS)


def _order_matters(functions: dict[str, Block], name: str, random: Random, magnitude: int) -> bool:
    params, emit = functions[name].params, Builder()
    types = [param.type for param in params[: len(params) // 2]]
    a, b, c = ([type.wrap(random.randrange(-magnitude, magnitude)) for type in types] for _ in range(3))

    def fold(*words: Operand) -> tuple[Operand, ...]:
        return emit.emit(Kind.CALL, words, types, callee=name)

    def trial() -> None:
        for left, right in zip(fold(*fold(*a, *b), *c), fold(*a, *fold(*b, *c)), strict=True):
            emit.emit(Kind.OUT, [emit.value(Kind.NE, left, right)])

    try:
        return any(interpret(Program(emit.block(trial), functions), [], _STEPS))
    except CompileError:  # it is not meant for these numbers
        return False
