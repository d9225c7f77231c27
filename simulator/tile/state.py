"""The arrays that hold running tiles. All the tiles of a chip share one set.

A cell is a scratchpad word or an accumulator. A job is a command in a tile's queue. A unit does its
jobs one after another: units 1 to 7 are the data ports, and the array and the mover follow.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simulator.engine.state import NEVER, TYPICAL_PACE, Array, record
from simulator.isa import WORD_BITS
from simulator.tile.commands import MOST_LOOPS, MOST_PORTS, SUM_BITS
from simulator.tile.description import DATAFLOWS, Tile

ARRAY, MOVER, UNITS = MOST_PORTS, MOST_PORTS + 1, MOST_PORTS + 2
MOST_PATTERNS = 3
LONGEST_COMMAND = (1 + MOST_PATTERNS) * (1 + MOST_LOOPS)
NONE = 0  # ends a list, so jobs, claims and entries of the log count from 1
PLENTY = 1 << 40  # where counts of turns saturate; no run gets through this many

Record: TypeAlias = Any  # under Numba its fields are attributes


class Problem(IntEnum):
    """Why a tile refused a command, after which it takes no more."""

    FINE = 0
    UNKNOWN_ACTION = 1
    STRAY_BITS = 2
    NO_SUCH_PORT = 3
    LONG_SHIFT = 4
    NO_SUCH_DATAFLOW = 5
    OVERRUN = 6
    TOO_MUCH_WORK = 7


_SIZES = ("rows", "columns", "scratchpad", "accumulators", "lanes", "queue")
TILE = record(
    *(*_SIZES, "ports", "dataflows"),  # the last has a bit for each of DATAFLOWS
    *("cycle", "transfer"),  # the ticks of a cycle, and of a word at a port
    *("first_job", "first_word", "first_sum"),  # where its parts of the shared arrays start
    *("spare_claim", "new_claim"),  # the list of claims that were given back, and the first never used
    *("receiving", "received"),  # the job whose words are arriving, and how many have
    *("problem", "low", "high", "pattern"),  # of that job; the last three describe an overrun
    *("work", "most_work"),
    "due",  # when the first block command starts that was put off to a later stretch
    *("commands", "products", "moved"),  # so far
    first=UNITS,  # the ends of each unit's list of unfinished jobs
    last=UNITS,
    free=UNITS,  # when each unit ended what it has done so far
    busy=UNITS,  # ticks; those of unit 0 are the command port's
)
JOB = record(
    *("action", "loops", "port", "shift", "flags", "patterns"),
    "number",  # in order of issue, from 1
    *("ready", "end"),  # the latest time that it is known to wait for; `end` is NEVER until it is known
    *("next", "entry"),  # in its unit's list; in the log
    *("turns", "cycles", "claims", "unchecked"),  # of a block command; the last two are lists of claims
    "upper",  # whether a wide EMIT has sent the lower half of its accumulator
    words=LONGEST_COMMAND,
    at=MOST_PATTERNS,  # each pattern's cell on the present turn
    turn=MOST_LOOPS,
    last=MOST_LOOPS,
    strides=(MOST_LOOPS, MOST_PATTERNS),
)
CELL = record(
    "value",  # signed
    *("first", "last"),  # of its claims, in order of issue
    *("written", "used"),  # when its latest write ended; and its latest read or write
)
CLAIM = np.dtype(
    [("turns", np.int64), *((name, np.int32) for name in ("job", "cell", "writing", "later", "sibling"))],
    align=True,
)
ENTRY = record("tile", "unit", "issued", "start", "end", words=LONGEST_COMMAND)


class Tiles(NamedTuple):
    tiles: Array  # of TILE
    jobs: Array  # of JOB
    cells: Array  # of CELL
    claims: Array  # of CLAIM; enough for every job to claim every cell, though few are ever touched
    log: Array  # of ENTRY, for the first commands; `tile` of entry 0 counts them


def open_tiles(tiles: Sequence[Tile], port_ps: int, seed: int | None, most_work: int, logged: int) -> Tiles:
    """Tiles at reset, with room to log `logged` commands. With a seed, their memories hold junk."""
    rows = np.zeros(len(tiles), TILE)
    rows["due"] = NEVER
    cells = np.zeros(sum(tile.scratchpad + tile.accumulators for tile in tiles), CELL)
    jobs, claims, word = 1, 1, 0
    for tile, row in zip(tiles, rows, strict=True):
        for name in _SIZES:
            row[name] = getattr(tile, name)
        row["ports"] = len(tile.ports)
        row["dataflows"] = sum(1 << bit for bit, name in enumerate(DATAFLOWS) if name in tile.dataflows)
        row["cycle"], row["transfer"] = tile.cycle_ps * TYPICAL_PACE, port_ps * TYPICAL_PACE
        row["most_work"] = min(most_work, PLENTY - 1, NEVER // 4 // int(row["cycle"]))  # so that clocks fit
        row["first_job"], row["new_claim"] = jobs, claims
        row["first_word"], row["first_sum"] = word, word + tile.scratchpad
        size = tile.scratchpad + tile.accumulators
        if seed is not None:
            tops = np.repeat([1 << WORD_BITS - 1, 1 << SUM_BITS - 1], [tile.scratchpad, tile.accumulators])
            chance = np.random.default_rng([abs(seed), word])
            cells["value"][word : word + size] = chance.integers(-tops, tops)
        jobs, claims, word = jobs + tile.queue, claims + tile.queue * size, word + size
    return Tiles(rows, np.zeros(jobs, JOB), cells, np.zeros(claims, CLAIM), np.zeros(1 + logged, ENTRY))
