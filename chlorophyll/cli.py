"""The `chlorc` command. A subcommand is imported only when it is asked for, so that each starts quickly."""

import sys
from collections.abc import Sequence
from importlib import import_module

BUILD = "chlorophyll.commands.build"  # needs no name
SUBCOMMANDS = {  # each module has `main(arguments) -> status`
    "run": "chlorophyll.commands.run",
    "eval": "chlorophyll.commands.evaluate",
    "tune": "chlorophyll.tune.command",
    "sweep": "chlorophyll.matrix.sweep_command",
    "load": "chlorophyll.board.command",
    "superopt": "chlorophyll.superopt.command",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    module = SUBCOMMANDS[words.pop(0)] if words and words[0] in SUBCOMMANDS else BUILD
    return import_module(module).main(words)
