"""`chlorc app.cl`: compiles a program and writes the build."""

import argparse
from pathlib import Path

from chlorophyll.arguments import defines_of, program_of
from chlorophyll.commands.compiling import add_compile_options, compile_program, explain
from chlorophyll.source import CompileError
from simulator.command import print_text, run_command


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="chlorc", description="Compiles a C program for the GA144.")
    add = parser.add_argument
    add("-o", dest="folder", metavar="FOLDER", type=Path, default=Path("out"), help="(default: out)")
    add_compile_options(parser)
    add("--input", metavar="FILE", help="the input words for --verify-passes")
    add("--emit", choices=("annotated",), help="instead, print the source with the chosen places filled in")
    options = parser.parse_args(arguments)
    return run_command(lambda: (_emit if options.emit else _build)(options), (CompileError,))


def _build(options: argparse.Namespace) -> None:
    from chlorophyll.report.folder import summarise, write_folder

    built = compile_program(options, program_of(options))
    write_folder(options.folder, options.source, built)
    print_text(summarise(built) + "\n" + (explain(built) if options.explain else ""))


def _emit(options: argparse.Namespace) -> None:
    from chlorophyll.front import Settings, parse_program, parse_unit
    from chlorophyll.front.preprocessor import read_source
    from chlorophyll.report.annotated import annotate
    from simulator.chip import load_chip

    if options.ignore_places:
        raise CompileError(
            "`--emit annotated` keeps the program's annotations, so it cannot also ignore them"
        )
    program = program_of(options)
    text, file = read_source(options.source), str(options.source)
    context = file, defines_of(options), Settings(load_chip(options.chip))
    mapping = compile_program(options, program).mapping
    print_text(
        annotate(
            text,
            file,
            parse_unit(text, *context),
            program,
            mapping,
            lambda candidate: compile_program(options, parse_program(candidate, *context)),
        )
    )
