"""The choices that shape a compilation."""

from dataclasses import dataclass
from typing import Literal

Goal = Literal["time", "energy", "cores"]


@dataclass(frozen=True, slots=True)
class Schedule:
    goal: Goal = "time"
    unroll_words: int = 0  # unrolling may grow the whole program to about this many words of the chip
    inline_ops: int = 6000  # inlining may grow it to this many ops; beyond that some calls remain
