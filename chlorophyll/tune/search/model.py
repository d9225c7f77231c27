"""The cost model, which ranks candidates before they are mapped.

It has three layers, all in logarithms of the cost. The mapper's own estimate is the base. Boosted trees,
trained on generated programs, predict how far that is out, and whether the form will fit at all. A Gaussian
process then learns from this run's trials what both still get wrong, and says how unsure it is. Only
differences between candidates of one program mean anything.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chlorophyll.tune.extras import need
from chlorophyll.tune.search.features import LIKENESS, analytical, settings_row, table_row
from chlorophyll.tune.search.scout import Candidate, Trial

FILES = [Path(__file__).parents[1] / "data" / name for name in ("error.txt", "risk.txt")]  # of a `Ranker`
FAILURE = 0.7  # how much dearer than expected a point counts if it does not fit
FAR = 0.5  # more than the model is often out by

# Standard deviations of what the trees get wrong: their scale, for forms that look alike, for like mapper
# settings, and by the annealer's luck. These are the likeliest, given the errors on the training programs.
SLOPE, ALIKE, SETTINGS, LUCK = 0.3, 0.23, 0.16, 0.025
FORM_REACH, SETTINGS_REACH = 0.3, 3.0  # distances, in logarithms and in settings that differ


class Ranker(NamedTuple):
    """Two of LightGBM's boosters."""

    error: Any  # of the estimate
    risk: Any  # of not fitting; that sets in too sharply for the first to learn


def load_ranker() -> Ranker:
    lightgbm = need("lightgbm", "--search guided")
    return Ranker(*(lightgbm.Booster(model_str=file.read_text()) for file in FILES))


def predict(ranker: Ranker, goal: str, candidates: Sequence[Candidate]) -> np.ndarray:
    """The first two layers. The trees know only about time."""
    base = np.array([analytical(it.features, goal) for it in candidates])
    if goal != "time" or not candidates:
        return base
    rows = np.array([table_row(it.features, it.recipe.mapper) for it in candidates])
    error, risk = (trees.predict(rows, num_threads=1) for trees in ranker)
    return np.asarray(base + error - np.log1p(-risk))  # as if it had to be tried until it fits


class Belief:
    """What the costs of the waiting candidates may be, given the trials so far."""

    def __init__(
        self, ranker: Ranker, goal: str, trials: Sequence[Trial], waiting: Sequence[Candidate]
    ) -> None:
        self.candidates, self.tried = [*(it.candidate for it in trials), *waiting], len(trials)
        self.mean = predict(ranker, goal, self.candidates)
        self.costs = np.log([it.cost for it in trials])
        self.covariance = _covariance(self.candidates, self.mean) if self.candidates else np.zeros((0, 0))
        self.best = self.mean.min(initial=math.inf)
        if (fitted := np.isfinite(self.costs)).any():
            self.mean += np.median((self.costs - self.mean[: self.tried])[fitted])
            self.best = self.costs.min()
        failed = np.maximum(self.mean[: self.tried], self.best) + FAILURE / 2
        for index, cost in enumerate(np.where(fitted, self.costs, failed)):
            self._observe(index, cost)

    def by_cost(self) -> list[Candidate]:
        """Those that were tried too, but for failures."""
        costs = np.concatenate([self.costs, self.mean[self.tried :]])
        return [self.candidates[index] for index in _order(costs) if costs[index] < math.inf]

    def contenders(self) -> list[Candidate]:
        """Those that are not expected to be far worse than the best, the best first."""
        return [self.candidates[index] for index in _order(self.mean) if self.mean[index] < self.best + FAR]

    def by_promise(self) -> list[Candidate]:
        return [self.candidates[self.tried + index] for index in _order(-self._promise())]

    def most_promising(self, count: int, first: Sequence[Candidate] = ()) -> list[Candidate]:
        """Each is taken to turn out as expected, so that the next is chosen for what it adds."""
        chosen: list[Candidate] = []
        while len(chosen) < min(count, len(self.candidates) - self.tried):
            chosen.append(next(it for it in (*first, *self.by_promise()) if it not in chosen))
            index = self.candidates.index(chosen[-1])
            self._observe(index, self.mean[index])
        return chosen

    def _promise(self) -> np.ndarray:
        """The logarithm of each one's expected gain on the best so far, taking errors to be logistic."""
        unsure = self.covariance.diagonal()[self.tried :] + LUCK**2
        scale = 0.58 * np.sqrt(unsure)
        lead = (self.best - self.mean[self.tried :]) / scale
        return np.asarray(np.log(scale) + np.where(lead < -30, lead, np.log(np.logaddexp(0, lead.clip(-30)))))

    def _observe(self, index: int, cost: float) -> None:
        shared = self.covariance[index].copy()
        weights = shared / (shared[index] + LUCK**2)
        self.mean += weights * (cost - self.mean[index])
        self.covariance -= np.outer(weights, shared)


def _order(values: np.ndarray) -> list[int]:
    """Rounded, so that the last bits of a machine's arithmetic do not steer the search."""
    return list(np.argsort(values.round(7), kind="stable"))


def _covariance(candidates: Sequence[Candidate], expected: np.ndarray) -> np.ndarray:
    looks = np.array([[it.features[name] for name in LIKENESS] for it in candidates])
    alike = np.exp(-np.abs(looks[:, None] - looks).mean(axis=2) / FORM_REACH)
    settings = np.array([settings_row(it.recipe.mapper) for it in candidates])
    set_alike = np.exp(-(settings[:, None] != settings).sum(axis=2) / SETTINGS_REACH)
    above = np.minimum(expected - expected.min(), 2)
    return np.asarray(
        SLOPE**2 * np.outer(above, above) + ALIKE**2 * alike + SETTINGS**2 * set_alike * (1 + alike) / 2
    )
