"""`chlorc app.cl`: compiles a program and writes the build."""

import argparse
import difflib
import os
from pathlib import Path

from chlorophyll.arguments import defines_of, obey
from chlorophyll.cli import SUBCOMMANDS
from chlorophyll.commands.compiling import (
    add_compile_options,
    build_fields,
    compile_program,
    compile_source,
    source_of,
)
from chlorophyll.source import CompileError
from simulator.command import FaultWithFields, Fields, Parser, print_text
from simulator.streams.options import add_input_options, read_input
from simulator.terminal import Progress

DESCRIPTION = "Compiles a C program for the GA144, and writes image.json, app.ga and report.html."
EXAMPLES = """\
  chlorc app.cl -o out/                 compile; `chlorsim out/` then runs the build
  chlorc app.cl --input words.txt       also run it, for the heat and the timeline in report.html
  chlorc app.cl --goal energy -D N=64   another goal, and a macro
  chlorc run app.cl --input words.txt   compile, simulate and print the output"""


def main(arguments: list[str]) -> int:
    commands = "\n".join(f"  {name:10}{command.summary}" for name, command in SUBCOMMANDS.items())
    parser = Parser("chlorc", f"{DESCRIPTION}\n\ncommands, each with its own --help:\n{commands}", EXAMPLES)
    parser.usage = "chlorc source [options]\n       chlorc COMMAND ..."
    add = parser.add_argument
    add("-o", dest="folder", metavar="FOLDER", type=Path, default=Path("out"), help="(default: out)")
    add_compile_options(parser)
    add("--input", metavar="FILE", help="run the build on these words, and show the run in report.html")
    add("--emit", choices=("annotated",), help="instead, print the source with the chosen places filled in")
    add_input_options(parser)
    if not arguments:
        parser.error(f"give a program, as in `chlorc app.cl`, or a command: {', '.join(SUBCOMMANDS)}")
    first = arguments[0] if len(arguments) > 1 and not arguments[1].startswith("-") else ""
    if first.isalpha() and not os.path.exists(first):
        parser.error(_not_a_command(first))
    options = parser.parse_args(arguments)
    return obey(_emit if options.emit else _build, options)


def _not_a_command(word: str) -> str:
    close = difflib.get_close_matches(word, SUBCOMMANDS, n=1)
    advice = f"did you mean `{close[0]}`?" if close else "to compile, give just the file: `chlorc app.cl`"
    return f"`{word}` is neither a file nor a command; {advice}"


def _build(options: argparse.Namespace) -> Fields:
    source = source_of(options)
    words = read_input(options, options.input) if options.input else None  # a bad file is refused at once
    compilation = compile_source(options, source, words)
    from chlorophyll.report.compilation import explain, summarise
    from chlorophyll.report.folder import Folder
    from chlorophyll.report.run_data import describe_outcome, run_fields, summarise_run

    folder, build = Folder(compilation), compilation.build
    files = folder.save(options.folder)  # first, so that a run that never ends loses nothing
    if not options.json:
        print_text(summarise(build) + "\n" + (explain(build) + "\n" if options.explain else ""))
    fields = {**build_fields(compilation), "files": list(map(str, files))}
    if words is None:
        return fields
    with Progress("simulating"):
        from simulator.run import simulate

        run = describe_outcome(folder.data, build.image, lambda: simulate(build.image, words, profile=True))
    folder.save(options.folder, run)
    fields["run"] = run_fields(run)
    if run["fault"]:
        raise FaultWithFields(run["fault"], fields)
    if not options.json:
        print_text(summarise_run(run) + "\n")
    return fields


def _emit(options: argparse.Namespace) -> Fields:
    from chlorophyll.front import Settings, parse_program, parse_unit
    from chlorophyll.report.annotated import annotate
    from simulator.chip import load_chip

    if options.ignore_places:
        raise CompileError(
            "`--emit annotated` keeps the program's annotations, so it cannot also ignore them"
        )
    source, file = source_of(options), str(options.source)
    text, context = source.text, (file, defines_of(options), Settings(load_chip(options.chip)))
    annotated = annotate(
        text,
        file,
        parse_unit(text, *context),
        source.program,
        compile_program(options, source.program).mapping,
        lambda candidate: compile_program(options, parse_program(candidate, *context)),
    )
    if not options.json:
        print_text(annotated)
    return {"annotated": annotated}
