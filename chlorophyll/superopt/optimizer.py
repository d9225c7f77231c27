"""Improves straight-line code: the search proposes, the prover decides, the cache remembers.

Z3 and Numba are loaded on first use, so a build that finds every answer in the cache never loads Numba.
"""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.superopt.budget import Budget
from chlorophyll.superopt.cache import Cache
from chlorophyll.superopt.machine import Fragment, Liveness, Machine, Rewrite

if TYPE_CHECKING:
    from chlorophyll.superopt.prover import Prover
    from chlorophyll.superopt.search import Search

SEARCH_VERSION = 2  # raise it with any change that could give another answer to the same question
LONGEST = 96  # steps in a fragment, which bounds the prefix that each proof has to run
LOOK_BACK = 3  # steps before a rewrite that are searched again, since it may have opened a way


class Optimizer:
    def __init__(self, machine: Machine, budget: Budget, cache_folder: Path) -> None:
        self._machine, self._budget = machine, budget
        description = repr((machine.bits, machine.operations, machine.costs, machine.endings))
        self._setting = f"{SEARCH_VERSION} {budget} {hashlib.sha256(description.encode()).hexdigest()}"
        self._cache = Cache(cache_folder)
        self._liveness = Liveness(machine)
        self._answers: dict[Fragment, list[Rewrite]] = {}
        self.searched = 0  # fragments that no cache could answer
        self.proved = 0
        self.refuted = 0  # candidates that passed the tests but not the prover

    def improve(self, fragments: list[Fragment]) -> list[list[Rewrite]]:
        """For each fragment of at most LONGEST steps, proved rewrites to apply one after another."""
        new = {self._question(fragment): fragment for fragment in fragments if fragment not in self._answers}
        stored = self._cache.load(list(new)) if new else {}
        found = {}
        for question, fragment in new.items():
            if question in stored and self._holds(fragment, stored[question]):
                self._answers[fragment] = stored[question]
            else:
                self._answers[fragment] = found[question] = self._find_rewrites(fragment)
            self.proved += len(self._answers[fragment])
        if found:
            self._cache.store(found)
        return [self._answers[fragment] for fragment in fragments]

    def _question(self, fragment: Fragment) -> str:
        code = [tuple(step) for step in fragment.code]
        return f"{self._setting} {fragment.live} {fragment.ending} {code}"

    def _holds(self, fragment: Fragment, rewrites: list[Rewrite]) -> bool:
        """Proves stored rewrites again: no file is trusted with the meaning of a program."""
        code = fragment.code
        for rewrite in rewrites:
            live = self._liveness.along(code[rewrite.end :], fragment.live)[0]
            if not self._prover.check(code, rewrite, live).proved:
                return False
            code = rewrite.apply(code)
        return True

    def _find_rewrites(self, fragment: Fragment) -> list[Rewrite]:
        self.searched += 1
        code, first = fragment.code, 0
        live = self._liveness.along(code, fragment.live)
        rewrites: list[Rewrite] = []
        counterexamples: list[dict[int, int]] = []
        while proposal := self._search.propose(code, live, fragment.ending, first, counterexamples):
            rewrite, earliest = proposal
            verdict = self._prover.check(code, rewrite, live[rewrite.end])
            self.refuted += verdict.counterexample is not None
            if verdict.proved and len(rewrite.apply(code)) <= LONGEST:
                rewrites.append(rewrite)
                code, first = rewrite.apply(code), max(0, min(earliest, rewrite.start - LOOK_BACK))
                live = self._liveness.along(code, fragment.live)
            elif verdict.counterexample is not None and len(counterexamples) < self._budget.refutations:
                counterexamples.append(verdict.counterexample)
                first = earliest
            else:
                first = rewrite.start + 1
        return rewrites

    @cached_property
    def _search(self) -> "Search":
        from chlorophyll.superopt.search import Search

        return Search(self._machine, self._budget, LONGEST)

    @cached_property
    def _prover(self) -> "Prover":
        from chlorophyll.superopt.prover import Prover

        return Prover(self._machine, self._budget.proof)
