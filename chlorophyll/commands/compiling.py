"""What the commands that compile a program share."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.arguments import add_build_options, add_source_options, options_of
from chlorophyll.source import CompileError
from simulator.command import print_text

if TYPE_CHECKING:
    from chlorophyll.driver import Build
    from chlorophyll.ir import Program
    from chlorophyll.verify.passes import PassCheck


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    add_source_options(parser)
    add_build_options(parser)
    add = parser.add_argument
    add("--schedule", metavar="FILE", type=Path, help="replay a schedule, such as `chlorc tune` writes")
    add("--explain", action="store_true", help="say which loop nests go to the matrix tile, and why")
    add("--verify-passes", action="store_true", help="name the first pass that changes the output on --input")
    add("--dump", metavar="STAGE", type=_stage, help="print the IR after a stage; `--dump list` names them")


def stages() -> tuple[str, ...]:
    from chlorophyll.opt.forms import TO_WORDS

    return ("front", *(step.name for step in TO_WORDS), "cores")


def _stage(name: str) -> str:
    if name not in stages():
        raise argparse.ArgumentTypeError(f"choose from {', '.join(stages())}")
    return name


def compile_program(options: argparse.Namespace, program: Program) -> Build:
    from chlorophyll.driver import build
    from chlorophyll.ir.printer import show

    check = _pass_check(options, program) if options.verify_passes else None

    def watch(stage: str, heading: str, program: Program) -> None:
        if stage == options.dump:
            print_text(f"// {heading}\n{show(program)}\n")
        if check:
            check.watch(stage, heading, program)

    chosen = options_of(options)
    if options.schedule:
        from chlorophyll.tune.replay import read_recipe

        chosen = replace(chosen, recipe=read_recipe(options.schedule, program, chosen.chip))
    built = build(program, chosen, watch)
    if check:
        check.finish(built.mapping, built.image)
        print(f"passes: all {check.forms} forms of the program give the same output", file=sys.stderr)
    return built


def explain(built: Build) -> str:
    return "".join(f"{nest}\n" for nest in built.nests) or "the program has no loop nests\n"


def _pass_check(options: argparse.Namespace, program: Program) -> PassCheck:
    from chlorophyll.ir import Kind
    from chlorophyll.verify.passes import PassCheck
    from simulator.words import read_words

    if not options.input and any(op.kind is Kind.IN for op in program.walk()):
        raise CompileError("--verify-passes needs input for this program", hint="add --input FILE")
    return PassCheck(program, read_words(options.input) if options.input else [])
