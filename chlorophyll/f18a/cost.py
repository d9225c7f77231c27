"""What moves cost once they are packed into words.

Size is counted in slots, four to a word, and time in nanoseconds. Both depend on where in its word the
first move falls, which a `Pen` records.
"""

from functools import lru_cache
from typing import NamedTuple

from chlorophyll.f18a.state import Moves
from simulator.isa import Opcode, Timing

NEW_WORD = 32  # a move that stands for a label
_TIMING = Timing()


class Pen(NamedTuple):
    slot: int = 0
    settled: bool = True
    last_slow: int = 0  # the slot of the word's last memory opcode, which delays the next fetch


@lru_cache(maxsize=1 << 16)
def price(moves: Moves, pen: Pen) -> tuple[int, float, Pen]:
    """Slots, time for one pass, and where the next move falls."""
    slot, settled, last_slow = pen
    slots = time = 0
    for move in moves:
        opcode = Opcode.FETCH_P if move < 0 else Opcode.NOP if move == NEW_WORD else Opcode(move)
        padding = (
            -slot % 4 if move == NEW_WORD else not opcode.fits(slot) or opcode.needs_settling(slot) > settled
        )
        slots, time, slot = slots + padding, time + padding * _TIMING.alu, slot + padding
        if slot == 4:
            slot, settled, last_slow = 0, True, 0
        if move == NEW_WORD:
            continue
        time += _TIMING.of_opcode(opcode) + _TIMING.fetch[0] // 4
        if opcode.ends_word:
            slots, time = slots + 4 - slot, time - _TIMING.fetch[last_slow] + _TIMING.fetch[0]
            slot, settled, last_slow = 0, True, 0
            continue
        if opcode < Opcode.MULTIPLY_STEP:
            time, last_slow = time + _TIMING.fetch[slot] - _TIMING.fetch[last_slow], slot
        slots += 5 if opcode.advances_p else 1
        slot, settled, last_slow = (slot + 1) % 4, opcode.settles, last_slow if slot < 3 else 0
    return slots, time / 1000, Pen(slot, settled, last_slow)


def fits_micro_loop(moves: Moves) -> bool:
    """Whether the moves and a `unext` make one word. A literal would take further words."""
    return all(move > Opcode.MINUS_IF and move != NEW_WORD for move in moves) and price(moves, Pen())[0] <= 3
