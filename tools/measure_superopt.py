"""Prints the tables in docs/superoptimizer.md. Budgets count work, so only the seconds vary between runs.

python -m tools.measure_superopt --work 2 programs/superopt/f18a/*.toml    each search alone, and all
python -m tools.measure_superopt --work 20 programs/*.cl                   -O1 and -O2 against -O0
"""

import argparse
import time
import tomllib
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from chlorophyll.driver import Options, build
from chlorophyll.f18a.polish import Polisher
from chlorophyll.front import read_program
from chlorophyll.mapping.result import Mapping
from chlorophyll.opt.stack import deep_stack
from chlorophyll.refine.search import refine
from chlorophyll.report.image import to_image
from chlorophyll.superopt.attempt import SEARCHES
from chlorophyll.superopt.task import read_task
from chlorophyll.superopt.team import Limits, Team
from chlorophyll.superopt.timed import warm_up
from chlorophyll.superopt.workers import MIB, Workers
from chlorophyll.verify.proofs import prove
from simulator.chip import Chip
from simulator.run import simulate
from simulator.terminal import Progress
from simulator.words import read_words


def searches(path: Path, work: int) -> list[str]:
    """The first cost; then for each search and for all, the last cost and the CPU time to reach it."""
    task = read_task(tomllib.loads(path.read_text()), str(path))
    warm_up(task.machine, task.fragment)
    cells = [str(task.machine.cost(task.fragment.code))]
    for names in (*((name,) for name in SEARCHES), tuple(SEARCHES)):
        team = Team(task.machine, task.fragment, Limits(1024 * MIB, work, None, names), Workers())
        started = time.process_time()
        times = [time.process_time() - started for search in team.run() if search]
        cells.append(f"{team.cost}{'*' * team.is_cheapest} in {times[-1]:.2f} s" if times else "no gain")
    return cells


def efforts(path: Path, work: int) -> list[float]:
    """Words and nanoseconds at each effort. Then the worst ratio of -O2's time to -O1's on any one input."""
    program, options = read_program(path, {}), Options()
    mappings = [build(program, replace(options, effort=effort)).mapping for effort in (0, 1)]
    with Progress() as progress:
        arguments = options.chip, options.goal, Polisher(), options.resources, progress, work
        mappings.append(refine(program, mappings[1], *arguments))
    figures: list[float] = []
    times = [_times(path, mapping, options.chip) for mapping in mappings]
    for mapping, ns in zip(mappings, times, strict=True):
        figures += [mapping.words, round(sum(ns))]
    return [*figures, max(after / before for before, after in zip(*times[1:], strict=True))]


def _times(path: Path, mapping: Mapping, chip: Chip) -> list[float]:
    """On each of the program's golden inputs, none of which the compiler has seen."""
    image, times = to_image(mapping, chip), []
    assert not any(claim.doubt for claim in prove(mapping, image)), f"{path} is not proved"
    for case in sorted(path.parent.glob(f"{path.stem}.*.in")):
        result = simulate(image, read_words(case))
        assert list(result.output) == list(read_words(case.with_suffix(".out"))), f"wrong output for {case}"
        times.append(result.ns)
    return times


def print_programs(paths: list[Path], work: int) -> None:
    rows = []
    for path in paths:
        rows.append(row := efforts(path, work))
        _print_row(path.stem, [str(figure) for figure in row[:-1]])
    ratios = (geometric_mean(row[column] / row[column % 2] for row in rows) for column in range(2, 6))
    _print_row("**Saved, geometric mean**", ["", "", *(f"{1 - ratio:.1%}" for ratio in ratios)])
    worst, path = max(zip((row[-1] for row in rows), paths, strict=True))
    print(f"On a single input, -O2 took at most {worst:.4f} times as long as -O1 ({path.stem}).")


def _print_row(name: str, cells: list[str]) -> None:
    print("|", " | ".join([name, *cells]), "|", flush=True)


@deep_stack()
def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the superoptimizer on tasks or on programs.")
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--work", type=float, required=True, help="billions of units for each task or program"
    )
    options = parser.parse_args()
    work = round(options.work * 1e9)
    for path in (path for path in options.paths if path.suffix == ".toml"):
        _print_row(path.stem, searches(path, work))
    if programs := [path for path in options.paths if path.suffix != ".toml"]:
        print_programs(programs, work)


if __name__ == "__main__":
    main()
