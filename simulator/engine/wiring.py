"""Connects cores to pads and tiles, and puts the user's pin changes into the inner loops' form."""

from collections.abc import Sequence

import numpy as np

from simulator.engine.state import (
    CHANGE,
    NEVER,
    NO_PAD,
    NO_TILE,
    OFF_CHIP,
    PAD,
    TYPICAL_PACE,
    Array,
    Status,
    ticks,
)
from simulator.image import Image, Stream
from simulator.isa import IO_AT_RESET, NO_PORTS, PORTS, WAKE_PIN
from simulator.pins import FLOATING, PinChange, output_bits


def wire_pins(image: Image, cores: Array, pins: Sequence[PinChange]) -> tuple[Array, Array]:
    """The pads that some core can see, and the changes to them in time order."""
    pad_of: dict[int, int] = {}
    pads = np.zeros(len(image.chip.special), PAD)
    pads["io"], cores["pad"] = IO_AT_RESET, NO_PAD
    for node, core in zip(sorted(image.nodes), cores, strict=True):
        role = image.chip.role(node)
        core["output_bits"] = output_bits(role)
        if role.pins:
            index = core["pad"] = pad_of.setdefault(node, len(pad_of))
            core["owns_pad"], core["seen_pins"] = True, sum(1 << pin for pin in set(role.pins))
            pads["io"][index], pads["levels"][index] = core["io"], core["io"] & core["io"] << 1
        elif role.sees is not None:
            core["pad"], core["seen_pins"] = pad_of.setdefault(role.sees, len(pad_of)), 1 << WAKE_PIN
        port = image.chip.wake_port(node)
        if port and Stream(node, port) not in (image.input, image.output):
            core["wake_port"], core["wakes_writing"] = PORTS[port] ^ NO_PORTS, role.analog
    seen = sorted((change for change in pins if change.node in pad_of), key=lambda change: change.ns)
    rows = [(ticks(c.ns), pad_of[c.node], 1 << int(c.pin), c.level != FLOATING, c.level == 1) for c in seen]
    return pads, np.array([*rows, (NEVER, NO_PAD, 0, 0, 0)], CHANGE)


def wire_tiles(image: Image, cores: Array) -> None:
    """Fills in the records after the real cores', which stand for the tiles' ports."""
    names, sides = sorted(image.nodes), list(PORTS)
    cores["tile"] = cores["tile_port"] = NO_TILE
    ends = cores[len(names) :]
    ends["status"], ends["pace"], ends["pad"], ends["neighbours"] = (
        Status.ASLEEP,
        TYPICAL_PACE,
        NO_PAD,
        OFF_CHIP,
    )
    wires = [(t, p, *wire) for t, tile in enumerate(image.chip.tiles) for p, wire in enumerate(tile.ports)]
    for index, (tile, tile_port, node, port) in enumerate(wires, len(names)):
        end = cores[index]
        end["tile"], end["tile_port"], end["address"] = tile, tile_port, PORTS[port]
        if node in image.nodes:
            end["neighbours"][sides.index(port)] = names.index(node)
            cores[names.index(node)]["neighbours"][sides.index(port)] = index
