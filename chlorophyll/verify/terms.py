"""Symbolic words, in a normal form that makes most equal words the same object.

A constant is an unsigned `int`. A SUM is a constant plus multiples of other terms, which covers `+`,
`-`, complement and left shifts. BITS is an exclusive or of masked conjunctions, which covers the
bitwise ops. Complements are kept out of BITS and right shifts, so `~x` has one form in both worlds.
`+*` steps and arrays are uninterpreted, but for a few identities. Every rewrite here holds for all
values, so the same object means the same word; different objects mean nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

from chlorophyll.ir import Kind
from chlorophyll.ir.meaning import multiply_steps
from simulator.isa import MASK, SIGN, WORD_BITS, signed

WIDEST = 32  # a SUM or BITS with more parts is not merged into others, which keeps long chains linear


class Form(Enum):
    SYMBOL = auto()
    SUM = auto()  # constant, ((term, factor), ...)
    BITS = auto()  # constant, ((terms, mask), ...)
    SHL = auto()  # word, count
    SHR = auto()
    STEP_T = auto()  # s, t, a, count
    STEP_A = auto()
    TABLE = auto()  # the constant words of an array
    STORE = auto()  # array, index, word
    LOAD = auto()  # array, index

    __hash__ = object.__hash__  # Enum's own is written in Python


class Term:
    __slots__ = ("args", "form", "inverse", "serial")

    def __init__(self, form: Form, args: tuple[Any, ...], serial: int) -> None:
        self.form, self.args, self.serial = form, args, serial
        self.inverse: Word | None = None


Word = Term | int
Conjunction = tuple[Term, ...]


class Terms:
    """Makes terms. Those of different makers must not be mixed."""

    def __init__(self) -> None:
        self._known: dict[tuple[Form, tuple[Any, ...]], Term] = {}
        self._stepped: dict[tuple[Word, Word, Word], tuple[Word, Word, int]] = {}

    def _make(self, form: Form, *args: Any) -> Term:
        term = self._known.get((form, args))
        if term is None:
            term = self._known[form, args] = Term(form, args, len(self._known))
        return term

    def symbol(self) -> Term:
        return self._make(Form.SYMBOL, len(self._known))

    def compute(self, kind: Kind, args: Sequence[Word]) -> tuple[Word, ...]:
        """The results of a pure op of the word-level IR."""
        if kind is Kind.MULSTEP:
            assert isinstance(args[3], int)
            return self.steps(args[0], args[1], args[2], args[3])
        return (_OPERATIONS[kind](self, *args),)

    def add(self, x: Word, y: Word, factor: int = 1) -> Word:
        """x + y * factor"""
        if isinstance(x, int) and isinstance(y, int):
            return x + y * factor & MASK
        (constant, parts), (other, more) = _summands(x), _summands(y)
        factors = dict(parts)
        for term, times in more:
            factors[term] = factors.get(term, 0) + times * factor & MASK
        parts = tuple(sorted([part for part in factors.items() if part[1]], key=lambda part: part[0].serial))
        constant = constant + other * factor & MASK
        if not parts:
            return constant
        if not constant and len(parts) == 1 and parts[0][1] == 1:
            return parts[0][0]
        return self._make(Form.SUM, constant, parts)

    def subtract(self, x: Word, y: Word) -> Word:
        return self.add(x, y, -1)

    def invert(self, x: Word) -> Word:
        if isinstance(x, int):
            return x ^ MASK
        if x.inverse is None:
            x.inverse = self.add(MASK, x, -1)
        return x.inverse

    def shift_left(self, x: Word, count: Word) -> Word:
        if isinstance(count, int):
            return self.add(0, x, 1 << min(count, WORD_BITS))
        return self._make(Form.SHL, x, count)

    def shift_right(self, x: Word, count: Word) -> Word:
        if not isinstance(count, int):
            return self._make(Form.SHR, x, count)
        if isinstance(x, int):
            return signed(x) >> count & MASK
        if not count:
            return x
        if _is_complement(x):
            return self.invert(self.shift_right(self.invert(x), count))
        if x.form is Form.SHR and isinstance(x.args[1], int):
            x, count = x.args[0], count + x.args[1]
        return self._make(Form.SHR, x, min(count, WORD_BITS - 1))

    def xor(self, x: Word, y: Word) -> Word:
        if isinstance(x, int) and isinstance(y, int):
            return x ^ y
        return self._bits([*self._conjunctions(x, WIDEST), *self._conjunctions(y, WIDEST)])

    def both(self, x: Word, y: Word) -> Word:
        """x & y. A product of two long forms would be huge, so each then stays whole."""
        if isinstance(x, int) and isinstance(y, int):
            return x & y
        most = WIDEST if isinstance(x, int) or isinstance(y, int) else 1
        products = []
        for left, mask in self._conjunctions(x, most):
            for right, other in self._conjunctions(y, most):
                terms = tuple(sorted({*left, *right}, key=lambda term: term.serial))
                parts = self._conjunctions(terms[0], WIDEST) if len(terms) == 1 else [(terms, MASK)]
                products += [(part, mask & other & own) for part, own in parts]
        return self._bits(products)

    def either(self, x: Word, y: Word) -> Word:
        return self.xor(self.xor(x, y), self.both(x, y))

    def _conjunctions(self, x: Word, most: int) -> list[tuple[Conjunction, int]]:
        """The parts of which x is the exclusive or. The empty conjunction is all ones."""
        if isinstance(x, int):
            return [((), x)]
        if _is_complement(x):
            return [((), MASK), *self._conjunctions(self.invert(x), most)]
        if x.form is Form.BITS and len(x.args[1]) <= most:
            return [((), x.args[0]), *x.args[1]]
        return [((x,), MASK)]

    def _bits(self, conjunctions: list[tuple[Conjunction, int]]) -> Word:
        masks: dict[Conjunction, int] = {}
        for terms, mask in conjunctions:
            masks[terms] = masks.get(terms, 0) ^ mask
        constant = masks.pop((), 0)
        parts = sorted([part for part in masks.items() if part[1]], key=lambda p: [t.serial for t in p[0]])
        if not parts:
            return constant
        inverted = constant >= SIGN
        constant ^= MASK * inverted
        is_plain = not constant and len(parts) == 1 and len(parts[0][0]) == 1 and parts[0][1] == MASK
        word = parts[0][0][0] if is_plain else self._make(Form.BITS, constant, tuple(parts))
        return self.invert(word) if inverted else word

    def steps(self, s: Word, t: Word, a: Word, count: int) -> tuple[Word, Word]:
        """T and A after `count` of `+*`. Steps that continue earlier ones are counted from their start."""
        if isinstance(s, int) and isinstance(t, int) and isinstance(a, int):
            t, a = multiply_steps(s, t, a, count)
            return t & MASK, a & MASK
        first_t, first_a, done = self._stepped.get((s, t, a), (t, a, 0))
        if isinstance(first_a, int):
            # The low bits of the exact product are shifted into A.
            total = min(done + count, WORD_BITS)
            for bit in range(done, total):
                t = self._half_sum(s if first_a >> bit & 1 else 0, t)
            product = self.add(first_t, s, first_a & (1 << total) - 1)
            a = self.add(first_a >> total, product, 1 << WORD_BITS - total)
            goes_on = total < WORD_BITS and not (isinstance(t, int) and isinstance(a, int))
        elif known := _known_bits(first_a):
            # T does not depend on the unknown bits of A, and the known ones move down.
            low, total, goes_on = offset_of(a) & (1 << known) - 1, 1, False
            high = self.shift_right(self._make(Form.STEP_A, s, t, a, 1), known - 1)
            t, a = self._half_sum(s if low & 1 else 0, t), self.add(low >> 1, high, 1 << known - 1)
        else:
            total, goes_on = done + count, True
            t, a = (self._make(form, s, first_t, first_a, total) for form in (Form.STEP_T, Form.STEP_A))
        if goes_on:
            self._stepped[s, t, a] = first_t, first_a, total
        return self.steps(s, t, a, done + count - total) if total < done + count else (t, a)

    def _half_sum(self, x: Word, y: Word) -> Word:
        """(x + y) >> 1, where the sum has 19 bits."""
        if x == 0 or y == 0:
            return self.shift_right(self.add(x, y), 1)
        if isinstance(x, int) and isinstance(y, int):
            return signed(x) + signed(y) >> 1 & MASK
        return x if x == y else self._make(Form.STEP_T, x, y, 1, 1)

    def table(self, words: Sequence[int], size: int) -> Term:
        """An array that starts with these words, followed by zeros."""
        return self._make(Form.TABLE, *(word & MASK for word in words), *[0] * (size - len(words)))

    def load(self, array: Word, index: Word) -> Word:
        assert isinstance(array, Term)
        if array.form is Form.STORE and array.args[1] == index:
            return array.args[2]
        if array.form is Form.TABLE and isinstance(index, int) and index < len(array.args):
            return array.args[index]
        return self._make(Form.LOAD, array, index)

    def store(self, array: Word, index: Word, word: Word) -> Word:
        return array if word == self.load(array, index) else self._make(Form.STORE, array, index, word)


def offset_of(x: Word) -> int:
    """The constant among the summands of x."""
    return _summands(x)[0]


def low_bits(x: Word, mask: int) -> Word:
    """x & mask if that is a constant, and else x. The mask is some number of low bits."""
    return offset_of(x) & mask if _known_bits(x) >= mask.bit_length() else x


def _known_bits(x: Word) -> int:
    """How many of its low bits are those of its offset."""
    return min(((factor & -factor).bit_length() - 1 for _, factor in _summands(x)[1]), default=WORD_BITS)


def _summands(x: Word) -> tuple[int, tuple[tuple[Term, int], ...]]:
    if isinstance(x, int):
        return x, ()
    return x.args if x.form is Form.SUM and len(x.args[1]) <= WIDEST else (0, ((x, 1),))


def _is_complement(x: Term) -> bool:
    """True of exactly one of x and ~x."""
    constant, parts = _summands(x)
    return next((factor > SIGN for _, factor in parts if factor != SIGN), constant >= SIGN)


_OPERATIONS: dict[Kind, Any] = {
    Kind.COPY: lambda _, x: x,
    Kind.AT: lambda _, x: x,
    Kind.NOT: Terms.invert,
    Kind.ADD: Terms.add,
    Kind.SUB: Terms.subtract,
    Kind.AND: Terms.both,
    Kind.OR: Terms.either,
    Kind.XOR: Terms.xor,
    Kind.SHL: Terms.shift_left,
    Kind.SHR: Terms.shift_right,
}
ARITHMETIC = frozenset({*_OPERATIONS, Kind.MULSTEP})
