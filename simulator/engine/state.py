"""The arrays that hold a running chip."""

from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simulator.isa import NO_PORTS, PORTS, RAM_WORDS, RING

# Ports are numbered in the order of PORTS. Port n is bit FIRST_PORT >> n of a set of ports.
FIRST_PORT = PORTS["right"] ^ NO_PORTS
OFF_CHIP, UNPROGRAMMED = -1, -2  # in place of a neighbour's index
NO_CORE = NO_PAD = NO_HOME = NO_TILE = -1
NEVER = 2**62

# Clocks count ticks. A core's `pace` is how many it takes for each picosecond of typical time.
TYPICAL_PACE = 64
TICKS_PER_NS = 1000 * TYPICAL_PACE


def ticks(ns: float) -> int:
    return round(ns * TICKS_PER_NS)


def record(*names: str, **shapes: int | tuple[int, ...]) -> np.dtype[Any]:
    """The layout of so many integers, and then of arrays of them."""
    arrays = [(name, np.int64, shape) for name, shape in shapes.items()]
    return np.dtype([*((name, np.int64) for name in names), *arrays], align=True)


class Status(IntEnum):
    READY = 0
    ASKING = 1  # at a port or `io`, and not yet served
    ASLEEP = 2  # waiting on its ports for a neighbour or a pin
    # The rest are faults, after which the core never runs again.
    UNSETTLED = 3
    EXTENDED_MULTIPLY = 4
    READS_ROM = 5
    WRITES_ROM = 6
    NO_SUCH_ADDRESS = 7
    WRITES_UNPROGRAMMED = 8
    TWO_WRITERS = 9
    RUNS_JUNK = 10
    BAD_COMMAND = 11  # at a tile's command port


TIMES = ("alu", "memory", "branch", "unext", "io", "port")
_FIELDS = (
    *("t", "s", "r", "a", "b", "p", "carry", "io"),
    *("data_top", "return_top"),  # where each ring's newest cell is, modulo RING
    *("origin", "plan", "code"),  # the current word's address, its plan, and what is left of that
    "settled",  # whether `+` may start the next word
    *("status", "slot"),  # why it stopped, and how many slots of the word were done by then
    *("access", "address", "ports", "writing"),  # what it asks for: `access` is an opcode or INSTRUCTION
    *("steps", "unexts"),  # opcodes in the passes through words that are finished; `unext`s among them
    "extra",  # running time beyond that of as many ALU opcodes
    *("clock", "slept", "pace"),
    "next_ready",
    *("input_port", "output_port", "has_rom"),
    *(f"{name}_ps" for name in TIMES),
    *("pad", "owns_pad", "seen_pins", "output_bits"),  # the last two are bits of `io`
    *("wake_port", "wakes_writing", "junk"),  # how it waits for its pin, and what it then reads
    "passed",  # the word of its latest access
    *("tile", "tile_port"),  # NO_TILE, unless this is no core but a tile's port; see `tile_ports.py`
)
CORE = np.dtype(
    [
        *((name, np.int64) for name in _FIELDS),
        ("fetch_ps", np.int32, 4),
        ("neighbours", np.int32, len(PORTS)),
        ("data", np.int32, RING),
        ("returns", np.int32, RING),
        ("ram", np.int32, RAM_WORDS),
        ("rom", np.int32, RAM_WORDS),
    ],
    align=True,
)
HOST = record("first_ready", "read", "written", "changed", "logged")
PAD = record("io", "held", "outside", "levels")  # `held` are the pins that the outside drives, to `outside`
CHANGE = record("clock", "pad", "pin", "held", "high")  # made from outside; `pin` is its bit
WRITE = record("clock", "core", "old", "new")  # to `io`

# What a profile needs; `tally.py` explains homes and kinds of wait. Times are in ticks.
TRACK = record(
    *("home", "tally"),  # of the word that a core is in
    *("ran", "slept"),  # what has been charged so far
    *("kind", "offered"),  # of its latest access: the kind of wait, and the home of the word that it writes
    *("heard", "heard_home"),  # the latest word from a neighbour
    "traced",  # the clock up to which its critical path is summed
)
TALLY = record("core", "home", "next", "running", waiting=32)

Core: TypeAlias = Any  # one CORE record; under Numba its fields are attributes
Array: TypeAlias = Any


class Machine(NamedTuple):
    cores: Array  # of CORE, in the order of the nodes' names; then one for each port of each tile
    host: Array  # of one HOST
    plans: Array  # by instruction word; 0 until that word first runs
    turns: Array  # a tournament tree over the clocks of cores that must be served in time order
    input: Array
    output: Array
    output_clocks: Array  # when each word of `output` was offered
    pads: Array  # of PAD
    changes: Array  # of CHANGE, in time order; the last is at NEVER
    writes: Array  # of WRITE
    tiles: Any  # a `tile.state.Tiles`, or None on a chip without any


class Ledger(NamedTuple):
    """What a profiled run has besides."""

    tracks: Array  # a TRACK for each core
    tallies: Array  # of TALLY, one for each word and core that runs it
    tallied: Array  # of one number: how many tallies are in use
    first_tallies: Array  # by home: the start of its list of tallies, which 0 ends
    paths: Array  # by core: how long each core holds up its critical path
