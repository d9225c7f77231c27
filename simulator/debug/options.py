"""The options for watching a run. This module does not import Numba."""

import argparse
import io
import sys
from typing import TextIO

from simulator.errors import Fault, read_text
from simulator.image import Image


def add_watch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("watching the run").add_argument
    add("--debug", action="store_true", help="stop in the debugger, which reads commands from standard input")
    add("--commands", metavar="FILE", help="run the debugger on this script")
    add("--trace", metavar="FILE", help="write each opcode with its time, core, stack and source line")
    add("--vcd", metavar="FILE", help="write ports and pins for a waveform viewer")
    add("--trace-cores", metavar="N,N", help="keep --trace and --vcd to these cores")


def is_watched(options: argparse.Namespace) -> bool:
    if options.trace_cores and not (options.trace or options.vcd):
        raise Fault("--trace-cores needs --trace or --vcd")
    return bool(options.debug or options.commands or options.trace or options.vcd)


def open_commands(options: argparse.Namespace, image: Image) -> TextIO | None:
    """Where the debugger's commands come from, if it is asked for."""
    if options.commands:
        return io.StringIO(read_text(options.commands), newline=None)
    if not options.debug:
        return None
    if image.input and not options.input:
        raise Fault(
            "standard input cannot carry both words and commands; give --input FILE or --commands FILE"
        )
    if sys.stdin is None:
        raise Fault("standard input is closed; give --commands FILE")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    return sys.stdin
