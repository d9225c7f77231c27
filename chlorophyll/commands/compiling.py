"""What the commands that compile a program share."""

from __future__ import annotations

import argparse
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.arguments import add_build_options, add_source_options, defines_of, options_of, settings_of
from chlorophyll.source import CompileError
from simulator.command import Fields, print_text
from simulator.streams.options import read_input
from simulator.terminal import Progress, print_message

if TYPE_CHECKING:
    from chlorophyll.driver import Build
    from chlorophyll.ir import Program
    from chlorophyll.report.compilation import Compilation
    from chlorophyll.report.sources import Source
    from chlorophyll.tune.recipe import Recipe
    from chlorophyll.verify.passes import PassCheck
    from simulator.chip import Chip

# Written out, so that `--help` need not import the passes. A test holds it to their list.
STAGES = (
    *("front", "matrix", "promote", "inline", "count", "tabulate", "tile", "banks", "unroll", "rings"),
    *("specialise", "narrow", "split", "faults", "resets", "fuse", "reuse", "induction", "replicate"),
    *("reassociate", "lower", "words", "lines", "cores"),
)


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    """The command adds `--input` and the options that say how it is written."""
    add_source_options(parser)
    add_build_options(parser)
    either = parser.add_mutually_exclusive_group().add_argument
    either("--schedule", metavar="FILE", type=Path, help="replay a schedule, such as `chlorc tune` writes")
    either("--tuned", action="store_true", help="use the best schedule that `chlorc tune` has stored")
    parser.add_argument("--database", metavar="FILE", type=Path, help="where --tuned looks for it")
    add = parser.add_argument_group("looking into the compiler").add_argument
    add("--explain", action="store_true", help="say which loop nests go to the matrix tile, and why")
    add("--verify-passes", action="store_true", help="name the first pass that changes the output on --input")
    add("--dump", metavar="STAGE", choices=STAGES, help=f"print the IR after one of: {', '.join(STAGES)}")


def source_of(options: argparse.Namespace) -> Source:
    from chlorophyll.front.preprocessor import read_source
    from chlorophyll.report.sources import parse_source
    from simulator.image import IMAGE_FILE

    if os.path.isfile(options.source / IMAGE_FILE):
        raise CompileError(
            f"{options.source} is a build, not a program", hint=f"`chlorsim {options.source}` runs it"
        )
    text = read_source(options.source)
    return parse_source(text, str(options.source), defines_of(options), settings_of(options))


def compile_source(
    options: argparse.Namespace, source: Source, words: list[int] | None = None
) -> Compilation:
    from chlorophyll.report.compilation import Compilation

    return Compilation(source, options.goal, compile_program(options, source.program, words))


def compile_program(options: argparse.Namespace, program: Program, words: list[int] | None = None) -> Build:
    """`words` are those of `--input`, if they are read already: a pipe gives them only once."""
    from chlorophyll.driver import build
    from chlorophyll.ir.printer import show

    chosen = options_of(options)
    check = _pass_check(options, program, chosen.chip, words) if options.verify_passes else None
    if options.schedule or options.tuned:
        chosen = replace(chosen, recipe=_recipe(options, program, chosen.chip))

    def watch(stage: str, heading: str, program: Program) -> None:
        if stage == options.dump:
            progress.clear()
            text = f"// {heading}\n{show(program)}"
            print_message(text) if options.json else print_text(text + "\n")
        if check:
            check.watch(stage, heading, program)

    with Progress(f"compiling {options.source.name}") as progress:
        built = build(program, chosen, watch, progress)
        if check:
            check.finish(built.mapping, built.image)
    if check:
        print_message(f"passes: all {check.forms} forms of the program give the same output")
    return built


def _recipe(options: argparse.Namespace, program: Program, chip: Chip) -> Recipe:
    from chlorophyll.tune.replay import read_recipe, stored_recipe

    if options.tuned:
        return stored_recipe(program, chip, options.goal, options.database)
    return read_recipe(options.schedule, program, chip, options.goal)


def build_fields(compilation: Compilation) -> Fields:
    """What `--json` says of a build."""
    from chlorophyll.report.compilation import costs_of

    build = compilation.build
    nests = [
        {"file": nest.span.file, "line": nest.span.line, "side": nest.side, "text": str(nest)}
        for nest in build.nests
    ]
    return {
        "chip": build.image.chip.name,
        "goal": compilation.goal,
        **asdict(costs_of(build)),
        "nests": nests,
    }


def _pass_check(
    options: argparse.Namespace, program: Program, chip: Chip, words: list[int] | None
) -> PassCheck:
    from chlorophyll.verify.passes import PassCheck

    if not options.input and program.reads_input:
        raise CompileError("--verify-passes needs input for this program", hint="add --input FILE")
    if words is None:
        words = read_input(options, options.input) if options.input else []
    return PassCheck(program, words, chip.tiles)
