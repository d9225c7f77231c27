"""Shifts and rotations by a count that is known only at run time: whole limbs first, then the rest."""

from collections.abc import Callable
from functools import partial

from chlorophyll.ir import Test
from chlorophyll.opt.words.limbs import Limbs, number
from chlorophyll.opt.words.word import BITS, Condition, Number, Word, constant


def shift_left(limbs: Limbs, x: Number, count: Word, bits: int) -> Number:
    w = limbs.words
    if bits <= BITS and count.range.high < BITS:
        return number([w.shift_left_by(limbs.low(x, bits)[0], count)])

    def move(x: Number, distance: int) -> Number:
        return limbs.shift_left(x, distance, bits)

    x, count = _move_limbs(limbs, x, count, bits, move)
    x = limbs.spread(x, bits)
    shifted = [w.shift_left_by(x[0], count)]
    shifted += [_funnel(limbs, high, low, count, left=True) for low, high in zip(x, x[1:], strict=False)]
    return number([*map(limbs.masked, shifted[:-1]), shifted[-1]])


def shift_right(limbs: Limbs, x: Number, count: Word) -> Number:
    """The whole result, given the whole of x."""
    w = limbs.words
    if len(x) == 1 and count.range.high < BITS:
        return (w.shift_right_by(x[0], count),)
    range = limbs.range(x).join(constant(0).range)._replace(mask=-1)
    bits = limbs.capacity(range)
    x, count = _move_limbs(limbs, x, count, bits, lambda x, distance: limbs.shift_right(x, distance, bits))
    x = limbs.spread(limbs.settle(x, bits, range), bits)
    lower = [_funnel(limbs, high, low, count, left=False) for low, high in zip(x, x[1:], strict=False)]
    return number([*map(limbs.masked, lower), w.shift_right_by(x[-1], count)])


def rotate(limbs: Limbs, x: Number, count: Word, left: bool) -> Number:
    """Rotates an unsigned number that fills two limbs."""
    halves = limbs.carried(x, 2)
    x, count = _move_limbs(limbs, halves, count, 2 * limbs.size, lambda x, _: limbs.carried(x, 2)[::-1])
    low, high = limbs.carried(x, 2)
    straight, crossed = _funnel(limbs, high, low, count, left), _funnel(limbs, low, high, count, left)
    return number([limbs.masked(crossed), straight] if left else [limbs.masked(straight), crossed])


def _move_limbs(
    limbs: Limbs, x: Number, count: Word, bits: int, move: Callable[[Number, int], Number]
) -> tuple[Number, Word]:
    """Does the part of the shift that is whole limbs, and returns what is left of the count."""
    w, distance = limbs.words, limbs.size
    while distance <= count.range.high:
        wanted = Condition(Test.NONZERO, w.both(count, constant(distance)))
        x = limbs.select(wanted, partial(move, x, distance), partial(tuple, x), bits)
        distance *= 2
    return x, w.both(count, constant(limbs.size - 1))


def _funnel(limbs: Limbs, high: Word, low: Word, count: Word, left: bool) -> Word:
    """The high limb of the pair shifted left, or the low limb of the pair shifted right."""
    w = limbs.words
    rest = w.subtract(constant(limbs.size), count)
    up, down = (count, rest) if left else (rest, count)
    return w.xor(w.shift_left_by(high, up), w.shift_right_by(low, down))
