"""`chlorc tune`: its command line. The work is imported when it starts, so that `--help` is quick."""

import argparse
from pathlib import Path

from chlorophyll.arguments import add_build_options, add_source_options, obey
from chlorophyll.superopt.options import add_worker_options
from simulator.command import Fields, Parser, positive
from simulator.streams.options import add_input_options

DESCRIPTION = """\
Searches for the schedule that suits a program best, on its chip and its input.
The result is never worse than the default build, and has no choices left.
If it is interrupted, the same command goes on where it stopped.

`chlorc tune list`, `export FILE` and `import FILE` manage the stored results."""
EXAMPLES = """\
  chlorc tune app.cl --input app.in --trials 40 -o best.tune
  chlorc tune app.cl --input app.in --schedule app.tune --jobs 4 --plot search.svg
  chlorc app.cl --schedule best.tune"""
SEARCHES = ("guided", "random", "annealing", "evolution", "tpe")
ACTIONS = {
    "list": "Lists the stored results of `chlorc tune`.",
    "export": "Writes the stored results to a JSON file, for another machine.",
    "import": "Adds exported results to the database. `chlorc app.cl --tuned` builds from them.",
}


def main(arguments: list[str]) -> int:
    if arguments and (action := arguments[0]) in ACTIONS:
        parser = Parser(f"chlorc tune {action}", ACTIONS[action])
        if action != "list":
            parser.add_argument("file", type=Path)
        _add_database_option(parser)
        return obey(lambda options: _manage(action, options), parser.parse_args(arguments[1:]))
    parser = _search_parser()
    options = parser.parse_args(arguments)
    if options.effort == 2:
        parser.error("-O2 is too slow for every trial; tune at -O1, then build with -O2 --schedule FILE")
    if options.plot and options.plot.suffix not in (".svg", ".png"):
        parser.error("--plot takes a file that ends in .svg or .png")
    if not 0 <= options.seed < 1 << 32:
        parser.error(f"--seed takes a number from 0 to {(1 << 32) - 1}")
    return obey(_tune, options)


def _search_parser() -> Parser:
    parser = Parser("chlorc tune", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorc tune source --input FILE [options]"
    add_source_options(parser)
    add = parser.add_argument
    add("--input", metavar="FILE", action="append", help="to tune on; with several, their costs are added")
    add("-o", dest="output", metavar="FILE", type=Path, help="for the result (default: standard output)")
    add(
        "--schedule",
        metavar="FILE",
        type=Path,
        help="the space to search (default: derived from the program)",
    )
    add("--print-space", action="store_true", help="only print the derived space, as a schedule file")
    add("--trials", metavar="N", type=positive(int), default=40, help="points to simulate (default: 40)")
    add("--search", choices=SEARCHES, default="guided", help="the strategy (default: guided)")
    add("--seed", metavar="N", type=int, default=0, help="of the search (default: 0)")
    add(
        "--batch", metavar="N", type=positive(int), default=4, help="trials that can run at once (default: 4)"
    )
    add("--plot", metavar="FILE", type=Path, help="draw the search and its front, as .svg or .png")
    _add_database_option(parser)
    add_build_options(parser, resources=False)
    add_worker_options(parser)
    parser.set_defaults(rules=None)  # a schedule has to replay without them
    add_input_options(parser)
    return parser


def _add_database_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--database", metavar="FILE", type=Path, help="(default: tuning.sqlite in the cache)")


def _tune(options: argparse.Namespace) -> Fields:
    from chlorophyll.tune.tuning import tune

    return tune(options)


def _manage(action: str, options: argparse.Namespace) -> Fields:
    from chlorophyll.tune.results import manage

    return manage(action, options)
