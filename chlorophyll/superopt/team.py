"""Makes the searches cooperate on one fragment, each taking up the best code so far.

The searches take turns in rounds, with four times the work in each round as in the one before. Any gain
sends them all back to the first round, where windows that have not changed are skipped. A round's attempts
may run side by side, but their outcomes are taken in order, so the result does not depend on how many do.
"""

import time
from collections.abc import Hashable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from chlorophyll.superopt.attempt import SEARCHES, Attempt, Coverage, Outcome, run_attempt
from chlorophyll.superopt.machine import Fragment, Liveness, Machine, Rewrite
from chlorophyll.superopt.workers import Workers

# The work of each attempt in the first round.
WHOLE_WORK, WINDOW_WORK, WALK_WORK, EDIT_WORK = 20_000_000, 2_000_000, 2_500_000, 2_000_000
SYMBOLIC_WORK = 6_000_000
FIRST_CREDIT, CREDIT_STEP = 12, 3
LAST_GROWTH = 7  # later rounds get no more work, only other seeds
SHORT, LONG = 16, 32  # steps: LENS starts with the whole of short code, and never takes on the whole of long
WALKS, WALK_STEPS, EDIT_STARTS = 4, 24, 3
CONTEXT = 3  # steps before a window, a change in which is a reason to search it again


class Limits(NamedTuple):
    memory: int  # bytes for one attempt's tables
    work: float = float("inf")
    deadline: float | None = None  # a value of `time.time()`
    searches: tuple[str, ...] = tuple(SEARCHES)


class Team:
    def __init__(self, machine: Machine, fragment: Fragment, limits: Limits, workers: Workers) -> None:
        self._machine, self._limits, self._workers = machine, limits, workers
        self._liveness = Liveness(machine)
        self._tried: dict[Hashable, float] = {}  # the most work that has been spent in vain on each window
        self.fragment = fragment
        self.rewrites: list[Rewrite] = []
        self.round = self.work = 0
        self._is_complete = False

    @property
    def cost(self) -> int:
        return self._machine.cost(self.fragment.code, self.fragment.ending)

    @property
    def is_cheapest(self) -> bool:
        """Proved to be, among programs with the same effects."""
        return self._is_complete or not self.fragment.code

    def run(self) -> Iterator[str | None]:
        """After each attempt, yields the name of its search if it made the code cheaper."""
        run, idle_rounds = partial(run_attempt, self._machine, self._limits.deadline), 0
        while self._may_go_on() and idle_rounds <= LAST_GROWTH:
            code, cost, attempts = self.fragment.code, self.cost, self._untried()
            idle_rounds = 0 if attempts else idle_rounds + 1
            with closing(self._workers.in_order(run, list(attempts.values()))) as outcomes:
                for (key, attempt), outcome in zip(attempts.items(), outcomes, strict=True):
                    self._take(key, attempt, outcome)
                    yield attempt.search if self.cost < cost else None
                    if self.fragment.code != code or not self._may_go_on():
                        break
            self.round = 0 if self.cost < cost else self.round + 1

    def _may_go_on(self) -> bool:
        is_late = self._limits.deadline is not None and time.time() >= self._limits.deadline
        return not (self.is_cheapest or is_late or self.work >= self._limits.work)

    def _take(self, key: Hashable, attempt: Attempt, outcome: Outcome) -> None:
        self.work += outcome.work
        self._tried[key] = attempt.work if outcome.coverage is Coverage.PARTIAL else float("inf")
        is_whole = attempt.end - attempt.start == len(self.fragment.code)
        self._is_complete = is_whole and outcome.coverage is Coverage.COMPLETE
        self.apply(outcome.rewrites)

    def apply(self, rewrites: list[Rewrite]) -> None:
        """They must have been proved."""
        for rewrite in rewrites:
            self.fragment = self.fragment._replace(code=rewrite.apply(self.fragment.code))
            self.rewrites.append(rewrite)

    def _untried(self) -> dict[Hashable, Attempt]:
        code = self.fragment.code
        attempts: dict[Hashable, Attempt] = {}
        live = self._liveness.along(code, self.fragment.live)
        for attempt in self._plan():
            end = min(attempt.end + (attempt.setting if attempt.search == "edits" else 0), len(code))
            start = max(attempt.start - CONTEXT, 0)
            key = (
                attempt.search,
                attempt.setting,
                code[start:end],
                attempt.start - start,
                live[end],
                end == len(code),
            )
            attempt = attempt._replace(work=int(min(attempt.work, self._limits.work - self.work)))
            if attempt.search in self._limits.searches and attempt.work > self._tried.get(key, 0):
                attempts[key] = attempt
        return attempts

    def _plan(self) -> Iterator[Attempt]:
        fragment, size, memory = self.fragment, len(self.fragment.code), self._limits.memory
        growth = min(self.round, LAST_GROWTH)
        scale, credit = 4**growth, FIRST_CREDIT + CREDIT_STEP * growth
        whole = Attempt("lens", fragment, 0, size, WHOLE_WORK * scale, memory)
        if size <= SHORT:
            yield whole
        starts = EDIT_STARTS if growth else size
        for start in range(0, size, starts):
            yield Attempt(
                "edits", fragment, start, min(start + starts, size), EDIT_WORK * starts * scale, credit
            )
        for length in 6 + growth, 9 + growth:
            for start in range(size - length + 1 if length < size else 0):
                yield Attempt("lens", fragment, start, start + length, WINDOW_WORK * scale, memory)
        if SHORT < size <= LONG:
            yield whole
        if growth >= 2 or self._limits.searches == ("symbolic",):
            for start, end in self._around_literals(3 + growth):
                yield Attempt("symbolic", fragment, start, end, SYMBOLIC_WORK * scale)
        for walk in range(WALKS * (size // WALK_STEPS + 1)):
            start = walk * WALK_STEPS // WALKS % max(size - WALK_STEPS + 1, 1)
            end, seed = min(start + WALK_STEPS, size), self.round * WALKS + walk
            yield Attempt("stochastic", fragment, start, end, WALK_WORK * scale, seed)

    def _around_literals(self, length: int) -> Iterator[tuple[int, int]]:
        """Short code as a whole, and windows with several literals, where only Z3 solves for them all."""
        code, start = self.fragment.code, 0
        if len(code) <= SHORT:
            yield 0, len(code)
        while start + length <= len(code):
            literals = sum(
                self._machine.operations[it.operation].takes_literal for it in code[start:][:length]
            )
            if literals > 1 or self._limits.searches == ("symbolic",):
                yield start, start + length
                start += length // 2
            start += 1
