"""The `chlorsim` command. `chlorc run` shares its options and its way of showing a run."""

import argparse
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from simulator.command import FaultWithFields, Fields, Parser, positive, print_text, run_command
from simulator.debug.options import add_watch_options, is_watched, open_commands
from simulator.disassembler import disassemble
from simulator.errors import Fault, read_text
from simulator.ga.options import add_ga_options, is_ga, open_ga, refuse_ga_options
from simulator.image import Image, load_image
from simulator.limits import MAX_STEPS
from simulator.pins import nanoseconds, parse_pins, show_pins
from simulator.profile import show_profile
from simulator.result import Result, RunFault
from simulator.rom import Rom, load_rom
from simulator.streams import Printer, from_words
from simulator.streams.options import add_input_options, add_output_options, output_format, read_input
from simulator.terminal import Progress, print_message

DESCRIPTION = "Runs a GA144 image and prints its output, one signed decimal to a line."
EXAMPLES = """\
  echo 1 2 3 | chlorsim out/
  chlorsim out/ --input sound.csv --columns left --input-type fix1_t --output-type fix1_t
  chlorsim out/ --input words.txt --debug             then `help`, `break 12`, `continue`, `stack`
  chlorsim out/ --input words.txt --trace run.txt --vcd run.vcd
  chlorsim mine.ga --output-port 0:west               a program for ga-tools
  chlorc report out/ --input words.txt                adds a run's heat and timeline to out/report.html"""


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
        type=positive(int, math.inf),
        help=f"give up after N opcodes over all cores (default: {MAX_STEPS:_}, or never with --until)",
    )
    add_input_options(parser)
    add_output_options(parser)
    add_watch_options(parser)


def _simulate(
    image: Image,
    options: argparse.Namespace,
    rom: Rom | None,
    profile: bool,
    baud: int,
    words: list[int] | None,
) -> Result:
    """Runs as the options say, or raises RunFault. `profile` makes one even without `--profile`.

    With a `baud`, the output is what node 708 sends in the manner of ga-tools.
    """
    watched, commands = is_watched(options), open_commands(options, image)
    pins = parse_pins(read_text(options.pins), image.chip, options.pins) if options.pins else []
    if words is None:
        words = read_input(options, options.input) if image.input or options.input else []
    # Numba is slow to import, so bad files are refused first.
    from simulator.engine.scheduler import advance
    from simulator.engine.state import NEVER, TICKS_PER_NS, Ledger, Machine
    from simulator.ga.listener import Listener
    from simulator.run import Drive, simulate

    def run(drive: Drive | None = None) -> Result:
        def with_progress(machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> int:
            progress(f"simulating: {horizon // TICKS_PER_NS:,} ns")
            if drive:
                return drive(machine, ledger, horizon, reach)
            advance(machine, ledger, horizon, reach)
            return NEVER

        listener = Listener(image, baud, with_progress) if baud else None
        result = simulate(
            image,
            words,
            pins=pins,
            until_ns=options.until,
            rom=rom,
            max_steps=options.max_steps,
            profile=options.profile or profile,
            drive=listener or with_progress,
        )
        if listener and listener.fault:
            raise RunFault(listener.fault, result)
        return result

    with Progress() as progress:
        if not watched:
            return run()
        from simulator.debug.session import run_watched

        return run_watched(image, options, commands, run, progress)


def run_and_print(
    image: Image,
    options: argparse.Namespace,
    rom: Rom | None = None,
    keep: Callable[[Result, str], None] | None = None,
    print_output: bool = True,
    baud: int = 0,
    words: list[int] | None = None,
) -> Fields:
    """Prints the output and writes the files asked for, even after a fault. Returns the fields for `--json`.

    `keep` is given the result, with a profile, and the text of its fault if it has one.
    `words` are those of `--input`, if they are read already: a pipe gives them only once.
    """
    printer, fault = Printer(output_format(options)), None
    try:
        result = _simulate(image, options, rom, keep is not None, baud, words)
    except RunFault as stopped:
        result, fault = stopped.result, stopped
    try:
        if print_output and not options.json:
            printer.write(result.output)
            printer.close()
    finally:  # a word that the format cannot hold does not cost the reports
        _write_reports(result, options)
        if keep:
            keep(result, str(fault or ""))
    fields = {"output": from_words(result.output, options.output_type), **_stats(result)}
    if fault:
        raise FaultWithFields(str(fault), fields)
    return fields


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser("chlorsim", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorsim image [options]"
    parser.add_argument("image", help="a build folder, an image file, or a .ga file for ga-tools")
    parser.add_argument("--rom", metavar="FILE", help="a dump of the ROMs, for code that calls them")
    parser.add_argument("--disassemble", action="store_true", help="print the image as assembly instead")
    add_run_options(parser)
    add_ga_options(parser)
    options = parser.parse_args(arguments)
    return run_command(partial(_obey, options), as_json=options.json)


def _obey(options: argparse.Namespace) -> Fields | None:
    if is_ga(options.image):
        image, rom, baud = open_ga(options)
    else:
        refuse_ga_options(options)
        image, rom, baud = load_image(options.image), {}, 0
    if not options.disassemble:
        dumped = load_rom(options.rom, image.chip) if options.rom else {}
        return run_and_print(image, options, {**rom, **dumped}, baud=baud)
    if not options.json:
        print_text(disassemble(image))
    return {"assembly": disassemble(image)} if options.json else None


def _write_reports(result: Result, options: argparse.Namespace) -> None:
    if options.profile and result.profile:
        print_message(show_profile(result.profile, result.end_ns).removesuffix("\n"))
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
        **({"tiles": [asdict(tile) for tile in result.tiles]} if result.tiles else {}),
        **({"profile": asdict(result.profile)} if result.profile else {}),
    }


def _write_json(path: str, value: object) -> None:
    _write(path, json.dumps(value) + "\n")


def _write(path: str, text: str) -> None:
    try:
        Path(path).write_text(text)
    except OSError as error:
        raise Fault(f"{path}: {error.strerror}") from None
