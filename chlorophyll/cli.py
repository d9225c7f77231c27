"""The `chlorc` command. Each stage is imported when it is needed, so that small jobs start quickly."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.opt.forms import TO_WORDS
from chlorophyll.source import CompileError
from chlorophyll.superopt.options import add_resource_options, resources_of
from simulator.chip import load_chip
from simulator.cli import add_run_options, print_words, run_and_print
from simulator.command import print_text, run_command
from simulator.words import read_words

if TYPE_CHECKING:
    from chlorophyll.driver import Build
    from chlorophyll.ir import Program
    from chlorophyll.verify.passes import PassCheck

STAGES = ("front", *(step.name for step in TO_WORDS), "cores")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["superopt"]:
        from chlorophyll.superopt import command as superopt

        return superopt.main(words[1:])
    command = words.pop(0) if words and words[0] in ("run", "eval") else "build"
    options = _parser(command).parse_args(words)
    if command == "build" and options.emit:
        command = "emit"
    job = {"build": _build, "emit": _emit, "run": _run, "eval": _eval}[command]
    return run_command(lambda: job(options), (CompileError,))


def _parser(command: str) -> argparse.ArgumentParser:
    descriptions = {
        "build": "Compiles a C program for the GA144. Also: `chlorc run`, `chlorc eval`, `chlorc superopt`.",
        "run": "Compiles a program, simulates it and prints its output.",
        "eval": "Runs a program on the reference interpreter, which reports run-time errors.",
    }
    name = "chlorc" if command == "build" else f"chlorc {command}"
    parser = argparse.ArgumentParser(prog=name, description=descriptions[command])
    add = parser.add_argument
    add("source", type=Path, help="the program, such as app.cl")
    add("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[], help="define a macro")
    add("--chip", metavar="NAME|FILE.toml", default="ga144", help="(default: ga144)")
    add("--ignore-places", action="store_true", help="drop all annotations but pins to nodes with I/O")
    if command == "eval":
        add("--input", metavar="FILE", help="the input words (default: standard input)")
        return parser
    if command == "build":
        add("-o", dest="folder", metavar="FOLDER", type=Path, default=Path("out"), help="(default: out)")
        add("--input", metavar="FILE", help="the input words for --verify-passes")
        add(
            "--emit",
            choices=("annotated",),
            help="instead, print the source with the chosen places filled in",
        )
    else:
        add_run_options(parser)
    add(
        "--goal", choices=("time", "energy", "cores"), default="time", help="what to minimise (default: time)"
    )
    add(
        "-O", dest="effort", type=int, choices=(0, 1, 2), default=1, help="superoptimizer effort (default: 1)"
    )
    add_resource_options(parser)
    add("--verify-passes", action="store_true", help="name the first pass that changes the output on --input")
    add("--dump", metavar="STAGE", choices=STAGES, help=f"print the IR after one of: {', '.join(STAGES)}")
    return parser


def _defines(options: argparse.Namespace) -> dict[str, str]:
    pairs = (text.partition("=") for text in options.defines)
    return {name: value if equals else "1" for name, equals, value in pairs}


def _read(options: argparse.Namespace) -> Program:
    from chlorophyll.front import Settings, read_program

    settings = Settings(load_chip(options.chip), options.ignore_places, partial(print, file=sys.stderr))
    return read_program(options.source, _defines(options), settings)


def _compile(options: argparse.Namespace, program: Program) -> Build:
    from chlorophyll.driver import Options, build
    from chlorophyll.ir.printer import show

    check = _pass_check(options, program) if options.verify_passes else None

    def watch(stage: str, heading: str, program: Program) -> None:
        if stage == options.dump:
            print_text(f"// {heading}\n{show(program)}\n")
        if check:
            check.watch(stage, heading, program)

    built = build(
        program, Options(load_chip(options.chip), options.goal, options.effort, resources_of(options)), watch
    )
    if check:
        check.finish(built.mapping, built.image)
        print(f"passes: all {check.forms} forms of the program give the same output", file=sys.stderr)
    return built


def _pass_check(options: argparse.Namespace, program: Program) -> PassCheck:
    from chlorophyll.ir import Kind
    from chlorophyll.verify.passes import PassCheck

    if not options.input and any(op.kind is Kind.IN for op in program.walk()):
        raise CompileError("--verify-passes needs input for this program", hint="add --input FILE")
    return PassCheck(program, read_words(options.input) if options.input else [])


def _build(options: argparse.Namespace) -> None:
    from chlorophyll.report.folder import summarise, write_folder

    built = _compile(options, _read(options))
    write_folder(options.folder, options.source, built)
    print_text(summarise(built) + "\n")


def _emit(options: argparse.Namespace) -> None:
    from chlorophyll.front import Settings, parse_program, parse_unit
    from chlorophyll.front.preprocessor import read_source
    from chlorophyll.report.annotated import annotate

    if options.ignore_places:
        raise CompileError(
            "`--emit annotated` keeps the program's annotations, so it cannot also ignore them"
        )
    program = _read(options)
    text, file = read_source(options.source), str(options.source)
    context = file, _defines(options), Settings(load_chip(options.chip))

    def compile_text(candidate: str) -> Build:
        return _compile(options, parse_program(candidate, *context))

    mapping = _compile(options, program).mapping
    print_text(annotate(text, file, parse_unit(text, *context), program, mapping, compile_text))


def _run(options: argparse.Namespace) -> None:
    run_and_print(_compile(options, _read(options)).image, options)


def _eval(options: argparse.Namespace) -> None:
    from chlorophyll.ir import Kind
    from chlorophyll.ir.interpreter import outputs

    program = _read(options)
    reads = options.input or any(op.kind is Kind.IN for op in program.walk())
    printed = []
    try:
        for word in outputs(program, read_words(options.input) if reads else []):
            printed.append(word)
    finally:
        print_words(printed)
