"""Measures the tuner on programs that it was not trained on, and prints the tables of docs/tuning.md.

    python -m tools.measure_tuner ranking --database FILE PROGRAM.cl ...
    python -m tools.measure_tuner trials --database FILE PROGRAM.cl ...
    python -m tools.measure_tuner gains --database FILE [--chip NAME] PROGRAM.cl ...

`ranking` compares the learned model with the analytical one, on a fixed pool of points for each program.
`trials` lets each strategy search those pools, and counts the trials that it needs to come near the best.
`gains` runs the whole tuner on NAME.1.in, and measures its result on NAME.2.in.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean, geometric_mean

import numpy as np

from chlorophyll.driver import Options
from chlorophyll.front import Settings, read_program
from chlorophyll.mapping.prospect import estimate
from chlorophyll.tune.database import digest
from chlorophyll.tune.language.space import Chooser, Point, Space, Unmet
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.bench import Bench
from chlorophyll.tune.search.model import load_ranker, predict
from chlorophyll.tune.search.scout import Scout
from chlorophyll.tune.search.session import Plan, run_trials, search
from simulator.chip import load_chip
from simulator.words import read_words
from tools.tuning.pools import Pool, add_database_option, kendall_tau, make_pool, regret, set_up

NEAR = 1.02
RANKED_SHARE = 0.7  # of a pool, for each seed
NARROW = Recipe(
    passes=(("widen", False), ("banks", 0))
)  # without what went from the tuner to the default build
# By column: the strategy, and whether it starts from the forms of a default build.
SEARCHES = {
    "guided": ("guided", True),
    "random": ("random", False),
    "tpe": ("tpe", False),
    "random, same start": ("random", True),
    "tpe, same start": ("tpe", True),
    "annealing": ("annealing", True),
    "evolution": ("evolution", True),
}


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*cells: object) -> None:
    print_row("program", *cells)
    print_row("---", *["--:"] * len(cells))


def pool_of(path: Path, options: argparse.Namespace) -> Pool:
    words = read_words(path.with_suffix(".1.in"))
    return make_pool(read_program(path), words, options.points, options.database)


def estimates(pool: Pool) -> list[float]:
    """The mapper's estimate for each point, under that point's own settings."""
    bench, found = Bench(pool.lab.task), []
    for recipe in (it.candidate.recipe for it in pool.trials):
        each = (estimate(form, pool.space.chip, "time", recipe.mapper) for form in bench.forms(recipe))
        found.append(min((it.ns for it in each if it), default=math.inf))
    return found


def ranking(options: argparse.Namespace) -> None:
    def show(name: str, figures: Sequence[float]) -> None:
        print_row(name, *(f"{it:.2f}" for it in figures[:2]), *(f"{it:.1%}" for it in figures[2:]))

    print_heading("tau: analytical", "tau: learned", "regret: analytical", "regret: learned")
    tables = []  # by program, seed and figure
    for path in options.programs:
        pool = pool_of(path, options)
        learned = predict(load_ranker(), "time", [it.candidate for it in pool.trials])
        points = list(zip(estimates(pool), learned.tolist(), (it.cost for it in pool.trials), strict=True))
        tables.append([ranking_figures(points, seed) for seed in options.seeds])
        show(path.stem, np.mean(tables[-1], axis=0))
    for seed, figures in zip(options.seeds, np.mean(tables, axis=0), strict=True):
        show(f"all, seed {seed}", figures)
    show("**mean**", np.mean(tables, axis=(0, 1)))


def ranking_figures(points: list[tuple[float, float, float]], seed: int) -> list[float]:
    """The seed draws the points that are ranked, and their order, which breaks ties."""
    analytical, learned, costs = zip(
        *Random(seed).sample(points, int(RANKED_SHARE * len(points))), strict=True
    )
    return [measure(scores, costs) for measure in (kendall_tau, regret) for scores in (analytical, learned)]


class PoolSpace(Space):
    """Answers each suggestion with the nearest point of a pool that its scout has not seen yet."""

    def __init__(self, pool: Pool) -> None:
        self.whole, self.chip = pool.space, pool.space.chip
        by_text = {str(it.candidate.recipe): it.candidate.point for it in pool.trials}
        self.pool = dict(
            sorted(by_text.items(), key=lambda it: digest(it[0]))
        )  # or ties favour the usual forms
        self.scout = Scout(self, pool.lab, fallback=False)

    def point(self, choose: Chooser) -> Point:
        if not (left := [point for text, point in self.pool.items() if text not in self.scout.texts]):
            return Point({}, (), Unmet("the pool is used up"))
        wanted = self.whole.point(choose).answers.items()
        return min(left, key=lambda it: len(it.answers.items() ^ wanted))


def trials_needed(pool: Pool, strategy: str, has_start: bool, seed: int) -> int:
    starts = [it.candidate.point for it in pool.trials[: pool.usual]] if has_start else []
    goal = NEAR * min(it.cost for it in pool.trials)
    tried = run_trials(PoolSpace(pool).scout, starts, Plan(strategy, len(pool.trials), seed), lambda _: None)
    return next(number for number, it in enumerate(tried, 1) if it.cost <= goal)


def trials(options: argparse.Namespace) -> None:
    print_heading(*SEARCHES)
    rows = []
    for path in options.programs:
        pool = pool_of(path, options)
        rows.append(
            [fmean(trials_needed(pool, *it, seed) for seed in options.seeds) for it in SEARCHES.values()]
        )
        print_row(path.stem, *(f"{it:.1f}" for it in rows[-1]))
    print_row("**mean**", *(f"{fmean(column):.1f}" for column in zip(*rows, strict=True)))


def gains_of(path: Path, options: argparse.Namespace) -> list[float]:
    """Over the default build for each seed, and their mean. Then what has moved into that, and both."""
    build = Options(load_chip(options.chip))
    program = read_program(path, settings=Settings(build.chip))
    (space, lab), (_, other_lab) = (
        set_up(program, read_words(path.with_suffix(f".{number}.in")), build, options.database)
        for number in (1, 2)
    )
    found = [search(space, lab, Plan(trials=options.trials, seed=it), lambda _: None) for it in options.seeds]
    for it in found if options.show else ():
        print(f"{path.stem}: {it.default} to {it.outcome}: {it.recipe}")
    default, narrow, *tuned = other_lab.builds([Recipe(), NARROW, *(it.recipe for it in found)])
    gains, moved = [default.ns / it.ns for it in tuned], narrow.ns / default.ns
    return [*gains, geometric_mean(gains), moved, moved * geometric_mean(gains)]


def gains(options: argparse.Namespace) -> None:
    print_heading(*(f"seed {seed}" for seed in options.seeds), "mean", "moved", "both")
    rows = []
    for path in options.programs:
        rows.append(gains_of(path, options))
        print_row(path.stem, *(f"{it:.2f}" for it in rows[-1]))
    print_row("**geometric mean**", *(f"{geometric_mean(it):.3f}" for it in zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    measures = {it.__name__: it for it in (ranking, trials, gains)}
    add = parser.add_argument
    add("measure", choices=measures)
    add("programs", metavar="PROGRAM.cl", type=Path, nargs="+")
    add_database_option(parser)
    add("--seeds", metavar="0,1,2", type=lambda text: list(map(int, text.split(","))), default=range(5))
    add("--points", type=int, default=60, help="in a pool")
    add("--trials", type=int, default=40, help="for `gains`")
    add("--chip", default="ga144", help="for `gains`")
    add("--show", action="store_true", help="the schedules that `gains` finds")
    options = parser.parse_args()
    measures[options.measure](options)


if __name__ == "__main__":
    main()
