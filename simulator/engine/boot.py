"""Puts an image into the arrays that the inner loops work on."""

import random
from collections.abc import Sequence

import numpy as np

from simulator.engine.state import (
    CORE,
    HOST,
    NEVER,
    NO_HOME,
    OFF_CHIP,
    TALLY,
    TIMES,
    TRACK,
    TYPICAL_PACE,
    UNPROGRAMMED,
    WRITE,
    Core,
    Ledger,
    Machine,
)
from simulator.engine.wiring import wire_pins, wire_tiles
from simulator.image import Image, Node
from simulator.isa import (
    DATA_DEPTH,
    IO,
    IO_AT_RESET,
    MASK,
    NO_PORTS,
    PORTS,
    RAM_WORDS,
    RETURN_DEPTH,
    WORD_BITS,
)
from simulator.limits import MAX_STEPS
from simulator.pins import PinChange
from simulator.rom import Rom
from simulator.tile.state import open_tiles

WRITES_AT_ONCE = 1 << 12
MOST_TRACED = 1024  # cores for a critical path, which takes their number squared in memory
TALLIES_PER_CORE = 3 * RAM_WORDS + 1  # a word may run on its own core, an executor and that one's memory


def boot(
    image: Image,
    words: Sequence[int],
    pins: Sequence[PinChange],
    rom: Rom | None,
    seed: int | None,
    output_room: int,
    tile_steps: int = MAX_STEPS,
    logged_commands: int = 0,
) -> Machine:
    names = sorted(image.nodes)
    indices: dict[int | None, int] = {None: OFF_CHIP, **{name: index for index, name in enumerate(names)}}
    chance = None if seed is None else random.Random(seed)
    tiles = image.chip.tiles
    cores = np.zeros(len(names) + sum(len(tile.ports) for tile in tiles), CORE)
    for name in (*TIMES, "fetch"):
        cores[f"{name}_ps"] = getattr(image.chip.timing, name)
    for node, core in zip(names, cores[: len(names)], strict=True):
        _load(core, image.nodes[node], chance)
        core["neighbours"] = [indices.get(image.chip.neighbour(node, port), UNPROGRAMMED) for port in PORTS]
        if rom and node in rom:
            core["rom"], core["has_rom"] = rom[node], True
    for field, stream in ("input_port", image.input), ("output_port", image.output):
        if stream and stream.node in indices:
            core, side = cores[indices[stream.node]], list(PORTS).index(stream.port)
            # The host also stands in for a serial node that has not been programmed yet.
            core[field], core["neighbours"][side] = PORTS[stream.port] ^ NO_PORTS, OFF_CHIP
    pads, changes = wire_pins(image, cores[: len(names)], pins)
    wire_tiles(image, cores)
    return Machine(
        cores,
        host=np.zeros(1, HOST),
        plans=np.zeros(MASK + 1, np.int64),
        turns=np.full(2 << len(cores).bit_length(), NEVER, np.int64),
        input=np.array(words, np.int64) & MASK,
        output=np.zeros(output_room, np.int64),
        output_clocks=np.zeros(output_room, np.int64),
        pads=pads,
        changes=changes,
        writes=np.zeros(WRITES_AT_ONCE, WRITE),
        tiles=open_tiles(tiles, image.chip.timing.port, seed, tile_steps, logged_commands) if tiles else None,
    )


def open_ledger(cores: int) -> Ledger:
    tracks, tallies = np.zeros(cores, TRACK), np.zeros(cores * TALLIES_PER_CORE, TALLY)
    tracks["home"] = tracks["heard_home"] = tracks["offered"] = NO_HOME
    tallies["core"][:cores], tallies["home"][:cores] = range(cores), NO_HOME
    first_tallies = np.zeros(cores * RAM_WORDS, np.int64)
    paths = np.zeros((cores, cores if cores <= MOST_TRACED else 0), np.int64)
    return Ledger(tracks, tallies, np.array([cores], np.int64), first_tallies, paths)


def _load(core: Core, node: Node, chance: random.Random | None) -> None:
    def unset(count: int) -> list[int]:
        return [chance.getrandbits(WORD_BITS) for _ in range(count)] if chance else [0] * count

    core["ram"] = [*node.ram, *unset(RAM_WORDS - len(node.ram))]
    core["t"], core["s"], *core["data"] = *reversed(node.stack), *unset(DATA_DEPTH - len(node.stack))
    core["r"], *core["returns"] = unset(RETURN_DEPTH)
    core["junk"] = unset(1)[0]
    core["a"] = core["junk"] if node.a is None else node.a
    core["b"] = IO if node.b is None else node.b
    core["io"] = IO_AT_RESET if node.io is None else node.io
    core["p"], core["carry"], core["settled"] = node.p, unset(1)[0] & 1, True
    core["pace"] = chance.randint(TYPICAL_PACE // 2, TYPICAL_PACE * 2) if chance else TYPICAL_PACE
