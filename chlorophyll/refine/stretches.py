"""Compares two versions of a core without running them.

A core waits only at its accesses, and no word arrives later because a core reached it sooner. So if two
versions make the same accesses and branches, and no stretch between two of those takes longer in the new
one, then no run of the whole chip does, on any input.
"""

from collections.abc import Hashable, Iterator

from chlorophyll.f18a.pack import Packed
from simulator.isa import Opcode, Timing


def picoseconds_saved(old: Packed, new: Packed, timing: Timing) -> int | None:
    """Over all the stretches, once each. None unless the new code is nowhere slower."""
    before, after = list(_stretches(old, timing)), list(_stretches(new, timing))
    if [end for end, _ in before] != [end for end, _ in after]:
        return None
    saved = [was - now for (_, was), (_, now) in zip(before, after, strict=True)]
    return sum(saved) if min(saved, default=0) >= 0 else None


def _stretches(packed: Packed, timing: Timing) -> Iterator[tuple[Hashable, int]]:
    """What ends each stretch, and its time. Which register an access goes through does not matter."""
    time = 0
    for word in packed.words:
        for label in word.labels:
            yield label, time
            time = 0
        for instruction in word.slots:
            opcode = instruction.opcode
            if opcode < Opcode.FETCH_P:
                yield (opcode, instruction.operand), time
                time = 0
            elif opcode.uses_memory and not opcode.advances_p:
                yield opcode >= Opcode.STORE_P, time
                time = 0
            else:
                time += timing.of_opcode(opcode)
        time += timing.of_word(word.opcodes) - sum(map(timing.of_opcode, word.opcodes))
    yield None, time
