"""Numbers of any width as limbs, one word each, lowest first.

A `Number` stands for the sum of its limbs, each weighted by 2 ** (size * place). The top limb may use
all 18 bits, so a number that fits a word is one limb. With 16-bit limbs the two spare bits of the lower
limbs hold carries that have not been passed up yet, which matters because passing one up takes
16 shifts. A number is *carried* when its lower limbs hold nothing in their spare bits.

An operation takes `bits`, and gives a number that agrees with the true result in that many low bits.
`settle` turns such a number into the true result, given its range.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Operand, Type
from chlorophyll.opt import intervals
from chlorophyll.opt.intervals import Range, exactly
from chlorophyll.opt.words.funnel import xor_of_funnels
from chlorophyll.opt.words.word import (
    BITS,
    HALF,
    ZERO,
    Condition,
    Funnel,
    Number,
    Word,
    Words,
    constant,
    told_apart,
    width,
)

ROOMY, PACKED = HALF.bits, BITS  # the sizes of limb; packed limbs have no room to add in
LONGEST_FUNNEL = 8  # beyond this, multiply steps are slower than shifting each packed limb


def limb_count(bits: int, size: int) -> int:
    return 1 + max(0, -((BITS - bits) // size))


def capacity(range: Range, size: int) -> int:
    """The bits in the fewest limbs that hold the range."""
    return BITS + size * (limb_count(width(range), size) - 1)


def padded(x: Number, count: int) -> Number:
    return x + (ZERO,) * (count - len(x))


def _once_carried(limbs: Sequence[Word]) -> Range:
    """The range of the last limb after it has taken the carries of the others."""
    total = limbs[0].range
    for limb in limbs[1:]:
        total = intervals.add(limb.range, Range(total.low >> ROOMY, total.high >> ROOMY))
    return total.join(limbs[-1].range)


def number(limbs: Sequence[Word]) -> Number:
    """Drops top limbs that are zero. A top limb that has overflowed is read as signed."""
    *lower, top = limbs
    while lower and top.known == 0 and width(_once_carried(lower)) <= BITS:
        top = lower.pop()
    return (*lower, top if width(top.range) <= BITS else top.read_as(WORD))


@dataclass(frozen=True)
class Limbs:
    words: Words
    size: int

    def count(self, bits: int) -> int:
        return limb_count(bits, self.size)

    def capacity(self, range: Range) -> int:
        return capacity(range, self.size)

    def constant(self, value: int) -> Number:
        count = self.count(width(exactly(value)))
        lower = [value >> self.size * i & (1 << self.size) - 1 for i in range(count - 1)]
        return tuple(map(constant, (*lower, value >> self.size * (count - 1))))

    def range(self, x: Sequence[Word]) -> Range:
        weighted = (intervals.multiply(limb.range, exactly(1 << self.size * i)) for i, limb in enumerate(x))
        return reduce(intervals.add, weighted, exactly(0))

    def known(self, x: Number) -> int | None:
        return self.range(x).low if all(limb.known is not None for limb in x) else None

    def is_carried(self, x: Number) -> bool:
        return all(limb.range.fits(Type(self.size, signed=False)) for limb in x[:-1])

    def masked(self, limb: Word) -> Word:
        """The limb without its spare bits."""
        return self.words.low_half(limb) if self.size == ROOMY else limb.read_as(UNSIGNED_WORD)

    def _has_room(self, range: Range) -> bool:
        return told_apart(Range(range.low >> self.size, range.high >> self.size), BITS - self.size)

    def carried(self, x: Number, count: int = 1) -> Number:
        """The same number, carried, in at least `count` limbs."""
        w, lower, carry = self.words, [], ZERO
        *rest, top = padded(x, count)
        for limb in rest:
            early = ZERO
            if carry.known != 0 and not self._has_room(intervals.add(limb.range, carry.range)):
                early, limb = w.shift_right(limb, self.size), self.masked(limb)
            total = w.add(limb, carry)
            lower.append(self.masked(total))
            carry = w.add(early, w.shift_right(total, self.size))
        return (*lower, *number([w.add(top, carry)]))

    def low(self, x: Number, bits: int) -> Number:
        """No more limbs than `bits` needs."""
        last = self.count(bits) - 1
        if len(x) <= last + 1:
            return x
        return number([*x[:last], self._field(x[last:], 0, bits - last * self.size)])

    def word(self, x: Number) -> Word:
        """The low 18 bits."""
        return self.low(x, BITS)[0]

    def spread(self, x: Number, bits: int) -> Number:
        """Carried, in just as many limbs as `bits` needs."""
        return self.carried(self.low(x, bits), self.count(bits))

    def settle(self, x: Number, bits: int, range: Range) -> Number:
        """The number in `range` that has the same low `bits` as x."""
        room = self.capacity(range)
        count = self.count(room)
        x = padded(self.low(x, min(bits, room)), count)
        if bits < room and not told_apart(self.range(x).join(range), bits):
            *lower, top = self.carried(x)
            x = (*lower, self.words.wrap(top, Type(bits - self.size * len(lower), range.low < 0)))
        return self.within(x, range)

    def within(self, x: Number, range: Range) -> Number:
        """The same limbs, given that they stand for a number in `range`."""
        shift, below = self.size * (len(x) - 1), self.range(x[:-1])
        if self.is_carried(x):
            masks = [range.bits >> self.size * i & (1 << self.size) - 1 for i, _ in enumerate(x[:-1])]
            lower = [limb.within(Range(0, mask, mask)) for limb, mask in zip(x, masks, strict=False)]
            top = Range(range.low >> shift, range.high >> shift, range.mask >> shift)
            return number([*lower, x[-1].within(top)])
        top = Range((range.low - below.high) >> shift, (range.high - below.low) >> shift)
        if width(intervals.add(top, Range(below.low >> shift, below.high >> shift)).join(top)) > BITS:
            return self.within(self.carried(x), range)
        return number([*x[:-1], x[-1].within(top)])

    def add(self, x: Number, y: Number, bits: int) -> Number:
        if self.known(x) is not None:
            x, y = y, x
        x, addend = self.low(x, bits), self.known(y)
        if addend is not None:
            y = self._addend(x[0], Type(bits, signed=True).wrap(addend) if bits > BITS else addend, bits)
        return self._sum(Kind.ADD, x, y, bits)

    def subtract(self, x: Number, y: Number, bits: int) -> Number:
        if (known := self.known(y)) is not None:
            return self.add(x, self.constant(-known), bits)
        return self._sum(Kind.SUB, x, y, bits)

    def negate(self, x: Number, bits: int) -> Number:
        return self.subtract((ZERO,), x, bits)

    def _addend(self, limb: Word, value: int, bits: int) -> Number:
        """Splits a constant so that the sum's low limb starts as far below zero as a signed word allows.

        Three more limbs can then be added to it, and its carry still needs no mask.
        """
        high, low = divmod(value, 1 << self.size)
        if self.count(bits) != 2 or abs(value) < 1 << self.size:
            return self.constant(value)
        if not low or 0 <= limb.range.low <= limb.range.high < (1 << self.size) - low:
            return constant(low), constant(high)
        moved = limb.range.low + low - WORD.low >> self.size
        return constant(low - (moved << self.size)), constant(high + moved)

    def _sum(self, kind: Kind, x: Number, y: Number, bits: int) -> Number:
        count = self.count(bits)
        x, y = padded(self.low(x, bits), count), padded(self.low(y, bits), count)
        rule = intervals.EXACT[kind]
        while not all(self._has_room(rule(a.range, b.range)) for a, b in zip(x[:-1], y, strict=False)):
            if self.is_carried(y) or (self._slack(x) >= self._slack(y) and not self.is_carried(x)):
                x = self.carried(x)
            else:
                y = self.carried(y)
        return number(list(map(self.words.add if kind is Kind.ADD else self.words.subtract, x, y)))

    def _slack(self, x: Number) -> int:
        return max(limb.range.high - limb.range.low for limb in x[:-1])

    def invert(self, x: Number, bits: int) -> Number:
        x = self.low(x, bits)
        if len(x) == 1 and (x[0].range.fits(WORD) or bits <= BITS):
            return number([self.words.invert(x[0])])
        *lower, top = self.spread(x, bits)
        lower = [self.masked(self.words.invert(limb.unmasked or limb)) for limb in lower]
        return number([*lower, self.words.invert(top)])

    def bitwise(self, kind: Kind, x: Number, y: Number, bits: int) -> Number:
        pairs = enumerate(zip(self.spread(x, bits), self.spread(y, bits), strict=True))
        return number([self._bitwise(kind, a, b, bits - self.size * i) for i, (a, b) in pairs])

    def _bitwise(self, kind: Kind, a: Word, b: Word, bits: int) -> Word:
        w = self.words
        if kind is Kind.OR and not a.range.bits & b.range.bits:
            kind = Kind.XOR
        apply = {Kind.AND: w.both, Kind.OR: w.either, Kind.XOR: w.xor}[kind]
        limb = apply(a, b)
        if limb.known is not None or not (bits <= HALF.bits or limb.range.fits(HALF)):
            return limb
        if kind is Kind.XOR and a.funnels and b.funnels:
            return xor_of_funnels(w, a.funnels + b.funnels, limb)
        if (a.unmasked or b.unmasked) and 0 not in (a.known, b.known):  # one mask serves for both
            loose = apply(a.unmasked or a, b.unmasked or b)
            return w.low_half(loose).within(limb.range) if limb.range.fits(HALF) else loose
        return limb

    def shift_left(self, x: Number, count: int, bits: int) -> Number:
        return self.shift_right(x, -count, bits)

    def shift_right(self, x: Number, count: int, bits: int) -> Number:
        """A negative count shifts left."""
        last = self.count(bits) - 1
        x = x[: max(1, -(-(bits + count) // self.size))]
        if not count:
            return self.low(x, bits)
        if last or count >= self.size:
            x = self.carried(x)
        if self.size == PACKED and len(x) == 2 and 0 < count <= LONGEST_FUNNEL and x[1].range.fits(WORD):
            high, low = self.words.steps(ZERO, x[1], x[0], count)
            high = high.within(intervals.EXACT[Kind.SHR](x[1].range, exactly(count)))
            return self.low(number([self.masked(low), high]), bits)
        places = range(0, self.size * last + 1, self.size)
        return number([self._shifted(x, count + at, bits - at, top=at == places[-1]) for at in places])

    def _shifted(self, x: Number, start: int, bits: int, top: bool) -> Word:
        """One limb of a shifted number."""
        limb = self._field(x, start, bits) if top else self.masked(self._field(x, start, self.size))
        place, distance = divmod(start, self.size)
        low, high = (x[i] if 0 <= i < len(x) else ZERO for i in (place, place + 1))
        in_halves = self.size == ROOMY and place < len(x) and low.range.fits(HALF)
        if not (in_halves and distance and (bits <= HALF.bits or limb.range.fits(HALF))):
            return limb
        return xor_of_funnels(self.words, [Funnel(low.bare, high.unmasked or high.bare, distance)], limb)

    def _field(self, x: Number, start: int, bits: int) -> Word:
        """A word that agrees with x >> start in its low `bits`. Limbs wholly below `start` hold no carry."""
        w, total = self.words, ZERO
        for i, limb in enumerate(x):
            offset = self.size * i - start
            if offset >= bits or (offset <= -self.size and i < len(x) - 1):
                continue
            if limb.unmasked and bits <= self.size + offset:
                limb = limb.unmasked.read_as(WORD)
            if offset < 0 and bits - offset <= BITS:
                limb = limb.read_as(WORD)  # the copies of its sign land above `bits`
            moved = w.shift_left(limb, offset) if offset >= 0 else w.shift_right(limb, -offset)
            total = w.merge(total, moved)
        return total

    def select(
        self, condition: Condition, then: Callable[[], Number], otherwise: Callable[[], Number], bits: int
    ) -> Number:
        arms = (lambda: self.spread(then(), bits), lambda: self.spread(otherwise(), bits))
        return number(self.words.choose(condition, *arms))


@dataclass(frozen=True)
class Layout:
    """How a number is held where paths meet: in a loop, out of an IF, in a call or in an array."""

    limbs: Limbs
    bits: int  # how many are right
    range: Range | None = None  # if the whole number is right

    @property
    def count(self) -> int:
        return self.limbs.count(self.bits) if self.bits else 0

    def pack(self, x: Number) -> Number:
        return self.limbs.spread(x, self.bits) if self.bits else ()

    def unpack(self, words: Sequence[Word]) -> Number:
        if not words:
            return (ZERO,)
        return self.limbs.within(tuple(words), self.range) if self.range else number(words)

    def receive(self, values: Sequence[Operand]) -> Number:
        clean = Range(0, (1 << self.limbs.size) - 1)
        return self.unpack([*(Word(value, clean) for value in values[:-1]), *map(Word, values[-1:])])


def exact_layout(limbs: Limbs, range: Range) -> Layout:
    return Layout(limbs, limbs.capacity(range), range)
