"""Superoptimizes one core's code, piece by piece, between stack scheduling and word packing."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from chlorophyll.f18a.code import Code
from chlorophyll.f18a.description import F18A
from chlorophyll.f18a.pieces import Cut, Piece
from chlorophyll.f18a.presets import Presets
from chlorophyll.superopt.cache import default_folder
from chlorophyll.superopt.machine import Liveness, Rewrite
from chlorophyll.superopt.optimizer import Optimizer, Question
from chlorophyll.superopt.rules import RuleBook, parse_rules
from chlorophyll.superopt.workers import Workers

RULES_FILE = Path(__file__).with_name("rules.txt")
PROGRAM_WORK = 300_000_000_000  # for the long searches of one program: about five minutes
STEP_WORK = 1_000_000_000  # at most for each instruction, so that a small program takes less


class Polisher:
    """Call it on each core's code. One polisher should serve a whole build, as cores have much in common.

    It applies the shipped rules, any in the user's `own_rules`, and a quick search. After `search_longer`,
    it does better on any block that it had seen by then.
    """

    def __init__(
        self, cache_folder: Path | None = None, rules: str | None = None, own_rules: Path | None = None
    ) -> None:
        self.optimizer = Optimizer(cache_folder or default_folder())
        self.liveness = Liveness(F18A)
        self.seen: dict[Question, float] = {}  # each block as the quick search left it, and its importance
        book = parse_rules(RULES_FILE.read_text() if rules is None else rules, F18A)
        if own_rules:
            from chlorophyll.superopt.rules_file import RulesFile  # loads Z3

            book += RulesFile(own_rules, F18A).read()
        self._rules = RuleBook(book)
        self._by_rule: dict[Question, list[Rewrite]] = {}
        self._by_long_search: dict[Question, list[Rewrite]] = {}

    @property
    def proved(self) -> int:
        """How many rewrites have been proved, in a rule or by themselves. Equal blocks count once."""
        return self.optimizer.proved + sum(map(len, self._by_rule.values()))

    def __call__(self, code: Code, presets: Presets | None = None, tight: bool = False) -> Code:
        cut = Cut(code, presets, tight, self.liveness)
        self.improve(cut.pieces)
        return cut.code({piece: piece.stages[-1] for piece in cut.pieces})

    def improve(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            if (question := piece.question) not in self._by_rule:
                self._by_rule[question] = self._rules.rewrites(
                    question.machine, self.liveness, question.fragment
                )
            piece.apply(self._by_rule[question])
        pieces = [piece for piece in pieces if piece.steps]
        for piece, rewrites in zip(
            pieces, self.optimizer.improve([it.question for it in pieces]), strict=True
        ):
            piece.apply(rewrites)
            if piece.steps:
                importance = len(piece.steps) * math.sqrt(piece.heat)
                self.seen[piece.question] = max(self.seen.get(piece.question, 0), importance)
                piece.apply(self._by_long_search.get(piece.question, []))

    def search_longer(
        self, workers: Workers, report: Callable[[str], None], work: int = PROGRAM_WORK
    ) -> None:
        self._by_long_search = self.share(self.seen, work, STEP_WORK, workers, report)

    def share(
        self,
        importances: Mapping[Question, float],
        work: float,
        step_work: float,
        workers: Workers,
        report: Callable[[str], None],
    ) -> dict[Question, list[Rewrite]]:
        """Searches with all four searches. Shares of the work are rounded, so that most survive an edit."""
        total, questions = sum(importances.values()), []
        for question, importance in importances.items():
            share = min(work * importance / total, step_work * len(question.fragment.code))
            questions.append(question._replace(work=1 << round(math.log2(share + 1))))
        return dict(zip(importances, self.optimizer.improve(questions, workers, report), strict=True))
