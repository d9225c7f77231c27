"""How an ISA is described to the superoptimizer, and what follows from the description.

A machine's state is a row of cells, each one word wide. An operation computes a few results and then
says where every cell's new value comes from. Memory and ports are not state: an access is an
*effect*, which shows some cells to the outside and may bring back an unknown word. Two pieces of code
are equivalent if they have the same effects in the same order and agree on the cells that are live.

What an operation costs may depend on where it falls, such as on its slot in a word. That is its *phase*.
Code starts in phase 0, and a table gives each operation's cost and the phase after it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

Word: TypeAlias = Any  # an int or a Z3 bit-vector
Cells: TypeAlias = int  # a set of cells, one bit each

# Sources of a cell other than the old cells. They index a row extended by these three values.
OPERAND, FIRST_RESULT, SECOND_RESULT = -3, -2, -1
NO_EFFECT = 0


@dataclass(frozen=True)
class Operation:
    name: str
    sources: tuple[int, ...]  # for each cell, where its new value comes from
    formulas: tuple[int, ...] = ()  # at most two, giving FIRST_RESULT and SECOND_RESULT
    inputs: tuple[int, ...] = ()  # the cells, at most three, that the formulas are given
    effect: int = NO_EFFECT  # operations with the same number can stand in for each other
    shows: tuple[int, ...] = ()  # the cells, at most two, that the effect depends on
    cancels: bool = False  # equal inputs give a constant, as with exclusive or

    @property
    def takes_literal(self) -> bool:
        return self.effect == NO_EFFECT and OPERAND in self.sources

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


class Fragment(NamedTuple):
    """Code with no branch, its unknowns numbered from -1 down."""

    code: Steps
    live: Cells  # after it
    ending: int


class Rewrite(NamedTuple):
    """Puts `steps` in the place of `code[start:end]`."""

    start: int
    end: int
    steps: Steps

    def apply(self, code: Steps) -> Steps:
        return code[: self.start] + self.steps + code[self.end :]


@dataclass(frozen=True)
class Machine:
    bits: int
    operations: tuple[Operation, ...]
    costs: tuple[tuple[tuple[int, int], ...], ...]  # by phase and operation: the cost and the next phase
    endings: tuple[tuple[int, ...], ...]  # by way of ending and phase: what it costs to stop there
    compute: Callable[[int, Word, Word, Word], Word]  # a formula's value: on ints, under Numba and on Z3
    meanings: tuple[Callable[..., Word], ...]  # the functions that `compute` calls

    @property
    def cells(self) -> int:
        return len(self.operations[0].sources)

    def run(
        self, code: Steps, state: Sequence[Word], value_of: Callable[[int], Word]
    ) -> tuple[list[Word], list[tuple[int, int, list[Word]]]]:
        """The final state, and each effect's kind, operand and shown words."""
        row, effects = list(state), []
        for number, operand in code:
            operation = self.operations[number]
            if operation.effect:
                effects.append((operation.effect, operand, [row[cell] for cell in operation.shows]))
            arguments = [row[cell] for cell in operation.arguments]
            row += [value_of(operand) if OPERAND in operation.sources else None, None, None]
            for place, formula in enumerate(operation.formulas, FIRST_RESULT):
                row[place] = self.compute(formula, *arguments)
            row = [row[source] for source in operation.sources]
        return row, effects


class Liveness:
    """Carries live cells backward through straight-line code, remembering each step that it has taken."""

    def __init__(self, machine: Machine) -> None:
        self._operations = machine.operations
        self._known: dict[tuple[int, Cells, bool], Cells] = {}
        self._constant_pairs = {
            (first, second)
            for first, before in enumerate(machine.operations)
            for second, after in enumerate(machine.operations)
            if after.cancels and len({before.sources[cell] for cell in after.inputs}) == 1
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
