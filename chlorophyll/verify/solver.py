"""Decides whether two terms that differ in form are the same word: by samples, and then by Z3."""

import random
from collections.abc import Callable
from functools import reduce
from operator import and_, xor
from typing import Any

from chlorophyll.verify.outcome import Budget
from chlorophyll.verify.terms import Form, Term, Word
from simulator.isa import MASK, WORD_BITS, signed

SAMPLES = 6
RESOURCE_LIMIT = 300_000  # for each query, in Z3's own units of work
QUERY_STEPS = 10_000  # what a query takes from the budget

Unknown = Callable[[Term, list[Any]], Any]  # the value of an uninterpreted term, given its arguments' values


def evaluate(x: Word, known: dict[Term, Any], unknown: Unknown) -> Any:
    """The value of a term, on ints, NumPy arrays or Z3 bit-vectors. `known` collects those of its parts."""
    if isinstance(x, int):
        return x
    if x not in known:
        known[x] = _apply(x, lambda part: evaluate(part, known, unknown), unknown)
    return known[x]


def _apply(x: Term, value: Callable[[Word], Any], unknown: Unknown) -> Any:
    if x.form is Form.SUM:
        return sum((value(term) * factor for term, factor in x.args[1]), x.args[0]) & MASK
    if x.form is Form.BITS:
        return reduce(xor, (reduce(and_, map(value, terms), mask) for terms, mask in x.args[1]), x.args[0])
    if x.form is Form.SHR and isinstance(x.args[1], int):
        return signed(value(x.args[0])) >> x.args[1] & MASK
    return unknown(x, [] if x.form in (Form.SYMBOL, Form.TABLE) else [value(arg) for arg in x.args])


class Solver:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._samples: list[dict[Term, int]] = [{} for _ in range(SAMPLES)]
        self._drawn: dict[tuple[object, ...], int] = {}
        self._random = random.Random(0)
        self._answers: dict[tuple[Word, Word], bool] = {}

    def fingerprint(self, x: Word) -> tuple[int, ...]:
        """Its values on some random assignments."""
        return tuple(
            evaluate(x, known, lambda term, args, sample=sample: self._draw(term, args or [sample]))  # type: ignore[misc]
            for sample, known in enumerate(self._samples)
        )

    def _draw(self, term: Term, args: list[int]) -> int:
        key = term if term.form in (Form.SYMBOL, Form.TABLE) else term.form, *args
        return self._drawn.setdefault(key, self._random.getrandbits(WORD_BITS))

    def equal(self, x: Word, y: Word) -> bool:
        """True only if they are proved equal."""
        if x == y:
            return True
        if (x, y) not in self._answers:
            self._answers[x, y] = self.fingerprint(x) == self.fingerprint(y) and self._prove(x, y)
        return self._answers[x, y]

    def _prove(self, x: Word, y: Word) -> bool:
        import z3  # most builds never come here

        self.budget.spend(QUERY_STEPS)
        context = z3.Context()  # of its own, so that earlier queries cannot sway the work counted
        word = z3.BitVecSort(WORD_BITS, context)

        def unknown(term: Term, args: list[Any]) -> Any:
            if not args:
                return z3.Const(term.serial, word)
            return z3.Function(term.form.name, *[word] * (len(args) + 1))(*args)

        known: dict[Term, Any] = {}
        solver = z3.SimpleSolver(ctx=context)
        solver.set(rlimit=RESOURCE_LIMIT)
        solver.add(evaluate(x, known, unknown) != evaluate(y, known, unknown))
        return bool(solver.check() == z3.unsat)
