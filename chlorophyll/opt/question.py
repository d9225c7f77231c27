"""A question for Z3 about several executions of ops, which are told apart by a number.

Each value and each loop's turn is an unknown: one for every execution if it varies within the code in
question, and otherwise one for all. Only "impossible" is a proof. What is known of an unknown is for the
asker to say, since each may rely on other things:

opt/dependence.py           linear subscripts and ranges
matrix/conflicts.py         polynomial subscripts and ranges, but no test or bounds check
tune/steps/executions.py    all that holds in a run without errors
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import prod
from typing import Generic, TypeVar

import z3

from chlorophyll.opt.intervals import Range

RESOURCE_LIMIT = 200_000  # past it, anything is possible

Thing = TypeVar("Thing", bound=Hashable)
Turns = Sequence[z3.ArithRef]  # of some loops, from the outermost in


class Question(Generic[Thing]):
    def __init__(
        self, varies: Callable[[Thing], bool], context: z3.Context | None = None, limit: int = RESOURCE_LIMIT
    ) -> None:
        """Earlier questions in a context can sway a limited search, so by default each has its own."""
        self.context = context or z3.Context()
        self.solver = z3.SimpleSolver(ctx=self.context)
        self.solver.set(rlimit=limit, ctrl_c=False)
        self._varies, self._made = varies, 0
        self._unknowns: dict[tuple[Thing, int | None], z3.ArithRef] = {}

    def unknown(self, thing: Thing, execution: int, describe: Callable[[z3.ArithRef], None]) -> z3.ArithRef:
        """`describe` adds what is known of it to the solver, when it is first asked for."""
        key = thing, execution if self._varies(thing) else None
        if key not in self._unknowns:
            self._unknowns[key] = self.any_number()
            describe(self._unknowns[key])
        return self._unknowns[key]

    def any_number(self) -> z3.ArithRef:
        self._made += 1
        return z3.Int(f"x{self._made}", self.context)

    def number(self, n: int) -> z3.ArithRef:
        return z3.IntVal(n, self.context)

    def total(self, terms: Iterable[tuple[int, Iterable[z3.ArithRef]]], constant: int = 0) -> z3.ArithRef:
        """Each term is a number times some unknowns."""
        return sum((prod(factors, start=self.number(n)) for n, factors in terms), self.number(constant))

    def confine(self, x: z3.ArithRef, limits: Range) -> None:
        self.solver.add(limits.low <= x, x <= limits.high)

    def is_possible(self, *conditions: z3.BoolRef) -> bool:
        self.solver.add(*conditions)
        return bool(self.solver.check() != z3.unsat)


def precedes(first: Turns, second: Turns) -> z3.BoolRef:
    """In the order of a dictionary."""
    if len(first) == 1:
        return first[0] < second[0]
    return z3.Or(first[0] < second[0], z3.And(first[0] == second[0], precedes(first[1:], second[1:])))
