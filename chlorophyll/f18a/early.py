"""Loads literals before a receive and not after it, so that they overlap the wait for the neighbour.

That shortens the time from a word's arrival to the next send. Nothing moves across a send.
"""

from chlorophyll.f18a.code import USES_A, USES_B, Code, Instruction, Label
from simulator.isa import Opcode

_READS = (Opcode.FETCH, Opcode.FETCH_B)
_WRITES = (Opcode.STORE, Opcode.STORE_B, Opcode.STORE_PLUS, Opcode.STORE_P)
_COMMUTATIVE = (Opcode.ADD, Opcode.AND, Opcode.XOR)
_USERS = {Opcode.SET_A: (*USES_A, Opcode.SET_A), Opcode.SET_B: (*USES_B, Opcode.SET_B)}


def load_early(code: Code) -> Code:
    """The result may need one more cell of the data stack."""
    code = list(code)
    for index in range(1, len(code) - 1):
        before, item, after = code[index - 1 : index + 2]
        if (
            isinstance(item, Label)
            or isinstance(after, Label)
            or item.opcode is not Opcode.FETCH_P
            or item.cell
        ):
            continue
        if after.opcode in _USERS:
            place = _earliest_read(code, index, _USERS[after.opcode])
            code[place : index + 2] = [item, after, *code[place:index]]
        elif after.opcode in _COMMUTATIVE and isinstance(before, Instruction) and before.opcode in _READS:
            code[index - 1 : index + 1] = item, before
    return code


def _earliest_read(code: Code, end: int, users: tuple[Opcode, ...]) -> int:
    """The first read before which a register could be loaded instead of at `end`; or else `end`."""
    place = end
    for index in reversed(range(end)):
        item = code[index]
        if isinstance(item, Label) or item.opcode <= Opcode.MINUS_IF or item.opcode in (*users, *_WRITES):
            break
        if item.opcode in _READS:
            place = index
    return place
