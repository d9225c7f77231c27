"""The choices that shape a compilation."""

from dataclasses import dataclass
from typing import Literal

Goal = Literal["time", "energy", "cores"]
UNITS = {"time": "ns", "energy": "pJ", "cores": "cores"}  # of what each goal minimises


@dataclass(frozen=True, slots=True)
class Schedule:
    goal: Goal = "time"
    unroll_words: int = 0  # unrolling may grow the whole program to about this many words of the chip
    inline_ops: int = 6000  # inlining may grow it to this many ops; beyond that some calls remain
    reassociate: bool = False  # reorder sums and the like, to shorten recurrences
    tabulate: bool = False  # replace loops that work a bit at a time with tables
    fuse: bool = False  # join a loop that fills an array with the loop that reads it
    reuse: bool = False  # keep array elements in values from one turn to the next
    tile: int = 0  # turns of an inner loop that stay inside when it moves out; 1 is an interchange
    banks: int = 0  # the most that an array is cut into, so that copies of a hot loop can run side by side
    bank_lines: bool = False  # cut large arrays into lines of banks, so that accesses overlap
    specialise_ops: int = 0  # that may be added to rid loops of decisions that depend on the turn alone
    replicate_words: int = 0  # that may be added so that several slow turns of a loop run side by side
    widen: bool = False  # spend those words on quick turns too, and on more copies


@dataclass(frozen=True, slots=True)
class MapperSettings:
    """Sizes of 0, and the empty style, leave the choice to the goal."""

    seed: int = 0  # of the placer and the annealer
    style: Literal["", "time", "energy", "cores", "streamed"] = ""
    annealing: int = 100  # percent of the usual work
    rivals: int = 2  # layouts that are annealed side by side, if they are about as good
    heat: int = 100  # percent of the annealer's first temperature
    core_price: int = 100  # percent of what the annealer charges for a core
    energy_weight: int = 100  # percent of what it charges for energy
    share: int = 65  # percent of the nodes that the parts may take; routing needs the rest
    capacity: int = 0  # words for a part before placement, by estimate
    room: int = 0  # words for a core, by the forecast
    whole_words: int = 0  # the largest loop or IF that is one task
    local_words: int = 0  # the largest array, with its accesses, that shares a core with them
    fallback: bool = True  # whether a program that does not fit gets a cautious layout, or is streamed
    draft: bool = False  # the same layout, but with the quick code that was made to measure each core
