"""`chlorc run`: compiles a program and simulates it."""

import argparse
import sys

from chlorophyll.arguments import program_of
from chlorophyll.commands.compiling import add_compile_options, compile_program, explain
from chlorophyll.source import CompileError
from simulator.cli import add_run_options, run_and_print
from simulator.command import run_command


def main(arguments: list[str]) -> int:
    description = "Compiles a program, simulates it and prints its output."
    parser = argparse.ArgumentParser(prog="chlorc run", description=description)
    add_compile_options(parser)
    add_run_options(parser)
    options = parser.parse_args(arguments)
    return run_command(lambda: _run(options), (CompileError,))


def _run(options: argparse.Namespace) -> None:
    built = compile_program(options, program_of(options))
    if options.explain:
        print(explain(built), end="", file=sys.stderr)
    run_and_print(built.image, options)
