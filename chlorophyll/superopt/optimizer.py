"""Improves many fragments for a compiler: the searches propose, the prover decides, the cache remembers.

Every limit counts work, so the answers are the same on any machine, with any cache and any workers.
Z3 and Numba are loaded on first use, so a build that finds every answer in the cache never loads Numba.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from chlorophyll.superopt.attempt import Attempt, run_attempt
from chlorophyll.superopt.cache import Cache
from chlorophyll.superopt.machine import Fragment, Liveness, Machine, Rewrite
from chlorophyll.superopt.team import Limits, Team
from chlorophyll.superopt.workers import LEAST_TABLES_MIB, MIB, Workers

if TYPE_CHECKING:
    from chlorophyll.superopt.prover import Prover

SEARCH_VERSION = 4  # raise it with any change that could give another answer to the same question
QUICK = 0  # as the work of a question: one sweep of the search by edits
QUICK_CREDIT, QUICK_WORK = 11, 1_000_000_000


class Question(NamedTuple):
    machine: Machine
    fragment: Fragment
    work: int = QUICK

    @property
    def key(self) -> str:
        code, live, ending, facts = self.fragment
        context = live, ending, [tuple(fact) for fact in facts]
        return (
            f"{SEARCH_VERSION} {self.machine.digest} {self.work} {context} {[tuple(step) for step in code]}"
        )


def answer(so_far: dict[Question, list[Rewrite]], question: Question) -> list[Rewrite]:
    """Proved rewrites, to apply one after another. A long search keeps them in `so_far` until it ends."""
    machine, fragment, work = question
    if work == QUICK:
        attempt = Attempt("edits", fragment, 0, len(fragment.code), QUICK_WORK, QUICK_CREDIT)
        return run_attempt(machine, None, attempt).rewrites
    team = Team(machine, fragment, Limits(LEAST_TABLES_MIB * MIB, work), Workers())
    for search in team.run():
        if search:
            so_far[question] = team.rewrites[:]
    return so_far.pop(question, [])


class Optimizer:
    def __init__(self, cache_folder: Path) -> None:
        self._cache = Cache(cache_folder)
        self.answers: dict[Question, list[Rewrite]] = {}
        self.unfinished: dict[Question, list[Rewrite]] = {}  # of a search in this process that was cut short
        self._liveness, self._prover = cache(Liveness), cache(_new_prover)
        self.searched = 0  # questions that no cache could answer
        self.proved = 0

    def improve(
        self,
        questions: list[Question],
        workers: Workers | None = None,
        report: Callable[[str], None] | None = None,
    ) -> list[list[Rewrite]]:
        """A long search is stored as soon as it ends, and the quick ones together, even on Ctrl-C."""
        new = {question.key: question for question in questions if question not in self.answers}
        for key, rewrites in (self._cache.load(list(new)) if new else {}).items():
            if self._holds(new[key], rewrites):
                self._remember(new.pop(key), rewrites)
        unsaved: dict[str, list[Rewrite]] = {}
        longest_first = sorted(new.values(), key=lambda question: -question.work)
        try:
            for count, (question, rewrites) in enumerate(
                (workers or Workers()).as_done(partial(answer, self.unfinished), longest_first), 1
            ):
                unsaved[question.key] = rewrites
                self._remember(question, rewrites)
                self.searched += 1
                if question.work != QUICK:
                    self._cache.store(unsaved)
                    unsaved.clear()
                if report:
                    report(f"superoptimizing: {count} of {len(new)} blocks searched")
        finally:
            if unsaved:
                self._cache.store(unsaved)
        return [self.answers[question] for question in questions]

    def _remember(self, question: Question, rewrites: list[Rewrite]) -> None:
        self.answers[question] = rewrites
        self.proved += len(rewrites)

    def _holds(self, question: Question, rewrites: list[Rewrite]) -> bool:
        """Proves stored rewrites again: no file is trusted with the meaning of a program."""
        code, live_out, _, facts = question.fragment
        for rewrite in rewrites:
            live = self._liveness(question.machine).along(code[rewrite.end :], live_out)[0]
            if not self._prover(question.machine).check(code, rewrite, live, facts).proved:
                return False
            code = rewrite.apply(code)
        return True


def _new_prover(machine: Machine) -> "Prover":
    from chlorophyll.superopt.prover import Prover

    return Prover(machine)
