"""Lays out a machine and its code as arrays for the compiled search."""

import numpy as np
from numba import cfunc
from numba.extending import register_jitable

from chlorophyll.superopt.budget import Budget
from chlorophyll.superopt.job import ANSWER, COST, MOVE, NODE, NONE, OPERATION, PLACE, Array, Job
from chlorophyll.superopt.kernel import find_rewrite
from chlorophyll.superopt.machine import NO_EFFECT, Cells, Machine, Operation, Rewrite, Step, Steps
from chlorophyll.superopt.moves import INSERT_PRICE, MAX_LITERALS

RANDOM_TESTS = 8
EDGE_TESTS = 8  # of words like 0 and -1, on which long carries show


class Search:
    """Proposes rewrites of one piece of code at a time, of at most `longest` steps and as many unknowns."""

    def __init__(self, machine: Machine, budget: Budget, longest: int) -> None:
        for meaning in machine.meanings:
            register_jitable(meaning)
        self._compute = cfunc("int64(int64, int64, int64, int64)", cache=True)(machine.compute)
        self._machine = machine
        self._tests = _make_tests(machine.bits, machine.cells + longest)
        width = machine.cells + 3
        depth = budget.window + budget.credit // INSERT_PRICE + 1
        literal_moves = MAX_LITERALS * sum(operation.takes_literal for operation in machine.operations)
        moves = budget.window + len(machine.operations) + literal_moves + 1
        self._job = Job(
            operations=np.array(list(map(_describe, machine.operations)), OPERATION),
            sources=(np.array([operation.sources for operation in machine.operations]) % width).astype(
                np.uint8
            ),
            costs=_costs(machine),
            mask=(1 << machine.bits) - 1,
            code=None,
            tests=None,
            credit=budget.credit,
            window=budget.window,
            trace=np.zeros((len(self._tests) + budget.refutations, longest + 1, width), np.int64),
            to_go=np.zeros((longest + 1, len(machine.costs)), np.int64),
            literals=np.zeros(MAX_LITERALS, np.int64),
            moves=np.zeros((budget.window + 1, moves), MOVE),
            pending=np.zeros(depth * moves, NODE),
            path=np.zeros(depth, MOVE),
            rows=np.zeros((depth + 1, width), np.int64),
            replay=np.zeros((depth + 1, width), np.int64),
            answer=np.zeros(1, ANSWER),
            replacement=np.zeros(depth, MOVE),
        )

    def propose(
        self, code: Steps, live: list[Cells], ending: int, first: int, counterexamples: list[dict[int, int]]
    ) -> tuple[Rewrite, int] | None:
        """A cheaper window from `first` on that passes every test, and the first start that has one."""
        job = self._job._replace(code=self._places(code, live), tests=self._tests_with(counterexamples))
        job.to_go[len(code)] = self._machine.endings[ending]
        find_rewrite(job, first, self._compute)
        start, end, length, earliest, *_ = job.answer[0].item()
        if start == NONE:
            return None
        return Rewrite(
            start, end, tuple(Step(*move[:2]) for move in job.replacement[:length].tolist())
        ), earliest

    def _places(self, code: Steps, live: list[Cells]) -> Array:
        rows = zip((*code, Step(0)), live, strict=True)
        return np.array([(*step, cells, 0, 0, 0) for step, cells in rows], PLACE)

    def _tests_with(self, counterexamples: list[dict[int, int]]) -> Array:
        extra = np.zeros((len(counterexamples), self._tests.shape[1]), np.int64)
        for test, words in zip(extra, counterexamples, strict=True):
            test[list(words)] = list(words.values())
        return np.concatenate((self._tests, extra))


def _costs(machine: Machine) -> Array:
    """Every candidate has the same effects, so the least that each can cost is left out."""
    table = np.array([list(row) for row in machine.costs], COST)
    effects = np.array([operation.effect for operation in machine.operations])
    for effect in np.unique(effects[effects != NO_EFFECT]):
        table["cost"][:, effects == effect] -= table["cost"][:, effects == effect].min()
    return table


def _describe(operation: Operation) -> tuple[int, ...]:
    return (
        operation.effect,
        operation.takes_literal,
        operation.cancels,
        *(*operation.formulas, NONE, NONE)[:2],
        *operation.arguments,
        *(*operation.shows, NONE, NONE)[:2],
    )


def _make_tests(bits: int, width: int) -> Array:
    random = np.random.RandomState(0)  # unlike the newer generators, the same in every version of NumPy
    sign = 1 << bits - 1
    edges = np.array([0, 1, sign - 1, sign, 2 * sign - 1], np.int64)
    words = random.randint(0, 2 * sign, (RANDOM_TESTS, width), np.int64)
    return np.concatenate((words, random.choice(edges, (EDGE_TESTS, width))))
