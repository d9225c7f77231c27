"""The `chlorsim` command. `chlorc run` shares its options and its way of showing a run."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from simulator.command import print_text, run_command
from simulator.disassembler import disassemble
from simulator.errors import Fault, read_text
from simulator.image import Image, load_image
from simulator.limits import MAX_STEPS
from simulator.pins import nanoseconds, parse_pins, show_pins
from simulator.profile import show_profile
from simulator.result import Result, RunFault
from simulator.rom import Rom, load_rom
from simulator.words import read_words

PRINTED_AT_ONCE = 1 << 16


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """The options that `run_and_print` reads."""
    parser.add_argument("--input", metavar="FILE", help="the input words (default: standard input)")
    parser.add_argument("--pins", metavar="FILE", help="drive pins, by lines of the form NS NODE PIN LEVEL")
    parser.add_argument("--pin-log", metavar="FILE", help="write what the chip drives, in the same form")
    parser.add_argument("--until", metavar="NS", type=nanoseconds, help="stop at this simulated time")
    parser.add_argument("--stats", metavar="FILE", help="write time and energy, also for each core, as JSON")
    parser.add_argument("--profile", action="store_true", help="show time by core and by source line")
    parser.add_argument("--state", metavar="FILE", help="write each core's final registers and RAM as JSON")
    parser.add_argument(
        "--max-steps",
        metavar="N",
        type=positive_integer,
        help=f"give up after N opcodes over all cores (default: {MAX_STEPS:_}, or never with --until)",
    )


def positive_integer(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run_and_print(image: Image, options: argparse.Namespace, rom: Rom | None = None) -> None:
    """Prints the output and writes the files asked for, even when it then raises the run's Fault."""
    pins = parse_pins(read_text(options.pins), image.chip, options.pins) if options.pins else []
    words = read_words(options.input) if image.input or options.input else []
    from simulator.run import simulate  # Numba is slow to import, so bad files are refused first

    try:
        result = simulate(
            image,
            words,
            pins=pins,
            until_ns=options.until,
            rom=rom,
            max_steps=options.max_steps,
            profile=options.profile,
        )
    except RunFault as fault:
        _show(fault.result, options)
        raise
    _show(result, options)


def print_words(words: Sequence[int]) -> None:
    for start in range(0, len(words), PRINTED_AT_ONCE):
        print_text("".join(f"{word}\n" for word in words[start : start + PRINTED_AT_ONCE]))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="chlorsim", description="Runs a GA144 image and prints its output.")
    parser.add_argument("image", help="a build folder, or an image file")
    add_run_options(parser)
    parser.add_argument("--rom", metavar="FILE", help="a dump of the ROMs, for code that calls them")
    parser.add_argument("--disassemble", action="store_true", help="print the image as assembly instead")
    return run_command(partial(_obey, parser.parse_args(arguments)))


def _obey(options: argparse.Namespace) -> None:
    image = load_image(options.image)
    if options.disassemble:
        print_text(disassemble(image))
    else:
        run_and_print(image, options, load_rom(options.rom, image.chip) if options.rom else None)


def _show(result: Result, options: argparse.Namespace) -> None:
    print_words(result.output)
    if result.profile:
        print(show_profile(result.profile, result.end_ns), end="", file=sys.stderr)
    if options.pin_log:
        _write(options.pin_log, show_pins(result.pins))
    if options.stats:
        _write_json(options.stats, _stats(result))
    if options.state:
        _write_json(options.state, {name: asdict(core.state) for name, core in result.nodes.items()})


def _stats(result: Result) -> dict[str, Any]:
    return {
        **{key: getattr(result, key) for key in ("ns", "pj", "opcodes", "busy_ns", "end_ns")},
        "energy": "modelled from running and sleeping time, not measured",
        "nodes": {
            name: {"busy_ns": core.busy_ns, "pj": core.pj, "opcodes": core.opcodes}
            for name, core in result.nodes.items()
        },
        **({"profile": asdict(result.profile)} if result.profile else {}),
    }


def _write_json(path: str, value: object) -> None:
    _write(path, json.dumps(value) + "\n")


def _write(path: str, text: str) -> None:
    try:
        Path(path).write_text(text)
    except OSError as error:
        raise Fault(f"{path}: {error.strerror}") from None
