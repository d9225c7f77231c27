"""A fixed sample of a program's derived space, with a trial of every point, and how well a model ranks it."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from random import Random

from chlorophyll.driver import Options
from chlorophyll.ir import Program
from chlorophyll.superopt.workers import Workers
from chlorophyll.tune.database import Database
from chlorophyll.tune.language.space import Point, Space
from chlorophyll.tune.search.derive import derive
from chlorophyll.tune.search.lab import Lab
from chlorophyll.tune.search.moves import mutated, random_point, usual_points
from chlorophyll.tune.search.scout import Scout, Trial
from chlorophyll.tune.search.task import make_task

UNIFORM_SHARE = 0.3
MOST_CHANGES = 6


@dataclass(frozen=True)
class Pool:
    space: Space
    lab: Lab
    trials: list[Trial]
    usual: int  # how many of the first are the forms of a default build


def add_database_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database", type=Path, required=True, help="keeps every trial, so that a run can resume"
    )


def set_up(program: Program, words: list[int], options: Options, database: Path) -> tuple[Space, Lab]:
    space = Space(derive(program, options.chip), "<derived>", program, options.chip, options.goal)
    return space, Lab(make_task(program, options, {"its input": words}), Database(database), Workers())


def make_pool(program: Program, words: list[int], size: int, database: Path) -> Pool:
    """No model has a say in which points are drawn. A larger pool begins as a smaller one does."""
    space, lab = set_up(program, words, Options(), database)
    scout = Scout(space, lab, fallback=False)
    usual = scout.find(usual_points(space, "time"), size)
    candidates = usual + scout.find(_sample(space, [it.point for it in usual]), size - len(usual))
    outcomes = lab.trials([it.recipe for it in candidates], False, lambda: None)
    trials = [
        Trial(it, outcome, outcome.cost("time")) for it, outcome in zip(candidates, outcomes, strict=True)
    ]
    return Pool(space, lab, trials, len(usual))


def _sample(space: Space, usual: Sequence[Point]) -> Iterator[Point]:
    """Few uniform points are any good, so most are drawn from near the forms of a default build."""
    random = Random(0)
    while True:
        if not usual or random.random() < UNIFORM_SHARE:
            yield random_point(space, random)
        else:
            yield mutated(space, random.choice(usual), random, random.randint(1, MOST_CHANGES))


def kendall_tau(scores: Sequence[float], costs: Sequence[float]) -> float:
    """Tau-b, which allows for ties. Points that failed are tied in the last place."""
    orders = [
        ((a > b) - (a < b), (x > y) - (x < y))
        for (a, x), (b, y) in combinations(zip(scores, costs, strict=True), 2)
    ]
    untied = sum(abs(first) for first, _ in orders) * sum(abs(second) for _, second in orders)
    return sum(first * second for first, second in orders) / math.sqrt(untied) if untied else 0.0


def regret(scores: Sequence[float], costs: Sequence[float], top: int = 5) -> float:
    """By what share the best of the points ranked first is dearer than the best of all."""
    ranked = sorted(range(len(costs)), key=scores.__getitem__)
    worst = max(cost for cost in costs if cost < math.inf)
    return min(worst, *(costs[index] for index in ranked[:top])) / min(costs) - 1
