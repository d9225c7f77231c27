"""`chlorc eval`: runs a program on the reference interpreter."""

import argparse

from chlorophyll.arguments import add_source_options, program_of
from chlorophyll.source import CompileError
from simulator.cli import print_words
from simulator.command import run_command
from simulator.words import read_words


def main(arguments: list[str]) -> int:
    description = "Runs a program on the reference interpreter, which reports run-time errors."
    parser = argparse.ArgumentParser(prog="chlorc eval", description=description)
    add_source_options(parser)
    parser.add_argument("--input", metavar="FILE", help="the input words (default: standard input)")
    options = parser.parse_args(arguments)
    return run_command(lambda: _evaluate(options), (CompileError,))


def _evaluate(options: argparse.Namespace) -> None:
    from chlorophyll.ir import Kind
    from chlorophyll.ir.interpreter import outputs

    program = program_of(options)
    reads = options.input or any(op.kind is Kind.IN for op in program.walk())
    printed = []
    try:
        for word in outputs(program, read_words(options.input) if reads else []):
            printed.append(word)
    finally:
        print_words(printed)
