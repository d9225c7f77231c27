"""Turns an instruction word into a plan: what the inner loop has to do for it, in one integer.

A plan is a list of bytes, lowest first, each an action with its slot in the top two bits. `.` has
no byte, since the slot numbers alone tell how many opcodes have run. The last action is a branch,
followed by its address field, or END, followed by whether the word leaves the adder settled. So
the settling rule is checked here, once, except for a `+` or `+*` in slot 0.

Plans are looked up by the word's value, so code that is overwritten or that arrives through a port
needs no special care.
"""

from simulator.isa import FIELD_MASKS, SLOT_XOR, Opcode
from simulator.jit import inline

ACTION_BITS, SLOT_SHIFT = 8, 6
END = 32  # its slot is that of the last memory opcode, which sets the time of the next fetch
UNSETTLED = 33
STARTS_WITH_ADD = 1 << 61
PRESENT = 1 << 62  # keeps a plan, and every tail of it, above zero


@inline
def make_plan(word: int) -> int:
    slots = (word ^ SLOT_XOR) << 2
    plan, shift, last_memory, settled = PRESENT, 0, 0, True
    for slot in range(4):
        action = slots >> 15 - 5 * slot & 31
        if slot != 3 and (action == Opcode.ADD or action == Opcode.MULTIPLY_STEP):  # noqa: SIM109
            if slot == 0:
                plan |= STARTS_WITH_ADD
            elif not settled:
                return plan | (UNSETTLED | slot << SLOT_SHIFT) << shift
        if action != Opcode.NOP:
            plan |= (action | slot << SLOT_SHIFT) << shift
            shift += ACTION_BITS
        if action < Opcode.FETCH_P and action != Opcode.UNEXT:
            return plan | (word & FIELD_MASKS[min(slot, 2)]) << shift
        if action < Opcode.MULTIPLY_STEP:
            last_memory = slot
        settled = action < Opcode.FETCH_P or action == Opcode.NOP
    return plan | (END | last_memory << SLOT_SHIFT | settled << ACTION_BITS) << shift
