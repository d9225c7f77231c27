"""`chlorc eval`: runs a program on the reference interpreter."""

import argparse

from chlorophyll.arguments import add_source_options, obey, program_of
from simulator.command import Fields, Parser
from simulator.streams import Printer, from_words
from simulator.streams.options import add_input_options, add_output_options, output_format, read_input
from simulator.terminal import Progress

DESCRIPTION = """\
Runs a program on the reference interpreter. Nothing is compiled, and a bad index,
a division by zero and the like are reported at their source lines."""
EXAMPLES = """\
  echo 1 2 3 | chlorc eval app.cl
  chlorc eval app.cl --input words.txt -D N=8 --output-format hex"""


def main(arguments: list[str]) -> int:
    parser = Parser("chlorc eval", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorc eval source [options]"
    add_source_options(parser)
    parser.add_argument("--input", metavar="FILE", help="the input words (default: standard input)")
    add_input_options(parser)
    add_output_options(parser)
    return obey(_evaluate, parser.parse_args(arguments))


def _evaluate(options: argparse.Namespace) -> Fields:
    from chlorophyll.ir import Kind
    from chlorophyll.ir.interpreter import outputs

    program, printer = program_of(options), Printer(output_format(options))
    reads = options.input or any(op.kind is Kind.IN for op in program.walk())
    words = read_input(options, options.input) if reads else []
    made: list[int] = []
    try:
        with Progress(f"evaluating {options.source.name}"):
            made.extend(outputs(program, words))  # keeps what came before an error
    finally:
        if not options.json:
            printer.write(made)
            printer.close()
    return {"output": from_words(made, options.output_type) if options.json else []}
