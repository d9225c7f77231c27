"""The options that give a `.ga` file what ga-tools has no words for: a chip and streams."""

import argparse
from dataclasses import replace

from simulator.chip import load_chip
from simulator.errors import Fault
from simulator.image import Image, Stream, read_stream
from simulator.isa import PORTS
from simulator.rom import Rom
from simulator.terminal import print_message

FASTEST_BAUD = 10_000_000
COMPASS = {
    "north": ("down", "up"),
    "south": ("up", "down"),
    "east": ("right", "left"),
    "west": ("left", "right"),
}


def add_ga_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a .ga file").add_argument
    add("--chip", metavar="NAME|FILE.toml", help="(default: ga144)")
    add("--input-port", metavar="NODE:PORT", help="attach the input to an outward port, such as 700:north")
    add("--output-port", metavar="NODE:PORT", help="attach the output likewise")
    add("--baud", metavar="N", type=rate, help="read node 708's serial output at this rate; 0 for not at all")


def rate(text: str) -> int:
    if not 0 <= int(text) <= FASTEST_BAUD:
        raise ValueError(text)
    return int(text)


def is_ga(path: str) -> bool:
    return path.lower().endswith((".ga", ".aforth"))


def refuse_ga_options(options: argparse.Namespace) -> None:
    if options.chip or options.input_port or options.output_port or options.baud is not None:
        raise Fault("--chip, --input-port, --output-port and --baud are for a .ga file; an image has its own")


def open_ga(options: argparse.Namespace) -> tuple[Image, Rom, int]:
    """The image, its ROMs, and the rate at which to listen to node 708, or 0."""
    from simulator.ga.load import DEFAULT_BAUD, SERIAL_NODE, load_ga, warm_rom

    found = load_ga(
        options.image, load_chip(options.chip) if options.chip else None, options.baud or DEFAULT_BAUD
    )
    for warning in found.warnings:
        print_message(warning)
    image = found.image
    image = replace(
        image,
        input=_read_end(options.input_port, "--input-port", image) or image.input,
        output=_read_end(options.output_port, "--output-port", image) or image.output,
    )
    if options.input and not image.input:
        raise Fault(f"{options.image}: has no port for the input; give --input-port NODE:PORT")
    can_listen = SERIAL_NODE in image.nodes and not image.output and image.chip.serial is None
    if options.baud and not can_listen:
        raise Fault(f"--baud needs code for node {SERIAL_NODE}, no other output, and a chip that is no board")
    baud = DEFAULT_BAUD * (found.sends_serial and can_listen) if options.baud is None else options.baud
    return image, warm_rom(image), baud


def _read_end(text: str | None, option: str, image: Image) -> Stream | None:
    if text is None:
        return None
    node, _, port = text.lower().partition(":")
    name = image.chip.read_node(node, option)
    if port in COMPASS:  # ports swap names from one row or column to the next
        port = COMPASS[port][(name // 100 if port in ("north", "south") else name) % 2]
    if port not in PORTS:
        raise Fault(f"{option}: give NODE:PORT, with one of {', '.join([*PORTS, *COMPASS])}")
    if name not in image.nodes:
        raise Fault(f"{option}: node {name} has no program")
    return read_stream({"node": name, "port": port}, option, image.chip)
