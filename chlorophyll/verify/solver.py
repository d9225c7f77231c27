"""Decides whether two terms that differ in form are the same word: by samples, and then by Z3."""

import random
from collections.abc import Callable, Container
from functools import partial, reduce
from operator import and_, xor
from typing import Any

from chlorophyll.verify.outcome import Budget
from chlorophyll.verify.terms import Form, Term, Word
from simulator.isa import MASK, WORD_BITS, signed
from simulator.meaning import multiply_step

SAMPLES = 6
FEW_STEPS = 3  # of `+*`; any more stay uninterpreted
RESOURCE_LIMIT = 300_000  # for each query, in Z3's own units of work
QUERY_STEPS, PART_STEPS = 5000, 30  # what a query, and each term given to Z3, take from the budget
_STEPS = Form.STEP_T, Form.STEP_A

Unknown = Callable[[Term, list[Any]], Any]  # the value of an uninterpreted term, given its arguments' values


def evaluate(x: Word, known: dict[Term, Any], unknown: Unknown) -> Any:
    """The value of a term, on ints, NumPy arrays or Z3 bit-vectors. `known` collects those of its parts."""

    def value(part: Word) -> Any:
        return part if isinstance(part, int) else known[part]

    for part in _parts(x, known):
        known[part] = _apply(part, value, unknown)
    return value(x)


def _parts(x: Word, known: Container[Term] = ()) -> list[Term]:
    """x and the terms within it, each after its own parts. A known term is left out with all inside it."""
    found: set[Term] = set()
    waiting: list[Any] = [x]
    while waiting:
        item = waiting.pop()
        if isinstance(item, tuple):
            waiting += item
        elif isinstance(item, Term) and item not in known and item not in found:
            found.add(item)
            waiting += item.args
    return sorted(found, key=lambda term: term.serial)


def _apply(x: Term, value: Callable[[Word], Any], unknown: Unknown) -> Any:
    if x.form is Form.SUM:
        return sum((value(term) * factor for term, factor in x.args[1]), x.args[0]) & MASK
    if x.form is Form.BITS:
        return reduce(xor, (reduce(and_, map(value, terms), mask) for terms, mask in x.args[1]), x.args[0])
    if x.form is Form.SHR and isinstance(x.args[1], int):
        return signed(value(x.args[0])) >> x.args[1] & MASK
    if x.form in _STEPS and x.args[3] <= FEW_STEPS:
        s, t, a = map(value, x.args[:3])
        for _ in range(x.args[3]):
            t, a = multiply_step(s, t, a)
        return t if x.form is Form.STEP_T else a
    return unknown(x, [] if x.form in (Form.SYMBOL, Form.TABLE) else [value(arg) for arg in x.args])


class Solver:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._samples: list[dict[Term, int]] = [{} for _ in range(SAMPLES)]
        self._drawn: dict[tuple[object, ...], int] = {}
        self._random = random.Random(0)
        self._answers: dict[tuple[Word, Word], bool] = {}
        self._ranges: dict[Term, tuple[int, int]] = {}

    def assume(self, x: Term, low: int, high: int) -> None:
        """From now on a symbol or a load, read as signed, lies in this range."""
        if high - low < MASK:
            self._ranges.setdefault(x, (low, high))

    def fingerprint(self, x: Word) -> tuple[int, ...]:
        """Its values on some random assignments."""
        return tuple(evaluate(x, known, partial(self._draw, i)) for i, known in enumerate(self._samples))

    def _draw(self, sample: int, term: Term, args: list[int]) -> int:
        key = (term.form, *args) if args else (term, sample)
        low, high = self._ranges.get(term, (0, MASK))
        return (
            low + self._drawn.setdefault(key, self._random.getrandbits(WORD_BITS)) % (high - low + 1) & MASK
        )

    def equal(self, x: Word, y: Word) -> bool:
        """True only if they are proved equal."""
        if x == y:
            return True
        if (x, y) not in self._answers:
            self._answers[x, y] = self.fingerprint(x) == self.fingerprint(y) and self._prove(x, y)
        return self._answers[x, y]

    def _prove(self, x: Word, y: Word) -> bool:
        """A rewrite seldom depends on what is inside the parts that both sides share, and those make it hard.

        So they are first taken for unknown words. Failing that, only the multiplies among them are.
        """
        own, others = set(_parts(x)), _parts(y)
        shared = [part for part in others if part in own or part.inverse in own]
        inner = [part for part in shared if part.form is not Form.SYMBOL]
        multiplies = [part for part in inner if part.form in _STEPS]
        if inner != multiplies and self._differ_nowhere(x, y, inner) and self._ask(x, y, inner):
            return True
        return self._ask(x, y, multiplies)

    def _differ_nowhere(self, x: Word, y: Word, opaque: list[Term]) -> bool:
        """On samples in which these parts are unknown words."""
        for sample in range(SAMPLES):
            known = _as_unknowns(opaque, draw := partial(self._draw, sample))
            if evaluate(x, known, draw) != evaluate(y, known, draw):
                return False
        return True

    def _ask(self, x: Word, y: Word, opaque: list[Term]) -> bool:
        """Parts of x that equal parts of y are replaced first, smallest first, so each query is small."""
        import z3  # most builds never come here

        context = z3.Context()  # of its own, so that earlier proofs cannot sway the work counted
        word = z3.BitVecSort(WORD_BITS, context)
        premises: list[Any] = []

        def unknown(term: Term, args: list[Any]) -> Any:
            name = term.form.name if args else term.serial
            value = z3.Function(name, *[word] * (len(args) + 1))(*args)
            if term in self._ranges:
                low, high = self._ranges[term]
                premises.extend((value >= low, value <= high))
            return value

        def same(one: Any, other: Any) -> bool:
            if z3.is_true(claim := z3.simplify(one == other)):
                return True
            self.budget.spend(QUERY_STEPS)
            solver = z3.SimpleSolver(ctx=context)
            solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)
            solver.add(z3.Not(claim), *premises)
            return bool(solver.check() == z3.unsat)

        known = _as_unknowns(opaque, unknown)
        parts, goal = _parts(x, known), evaluate(y, known, unknown)
        twins = {self.fingerprint(part): expression for part, expression in known.items()}
        self.budget.spend(PART_STEPS * (len(known) + len(parts)))
        for part in [part for part in parts if part not in known and part is not x]:
            twin, expression = twins.get(self.fingerprint(part)), evaluate(part, known, unknown)
            if twin is not None and same(expression, twin):
                known[part] = twin
        return same(evaluate(x, known, unknown), goal)


def _as_unknowns(parts: list[Term], unknown: Unknown) -> dict[Term, Any]:
    """A word and its complement are different terms, but share one unknown."""
    known: dict[Term, Any] = {}
    for part in parts:
        if part not in known:
            known[part] = unknown(part, [])
            if isinstance(part.inverse, Term):
                known[part.inverse] = known[part] ^ MASK
    return known
