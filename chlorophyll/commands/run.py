"""`chlorc run`: compiles a program and simulates it."""

import argparse
import errno
import os
from pathlib import Path

from chlorophyll.arguments import obey
from chlorophyll.commands.compiling import add_compile_options, build_fields, compile_source, source_of
from simulator.cli import add_run_options, run_and_print
from simulator.command import Fields, Parser
from simulator.errors import Fault
from simulator.result import Result
from simulator.streams.options import read_input
from simulator.terminal import print_message

DESCRIPTION = "Compiles a program, simulates it and prints its output."
EXAMPLES = """\
  echo 1 2 3 | chlorc run app.cl
  chlorc run app.cl --input words.txt -o out/    also write the build, with the run in report.html
  chlorc run fir.cl --input sound.csv --input-type fix1_t --output-type fix1_t"""


def main(arguments: list[str]) -> int:
    parser = Parser("chlorc run", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorc run source [options]"
    parser.add_argument(
        "-o", dest="folder", metavar="FOLDER", type=Path, help="write the build and its report"
    )
    add_compile_options(parser)
    add_run_options(parser)
    return obey(_run, parser.parse_args(arguments))


def _run(options: argparse.Namespace) -> Fields:
    source = source_of(options)
    # Bad files are refused now, and not after a long build.
    words = read_input(options, options.input) if options.input else None
    if options.pins and not os.path.exists(options.pins):
        raise Fault(f"{options.pins}: {os.strerror(errno.ENOENT)}")
    compilation = compile_source(options, source, words)
    from chlorophyll.report.compilation import explain
    from chlorophyll.report.folder import Folder
    from chlorophyll.report.run_data import describe_run

    image, keep = compilation.build.image, None
    if options.explain:
        print_message(explain(compilation.build))
    if options.folder:
        folder = Folder(compilation)
        folder.save(options.folder)

        def keep(result: Result, fault: str) -> None:
            folder.save(options.folder, describe_run(folder.data, image, result, fault))

    return {**run_and_print(image, options, keep=keep, words=words), "build": build_fields(compilation)}
