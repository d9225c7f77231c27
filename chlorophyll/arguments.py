"""The options that the commands of `chlorc` share. Importing this is quick, so that `--help` is."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.source import NOWHERE, CompileError, CompileErrors
from chlorophyll.superopt.options import add_resource_options, resources_of
from simulator.command import Fields, run_command
from simulator.terminal import print_message

if TYPE_CHECKING:
    from chlorophyll.driver import Options
    from chlorophyll.front import Settings
    from chlorophyll.ir import Program


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """The options that `program_of` reads."""
    add = parser.add_argument
    add("source", type=Path, help="the program, such as app.cl")
    add("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[], help="define a macro")
    add("--chip", metavar="NAME|FILE.toml", default="ga144", help="ga144 (default), ga144-eval or ga144-mx")
    add("--ignore-places", action="store_true", help="drop all annotations but pins to nodes with I/O")


def add_build_options(parser: argparse.ArgumentParser, resources: bool = True) -> None:
    """The options that `options_of` reads. A command with its own `--jobs` leaves out the resources."""
    add = parser.add_argument
    add("--goal", choices=("time", "energy", "cores"), default="time", help="to minimise (default: time)")
    add(
        "-O", dest="effort", type=int, choices=(0, 1, 2), default=1, help="superoptimizer effort (default: 1)"
    )
    if resources:
        add_resource_options(parser)


def defines_of(options: argparse.Namespace) -> dict[str, str]:
    pairs = (text.partition("=") for text in options.defines)
    return {name: value if equals else "1" for name, equals, value in pairs}


def settings_of(options: argparse.Namespace) -> Settings:
    from chlorophyll.front import Settings
    from simulator.chip import load_chip

    return Settings(
        load_chip(options.chip), options.ignore_places, lambda warning: print_message(str(warning))
    )


def program_of(options: argparse.Namespace) -> Program:
    """Prints warnings, and raises CompileError or Fault."""
    from chlorophyll.front import read_program

    return read_program(options.source, defines_of(options), settings_of(options))


def options_of(options: argparse.Namespace) -> Options:
    """The driver's options, with the default recipe."""
    from chlorophyll.driver import Options
    from chlorophyll.superopt.options import Resources
    from simulator.chip import load_chip

    resources = resources_of(options) if "memory" in options else Resources()
    return Options(load_chip(options.chip), options.goal, options.effort, resources)


def obey(job: Callable[[argparse.Namespace], Fields | None], options: argparse.Namespace) -> int:
    """Runs a command and returns its status. With `--json`, prints what the job returns, or its errors."""
    return run_command(lambda: job(options), (CompileError,), options.json, _error_fields)


def _error_fields(error: CompileError) -> list[Fields]:
    def fields(one: CompileError) -> Fields:
        place = {"file": one.span.file, "line": one.span.line, "column": one.span.column}
        hint = {"hint": one.hint} if one.hint else {}
        return {"message": one.message, **(place if one.span != NOWHERE else {}), **hint}

    return [fields(one) for one in (error.errors if isinstance(error, CompileErrors) else [error])]
