"""Division that truncates toward zero. Operands are whole numbers, not just their low bits.

A constant divisor needs no loop. Otherwise the magnitudes are divided, with the divisor negated so that
each trial subtraction is an addition, and so that the most negative word is no special case.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from chlorophyll.ir import WORD, Kind, Operand, Test
from chlorophyll.opt import intervals
from chlorophyll.opt.intervals import Range, exactly
from chlorophyll.opt.words.compare import combine, less
from chlorophyll.opt.words.cost import cheapest
from chlorophyll.opt.words.limbs import Limbs, exact_layout
from chlorophyll.opt.words.multiply import add_multiple, multiply
from chlorophyll.opt.words.word import BITS, ONE, ZERO, Condition, Number, Word, Words, operands

SMALL = -WORD.low  # up to here, a trial subtraction fits a word


def _negative(limbs: Limbs, x: Number) -> Condition:
    return less(limbs, x, (ZERO,))


def _negate_if(limbs: Limbs, condition: Condition, x: Number, bits: int) -> Number:
    return limbs.select(condition, lambda: limbs.negate(x, bits), lambda: x, bits)


def _magnitudes(limbs: Limbs, x: Number) -> Range:
    low, high, _ = limbs.range(x)
    return Range(max(low, -high, 0), max(-low, high))


def _magnitude(limbs: Limbs, x: Number) -> Number:
    range = _magnitudes(limbs, x)
    bits = limbs.capacity(range)
    return limbs.settle(_negate_if(limbs, _negative(limbs, x), x, bits), bits, range)


def _negated_magnitude(limbs: Limbs, divisor: Number) -> Number:
    low, high, _ = _magnitudes(limbs, divisor)
    range = Range(-max(high, 1), -max(low, 1))
    bits = limbs.capacity(range)
    return limbs.settle(_negate_if(limbs, _negative(limbs, divisor).opposite, divisor, bits), bits, range)


def quotient_by_constant(limbs: Limbs, x: Number, divisor: int, bits: int) -> Number:
    if divisor < 0:
        return limbs.negate(quotient_by_constant(limbs, x, -divisor, bits), bits)
    most = _magnitudes(limbs, x).high
    if most < divisor:
        return (ZERO,)
    if divisor.bit_count() == 1:
        return limbs.shift_right(_rounded_toward_zero(limbs, x, divisor), divisor.bit_length() - 1, bits)
    shift = 0
    while -(1 << shift) % divisor * most >= 1 << shift:  # the reciprocal's error, at the largest dividend
        shift += 1
    floor = multiply(limbs, x, limbs.constant((1 << shift) // divisor + 1), bits, shift)
    return limbs.select(_negative(limbs, x), lambda: limbs.add(floor, (ONE,), bits), lambda: floor, bits)


def _rounded_toward_zero(limbs: Limbs, x: Number, power: int) -> Number:
    """x, raised if it is negative so that dropping its low bits truncates."""
    low, high, _ = limbs.range(x)
    if low >= 0:
        return x
    range = Range(low, max(high, power - 2))
    bits = limbs.capacity(range)
    raised = limbs.select(
        _negative(limbs, x), lambda: limbs.add(x, limbs.constant(power - 1), bits), lambda: x, bits
    )
    return limbs.settle(raised, bits, range)


def remainder_by_constant(limbs: Limbs, x: Number, divisor: int, bits: int) -> Number:
    size, (low, high, _) = abs(divisor), limbs.range(x)
    if max(-low, high) < size:
        return x
    if size.bit_count() == 1:
        if low >= 0:
            return limbs.bitwise(Kind.AND, x, limbs.constant(size - 1), bits)
        multiple = limbs.bitwise(Kind.AND, _rounded_toward_zero(limbs, x, size), limbs.constant(-size), bits)
        return limbs.subtract(x, multiple, bits)
    step = limbs.constant(size)
    if low > -size and high < 2 * size:
        return limbs.select(less(limbs, x, step), lambda: x, lambda: limbs.subtract(x, step, bits), bits)
    ways = (partial(way, limbs, x, size, bits) for way in (_remainder_from_quotient, _remainder_by_folding))
    return cheapest(limbs.words, ways) or x


def _remainder_by_folding(limbs: Limbs, x: Number, size: int, bits: int) -> Number | None:
    """Replaces the weight of the upper limbs by its own remainder, if that makes x much smaller."""
    if len(x) == 1 or limbs.range(x).low < 0:
        return None
    x = limbs.carried(x)
    low, upper, weight = x[:1], x[1:], (1 << limbs.size) % size
    range = Range(0, limbs.range(upper).high * weight + limbs.range(low).high)
    if 4 * range.high > limbs.range(x).high:
        return None
    room = limbs.capacity(range)
    folded = limbs.settle(add_multiple(limbs, low, upper, weight, room), room, range)
    return remainder_by_constant(limbs, limbs.carried(folded), size, bits)


def _remainder_from_quotient(limbs: Limbs, x: Number, size: int, bits: int) -> Number:
    quotient = quotient_by_constant(limbs, x, size, bits)
    quotients = intervals.EXACT[Kind.DIV](limbs.range(x), exactly(size))
    if bits >= limbs.capacity(quotients):
        quotient = limbs.settle(quotient, bits, quotients)
    return add_multiple(limbs, x, quotient, -size, bits)


@dataclass(frozen=True)
class Division:
    """The magnitudes of a quotient and a remainder, and the conditions under which each is negative."""

    limbs: Limbs
    magnitudes: tuple[Number, Number]
    negative: tuple[Condition, Condition]

    def result(self, kind: Kind, bits: int) -> Number:
        which = kind is Kind.REM
        return _negate_if(self.limbs, self.negative[which], self.magnitudes[which], bits)


def divide(limbs: Limbs, x: Number, y: Number) -> Division:
    x, y = limbs.carried(x), limbs.carried(y)
    negative = _signs_differ(limbs, x, y), _negative(limbs, x)
    x = _magnitude(limbs, x)
    if _magnitudes(limbs, y).high <= SMALL:
        magnitudes = _by_small(limbs, x, _negated_magnitude(limbs, y)[0])
    elif len(x) == len(y) == 1:
        magnitudes = _unsigned_words(limbs, x, y[0])
    else:
        magnitudes = _shift_and_subtract(limbs, x, _negated_magnitude(limbs, y))
    return Division(limbs, magnitudes, negative)


def divide_scaled(limbs: Limbs, x: Number, scale: int, y: Number) -> Number | None:
    """The low word of (x << scale) / y, or None unless both are small. This is fixed-point division."""
    if max(_magnitudes(limbs, x).high, _magnitudes(limbs, y).high) > SMALL or len(x) + len(y) > 2:
        return None
    (negated,) = _negated_magnitude(limbs, y)
    (whole,), (rest,) = _shift_and_subtract(limbs, _magnitude(limbs, x), (negated,))
    quotient, _ = _bring_down(limbs.words, rest, whole, negated, scale, zeros=True)
    return _negate_if(limbs, _signs_differ(limbs, x, y), (quotient,), BITS)


def _signs_differ(limbs: Limbs, x: Number, y: Number) -> Condition:
    return combine(limbs.words, Kind.XOR, _negative(limbs, x), _negative(limbs, y))


def _double_plus_one(w: Words, x: Word) -> Word:
    return w.invert(w.shift_left(w.invert(x), 1))  # quicker and smaller than a literal


def _shift_and_subtract(limbs: Limbs, x: Number, negated: Number) -> tuple[Number, Number]:
    """Doubles the divisor until it nearly reaches x, then halves it again: two turns a bit of quotient."""
    w, most = limbs.words, max(limbs.range(x).high, 1)
    parts, divisors = Range(0, most), Range(min(limbs.range(negated).low, -most), -1)
    part, divisor = exact_layout(limbs, parts), exact_layout(limbs, divisors)
    trial = exact_layout(limbs, Range(divisors.low, most - 1))
    half = limbs.shift_right(x, 1, part.bits)

    def too_large(total: Number) -> Condition:
        return Condition(Test.NEGATIVE, total[-1])

    def grow(count: Operand, *held: Operand) -> list[Operand]:
        scaled = divisor.receive(held)
        done = too_large(trial.pack(limbs.add(half, scaled, trial.bits)))
        w.emit(Kind.EXIT, [done.word.operand, count, *held], test=done.test)
        return [
            *operands([w.add(Word(count), ONE), *divisor.pack(limbs.shift_left(scaled, 1, divisor.bits))])
        ]

    def shrink(*held: Operand) -> list[Operand]:
        n = part.count
        quotient, rest, scaled = (
            part.receive(held[:n]),
            part.receive(held[n : 2 * n]),
            divisor.receive(held[2 * n :]),
        )
        low, *upper = doubled = part.pack(limbs.shift_left(quotient, 1, part.bits))
        total = trial.pack(limbs.add(rest, scaled, trial.bits))
        after = w.choose(
            too_large(total),
            lambda: [*doubled, *part.pack(rest)],
            lambda: [w.xor(low, ONE), *upper, *part.pack(total)],
        )
        halved = divisor.pack(limbs.shift_right(scaled, 1, divisor.bits))
        return [*operands([*after, *halved])]

    starts = (0, *operands(divisor.pack(negated)))
    count, *scaled = w.loop(starts, grow, [WORD] * len(starts), [WORD] * len(starts))
    starts = (*operands(part.pack((ZERO,)) + part.pack(x)), *scaled)
    ends = w.repeat(count, starts, shrink, [WORD] * len(starts))
    quotient, rest = part.receive(ends[: part.count]), part.receive(ends[part.count : 2 * part.count])
    return quotient, limbs.within(rest, Range(0, min(most, ~limbs.range(negated).low)))


def _by_small(limbs: Limbs, x: Number, negated: Word) -> tuple[Number, Number]:
    """Long division: the top of x as one word, then the bits below it one at a time."""
    w, range = limbs.words, Range(0, limbs.range(x).high)
    *lower, top = limbs.carried(x)
    pieces = [(limb, limbs.size) for limb in lower]
    if top.range.high > SMALL:
        pieces.append((top, 1))
        top = w.shift_right(top, 1)
    quotient, (rest,) = _shift_and_subtract(limbs, (top,), (negated,))
    bits = limbs.capacity(range)
    for piece, count in reversed(pieces):
        digits, rest = _bring_down(w, rest, w.shift_left(piece, BITS - count), negated, count, zeros=False)
        digits = digits.within(Range(0, (1 << count) - 1))
        quotient = limbs.bitwise(Kind.XOR, limbs.shift_left(quotient, count, bits), (digits,), bits)
    return limbs.settle(quotient, bits, range), (rest,)


def _bring_down(
    w: Words, rest: Word, digits: Word, negated: Word, count: int, zeros: bool
) -> tuple[Word, Word]:
    """Shifts `count` bits of quotient into `digits`. What leaves its top, or zeros, joins the remainder."""

    def turn(digits_held: Operand, rest_held: Operand) -> tuple[Operand, ...]:
        digits, rest = Word(digits_held), Word(rest_held)
        next_bit = Condition(Test.NEGATIVE, ZERO if zeros else digits)
        rest = w.select(next_bit, lambda: _double_plus_one(w, rest), lambda: w.shift_left(rest, 1))
        total = w.add(rest, negated)
        after = w.choose(
            Condition(Test.NEGATIVE, total),
            lambda: [w.shift_left(digits, 1), rest],
            lambda: [_double_plus_one(w, digits), total],
        )
        return operands(after)

    starts = operands([digits, rest])
    ends = turn(*starts) if count == 1 else w.repeat(count - 1, starts, turn, [WORD, WORD])
    return Word(ends[0]), Word(ends[1]).within(Range(0, ~negated.range.low))


def _unsigned_words(limbs: Limbs, x: Number, y: Word) -> tuple[Number, Number]:
    """A divisor with its top bit set goes in once at most."""
    w = limbs.words

    def large() -> Sequence[Word]:
        divisor = y.within(Range(SMALL, y.range.high))
        return w.choose(
            less(limbs, x, (divisor,)), lambda: [ZERO, x[0]], lambda: [ONE, w.subtract(x[0], divisor)]
        )

    def small() -> list[Word]:
        negated = w.subtract(ZERO, y).within(Range(1 - SMALL, -1))
        return [limbs.word(part) for part in _by_small(limbs, x, negated)]

    after = w.choose(Condition(Test.NEGATIVE, y), large, small)
    quotient, rest = (word.within(Range(0, x[0].range.high)) for word in after)
    return (quotient,), (rest,)
