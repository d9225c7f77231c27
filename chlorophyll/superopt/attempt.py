"""One search's turn on one window: the unit of work, here or in another process.

Without a deadline, the outcome depends on nothing but the machine and the attempt.
"""

import threading
from enum import Enum, auto
from importlib import import_module
from typing import NamedTuple

from chlorophyll.superopt.machine import Fragment, Machine, Rewrite

# Each module has a function `search(bench, attempt) -> Coverage`.
SEARCHES = {
    "lens": "chlorophyll.superopt.lens.search",
    "stochastic": "chlorophyll.superopt.stochastic",
    "symbolic": "chlorophyll.superopt.symbolic",
    "edits": "chlorophyll.superopt.edits.search",
}
ONE_AT_A_TIME = threading.Lock()  # a Dask worker may have several threads, and they would share one kit


class Coverage(Enum):
    PARTIAL = auto()
    EXHAUSTED = auto()  # more work would find nothing
    COMPLETE = auto()  # there is no cheaper code for the window


class Attempt(NamedTuple):
    search: str
    fragment: Fragment
    start: int
    end: int
    work: int
    setting: int = 0  # the credit for edits, the seed of a stochastic search, the bytes for LENS's tables


class Outcome(NamedTuple):
    rewrites: list[Rewrite]  # proved, and to be applied one after another
    coverage: Coverage
    work: int


def run_attempt(machine: Machine, deadline: float | None, attempt: Attempt) -> Outcome:
    """`deadline` is a value of `time.time()`."""
    from chlorophyll.superopt.bench import Bench, kit_for

    with ONE_AT_A_TIME:
        bench = Bench(kit_for(machine), attempt.fragment, attempt.work, deadline)
        coverage = import_module(SEARCHES[attempt.search]).search(bench, attempt)
    return Outcome(bench.rewrites, coverage, attempt.work - bench.work_left)
