"""How an ISA is described to the superoptimizer, and what follows from the description.

A machine's state is a row of cells, each one word wide. An operation computes a few results and then
says where every cell's new value comes from. Memory and ports are not state: an access is an
*effect*, which shows some cells to the outside and may bring back an unknown word. Two pieces of code
are equivalent if they have the same effects in the same order and agree on the cells that are live.

What an operation costs may depend on where it falls, such as on its slot in a word. That is its *phase*.
Code starts in phase 0, and a table gives each operation's cost and the phase after it.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

Word: TypeAlias = Any  # an int or a Z3 bit-vector
Cells: TypeAlias = int  # a set of cells, one bit each

# Sources of a cell other than the old cells. They index a row extended by these three values.
OPERAND, FIRST_RESULT, SECOND_RESULT = -3, -2, -1
NO_EFFECT = 0

MOST_BITS, MOST_CELLS = 32, 62
LONGEST = 96  # steps in a fragment, which bounds the prefix that each proof has to run


def quotient(a: Word, b: Word) -> Word:
    """Division for formulas, since Z3 has no `//`. Neither may be negative, and `b` may not be zero."""
    return a // b if isinstance(a, int) else a / b


@dataclass(frozen=True)
class Operation:
    name: str
    sources: tuple[int, ...]  # for each cell, where its new value comes from
    formulas: tuple[int, ...] = ()  # at most two, giving FIRST_RESULT and SECOND_RESULT
    inputs: tuple[int, ...] = ()  # what the formulas are given: at most three cells, or OPERAND
    effect: int = NO_EFFECT  # operations with the same number can stand in for each other
    shows: tuple[int, ...] = ()  # the cells, at most two, that the effect depends on
    cancels: bool = False  # equal inputs give a constant, as with exclusive or
    field: int = -1  # the run of bits that a literal operand can set
    sign: int = 0  # the top bit of `field`, if it is copied into those above

    @cached_property
    def takes_literal(self) -> bool:
        return self.effect == NO_EFFECT and OPERAND in self.sources + self.inputs

    @cached_property
    def arguments(self) -> tuple[int, ...]:
        """The inputs, repeated to make three."""
        return (3 * (self.inputs or (0,)))[:3]

    def live_before(self, live: Cells, inputs_matter: bool = True) -> Cells:
        needed = {source for cell, source in enumerate(self.sources) if live >> cell & 1}
        if inputs_matter and needed & {FIRST_RESULT, SECOND_RESULT}:
            needed.update(self.inputs)
        needed.update(self.shows)
        return sum(1 << cell for cell in needed if cell >= 0)


class Step(NamedTuple):
    """One instruction. A negative operand names an unknown word; every effect has one of its own."""

    operation: int
    operand: int = 0


Steps: TypeAlias = tuple[Step, ...]


def fit(word: Word, field: int, sign: int, mask: int) -> Word:
    """The literal that an operand's field makes of a word."""
    return (word & field ^ sign) - sign & mask


class Fact(NamedTuple):
    """At the start, a cell holds a word from `low` up to `high`, wrapping around if `high` is less.

    A negative `cell` is the operand of a read, and stands for the word that the read brings.
    """

    cell: int
    low: int
    high: int


class Fragment(NamedTuple):
    """Code with no branch, its unknowns numbered from -1 down."""

    code: Steps
    live: Cells  # after it
    ending: int = 0
    facts: tuple[Fact, ...] = ()


class Rewrite(NamedTuple):
    """Puts `steps` in the place of `code[start:end]`."""

    start: int
    end: int
    steps: Steps

    def apply(self, code: Steps) -> Steps:
        return code[: self.start] + self.steps + code[self.end :]


@dataclass(frozen=True, eq=False)
class Machine:
    """`compute` must work on ints, under Numba and on Z3 bit-vectors, branching on the formula alone.

    It takes and returns unsigned words. Z3 gives it words of `bits + headroom` bits.
    """

    bits: int
    operations: tuple[Operation, ...]
    costs: tuple[tuple[tuple[int, int], ...], ...]  # by phase and operation: the cost and the next phase
    endings: tuple[tuple[int, ...], ...]  # by way of ending and phase: what it costs to stop there
    compute: Callable[[int, Word, Word, Word], Word]  # a formula's value
    meanings: tuple[Callable[..., Word], ...] = ()  # the functions that `compute` calls
    headroom: int = 0

    @cached_property
    def digest(self) -> str:
        facts = self.bits, self.operations, self.costs, self.endings, self.compute.__module__
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Machine) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def cells(self) -> int:
        return len(self.operations[0].sources)

    def cost(self, code: Steps, ending: int = 0) -> int:
        total = phase = 0
        for step in code:
            cost, phase = self.costs[phase][step[0]]
            total += cost
        return total + self.endings[ending][phase]

    def run(
        self,
        code: Steps,
        state: Sequence[Word],
        value_of: Callable[[int], Word],
        compute: Callable[..., Word] | None = None,
    ) -> tuple[list[Word], list[tuple[int, int, list[Word]]]]:
        """The final state, and each effect's kind, operand and shown words."""
        row, effects = list(state), []
        for number, operand in code:
            operation = self.operations[number]
            if operation.effect:
                effects.append((operation.effect, operand, [row[cell] for cell in operation.shows]))
            row += [value_of(operand), None, None]
            arguments = [row[cell] for cell in operation.arguments]
            for place, formula in enumerate(operation.formulas, FIRST_RESULT):
                row[place] = (compute or self.compute)(formula, *arguments)
            row = [row[source] for source in operation.sources]
        return row, effects


class Liveness:
    """Carries live cells backward through straight-line code, remembering each step that it has taken."""

    def __init__(self, machine: Machine) -> None:
        self._operations = machine.operations
        self._known: dict[tuple[int, Cells, bool], Cells] = {}
        self._constant_pairs = {
            (first, second)
            for second, after in enumerate(machine.operations)
            if after.cancels
            for first, before in enumerate(machine.operations)
            if len({before.sources[cell] for cell in after.inputs}) == 1
        }

    def along(self, code: Steps, live_out: Cells) -> list[Cells]:
        """The live cells before each step, and after the last."""
        live = [live_out] * (len(code) + 1)
        for index in reversed(range(len(code))):
            after = live[index + 1]
            # The usual way to make a zero reads junk, which must not bring that junk to life.
            if index + 1 < len(code) and (code[index][0], code[index + 1][0]) in self._constant_pairs:
                after = self._before(code[index + 1].operation, live[index + 2], False)
            live[index] = self._before(code[index].operation, after, True)
        return live

    def _before(self, operation: int, live: Cells, inputs_matter: bool) -> Cells:
        key = operation, live, inputs_matter
        if key not in self._known:
            self._known[key] = self._operations[operation].live_before(live, inputs_matter)
        return self._known[key]
