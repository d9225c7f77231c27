"""The `chlorc` command. A subcommand is imported only when it is asked for, so that each starts quickly."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple


class Subcommand(NamedTuple):
    module: str  # has `main(arguments) -> status`
    summary: str


BUILD = "chlorophyll.commands.build"  # needs no name
SUBCOMMANDS = {
    "run": Subcommand("chlorophyll.commands.run", "compile, simulate and print the output"),
    "eval": Subcommand(
        "chlorophyll.commands.evaluate", "run on the reference interpreter, which finds errors"
    ),
    "report": Subcommand("chlorophyll.commands.report", "add a run to a build's report.html"),
    "tune": Subcommand("chlorophyll.tune.command", "search for the best schedule"),
    "sweep": Subcommand("chlorophyll.matrix.sweep_command", "compare designs of the matrix tile"),
    "load": Subcommand("chlorophyll.board.command", "send a build to the evaluation board"),
    "superopt": Subcommand("chlorophyll.superopt.command", "search for cheaper straight-line code"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    module = SUBCOMMANDS[words.pop(0)].module if words and words[0] in SUBCOMMANDS else BUILD
    return import_module(module).main(words)
