"""Trains the tuner's cost model on generated programs, and rewrites it in chlorophyll/tune/data/.

    python -m tools.train_tuner --database training.sqlite [--programs N] [--points N]

It prints how well the model ranks, by cross-validation that keeps each program in one fold.
"""

import argparse
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import lightgbm
import numpy as np

from chlorophyll.front import parse_program
from chlorophyll.tune.search.features import COLUMNS, analytical, table_row
from chlorophyll.tune.search.model import FAILURE, FILES, Ranker, predict
from chlorophyll.tune.search.scout import Trial
from tools.tuning.kernels import random_kernel
from tools.tuning.pools import add_database_option, kendall_tau, make_pool, regret

TREES, RISK_TREES, FOLDS = 150, 60, 6
PARAMETERS = {"learning_rate": 0.1, "num_leaves": 8, "min_data_in_leaf": 15, "feature_fraction": 0.5}
REPEATABLE = {"deterministic": True, "force_row_wise": True, "num_threads": 1, "seed": 0, "verbose": -1}
PARAMETERS |= {"extra_trees": True}  # random thresholds, which carry over better from so few programs
PARAMETERS |= {"feature_pre_filter": False}  # or LightGBM fails on a small table
LARGEST_PULL = 0.3  # of one point's error, so that a freak cannot bend the trees
RISKY = ("fullest", "controls", "exits", "cores", "words", "fewest")  # more of these never helps a form fit
RISK_PARAMETERS = PARAMETERS | {"objective": "binary", "num_leaves": 6, "lambda_l2": 1, "extra_trees": False}
RISK_PARAMETERS |= {"monotone_constraints": [int(name in RISKY) for name in COLUMNS]}


def fit(groups: Sequence[list[Trial]]) -> Ranker:
    trials = [it for group in groups for it in group]
    rows = np.array([table_row(it.candidate.features, it.candidate.recipe.mapper) for it in trials])
    failed = lightgbm.Dataset(rows, [it.cost == math.inf for it in trials], feature_name=list(COLUMNS))
    return Ranker(_fit_errors(groups, rows), lightgbm.train(RISK_PARAMETERS | REPEATABLE, failed, RISK_TREES))


def _fit_errors(groups: Sequence[list[Trial]], rows: np.ndarray) -> Any:
    """Only the order within a program matters, so errors count from the mean error of their program.

    That is the pairwise squared loss. Unlike a loss on ranks alone, it keeps the scores in logarithms of
    time, where a search can add what it learns.
    """
    targets = np.concatenate(list(map(_targets, groups)))
    owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))

    def centred(values: np.ndarray) -> np.ndarray:
        return np.asarray(values - (np.bincount(owners, values) / np.bincount(owners))[owners])

    def slopes(scores: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        return centred(centred(scores - targets).clip(-LARGEST_PULL, LARGEST_PULL)), np.ones(len(rows))

    table = lightgbm.Dataset(rows, targets, feature_name=list(COLUMNS))
    return lightgbm.train(PARAMETERS | REPEATABLE | {"objective": slopes}, table, TREES)


def _targets(group: list[Trial]) -> np.ndarray:
    """How far the analytical estimate is out."""
    errors = np.array([math.log(it.cost) - analytical(it.candidate.features, "time") for it in group])
    return np.where(np.isfinite(errors), errors, np.median(errors[np.isfinite(errors)]) + FAILURE)


def cross_validate(groups: Sequence[list[Trial]]) -> None:
    figures: dict[str, list[tuple[float, float]]] = {"first layer": [], "with the trees": []}
    for fold in range(FOLDS):
        ranker = fit([group for number, group in enumerate(groups) if number % FOLDS != fold])
        for group in groups[fold::FOLDS]:
            candidates, costs = [it.candidate for it in group], [it.cost for it in group]
            estimates = [analytical(it.features, "time") for it in candidates]
            for name, scores in (
                ("first layer", estimates),
                ("with the trees", predict(ranker, "time", candidates).tolist()),
            ):
                figures[name].append((kendall_tau(scores, costs), regret(scores, costs, top=2)))
    for name, pairs in figures.items():
        taus, regrets = zip(*pairs, strict=True)
        print(f"{name}: tau {fmean(taus):.3f}, top-2 regret {fmean(regrets):.1%}")


def collect(options: argparse.Namespace) -> list[list[Trial]]:
    groups = []
    for seed in range(options.programs):
        source, words = random_kernel(seed)
        trials = make_pool(parse_program(source, "kernel.cl"), words, options.points, options.database).trials
        fitted = sum(it.cost < math.inf for it in trials)
        print(f"program {seed}: {fitted} of {len(trials)} points fit", flush=True)
        groups += [trials] * (fitted > 1)
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_database_option(parser)
    parser.add_argument("--programs", type=int, default=64)
    parser.add_argument("--points", type=int, default=18, help="for each program")
    groups = collect(parser.parse_args())
    cross_validate(groups)
    for file, trees in zip(FILES, fit(groups), strict=True):
        file.write_text(trees.model_to_string())


if __name__ == "__main__":
    main()
