"""`chlorc superopt`: the cheapest code for one task that can be found in a given time."""

import argparse
from typing import Any

from chlorophyll.superopt.attempt import SEARCHES
from chlorophyll.superopt.isa import Reading
from chlorophyll.superopt.options import add_resource_options
from chlorophyll.superopt.task import BUILT_IN, read_task
from simulator.command import Parser, positive, run_command
from simulator.errors import read_toml

SETTINGS = ("isa", "code", "inputs", "outputs", "max_input")  # of a task, which options can also give
MOST_MIB = 1  # of a task file
EXAMPLES = """\
  chlorc superopt --code 'push 65536 pop - 1 + +'
  chlorc superopt task.toml --seconds 600 --jobs 4 --rules mine.txt"""


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    return run_command(lambda: _search(options), as_json=options.json)


def _parser() -> argparse.ArgumentParser:
    description = "Searches for cheaper straight-line code, and proves each answer right."
    parser = Parser("chlorc superopt", description, EXAMPLES, "print a JSON line for each improvement")
    what, add = parser.add_mutually_exclusive_group(required=True).add_argument, parser.add_argument
    what("task", nargs="?", metavar="TASK.toml", help="a task file; the options below override it")
    what("--code", help="the code itself, such as 'dup 1 - 1 + + and'")
    add("--isa", help=f"{', '.join(BUILT_IN)} or module:name (default: f18a)")
    add("--inputs", metavar="N", type=int, help="(default: 1)")
    add("--outputs", metavar="N", type=int, help="(default: 1)")
    add("--max-input", metavar="N", type=int, help="an unsigned bound on every input")
    add("--cost", help="f18a: slots (default), time or words; rv32im: instructions (default) or cycles")
    add("--seconds", metavar="S", type=positive(float), default=20.0, help="(default: 20)")
    add("--search", action="append", choices=SEARCHES, help="use only this one; may be repeated")
    add_resource_options(parser)
    return parser


def _read(options: argparse.Namespace) -> Reading:
    settings: dict[str, Any] = {"isa": "f18a", "inputs": 1, "outputs": 1}
    if options.task is not None:
        settings = read_toml(options.task, MOST_MIB)
    given = {key: value for key in SETTINGS if (value := getattr(options, key)) is not None}
    return read_task(settings | given, options.task or "the command line", options.cost)


def _search(options: argparse.Namespace) -> None:
    task = _read(options)
    from chlorophyll.superopt.timed import search_and_print  # loads Z3

    search_and_print(task, options)
