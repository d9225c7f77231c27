"""Prints the table of docs/matrix.md: `python -m tools.measure_matrix [NAME ...]`.

Each program of programs/matrix is built for `ga144-mx` and for `ga144`, and run on its first input.
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

from chlorophyll.driver import Options, build
from chlorophyll.front import read_program
from chlorophyll.source import CompileError
from simulator.chip import load_chip
from simulator.image import Image
from simulator.result import Result
from simulator.run import simulate
from simulator.words import read_words
from tools.clock import cpu_seconds

PROGRAMS = Path(__file__).parents[1] / "programs" / "matrix"
HEADING = ["program", "ns", "ns a word", "array ns", "cores", "compile s", "ns on the grid alone", "gain"]


def run(name: str, image: Image) -> Result:
    result = simulate(image, read_words(PROGRAMS / f"{name}.1.in"))
    if result.output != read_words(PROGRAMS / f"{name}.1.out"):
        sys.exit(f"{name} gives the wrong output")
    return result


def ns_per_word(name: str, result: Result) -> float:
    return result.ns / (len(read_words(PROGRAMS / f"{name}.1.in")) + len(result.output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    names = parser.parse_args().names or sorted(path.stem for path in PROGRAMS.glob("*.cl"))
    print(f"| {' | '.join(HEADING)} |\n|---|{'--:|' * (len(HEADING) - 1)}")
    rates, gains = [], []
    for name in names:
        program, start = read_program(PROGRAMS / f"{name}.cl"), cpu_seconds()
        built = build(program, Options(load_chip("ga144-mx")))
        seconds, result = cpu_seconds() - start, run(name, built.image)
        if not built.tile_listing:
            continue
        rates.append(ns_per_word(name, result))
        array_ns = sum(tile.array_ns for tile in result.tiles)
        cells = [
            name,
            f"{result.ns:,.0f}",
            f"{rates[-1]:.1f}",
            f"{array_ns:,.0f}",
            str(len(built.image.nodes)),
        ]
        try:
            alone = run(name, build(program, Options()).image).ns
            gains.append(alone / result.ns)
            compared = [f"{alone:,.0f}", f"{gains[-1]:,.1f}"]
        except CompileError:
            compared = ["does not fit", ""]
        print(f"| {' | '.join([*cells, f'{seconds:.1f}', *compared])} |", flush=True)
    rate, gain = geometric_mean(rates), geometric_mean(gains)
    print(f"| **geometric mean** | | **{rate:.1f}** | | | | | **{gain:.0f}** |")


if __name__ == "__main__":
    main()
