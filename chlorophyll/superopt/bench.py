"""What a search works with: the code, its tests, a budget, and the prover to which it offers answers."""

import time
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from chlorophyll.superopt.machine import LONGEST, Fragment, Liveness, Machine, Rewrite, Step, Steps
from chlorophyll.superopt.prover import Prover
from chlorophyll.superopt.tables import STEP, Array, compile_formulas, make_tables, survey

RANDOM_TESTS = 8  # these come first
EDGE_TESTS = 24  # mostly of words like 0 and -1, on which long carries and equalities show
MOST_COUNTEREXAMPLES = 24
PROOF_WORK, FAILED_PROOF_WORK = 3_000_000, 300_000_000


class Reply(Enum):
    ACCEPTED = auto()
    REFUTED = auto()  # and the counterexample is now among the tests
    UNDECIDED = auto()


class Kit:
    """All that is derived from a machine's description."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._formulas = compile_formulas(machine)
        self.tables = make_tables(machine, self._formulas.address)
        self.liveness = Liveness(machine)
        self.prover = Prover(machine)
        self.tests = _make_tests(machine.bits, machine.cells + LONGEST)
        self.least_costs: list[int] = self.tables.costs["cost"].min(axis=0).tolist()  # by operation
        pure = [number for number, operation in enumerate(machine.operations) if not operation.effect]
        self.with_literal = [number for number in pure if machine.operations[number].takes_literal]
        self.plain = [number for number in pure if not machine.operations[number].takes_literal]
        self.least_cost = min(self.least_costs[number] for number in pure)


@lru_cache(maxsize=8)
def kit_for(machine: Machine) -> Kit:
    return Kit(machine)


class Window(NamedTuple):
    """Part of the code in its context. A replacement's cost and its `tail` must be less than `bound`."""

    start: int
    end: int
    code: Steps
    entry: Array  # the state before it, by test and cell
    live: tuple[int, ...]  # the cells that matter after it
    goals: Array  # their words, by test
    effects: list[tuple[Step, Array]]  # each with the words that it shows, by test
    literals: list[int]
    phase: int
    tail: Array  # what ending in each phase adds to the cost of the code that follows
    bound: int


class Bench:
    """Work is counted in units of about a nanosecond, but from what was done and never from a clock."""

    def __init__(self, kit: Kit, fragment: Fragment, work: int, deadline: float | None) -> None:
        self.kit, self.fragment, self.work_left, self.deadline = kit, fragment, work, deadline
        self.rewrites: list[Rewrite] = []
        self.tests = self._within_facts(kit.tests)
        self._survey()

    @property
    def may_go_on(self) -> bool:
        return self.work_left > 0 and (self.deadline is None or time.time() < self.deadline)

    def offer(self, rewrite: Rewrite) -> Reply:
        """Applies the rewrite if it can be proved."""
        code, facts = self.fragment.code, self.fragment.facts
        if len(rewrite.apply(code)) > LONGEST:
            return Reply.UNDECIDED
        verdict = self.kit.prover.check(code, rewrite, self.live[rewrite.end], facts)
        self.work_left -= PROOF_WORK
        if verdict.proved:
            self.rewrites.append(rewrite)
            self.fragment = self.fragment._replace(code=rewrite.apply(code))
        elif verdict.counterexample is None:
            self.work_left -= FAILED_PROOF_WORK
            return Reply.UNDECIDED
        elif len(self.tests) == len(self.kit.tests) + MOST_COUNTEREXAMPLES:
            return Reply.UNDECIDED
        else:
            test = self.tests[0].copy()
            test[list(verdict.counterexample)] = list(verdict.counterexample.values())
            self.tests = np.vstack((self.tests, test))
        self._survey()
        return Reply.ACCEPTED if verdict.proved else Reply.REFUTED

    def window(self, start: int, end: int) -> Window:
        machine, code = self.kit.machine, self.fragment.code
        operations, phase = machine.operations, 0
        for step in code[:start]:
            phase = machine.costs[phase][step.operation][1]
        live = tuple(cell for cell in range(machine.cells) if self.live[end] >> cell & 1)
        effects = [
            (step, self.trace[:, place, list(operations[step.operation].shows)])
            for place, step in enumerate(code[start:end], start)
            if operations[step.operation].effect
        ]
        literals = [step.operand for step in code[start:end] if operations[step.operation].takes_literal]
        rest = int(self.to_go[end].min())
        return Window(
            start=start,
            end=end,
            code=code[start:end],
            entry=self.trace[:, start, : machine.cells],
            live=live,
            goals=self.trace[:, end, list(live)],
            effects=effects,
            literals=list(dict.fromkeys(literals)),
            phase=phase,
            tail=self.to_go[end] - rest,
            bound=int(self.to_go[start, phase]) - rest,
        )

    def operand_words(self, operand: int) -> Array:
        """By test."""
        return self.tests[:, operand] if operand < 0 else np.full(len(self.tests), operand)

    def _survey(self) -> None:
        machine, (code, live, ending, _) = self.kit.machine, self.fragment
        self.live = self.kit.liveness.along(code, live)
        self.trace = np.zeros((len(self.tests), len(code) + 1, machine.cells + 3), np.int64)
        self.to_go = np.empty((len(code) + 1, len(machine.costs)), np.int64)
        self.to_go[-1] = machine.endings[ending]
        survey(self.kit.tables, to_array(code), self.tests, self.trace, self.to_go)

    def _within_facts(self, tests: Array) -> Array:
        """Maps 0 to each range's low end, and all ones to its high end."""
        tests, mask = tests.copy(), self.kit.machine.mask
        for cell, low, high in self.fragment.facts:
            words, count = tests[:, cell], (high - low & mask) + 1
            tests[:, cell] = low + np.where(words > mask // 2, words - mask - 1, words) % count & mask
        return tests


def to_array(code: Steps) -> Array:
    return np.array(code, np.int64).reshape(-1).view(STEP)


@cache
def _make_tests(bits: int, width: int) -> Array:
    random = np.random.RandomState(0)  # unlike the newer generators, the same in every version of NumPy
    sign, shape = 1 << bits - 1, (EDGE_TESTS, width)
    mask = 2 * sign - 1
    edges = random.choice([0, 1, sign - 1, sign, mask], shape)
    shifts, words = random.randint(0, bits, shape), random.randint(0, mask + 1, shape, np.int64)
    shaped = random.randint(0, 3, shape).choose([1 << shifts, words << shifts & mask, words >> shifts])
    edges[EDGE_TESTS // 3 :] = (shaped ^ random.choice([0, 0, mask], shape))[EDGE_TESTS // 3 :]
    edges[0], edges[1] = 0, mask
    return np.concatenate((random.randint(0, mask + 1, (RANDOM_TESTS, width), np.int64), edges))
