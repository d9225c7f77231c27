"""Ranges of numbers, and the range of each pure op's result given those of its operands."""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from chlorophyll.ir import WORD, Kind, Test, Type

WIDEST_SHIFT = 64  # a larger count is an error for every type


class Range(NamedTuple):
    """The numbers from `low` to `high`, inclusive, that have no one bit outside `mask`."""

    low: int
    high: int
    mask: int = -1

    @property
    def bits(self) -> int:
        """The bits that may be one, in endless two's complement."""
        return self.mask if self.low < 0 else self.mask & (1 << self.high.bit_length()) - 1

    @property
    def empty(self) -> bool:
        return self.low > self.high

    def holds(self, number: int) -> bool:
        return self.low <= number <= self.high and not number & ~self.mask

    def fits(self, type: Type) -> bool:
        low, high, _ = whole(type)
        return low <= self.low and self.high <= high

    def join(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high), self.bits | other.bits)

    def meet(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high), self.mask & other.mask)

    def covers(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high and not other.bits & ~self.mask

    def wrap(self, type: Type) -> "Range":
        if self.fits(type):
            return self
        kept = (1 << type.bits) - 1
        mask = self.bits & kept
        if type.signed and mask >> type.bits - 1:
            mask |= ~kept
        low, high = type.wrap(self.low), type.wrap(self.high)
        if high - low == self.high - self.low:
            return Range(low, high, mask)
        return Range(0, mask, mask) if mask >= 0 else Range(type.low, type.high & mask, mask)

    def passing(self, test: Test) -> "Range":
        """The part that passes the test, which may be empty."""
        low, high, mask = self
        if test is Test.NONZERO:
            return Range(low + (low == 0), high - (high == 0), mask)
        if test is Test.ZERO:
            return Range(max(low, 0), min(high, 0), 0)
        if test is Test.NEGATIVE:
            return Range(low, min(high, -1), mask)
        return Range(max(low, 0), high, mask)


@cache
def whole(type: Type) -> Range:
    return Range(type.low, type.high)


def exactly(number: int) -> Range:
    return Range(number, number, number)


def spanning(numbers: Iterable[int]) -> Range:
    numbers = list(numbers)
    return Range(min(numbers), max(numbers), reduce(or_, numbers))


def _from_lowest(bits: int) -> int:
    """The lowest of these bits and all above it."""
    return -(bits & -bits)


def invert(x: Range) -> Range:
    return Range(~x.high, ~x.low)


def add(x: Range, y: Range) -> Range:
    a, b = x.bits, y.bits
    return Range(x.low + y.low, x.high + y.high, _from_lowest(a | b) if a & b else a | b)


def subtract(x: Range, y: Range) -> Range:
    return Range(x.low - y.high, x.high - y.low, _from_lowest(x.mask | y.mask))


def multiply(x: Range, y: Range) -> Range:
    corners = x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high
    return Range(min(corners), max(corners), -(_from_lowest(x.mask) * _from_lowest(y.mask)))


def _divide(x: Range, y: Range) -> Range:
    divisors = [d for d in (y.low, -1, 1, y.high) if d and y.low <= d <= y.high] or [1]
    corners = [abs(n) // abs(d) * (1 if (n < 0) == (d < 0) else -1) for n in x[:2] for d in divisors]
    return Range(min(corners), max(corners))


def _remainder(x: Range, y: Range) -> Range:
    most = max(-y.low, y.high, 1) - 1
    return Range(max(min(x.low, 0), -most), min(max(x.high, 0), most))


def _sign_weight(x: Range, y: Range) -> int:
    """The least power of two, p, such that both ranges lie in -p .. p - 1."""
    return 1 << max(~x.low, x.high, ~y.low, y.high).bit_length()


def _and(x: Range, y: Range) -> Range:
    mask = x.bits & y.bits
    if x.low < 0 and y.low < 0:
        high = min(x.high, y.high) if x.high < 0 and y.high < 0 else max(x.high, y.high)
        return Range(-(1 << max(~x.low, ~y.low).bit_length()), high, mask)
    high = min(r.high for r in (x, y) if r.low >= 0)
    return Range(0, min(high, mask) if mask >= 0 else high, mask)


def _or(x: Range, y: Range) -> Range:
    mask = x.bits | y.bits
    if x.low >= 0 and y.low >= 0:
        return Range(max(x.low, y.low), min(mask, x.high + y.high), mask)
    low, high, _ = invert(_and(invert(x), invert(y)))
    return Range(low, high, mask)


def _xor(x: Range, y: Range) -> Range:
    mask = x.bits | y.bits
    if x.low >= 0 and y.low >= 0:
        return Range(0, min(mask, x.high + y.high), mask)
    weight = _sign_weight(x, y)
    return Range(-weight, weight - 1, mask)


def _counts(y: Range) -> tuple[int, int]:
    return min(max(y.low, 0), WIDEST_SHIFT), min(max(y.high, 0), WIDEST_SHIFT)


def _shift_left(x: Range, y: Range) -> Range:
    least, most = _counts(y)
    mask = (x.bits if least == most else _from_lowest(x.bits)) << least
    return Range(min(x.low << least, x.low << most), max(x.high << least, x.high << most), mask)


def _shift_right(x: Range, y: Range) -> Range:
    least, most = _counts(y)
    mask = x.bits >> least if least == most else -1
    return Range(min(x.low >> least, x.low >> most), max(x.high >> least, x.high >> most), mask)


def multiply_steps(s: Range, t: Range, a: Range, steps: int) -> tuple[Range, Range]:
    """T becomes (t + s * the low bits of a) >> steps, and A takes the bits shifted out."""
    if steps > WORD.bits:
        return whole(WORD), whole(WORD)
    total = add(t, multiply(s, a.wrap(Type(steps, signed=False))))
    rest = _shift_right(a.wrap(Type(WORD.bits, signed=False)), exactly(steps))
    shifted_in = _shift_left(total.wrap(Type(steps, signed=False)), exactly(WORD.bits - steps))
    return _shift_right(total, exactly(steps)), add(shifted_in, rest).wrap(WORD)


# The range of the exact result, before it wraps.
EXACT: dict[Kind, Callable[..., Range]] = {
    Kind.COPY: lambda x: x,
    Kind.AT: lambda x: x,
    Kind.NOT: invert,
    Kind.ADD: add,
    Kind.SUB: subtract,
    Kind.MUL: multiply,
    Kind.DIV: _divide,
    Kind.REM: _remainder,
    Kind.AND: _and,
    Kind.OR: _or,
    Kind.XOR: _xor,
    Kind.SHL: _shift_left,
    Kind.SHR: _shift_right,
}
