"""`chlorc eval`: runs a program on the reference interpreter."""

import argparse
from collections.abc import Iterator
from itertools import islice

from chlorophyll.arguments import add_source_options, obey, program_of
from chlorophyll.source import CompileError
from simulator.command import Fields, Parser
from simulator.streams import Printer, from_words
from simulator.streams.options import add_input_options, add_output_options, output_format, read_input
from simulator.terminal import Progress

PRINTED_AT_ONCE = 4096  # words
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


class _Stopped(CompileError):
    """A run-time error, with the fields that `--json` prints beside it."""

    def __init__(self, error: CompileError, fields: Fields) -> None:
        super().__init__(error.message, error.span, error.hint)
        self.fields = fields


def _evaluate(options: argparse.Namespace) -> Fields | None:
    from chlorophyll.ir.interpreter import outputs

    program = program_of(options)
    reads = options.input or program.reads_input
    output = outputs(program, read_input(options, options.input) if reads else [])
    with Progress(f"evaluating {options.source.name}") as progress:
        if options.json:
            return _collect(output, options.output_type)
        _print(output, Printer(output_format(options)), progress)
    return None


def _collect(output: Iterator[int], type: str | None) -> Fields:
    words: list[int] = []
    try:
        words.extend(output)  # keeps what came before an error
    except CompileError as error:
        raise _Stopped(error, {"output": from_words(words, type)}) from None
    return {"output": from_words(words, type)}


def _print(output: Iterator[int], printer: Printer, progress: Progress) -> None:
    """Prints as the words come, so that a program that never ends can be read with `head`."""
    try:
        while not printer.unread:
            words: list[int] = []
            try:
                words.extend(islice(output, PRINTED_AT_ONCE))
            finally:
                progress.clear()
                printer.write(words)
            if len(words) < PRINTED_AT_ONCE:
                return
    finally:
        printer.close()
