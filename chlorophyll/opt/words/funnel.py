"""Constant shifts across 16-bit limbs, and XORs of them, such as the rotations in a hash.

One limb of such a shift is a `Funnel`: the low 16 bits of (high << 16 | low) >> count. Done with plain
shifts, that takes 16 opcodes and a mask whatever the count. But with T = low, A = high and S = 1 << 16,
each multiply step moves one bit of `high` into `low`, so `count` steps do it with no mask. And an XOR
of funnels can be nested like a polynomial, so that all its terms share one run of shifts or steps.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from chlorophyll.opt.intervals import Range
from chlorophyll.opt.words.cost import cheapest
from chlorophyll.opt.words.word import HALF, ZERO, Funnel, Word, Words, constant

MOST_TERMS = 8


def xor_of_funnels(w: Words, terms: Sequence[Funnel], plain: Word) -> Word:
    """The cheapest form of `plain`, which is the XOR of these terms in its low 16 bits.

    If the range of `plain` shows nothing in its spare bits, the result has nothing there either.
    """
    if plain.known is not None or len(terms) > MOST_TERMS:
        return plain
    clean, best = plain.range.fits(HALF), plain
    if any(term.low.known != 0 and term.high.known != 0 for term in terms) or len(terms) > 1:
        (best,) = cheapest(w, [partial(_by_shifts, w, terms, clean), partial(_by_steps, w, terms)]) or (
            plain,
        )
    return (best.within(plain.range) if clean else best)._replace(funnels=tuple(terms))


def _stages(w: Words, terms: Sequence[Funnel]) -> Iterator[tuple[Word, Word, int]]:
    """From the largest count down: the lows and highs with that count, and the gap to the next."""
    counts = sorted({term.distance for term in terms}, reverse=True)
    for count, following in zip(counts, [*counts[1:], 0], strict=True):
        lows, highs, _ = zip(*(term for term in terms if term.distance == count), strict=True)
        yield reduce(w.xor, lows), reduce(w.xor, highs), count - following


def _by_steps(w: Words, terms: Sequence[Funnel]) -> tuple[Word]:
    t, a = ZERO, ZERO
    for low, high, gap in _stages(w, terms):
        t, a = w.steps(constant(1 << HALF.bits), w.xor(t, low), w.xor(a, high), gap)
    return (t.within(Range(0, HALF.high)),)


def _by_shifts(w: Words, terms: Sequence[Funnel], clean: bool) -> tuple[Word]:
    stages, right, left = list(_stages(w, terms)), ZERO, ZERO
    for low, _, gap in stages:
        right = w.shift_right(w.xor(right, low), gap)
    for _, high, gap in reversed(stages):
        left = w.xor(w.shift_left(left, gap), high)
    total = w.xor(right, w.shift_left(left, HALF.bits - max(term.distance for term in terms)))
    return (w.low_half(total) if clean else total,)
