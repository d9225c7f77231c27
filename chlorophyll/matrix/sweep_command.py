"""`chlorc sweep`: compares configurations of the matrix tile on one program."""

import argparse
from dataclasses import asdict
from math import prod
from pathlib import Path
from typing import Any

from chlorophyll.arguments import add_build_options, add_source_options, obey, options_of, program_of
from simulator.command import Fields, Parser, print_text
from simulator.errors import Fault
from simulator.streams.options import add_input_options, read_input
from simulator.terminal import Progress
from simulator.tile.description import DATAFLOWS

DESCRIPTION = """\
Builds and runs a program with each combination of the tile's settings, and prints a table.
A setting that is not given stays as in the chip's description. With none, the size varies."""
EXAMPLES = """\
  chlorc sweep gemm.cl --input words.txt
  chlorc sweep gemm.cl --input words.txt --size 4x4 16x16 --dataflow output weight --plot sweep.png"""
SIZES = [(2, 2), (4, 4), (8, 8), (16, 16)]
MOST_BUILDS = 200
NUMBERS = {"cycle_ps": "{} ps", "scratchpad": "{} words", "accumulators": "{} sums"}  # with their labels


def main(arguments: list[str]) -> int:
    parser = Parser("chlorc sweep", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorc sweep source [options]"
    add = parser.add_argument
    add_source_options(parser)
    parser.set_defaults(chip="ga144-mx")
    add_build_options(parser, resources=False)
    add("--input", metavar="FILE", help="the input words (default: standard input)")
    add_input_options(parser)
    add("--size", metavar="RxC", nargs="+", type=_size, help="rows and columns of cells, such as 8x16")
    add("--dataflow", nargs="+", choices=(*DATAFLOWS, "both"), help="what may stay in the cells")
    add("--cycle-ps", metavar="N", nargs="+", type=int, help="the length of a cycle")
    add("--scratchpad", metavar="N", nargs="+", type=int, help="its words")
    add("--accumulators", metavar="N", nargs="+", type=int, help="how many there are")
    add("--plot", metavar="FILE", type=_picture, help="also draw the table, to a .png or .svg file")
    return obey(_sweep, parser.parse_args(arguments))


def _size(text: str) -> tuple[int, int]:
    rows, _, columns = text.lower().partition("x")
    if not (rows.isdecimal() and columns.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected rows and columns such as 8x16, found '{text}'")
    return int(rows), int(columns)


def _picture(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg"):
        raise argparse.ArgumentTypeError(f"expected a .png or .svg file, found '{text}'")
    return Path(text)


def _choices(options: argparse.Namespace) -> list[dict[str, dict[str, Any]]]:
    """For each setting that varies, the label of each choice and the fields that it sets."""
    flows = options.dataflow or ()
    given: list[dict[str, dict[str, Any]]] = [
        {name: {"dataflows": [*DATAFLOWS] if name == "both" else [name]} for name in flows},
        *({label.format(n): {key: n} for n in getattr(options, key) or ()} for key, label in NUMBERS.items()),
    ]
    sizes = options.size or ([] if any(given) else SIZES)
    given.insert(0, {f"{rows}x{columns}": {"rows": rows, "columns": columns} for rows, columns in sizes})
    choices = [choice for choice in given if choice]
    if (count := prod(map(len, choices))) > MOST_BUILDS:
        raise Fault(f"these settings make {count:,} combinations, and the limit is {MOST_BUILDS}")
    return choices


def _sweep(options: argparse.Namespace) -> Fields | None:
    from chlorophyll.matrix import sweep
    from chlorophyll.tune.extras import need
    from chlorophyll.tune.results import write_file

    if options.plot:
        need("matplotlib", "--plot")
    chosen, program = options_of(options), program_of(options)
    variants = list(sweep.chips(chosen.chip, _choices(options)))
    reads = options.input or program.reads_input
    words = read_input(options, options.input) if reads else []
    with Progress(f"sweeping {options.source.name}") as progress:
        rows = list(sweep.sweep(program, chosen, variants, words, progress))
    if not options.json:
        print_text(sweep.show_table(rows))
    if options.plot:
        picture = sweep.plot(rows, options.source.name, options.plot.suffix.lower()[1:])
        write_file(options.plot, picture)
    return {"rows": [asdict(row) for row in rows]} if options.json else None
