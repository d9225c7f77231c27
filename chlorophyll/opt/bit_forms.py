"""Follows code in which every bit is an XOR of input bits, as in CRCs, scramblers and bit reversals.

A *form* is such an XOR as a bit set: bit 0 stands for the constant 1, and each other bit for one input
bit. A number is `WIDTH` forms, lowest first, the last being its sign.
"""

from collections.abc import Sequence

from chlorophyll.ir import Block, Kind, Op, Operand, Test, Type
from chlorophyll.ir.meaning import PURE, evaluate
from chlorophyll.source import CompileError

WIDTH = 65
Bits = tuple[int, ...]


class NotLinear(Exception):
    """Some bit is no XOR of input bits."""


def of_constant(number: int) -> Bits:
    return tuple(number >> i & 1 for i in range(WIDTH))


def wrapped(bits: Sequence[int], type: Type) -> Bits:
    return (*bits[: type.bits], *[bits[type.bits - 1] if type.signed else 0] * (WIDTH - type.bits))


def _number(bits: Bits) -> int | None:
    if max(bits) > 1:
        return None
    return Type(WIDTH, signed=True).wrap(sum(bit << i for i, bit in enumerate(bits)))


def follow(block: Block, args: Sequence[Bits], known: dict[Operand, Bits]) -> list[Bits]:
    """What the block yields. `known` has the values from outside it, and gains those inside."""

    def get(xs: Sequence[Operand]) -> list[Bits]:
        return [of_constant(x) if isinstance(x, int) else known[x] for x in xs]

    known.update(zip(block.params, args, strict=True))
    for op in block.ops:
        results = _branch(op, get(op.args)[0], known) if op.kind is Kind.IF else _pure(op, get(op.args))
        known.update((x, wrapped(bits, x.type)) for x, bits in zip(op.results, results, strict=True))
    return get(block.yields)


def _branch(op: Op, x: Bits, known: dict[Operand, Bits]) -> list[Bits]:
    passes = _nonzero(x) if op.test in (Test.NONZERO, Test.ZERO) else x[-1]
    passes ^= op.test in (Test.ZERO, Test.NONNEGATIVE)
    if passes <= 1:
        return follow(op.blocks[not passes], (), known)
    ways = zip(*(follow(arm, (), known) for arm in op.blocks), strict=True)
    return [tuple(b ^ _both(passes, a ^ b) for a, b in zip(*way, strict=True)) for way in ways]


def _pure(op: Op, args: list[Bits]) -> list[Bits]:
    if op.kind not in PURE or not op.results:
        raise NotLinear
    numbers = [number for bits in args if (number := _number(bits)) is not None]
    if len(numbers) < len(args):
        return [_linear(op.kind, args[0], args[-1])]
    try:
        return list(map(of_constant, evaluate(op, numbers)))
    except CompileError:
        raise NotLinear from None


def _linear(kind: Kind, x: Bits, y: Bits) -> Bits:
    pairs, is_flag = list(zip(x, y, strict=True)), not any(x[1:])
    match kind, _number(y):
        case Kind.COPY | Kind.BOUND, _:
            return x
        case Kind.NOT, _:
            return tuple(a ^ 1 for a in x)
        case Kind.XOR, _:
            return tuple(a ^ b for a, b in pairs)
        case Kind.AND, _:
            return tuple(_both(a, b) for a, b in pairs)
        case Kind.OR, _:
            return tuple(a ^ b ^ _both(a, b) for a, b in pairs)
        case Kind.ADD, _ if not any(a and b for a, b in pairs):
            return tuple(a ^ b for a, b in pairs)
        case Kind.SUB, _ if not any(x) and not any(y[1:]):
            return y[:1] * WIDTH
        case Kind.MUL, int() if is_flag:
            return tuple(x[0] * b for b in y)
        case Kind.SHL, int(count) if 0 <= count < WIDTH:
            return (0,) * count + x[: WIDTH - count]
        case Kind.SHR, int(count) if 0 <= count < WIDTH:
            return x[count:] + x[-1:] * count
        case Kind.EQ | Kind.NE, _:
            return (_nonzero(tuple(a ^ b for a, b in pairs)) ^ (kind is Kind.EQ), *of_constant(0)[1:])
        case Kind.LT, 0:
            return (x[-1], *of_constant(0)[1:])
    raise NotLinear


def _both(a: int, b: int) -> int:
    if min(a, b) <= 1:
        return a * b
    if a != b:
        raise NotLinear
    return a


def _nonzero(x: Bits) -> int:
    if 1 in x:
        return 1
    if len(set(x) - {0}) > 1:
        raise NotLinear
    return max(x)
