"""Suffixes, one step longer in each level, grown backward from the cells that are live at the end.

A suffix is known by its *terms*: for each live cell, what it will hold, as an expression over the cells
before the suffix. A backward step substitutes one operation's sources and formulas into the terms. Of
suffixes with the same terms, only the cheapest is kept. Cells that no term reads are wildcards.

A suffix has no effects and at most one literal, the *hole*, whose word is solved for in the join. Nothing
here depends on the words wanted, so all windows with the same live cells share their suffixes.

The low bits of most results follow from the low bits of the arguments. A term's *loss* is how many more
bits of the arguments that takes: none for a sum, one for a halving, nearly all for a comparison.
"""

import random
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from chlorophyll.superopt.bench import Kit
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, Machine
from chlorophyll.superopt.tables import NONE, Array, record

LONGEST_SUFFIX = 5
# `reads` is a set of cells. `hole_loss` is NONE without the hole. `size` counts the term's `parts`.
TERM = record("formula x y z reads loss hole_loss size")
SUFFIX = record("cost hole reads")  # `hole` is the operation that has it; `reads` is for computed terms
LOSS_SAMPLES = 12


class Level(NamedTuple):
    """Suffixes of one length, sorted so that those which ask the same of a state are side by side."""

    suffixes: Array  # of SUFFIX
    steps: Array  # operations, by suffix
    wanted: Array  # terms, by suffix and live cell
    terms: Array  # of TERM: the cells, the hole, and then what is computed
    parts: Array  # by term: the computed terms in it, in an order in which to evaluate them


class _Suffix(NamedTuple):
    wanted: tuple[int, ...]
    steps: tuple[int, ...]
    cost: int
    hole: int


class _Terms:
    """Numbers the terms, and remembers each substitution."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._losses, self.hole = machine, losses_of(machine), machine.cells
        self.rows: list[tuple[int, ...]] = [
            (NONE, 0, 0, 0, 1 << cell, 0, NONE, 0) for cell in range(machine.cells)
        ]
        self.rows.append((NONE, 0, 0, 0, 0, 0, 0, 0))
        self.parts: list[tuple[int, ...]] = [()] * len(self.rows)
        self._numbers: dict[tuple[int, ...], int] = {}

    def before(self, number: int, term: int, known: "_Substitution") -> int:
        """The term that is equal before an operation to what `term` is after it."""
        if term >= self.hole:
            formula, x, y, z = self.rows[term][:4]
            return term if term == self.hole else self._make(formula, known[x], known[y], known[z])
        operation = self._machine.operations[number]
        source = operation.sources[term]
        if source >= 0 or source == OPERAND:
            return self.hole if source == OPERAND else source
        arguments = (self.hole if cell == OPERAND else cell for cell in operation.arguments)
        return self._make(operation.formulas[source - FIRST_RESULT], *arguments)

    def _make(self, formula: int, *arguments: int) -> int:
        key = formula, *arguments
        if key not in self._numbers:
            self._numbers[key] = term = len(self.rows)
            reads, loss, hole_loss, parts = 0, 0, NONE, {term}
            for argument, lost in zip(arguments, self._losses[formula], strict=True):
                row = self.rows[argument]
                reads, loss = reads | row[4], max(loss, row[5] + lost)
                hole_loss = hole_loss if row[6] == NONE else max(hole_loss, row[6] + lost)
                parts.update(self.parts[argument])
            self.rows.append((*key, reads, loss, hole_loss, len(parts)))
            self.parts.append(tuple(sorted(parts)))
        return self._numbers[key]

    def arrays(self) -> tuple[Array, Array]:
        longest = max(map(len, self.parts))
        parts = [(*parts, *[0] * (longest - len(parts))) for parts in self.parts]
        return np.array(self.rows, TERM), np.array(parts, np.int64)


class _Substitution(dict[int, int]):
    def __init__(self, terms: _Terms, operation: int) -> None:
        self._terms, self._operation = terms, operation

    def __missing__(self, term: int) -> int:
        self[term] = new = self._terms.before(self._operation, term, self)
        return new


class Suffixes:
    """`distinct` is how many different values the live cells hold: no suffix can do with fewer terms."""

    def __init__(self, kit: Kit, live: tuple[int, ...], distinct: int) -> None:
        self._kit, self._distinct = kit, distinct
        self._terms = _Terms(kit.machine)
        self._steps = {number: _Substitution(self._terms, number) for number in kit.plain + kit.with_literal}
        self._newest = [_Suffix(live, (), 0, NONE)]
        self._cheapest = {(live, 0, 0): 0}
        self._levels = [self._pack(0)]

    def level(self, length: int) -> tuple[Level, Level]:
        """Those without a hole, and those with one."""
        while len(self._levels) <= length:
            self._grow()
            self._levels.append(self._pack(len(self._levels)))
        return self._levels[length]

    def _grow(self) -> None:
        kit, cheapest, operations = self._kit, self._cheapest, self._kit.machine.operations
        found: dict[tuple[tuple[int, ...], int, int], _Suffix] = {}
        for wanted, steps, cost, hole in self._newest:
            for number in kit.plain if hole != NONE else self._steps:
                new = tuple(map(self._steps[number].__getitem__, wanted))
                if new == wanted or len(set(new)) < self._distinct:
                    continue
                owner = number if operations[number].takes_literal else hole
                key = (new, 0, 0) if owner == NONE else (new, operations[owner].field, operations[owner].sign)
                total = cost + kit.least_costs[number]
                if total < cheapest.get(key, total + 1) and total < cheapest.get((new, 0, 0), total + 1):
                    cheapest[key], found[key] = total, _Suffix(new, (number, *steps), total, owner)
        self._newest = list(found.values())

    def _pack(self, length: int) -> tuple[Level, Level]:
        terms, parts = self._terms.arrays()
        count, live = len(self._newest), len(next(iter(self._cheapest))[0])
        wanted = np.array([suffix.wanted for suffix in self._newest], np.int64).reshape(count, live)
        steps = np.array([suffix.steps for suffix in self._newest], np.int64).reshape(count, length)
        suffixes = np.array([(suffix.cost, suffix.hole, 0) for suffix in self._newest], SUFFIX)
        is_cell = wanted < self._terms.hole
        suffixes["reads"] = np.bitwise_or.reduce(np.where(is_cell, 0, terms["reads"][wanted]), axis=1)
        order = np.lexsort((suffixes["cost"], suffixes["reads"], *np.where(is_cell, wanted, NONE).T))
        has_hole = suffixes["hole"][order] != NONE
        plain, holed = (
            Level(suffixes[chosen], steps[chosen], wanted[chosen], terms, parts)
            for chosen in (order[~has_hole], order[has_hole])
        )
        return plain, holed


@lru_cache(maxsize=8)
def losses_of(machine: Machine) -> dict[int, tuple[int, ...]]:
    """For each formula and argument, how far below itself a bit was seen to change the result."""
    chance, losses = random.Random(0), {}
    for formula in sorted({formula for operation in machine.operations for formula in operation.formulas}):
        lost = [0, 0, 0]
        for _ in range(LOSS_SAMPLES):
            words = [chance.getrandbits(machine.bits) for _ in lost]
            result = machine.compute(formula, *words)
            for argument, bit in np.ndindex(3, machine.bits):
                changed = [word ^ (place == argument) << bit for place, word in enumerate(words)]
                if difference := result ^ machine.compute(formula, *changed):
                    lost[argument] = max(lost[argument], bit + 1 - (difference & -difference).bit_length())
        losses[formula] = tuple(lost)
    return losses
