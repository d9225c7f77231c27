"""`chlorc load`: runs a build on an evaluation board."""

import argparse
from contextlib import closing

from chlorophyll.board.feed import Feed, standard_input
from simulator.board.protocol import DEFAULT_BAUD, FASTEST_BAUD, SLOWEST_BAUD
from simulator.command import FaultWithFields, Fields, Parser, run_command
from simulator.errors import Fault
from simulator.image import load_image
from simulator.streams import Printer, from_words
from simulator.streams.options import (
    add_input_options,
    add_output_options,
    input_format,
    output_format,
    read_input,
)

PATIENCE, MOST_PATIENCE = 2, 3600  # seconds
EXAMPLES = """\
  chlorc app.cl --chip ga144-eval -o out/
  chlorc load out/ --port /dev/ttyUSB0 --input words.txt"""


def main(arguments: list[str]) -> int:
    description = "Resets an evaluation board, sends it a build's boot stream, and relays input and output."
    parser = Parser("chlorc load", description, EXAMPLES)
    add = parser.add_argument
    add("image", help="a build folder, or an image file, for the chip ga144-eval")
    add("--port", metavar="DEVICE", required=True, help="the serial port, such as /dev/ttyUSB0 or COM3")
    add("--baud", metavar="N", type=int, default=DEFAULT_BAUD, help="bits a second (default: %(default)s)")
    add("--input", metavar="FILE", help="the input words (default: standard input, a line at a time)")
    waits = "how long to wait for the board to answer, or to finish a word (default: %(default)s)"
    add("--timeout", metavar="SECONDS", type=float, default=PATIENCE, help=waits)
    add_input_options(parser)
    add_output_options(parser)
    options = parser.parse_args(arguments)
    if not SLOWEST_BAUD <= options.baud <= FASTEST_BAUD:
        parser.error(f"--baud must be from {SLOWEST_BAUD} to {FASTEST_BAUD}")
    if not 0 < options.timeout <= MOST_PATIENCE:
        parser.error(f"--timeout must be above 0 and at most {MOST_PATIENCE}")
    return run_command(lambda: _load(options), as_json=options.json)


def _load(options: argparse.Namespace) -> Fields:
    """Everything that can be refused is refused before the board is touched."""
    from chlorophyll.board.load import Link, checked_stream, run_on_board

    image = load_image(options.image)
    stream, printer = checked_stream(image, options.image), Printer(output_format(options))
    feed = Feed(
        [read_input(options, options.input)] if options.input else standard_input(input_format(options))
    )
    output: list[int] = []

    def show(words: list[int]) -> bool:
        """False once nobody reads the output."""
        if options.json:
            output.extend(words)
        else:
            printer.write(words)
        return not printer.unread

    with closing(Link(options.port, options.baud, options.timeout)) as link:
        try:
            run_on_board(link, image, stream, feed, show)
        except Fault as fault:
            raise FaultWithFields(str(fault), {"output": from_words(output, options.output_type)}) from None
        finally:
            if not options.json:
                printer.close()
    return {"output": from_words(output, options.output_type)}
