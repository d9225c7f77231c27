"""Measures the examples and prints the table of docs/figures.md.

    python -m tools.benchmark [--goal GOAL] [--update] [NAME ...]

Each program is built by the `chlorc` command with an empty cache and run on its first input.
`--update` records the figures in programs/figures.csv, which the tests hold every build to.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from chlorophyll.front import read_program
from chlorophyll.opt.forms import variants
from chlorophyll.tune.heuristics import schedules
from simulator.image import Image, load_image
from simulator.run import simulate
from simulator.words import read_words
from tools.bounds import least_ns

PROGRAMS = Path(__file__).parents[1] / "programs"
FIGURES = PROGRAMS / "figures.csv"
GOALS = {"time": "ns", "energy": "busy_ns", "cores": "cores"}  # and the figure that each minimises


@dataclass(frozen=True)
class Row:
    name: str
    figures: dict[str, float]
    seconds: float


def measure(name: str, image: Image) -> dict[str, float]:
    result = simulate(image, read_words(PROGRAMS / f"{name}.1.in"))
    if result.output != read_words(PROGRAMS / f"{name}.1.out"):
        sys.exit(f"{name} gives the wrong output")
    words = sum(len(node.ram) for node in image.nodes.values())
    return {
        "ns": round(result.ns),
        "busy_ns": round(result.busy_ns),
        "cores": len(image.nodes),
        "words": words,
    }


def recorded() -> dict[tuple[str, str], dict[str, float]]:
    with FIGURES.open() as file:
        rows = list(csv.DictReader(file))
    return {(row.pop("program"), row.pop("goal")): {k: int(v) for k, v in row.items()} for row in rows}


def _build(name: str, goal: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            Path(sys.executable).with_name("chlorc"),
            PROGRAMS / f"{name}.cl",
            "--goal",
            goal,
            "-o",
            folder,
        ]
        start = time.perf_counter()
        subprocess.run(
            list(map(str, command)),
            env=os.environ | {"CHLORC_CACHE": folder},
            check=True,
            stdout=subprocess.DEVNULL,
        )
        seconds = time.perf_counter() - start
        return Row(name, measure(name, load_image(folder)), seconds)


def _bound(name: str) -> float:
    forms = variants(read_program(PROGRAMS / f"{name}.cl"), schedules())
    return min(least_ns(form, read_words(PROGRAMS / f"{name}.1.in")) for form in forms if not form.functions)


def _columns(goal: str, rows: list[Row]) -> dict[str, list[str]]:
    """Each has a cell for every program, and then one that sums up the programs with a baseline."""
    figure = GOALS[goal]
    with (PROGRAMS / "baseline-2016.csv").open() as file:
        baseline = {row["program"]: float(row[figure]) for row in csv.DictReader(file)}
    gains = {row.name: baseline[row.name] / row.figures[figure] for row in rows if row.name in baseline}
    mean = f"**{geometric_mean(gains.values()):.2f}**" if gains else ""
    columns = {
        f"{goal}: {figure.replace('_', ' ')}": [*(f"{row.figures[figure]:,}" for row in rows), ""],
        f"{goal}: gain": [*(f"{gains[row.name]:.2f}" if row.name in gains else "" for row in rows), mean],
    }
    if goal == "time":
        seconds = [row.seconds for row in rows if row.name in gains]
        columns["ns / bound"] = [*(f"{row.figures['ns'] / _bound(row.name):.1f}" for row in rows), ""]
        columns["compile s"] = [
            *(f"{row.seconds:.1f}" for row in rows),
            f"**{median(seconds):.1f}**" if seconds else "",
        ]
    return columns


def print_table(rows: dict[str, list[Row]]) -> None:
    """`rows` has the same programs for each goal."""
    columns = {"program": [*(row.name for row in next(iter(rows.values()))), "**mean gain, median time**"]}
    for goal, measured in rows.items():
        columns |= _columns(goal, measured)
    rule = ["---", *["--:"] * (len(columns) - 1)]
    for cells in list(columns), rule, *zip(*columns.values(), strict=True):
        print(f"| {' | '.join(cells)} |")


def _record(figures: dict[tuple[str, str], dict[str, float]]) -> None:
    with FIGURES.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["program", "goal", "ns", "busy_ns", "cores", "words"])
        writer.writerows([*key, *values.values()] for key, values in sorted(figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--goal", choices=GOALS, action="append")
    parser.add_argument("--update", action="store_true")
    options = parser.parse_args()
    names = options.names or sorted(path.stem for path in PROGRAMS.glob("*.cl"))
    rows = {goal: [_build(name, goal) for name in names] for goal in options.goal or GOALS}
    print_table(rows)
    if options.update:
        _record(recorded() | {(row.name, goal): row.figures for goal in rows for row in rows[goal]})


if __name__ == "__main__":
    main()
