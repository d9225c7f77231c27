"""Emits ops on single words, and keeps track of the number that each word stands for.

A `Word` pairs an operand with a range. The operand's 18 bits are the low bits of some number in that
range. So one pattern of bits may stand for a signed or an unsigned number, and addition, bitwise
logic and left shifts need not care which. Right shifts and sign tests do, and read it from the range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar, cast

from chlorophyll.ir import UNSIGNED_WORD, WORD, Block, Builder, Kind, Op, Operand, Test, Type, meaning
from chlorophyll.opt import intervals
from chlorophyll.opt.intervals import Range, exactly, whole

BITS = WORD.bits
HALF = Type(16, signed=False)
ALL_ONES = UNSIGNED_WORD.high
SIGN_TESTS = (Test.NEGATIVE, Test.NONNEGATIVE)


def width(range: Range) -> int:
    """The fewest bits that hold every number in the range, with a sign bit only if one is negative."""
    return range.high.bit_length() if range.low >= 0 else max(~range.low, range.high).bit_length() + 1


def told_apart(range: Range, bits: int) -> bool:
    """Whether no two numbers in the range have the same low bits."""
    return range.high - range.low < 1 << bits


class Word(NamedTuple):
    operand: Operand
    range: Range = whole(WORD)
    unmasked: Word | None = None  # this limb before its spare bits were cleared, for ops that ignore them
    funnels: tuple[Funnel, ...] = ()  # if any, their XOR is the low 16 bits

    @property
    def bare(self) -> Word:
        """Without the other ways to compute it."""
        return Word(self.operand, self.range)

    @property
    def known(self) -> int | None:
        return self.range.low if self.range.low == self.range.high else None

    def read_as(self, type: Type) -> Word:
        """The same bits as a signed or an unsigned word."""
        return self._replace(range=self.range.wrap(type))

    def within(self, range: Range) -> Word:
        """The same bits, given that they stand for a number in `range`."""
        if told_apart(self.range.join(range), BITS) and not (both := self.range.meet(range)).empty:
            range = both
        return constant(range.low) if range.low == range.high else self._replace(range=range)


class Funnel(NamedTuple):
    """The low 16 bits of (high << 16 | low) >> distance. `low` has 16 bits, and the distance is 1 to 15."""

    low: Word
    high: Word
    distance: int


def constant(number: int) -> Word:
    return Word(WORD.wrap(number), exactly(number))


ZERO, ONE = constant(0), constant(1)

Number = tuple[Word, ...]  # limbs, lowest first


@dataclass(frozen=True)
class Condition:
    """Holds if the word, read as signed, passes the test."""

    test: Test
    word: Word

    @property
    def opposite(self) -> Condition:
        return Condition(self.test.opposite, self.word)

    @property
    def verdict(self) -> bool | None:
        range = self.word.range.wrap(WORD)
        if range.passing(self.test).empty:
            return False
        return True if range.passing(self.test.opposite).empty else None


def certainly(holds: bool) -> Condition:
    return Condition(Test.ZERO if holds else Test.NONZERO, ZERO)


Outcome = Word | Condition
Chosen = TypeVar("Chosen", bound=Outcome)


class Words(Builder):
    """Folds only what the choice of later ops depends on. Ops that end up unused are left in."""

    def _apply(self, kind: Kind, *args: Word, unchanged: bool = False) -> Word:
        """`unchanged` says that the result has the same 18 bits as the first argument."""
        if all(arg.known is not None for arg in args):
            return constant(meaning.EXACT[kind](*(arg.known for arg in args)))
        range = intervals.EXACT[kind](*(arg.range for arg in args))
        if range.low == range.high:
            return constant(range.low)
        if not range.bits & ALL_ONES:
            return ZERO
        return Word(args[0].operand if unchanged else self.value(kind, *(a.operand for a in args)), range)

    def _commuting(self, kind: Kind, x: Word, y: Word) -> Word:
        if x.known is not None and y.known != 0:
            x, y = y, x
        if kind is not Kind.AND and y.known == 0:
            return x
        unchanged = kind is Kind.AND and y.known is not None and not x.range.bits & ~y.known & ALL_ONES
        return self._apply(kind, x, y, unchanged=unchanged)

    def pass_through(self, x: Word) -> Word:
        """The same word, at the place of the current span."""
        return self._apply(Kind.AT, x)

    def invert(self, x: Word) -> Word:
        return self._apply(Kind.NOT, x)

    def add(self, x: Word, y: Word) -> Word:
        return self._commuting(Kind.ADD, x, y)

    def subtract(self, x: Word, y: Word) -> Word:
        if y.known is not None:
            return self.add(x, constant(-y.known))
        if x.known is not None:
            return self.add(self.invert(y), constant(x.known + 1))
        return self._apply(Kind.SUB, x, y)

    def both(self, x: Word, y: Word) -> Word:
        return self._commuting(Kind.AND, x, y)

    def xor(self, x: Word, y: Word) -> Word:
        return self._commuting(Kind.XOR, x, y)

    def either(self, x: Word, y: Word) -> Word:
        return self._commuting(Kind.OR if x.range.bits & y.range.bits else Kind.XOR, x, y)

    def merge(self, x: Word, y: Word) -> Word:
        """x + y, by the quicker XOR where no bit can carry."""
        if x.range.bits & y.range.bits:
            return self.add(x, y)
        return self.xor(x, y)._replace(range=intervals.add(x.range, y.range))

    def shift_left(self, x: Word, count: int) -> Word:
        return self._apply(Kind.SHL, x, constant(count)) if count else x

    def shift_right(self, x: Word, count: int) -> Word:
        """Exact if the range, rounded out to multiples of 2 ** count, has no more than 2 ** 18 numbers."""
        low, high = x.range.low >> count, x.range.high >> count
        if low == high:
            return constant(low)
        if not count:
            return x
        if x.range.fits(WORD):
            return self._apply(Kind.SHR, x, constant(min(count, BITS - 1)))
        if x.range.fits(UNSIGNED_WORD):
            shifted = self.shift_right(x.read_as(WORD), count)
            return self.both(shifted, constant(ALL_ONES >> count)).within(Range(low, high))
        bias = low - (WORD.low >> count)
        centred = self.add(x, constant(-bias << count)).read_as(WORD)
        return self.add(self.shift_right(centred, count), constant(bias))

    def shift_left_by(self, x: Word, count: Word) -> Word:
        return self._apply(Kind.SHL, x, count)

    def shift_right_by(self, x: Word, count: Word) -> Word:
        if x.range.fits(WORD):
            return self._apply(Kind.SHR, x, count)

        def clear_sign_first() -> Word:
            rest = self.subtract(count, ONE).within(Range(0, BITS - 2))
            return self.shift_right_by(self.shift_right(x, 1), rest)

        return self.select(Condition(Test.ZERO, count), lambda: x, clear_sign_first)

    def low_half(self, x: Word) -> Word:
        if x.range.fits(HALF):
            return x
        clean = self.both(x, constant(HALF.high))
        return clean if clean.known is not None else clean._replace(unmasked=x.bare, funnels=x.funnels)

    def wrap(self, x: Word, type: Type) -> Word:
        """Clears or sign-extends the bits above a type that is narrower than a word."""
        if x.range.fits(type):
            return x
        if type == HALF:
            return self.low_half(x)
        spare, sign = BITS - type.bits, constant(-type.low)
        if type.signed and spare <= 5:
            return self.shift_right(self.shift_left(x, spare).read_as(WORD), spare)
        low_bits = self.both(x, constant((1 << type.bits) - 1))
        return self.subtract(self.xor(low_bits, sign), sign)

    def steps(self, s: Word, t: Word, a: Word, count: int) -> tuple[Word, Word]:
        """T and A, as signed words, after so many multiply steps."""
        if not count:
            return t, a
        t_after, a_after = self.emit(Kind.MULSTEP, [s.operand, t.operand, a.operand, count], [WORD, WORD])
        return Word(t_after), Word(a_after)

    @contextmanager
    def emitting_to(self, ops: list[Op]) -> Iterator[None]:
        outer, span, self.ops = self.ops, self.span, ops
        yield
        self.ops, self.span = outer, span

    def select(
        self, condition: Condition, then: Callable[[], Chosen], otherwise: Callable[[], Chosen]
    ) -> Chosen:
        return self.choose(condition, lambda: [then()], lambda: [otherwise()])[0]

    def choose(self, condition: Condition, *arms: Callable[[], Sequence[Chosen]]) -> Sequence[Chosen]:
        """An IF with these two arms. A condition leaves it as the word to be tested, not as 0 or 1."""
        if condition.verdict is not None:
            return arms[not condition.verdict]()
        bodies: list[list[Op]] = [[], []]
        outcomes, yields = [], []
        for arm, ops in zip(arms, bodies, strict=True):
            with self.emitting_to(ops):
                outcomes.append(arm())
        tests = [_common_test(pair) for pair in zip(*outcomes, strict=True)]
        for given, ops, fact in zip(outcomes, bodies, (condition, condition.opposite), strict=True):
            with self.emitting_to(ops):
                yields.append([self._yielded(x, test, fact) for x, test in zip(given, tests, strict=True)])
        joined = zip(tests, self._join(condition, bodies, yields), strict=True)
        return cast(list[Chosen], [Condition(test, word) if test else word for test, word in joined])

    def _join(self, condition: Condition, bodies: list[list[Op]], yields: list[list[Word]]) -> list[Word]:
        blocks = tuple(
            Block((), tuple(ops), operands(words)) for ops, words in zip(bodies, yields, strict=True)
        )
        types = [WORD] * len(yields[0])
        results = self.emit(Kind.IF, [condition.word.operand], types, blocks=blocks, test=condition.test)
        words = (Word(value, x.range.join(y.range)) for value, x, y in zip(results, *yields, strict=True))
        return [word if word.known is None else constant(word.known) for word in words]

    def _yielded(self, outcome: Outcome, test: Test | None, fact: Condition) -> Word:
        if isinstance(outcome, Word):
            return outcome
        assert test
        if outcome.verdict is not None and fact.test is (test if outcome.verdict else test.opposite):
            return fact.word.read_as(WORD)  # the chip's branches leave it on the stack
        return self.word_for(outcome, test).read_as(WORD)

    def word_for(self, condition: Condition, test: Test) -> Word:
        """A word that passes `test` just if the condition holds."""
        if condition.test is test:
            return condition.word
        if condition.verdict is None and condition.test in SIGN_TESTS and test in SIGN_TESTS:
            return self.invert(condition.word)
        passing, failing = (0, -1) if test.passes(0) else (-1, 0)
        return self.select(condition, lambda: constant(passing), lambda: constant(failing))

    def truth(self, condition: Condition) -> Word:
        """1 if the condition holds, else 0."""
        word = condition.word
        if condition.test not in SIGN_TESTS and word.range.fits(Type(1, signed=False)):
            return word if condition.test is Test.NONZERO else self.xor(word, ONE)
        return self.select(condition, lambda: ONE, lambda: ZERO)


def operands(words: Sequence[Word]) -> tuple[Operand, ...]:
    return tuple(word.operand for word in words)


def _common_test(outcomes: Sequence[Outcome]) -> Test | None:
    conditions = [x for x in outcomes if isinstance(x, Condition)]
    return min(conditions, key=lambda x: x.verdict is not None).test if conditions else None
