"""Exact comparisons, as a test on one word."""

from functools import reduce

from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Test
from chlorophyll.opt import intervals
from chlorophyll.opt.words.limbs import Limbs
from chlorophyll.opt.words.word import (
    BITS,
    SIGN_TESTS,
    Condition,
    Number,
    Word,
    Words,
    certainly,
    constant,
    told_apart,
)


def differ(limbs: Limbs, x: Number, y: Number) -> Condition:
    w, count = limbs.words, max(len(x), len(y))
    x, y = limbs.carried(x, count), limbs.carried(y, count)
    if not told_apart(x[-1].range.join(y[-1].range), BITS):
        x, y = limbs.carried(x, count + 1), limbs.carried(y, count + 1)
    if any(a.range.meet(b.range).empty for a, b in zip(x, y, strict=True)):
        return certainly(True)

    def any_bit(a: Word, b: Word) -> Word:
        total = intervals.add(a.range, b.range)
        cannot_cancel = min(a.range.low, b.range.low) >= 0 and total.fits(UNSIGNED_WORD)
        return w.add(a, b) if cannot_cancel else w.either(a, b)

    return Condition(Test.NONZERO, reduce(any_bit, map(w.xor, x, y)))


def less(limbs: Limbs, x: Number, y: Number) -> Condition:
    gap = intervals.subtract(limbs.range(x), limbs.range(y))
    if gap.high < 0 or gap.low >= 0:
        return certainly(gap.high < 0)
    if len(x) == len(y) == 1 and (condition := _less_word(limbs.words, x[0], y[0])):
        return condition
    if not (limbs.is_carried(x) and limbs.is_carried(y)):
        return less_by_subtracting(limbs, x, y)
    count = max(len(x), len(y), 2)
    x, y = limbs.carried(x, count), limbs.carried(y, count)
    if limbs.known(y[:-1]) == 0:
        return less(limbs, x[-1:], y[-1:])
    tops, rest = (lambda: less(limbs, x[-1:], y[-1:])), (lambda: less(limbs, x[:-1], y[:-1]))
    if intervals.subtract(y[-1].range, x[-1].range).fits(WORD):  # one difference serves both tests
        lead = limbs.words.subtract(y[-1], x[-1])
        by_lead = Condition(Test.NONNEGATIVE, lead)
        return limbs.words.select(Condition(Test.ZERO, lead), rest, lambda: by_lead)
    return limbs.words.select(differ(limbs, x[-1:], y[-1:]), tops, rest)


def less_by_subtracting(limbs: Limbs, x: Number, y: Number) -> Condition:
    """The sign of x - y, which is free where the program needs that difference anyway."""
    gap = intervals.subtract(limbs.range(x), limbs.range(y))
    if gap.high < 0 or gap.low >= 0:
        return certainly(gap.high < 0)
    bits = limbs.capacity(gap)
    return Condition(Test.NEGATIVE, limbs.spread(limbs.subtract(x, y, bits), bits)[-1])


def _less_word(w: Words, x: Word, y: Word) -> Condition | None:
    """None if one word is signed and the other unsigned. Rests on x < y being the same as ~x + y >= 0."""
    if x.known == 0 == y.range.low:
        return Condition(Test.NONZERO, y)
    if y.known == 1 and x.range.low == 0:
        return Condition(Test.ZERO, x)
    gap = intervals.subtract(x.range, y.range)
    if y.known is not None and gap.fits(WORD):
        return Condition(Test.NEGATIVE, w.subtract(x, y))
    if intervals.invert(gap).fits(WORD):
        return Condition(Test.NONNEGATIVE, w.add(w.invert(x), y))
    if x.range.fits(WORD) and y.range.fits(WORD):
        return _sum_is_negative(w, w.invert(x), y).opposite
    if min(x.range.low, y.range.low) < 0:
        return None
    if y.range.fits(WORD):  # x is below y only if its top bit is clear
        return Condition(Test.NEGATIVE, w.both(w.invert(x), w.subtract(x, y)))
    if x.range.fits(WORD):
        return Condition(Test.NONNEGATIVE, w.both(w.invert(y), w.add(w.invert(x), y)))
    return _less_word(w, _centred(w, x), _centred(w, y))


def _centred(w: Words, x: Word) -> Word:
    """An unsigned word moved down into the signed range."""
    moved = intervals.add(x.range, intervals.exactly(WORD.low))
    return w.xor(x, constant(WORD.low)).within(moved)


def _sum_is_negative(w: Words, p: Word, q: Word) -> Condition:
    """Whether p + q < 0, for signed words whose sum may overflow."""
    if q.range.low >= 0 or q.range.high < 0:
        p, q = q, p
    if p.range.low >= 0:  # the sum can only overflow when q >= 0, and then it is not negative
        return Condition(Test.NEGATIVE, w.both(q, w.add(q, p)))
    if p.range.high < 0:
        inverse = w.invert(q)
        inverse_of_sum = w.invert(w.add(q, p)) if p.known is None else w.subtract(inverse, p)
        return Condition(Test.NONNEGATIVE, w.both(inverse, inverse_of_sum))
    half_sum = w.add(w.both(p, q), w.shift_right(w.xor(p, q), 1))
    return Condition(Test.NEGATIVE, half_sum)


def combine(w: Words, kind: Kind, x: Condition, y: Condition) -> Condition:
    """AND, OR or XOR of two conditions."""
    if kind is Kind.OR:
        return combine(w, Kind.AND, x.opposite, y.opposite).opposite
    if x.verdict is None and y.verdict is not None:
        x, y = y, x
    if x.verdict is None and x.test in SIGN_TESTS and y.test in SIGN_TESTS:
        signs = w.word_for(x, Test.NEGATIVE), w.word_for(y, Test.NEGATIVE)
        return Condition(Test.NEGATIVE, w.both(*signs) if kind is Kind.AND else w.xor(*signs))
    if kind is Kind.AND:
        return w.select(x, lambda: y, lambda: certainly(False))
    return w.select(x, lambda: y.opposite, lambda: y)
