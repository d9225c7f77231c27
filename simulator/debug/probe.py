"""The arrays through which Python tells the kernel what to look for, and learns what it saw."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from simulator.engine.core import QUANTUM
from simulator.engine.state import TYPICAL_PACE, Array, record
from simulator.image import Image
from simulator.isa import B_MASK, RAM_WORDS
from simulator.source_map import SourceLine

EVENTS_AT_ONCE = 1 << 16
STEPPED = -1  # in place of a breakpoint's number


class Step(IntEnum):
    NONE = 0
    OPCODE = 1
    WORD = 2
    LINE = 3


class Event(IntEnum):
    OPCODE = 0  # begins
    ASKS = 1  # an access to ports or `io` begins; `opcode` says whether it writes
    SERVED = 2  # that access ends; `t` is the word that passed


WATCH = record(  # one for each core
    "marks",  # a bit for each address of RAM at which a breakpoint may be hit
    *("step", "step_from"),  # a Step, which ends at a clock after this one
    *("traces_opcodes", "traces_ports"),
    "asked",  # whether it has made an access whose end has not been seen yet
    "previous",  # the home of the word that it was in then
    *("skipped", "skipped_to"),  # the turns of a delay loop that were last done at once, and the clock then
)
STATE = record(
    *("quantum", "margin"),  # how many opcodes a core may run unseen, and the most ticks that they take
    *("stop_clock", "stop_core"),  # the last stop; a hit counts only if it is later in this order
    *("hit_clock", "hit_core", "hit"),  # the first hit, and its breakpoint's number or STEPPED
    "events",  # how many there were, which may be more than fit
)
EVENT = record("clock", "core", "kind", "address", "slot", "opcode", "t", "s", "r", "home")


class Probe(NamedTuple):
    state: Array  # of one STATE
    watches: Array
    events: Array
    lines: Array  # by home, the number of the word's line in `source_lines`; NO_HOME finds a last 0
    on_line: Array  # by core and line, the number of a breakpoint, or 0
    on_address: Array  # by core and `plain_address`, likewise


def source_lines(image: Image) -> list[SourceLine | None]:
    return [None, *sorted({line for node in image.source.values() for line in node.lines if line})]


def open_probe(image: Image) -> Probe:
    cores, timing = len(image.nodes), image.chip.timing
    numbers = {line: number for number, line in enumerate(source_lines(image))}
    lines = np.zeros(cores * RAM_WORDS + 1, np.int32)
    for index, name in enumerate(sorted(image.nodes)):
        own = [numbers[line] for line in image.source[name].lines] if name in image.source else []
        lines[index * RAM_WORDS : index * RAM_WORDS + len(own)] = own
    state = np.zeros(1, STATE)
    slowest = max(timing.alu, timing.memory, timing.branch, timing.unext) + max(timing.fetch)
    state["quantum"], state["margin"], state["stop_core"] = (
        QUANTUM,
        (QUANTUM + 8) * slowest * TYPICAL_PACE,
        -1,
    )
    return Probe(
        state,
        watches=np.zeros(cores, WATCH),
        events=np.zeros(max(EVENTS_AT_ONCE, 8 * cores), EVENT),
        lines=lines,
        on_line=np.zeros((cores, len(numbers)), np.int32),
        on_address=np.zeros((cores, B_MASK + 1), np.int32),
    )
