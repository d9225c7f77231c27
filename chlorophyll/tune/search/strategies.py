"""Searches that know nothing but the costs of their trials."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from chlorophyll.tune.extras import need
from chlorophyll.tune.language.space import Choice, Point
from chlorophyll.tune.search.moves import crossed, mutated, random_point
from chlorophyll.tune.search.scout import Candidate, Scout, Trial

HOT, COLD = 0.1, 0.01  # shares of the cost that annealing readily gives up, at first and at last
POPULATION, TOURNAMENT = 8, 2


class Strategy:
    """Random search, and what the others build on. All that a strategy does follows from its seed."""

    def __init__(self, scout: Scout, starts: Sequence[Point], seed: int, budget: int) -> None:
        """It tries the `starts` first, and will be asked for `budget` candidates in all."""
        self.scout, self.space, self.starts, self.budget = scout, scout.space, iter(starts), budget
        self.seed, self.random = seed, Random(seed)
        self.trials: list[Trial] = []

    def propose(self, count: int) -> list[Candidate]:
        """Fewer than `count` only if no more can be found."""
        found = self.scout.find(self.starts, count)
        found += self.scout.find(self.suggestions(), count - len(found))
        found += self.scout.find(self.random_points(), count - len(found))
        return found + self.scout.sweep(count - len(found))

    def learn(self, trial: Trial) -> None:
        self.trials.append(trial)

    def suggestions(self) -> Iterator[Point]:
        return self.random_points()

    def random_points(self) -> Iterator[Point]:
        while True:
            yield random_point(self.space, self.random)

    def few(self) -> int:
        """How many choices a move changes: mostly one or two."""
        return 1 + int(self.random.expovariate(0.8))


class Annealing(Strategy):
    current: Trial | None = None

    def learn(self, trial: Trial) -> None:
        super().learn(trial)
        heat = HOT * (COLD / HOT) ** (len(self.trials) / self.budget)
        allowed = (
            self.current.cost * math.exp(heat * self.random.expovariate(1)) if self.current else math.inf
        )
        if trial.cost < allowed:
            self.current = trial

    def suggestions(self) -> Iterator[Point]:
        while self.current:
            yield mutated(self.space, self.current.candidate.point, self.random, self.few())


class Evolution(Strategy):
    def suggestions(self) -> Iterator[Point]:
        fittest = sorted((it for it in self.trials if it.cost < math.inf), key=lambda it: it.cost)[
            :POPULATION
        ]
        while fittest:
            ranks = (min(self.random.choices(range(len(fittest)), k=TOURNAMENT)) for _ in range(2))
            mother, father = (fittest[rank].candidate.point for rank in ranks)
            child = crossed(self.space, mother, father, self.random)
            yield mutated(self.space, child, self.random, self.few())


class Parzen(Strategy):
    """Optuna's tree-structured Parzen estimator, as it comes."""

    def __init__(self, scout: Scout, starts: Sequence[Point], seed: int, budget: int) -> None:
        super().__init__(scout, starts, seed, budget)
        self.optuna = need("optuna", "--search tpe")
        self.optuna.logging.set_verbosity(self.optuna.logging.ERROR)
        self.study = self.optuna.create_study(sampler=self.optuna.samplers.TPESampler(seed=seed))

    def suggestions(self) -> Iterator[Point]:
        while True:
            yield self._ask()

    def _ask(self) -> Point:
        asked = self.study.ask()

        def choose(choice: Choice) -> Any:
            if choice.is_ordered:
                return asked.suggest_int(_parameter(choice), 0, len(choice.options) - 1)
            return asked.suggest_categorical(_parameter(choice), range(len(choice.options)))

        point = self.space.point(choose)
        self.study.tell(asked, state=self.optuna.trial.TrialState.FAIL)  # it may never be tried; see `learn`
        return point

    def learn(self, trial: Trial) -> None:
        super().learn(trial)
        point, kinds = trial.candidate.point, self.optuna.distributions
        answers = {_parameter(it): point.answers[it.name] for it in point.choices}
        shapes = {
            _parameter(it): kinds.IntDistribution(0, len(it.options) - 1)
            if it.is_ordered
            else kinds.CategoricalDistribution(range(len(it.options)))
            for it in point.choices
        }
        self.study.add_trial(self.optuna.create_trial(params=answers, distributions=shapes, value=trial.cost))


def _parameter(choice: Choice) -> str:
    """Optuna wants each name to keep its options, which here may depend on earlier answers."""
    return f"{choice.name} of {len(choice.options)}{' in order' * choice.is_ordered}"
