"""Products, from multiply steps or from shifts and additions.

n steps from T = 0 leave (s * a) >> n in T, for a signed word s and the n low bits of a, and the
bits shifted out at the top of A. So the narrower operand goes in A, and shifting s left beforehand,
where its range has room, brings any wanted part of the product into T. The top bit of a signed
multiplier counts as negative: its step is done on the inverse of T, which subtracts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Test, Type
from chlorophyll.opt import intervals
from chlorophyll.opt.intervals import exactly
from chlorophyll.opt.words.cost import PRICES, SHIFT, Way, cheapest
from chlorophyll.opt.words.limbs import Limbs, number
from chlorophyll.opt.words.word import BITS, ONE, ZERO, Condition, Number, Word, Words, constant, width

MOST_PEELED = 2  # the most bits of a multiplier that are each given a branch


def multiply(limbs: Limbs, x: Number, y: Number, bits: int, shift: int = 0) -> Number:
    """The low `bits` of (x * y) >> shift."""
    x, y = limbs.low(x, bits + shift), limbs.low(y, bits + shift)
    if limbs.known(x) is not None:
        x, y = y, x
    ways: list[Way] = []
    if (factor := limbs.known(y)) is not None:
        if not factor:
            return (ZERO,)
        if zeros := min(_trailing_zeros(factor), shift):
            return multiply(limbs, x, limbs.constant(factor >> zeros), bits, shift - zeros)
        ways += _ways_with_constant(limbs, x, factor, bits, shift)
    if len(x) == len(y) == 1 and bits <= BITS:
        for s, a in ((x[0], y[0]), (y[0], x[0])):
            ways += [partial(way, limbs.words, s, a, bits, shift) for way in _WORD_WAYS]
    elif not shift:
        ways.append(partial(_by_limbs, limbs, x, y, bits))
    product = cheapest(limbs.words, ways)
    return product or limbs.shift_right(multiply(limbs, x, y, bits + shift), shift, bits)


def _trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1


@dataclass(frozen=True)
class _Stepped:
    """What is in T and A after the steps."""

    words: Words
    high: Word
    a: Word
    signed: bool  # then the top bit of A is inverted

    def below(self, count: int) -> Word:
        """The bits of the product just below those in T."""
        w = self.words
        if self.signed:
            return w.add(w.shift_right(self.a, BITS - count), constant(1 << count - 1))
        return w.shift_right(self.a.read_as(UNSIGNED_WORD), BITS - count)


def _step(w: Words, s: Word, a: Word, count: int) -> _Stepped:
    """s is a signed word, and a fits `count` bits."""
    signed = a.range.low < 0
    t, rest = w.steps(s, ZERO, a, count - signed)
    if signed:
        t, rest = w.steps(s, w.invert(t), rest, 1)
        t = w.invert(t)
    high = intervals.EXACT[Kind.SHR](intervals.multiply(s.range, a.range), exactly(count))
    return _Stepped(w, t.within(high), rest, signed)


def _headroom(s: Word) -> int:
    """How far s can be shifted left and still be a signed word; negative if it is not one."""
    return BITS - 1 - max(~s.range.low, s.range.high).bit_length()


def _from_t(w: Words, s: Word, a: Word, bits: int, shift: int) -> Number | None:
    count = max(width(a.range), 1)
    early = max(count - shift, 0)
    if early > _headroom(s):
        return None
    return (w.shift_right(_step(w, w.shift_left(s, early), a, count).high, shift + early - count),)


def _from_t_and_a(w: Words, s: Word, a: Word, bits: int, shift: int) -> Number | None:
    count = width(a.range)
    if count <= shift or _headroom(s) < 0:
        return None
    stepped = _step(w, s, a, count)
    return number([w.merge(w.shift_left(stepped.high, count - shift), stepped.below(count - shift))])


def _from_a(w: Words, s: Word, a: Word, bits: int, shift: int) -> Number | None:
    """The low bits of a product do not depend on signs."""
    if bits + shift > BITS:
        return None
    return (w.shift_right(w.steps(s, ZERO, a, bits + shift)[1], BITS - bits),)


def _peeled(w: Words, s: Word, a: Word, bits: int, shift: int) -> Number | None:
    """Steps through as many bits as leave the result in T, and gives each bit above those a branch."""
    top = width(a.range) - 1
    early = _headroom(s) if shift + _headroom(s) <= top and top >= MOST_PEELED else 0
    count = shift + early
    if _headroom(s) < 0 or not 0 <= top - count < MOST_PEELED:
        return None
    s = w.shift_left(s, early)
    total = w.steps(s, ZERO, a, count)[0]
    for bit in range(count, top + 1):
        total = _add_if_set(w, total, s, a, bit, bit - count)
    return number([total])


def _add_if_set(w: Words, total: Word, s: Word, a: Word, bit: int, weight: int) -> Word:
    if a.range.low < 0 and bit == width(a.range) - 1:
        is_set, change = Condition(Test.NEGATIVE, a), w.subtract
    elif bit >= BITS - 2:
        is_set, change = Condition(Test.NEGATIVE, w.shift_left(a, BITS - 1 - bit)), w.add
    else:
        is_set, change = Condition(Test.NONZERO, w.both(a, constant(1 << bit))), w.add
    return w.select(is_set, lambda: change(total, w.shift_left(s, weight)), lambda: total)


def _by_mask(w: Words, s: Word, a: Word, bits: int, shift: int) -> Number | None:
    if shift or not a.range.fits(Type(1, signed=False)):
        return None
    return number([w.both(s, w.invert(w.subtract(a, ONE)))])


_WORD_WAYS = (_from_t, _from_a, _from_t_and_a, _peeled, _by_mask)


def _by_limbs(limbs: Limbs, x: Number, y: Number, bits: int) -> Number:
    """Long multiplication."""
    if len(x) == len(y) == 1:
        x, y = (x, y) if x[0].range.fits(WORD) else (y, x)
        if x[0].range.fits(WORD):
            return _double_word(limbs, x[0], y[0], bits)
        x = limbs.carried(x, 2)
    x, y, total = limbs.carried(x), limbs.carried(y), limbs.constant(0)
    for i, a in enumerate(x):
        for j, b in enumerate(y):
            place = limbs.size * (i + j)
            if place < bits:
                part = multiply(limbs, (a,), (b,), bits - place)
                total = limbs.add(total, (ZERO,) * (i + j) + part, bits)
    return total


def _double_word(limbs: Limbs, s: Word, a: Word, bits: int) -> Number:
    if a.range.fits(WORD) and (width(s.range), s.range.low < 0) < (width(a.range), a.range.low < 0):
        s, a = a, s
    count = max(width(a.range), limbs.size)
    stepped = _step(limbs.words, s, a, count)
    return limbs.add(limbs.shift_left((stepped.high,), count, bits), (stepped.below(count),), bits)


def _ways_with_constant(limbs: Limbs, x: Number, factor: int, bits: int, shift: int) -> Iterator[Way]:
    if factor == 1:
        yield partial(limbs.shift_right, x, shift, bits)
    elif not shift:
        factor = Type(bits, signed=True).wrap(factor)
        if not factor or width(exactly(factor >> _trailing_zeros(factor))) <= BITS:
            yield partial(_by_chain, limbs, x, factor, bits)
    elif len(x) == 1 and bits <= BITS:
        yield partial(_by_halving, limbs, x[0], factor, bits, shift)
        if factor >> shift:
            yield partial(_whole_and_fraction, limbs, x, factor, bits, shift)


def _whole_and_fraction(limbs: Limbs, x: Number, factor: int, bits: int, shift: int) -> Number:
    whole, fraction = divmod(factor, 1 << shift)
    return add_multiple(limbs, multiply(limbs, x, limbs.constant(fraction), bits, shift), x, whole, bits)


def add_multiple(limbs: Limbs, total: Number, x: Number, factor: int, bits: int) -> Number:
    """total + x * factor"""

    def way(combine: Callable[[Number, Number, int], Number], factor: int) -> Number:
        return combine(total, multiply(limbs, x, limbs.constant(factor), bits), bits)

    return (
        cheapest(limbs.words, [partial(way, limbs.add, factor), partial(way, limbs.subtract, -factor)])
        or total
    )


def _by_halving(limbs: Limbs, x: Word, factor: int, bits: int, shift: int) -> Number | None:
    """Adds or subtracts x at each signed digit, lowest first, shifting right in between."""
    w, total, place = limbs.words, ZERO, 0
    while factor and place + (gap := _trailing_zeros(factor)) < shift:
        total, factor, place = w.shift_right(total, gap), factor >> gap, place + gap
        digit = -1 if factor & 7 == 7 else 1
        total, factor = (w.add if digit > 0 else w.subtract)(total, x), factor - digit
        if width(total.range) > BITS:
            return None
    return add_multiple(limbs, (w.shift_right(total, shift - place),), (x,), factor >> shift - place, bits)


@dataclass(frozen=True)
class _Link:
    """One addition of a chain: `high` * (inner << shift) + `low` * (inner if `factors` else x)."""

    price: int
    inner: int = 1
    shift: int = 0
    high: int = 1
    low: int = 1
    factors: bool = False


@cache
def _last_link(factor: int) -> _Link:
    """The end of the cheapest chain of shifts and additions that multiplies by an odd number."""
    if abs(factor) == 1:
        return _Link(0 if factor == 1 else PRICES[Kind.SUB] + SHIFT)
    options = []
    for high, low in ((1, 1), (1, -1), (-1, 1)):
        shift = _trailing_zeros(factor - low)
        options.append((high * (factor - low) >> shift, shift, high, low, False))
        for shift in range(1, factor.bit_length()):
            if abs(divisor := (high << shift) + low) > 1 and factor % divisor == 0:
                options.append((factor // divisor, shift, high, low, True))
    links = (
        _Link(
            _last_link(inner).price + SHIFT * shift + PRICES[Kind.ADD if high == low else Kind.SUB], *option
        )
        for option in options
        for inner, shift, high, low, _ in [option]
    )
    return min(links, key=lambda link: link.price)


def _by_chain(limbs: Limbs, x: Number, factor: int, bits: int) -> Number:
    if factor in (0, 1, -1):
        return {0: (ZERO,), 1: x}.get(factor) or limbs.negate(x, bits)
    if zeros := _trailing_zeros(factor):
        return limbs.shift_left(_by_chain(limbs, x, factor >> zeros, bits - zeros), zeros, bits)
    link = _last_link(factor)
    inner = _by_chain(limbs, x, link.inner, bits)
    shifted, other = limbs.shift_left(inner, link.shift, bits), inner if link.factors else x
    if link.high < 0:
        return limbs.subtract(other, shifted, bits)
    return (limbs.subtract if link.low < 0 else limbs.add)(shifted, other, bits)
