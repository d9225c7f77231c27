"""The tile's commands, and the words that stand for them.

A command is a loop nest over one, two or three address patterns. Its words are a header, the base of each
pattern, and then for each loop, outermost first, its last turn and each pattern's stride.

Commands take effect as if one at a time, in order. They overlap wherever they touch different words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

from simulator.isa import MASK, signed

Field = TypeVar("Field")  # a word; in the compiler, also a value that is known only at run time


class Action(IntEnum):
    """What a command does on each turn, as `patterns: effect`."""

    LOAD = 1  # word: takes the scratchpad word from `port`
    STORE = 2  # word: sends the scratchpad word to `port`
    FILL = 3  # sum, word: sets the accumulator to the signed word
    DRAIN = 4  # sum, word: sets the word to the accumulator >> `shift`; if `wide`, the next to its upper half
    EMIT = 5  # sum: sends the accumulator >> `shift` to `port`; if `wide`, its upper half follows
    MULTIPLY = 6  # sum, left, right: adds (left * right) >> `shift` to the accumulator


PATTERNS = {
    Action.LOAD: ("word",),
    Action.STORE: ("word",),
    Action.FILL: ("sum", "word"),
    Action.DRAIN: ("sum", "word"),
    Action.EMIT: ("sum",),
    Action.MULTIPLY: ("sum", "left", "right"),
}

ACTION_AT, LOOPS_AT, PORT_AT, SHIFT_AT = 15, 11, 8, 2  # the lowest bit of each field of a header
WIDE, CLEAR, WEIGHT_STATIONARY = 1, 1, 2  # its flags
MOST_LOOPS, MOST_PORTS, SUM_BITS = 15, 8, 36
COMMAND_PORT = 0
TRANSFERS = (Action.LOAD, Action.STORE, Action.EMIT)  # these use a port; the others are block commands


class Loop(NamedTuple, Generic[Field]):
    last: Field  # one less than the number of turns
    strides: tuple[Field, ...]  # signed, one for each pattern


@dataclass(frozen=True, slots=True)
class Command(Generic[Field]):
    action: Action
    bases: tuple[Field, ...]
    loops: tuple[Loop[Field], ...] = ()
    port: int = 0
    shift: int = 0
    wide: bool = False
    clear: bool = False  # MULTIPLY: the accumulators that it touches start from zero
    weight_stationary: bool = False  # MULTIPLY: `right` stays in the cells; otherwise the sums do

    @property
    def header(self) -> int:
        flags = WIDE * self.wide | CLEAR * self.clear | WEIGHT_STATIONARY * self.weight_stationary
        fields = self.action << ACTION_AT | len(self.loops) << LOOPS_AT | self.port << PORT_AT
        return fields | self.shift << SHIFT_AT | flags

    @property
    def words(self) -> list[Field | int]:
        return [self.header, *self.bases, *(x for loop in self.loops for x in (loop.last, *loop.strides))]


def split_header(header: int) -> tuple[int, int, int, int, int]:
    """The action, the number of loops, the port, the shift and the flags."""
    action, loops, port = header >> ACTION_AT & 7, header >> LOOPS_AT & 15, header >> PORT_AT & 7
    return action, loops, port, header >> SHIFT_AT & 63, header & 3


def command_length(header: int) -> int:
    """How many words a command has. A header with an unknown action stands alone."""
    action, loops, *_ = split_header(header)
    return (1 + len(PATTERNS[Action(action)])) * (1 + loops) if action in PATTERNS else 1


def decode(words: Sequence[int]) -> Command[int]:
    """The command that `words`, signed or not, start with. Its action must be known."""
    code, count, port, shift, flags = split_header(words[0])
    action = Action(code)
    size, multiply = 1 + len(PATTERNS[action]), action == Action.MULTIPLY
    bases = tuple(word & MASK for word in words[1:size])
    starts = range(size, size * (1 + count), size)
    loops = tuple(
        Loop(words[at] & MASK, tuple(signed(w & MASK) for w in words[at + 1 : at + size])) for at in starts
    )
    wide, clear = not multiply and bool(flags & WIDE), multiply and bool(flags & CLEAR)
    return Command(action, bases, loops, port, shift, wide, clear, bool(flags & WEIGHT_STATIONARY))
