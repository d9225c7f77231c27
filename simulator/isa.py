"""The F18A instruction set: opcodes, addresses, the layout of a word, and typical times."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

WORD_BITS = 18
MASK = (1 << WORD_BITS) - 1
SIGN = 1 << WORD_BITS - 1
RAM_WORDS = 64
RING = 8  # cells in the circular part of each stack
DATA_DEPTH = RING + 2
RETURN_DEPTH = RING + 1


class Opcode(IntEnum):
    RETURN = 0x00
    EX = 0x01
    JUMP = 0x02
    CALL = 0x03
    UNEXT = 0x04
    NEXT = 0x05
    IF = 0x06
    MINUS_IF = 0x07
    FETCH_P = 0x08
    FETCH_PLUS = 0x09
    FETCH_B = 0x0A
    FETCH = 0x0B
    STORE_P = 0x0C
    STORE_PLUS = 0x0D
    STORE_B = 0x0E
    STORE = 0x0F
    MULTIPLY_STEP = 0x10
    SHIFT_LEFT = 0x11
    SHIFT_RIGHT = 0x12
    NOT = 0x13
    ADD = 0x14
    AND = 0x15
    XOR = 0x16
    DROP = 0x17
    DUP = 0x18
    POP = 0x19
    OVER = 0x1A
    A = 0x1B
    NOP = 0x1C
    PUSH = 0x1D
    SET_B = 0x1E
    SET_A = 0x1F

    @property
    def mnemonic(self) -> str:
        """The classic name, in which `-` is bitwise not and `or` is exclusive or."""
        return MNEMONICS[self]

    @property
    def takes_address(self) -> bool:
        """Whether the rest of the word is a branch target."""
        return Opcode.JUMP <= self <= Opcode.MINUS_IF and self != Opcode.UNEXT

    @property
    def ends_word(self) -> bool:
        return self <= Opcode.MINUS_IF and self != Opcode.UNEXT

    @property
    def uses_memory(self) -> bool:
        return Opcode.FETCH_P <= self <= Opcode.STORE

    @property
    def advances_p(self) -> bool:
        return self in (Opcode.FETCH_P, Opcode.STORE_P)

    @property
    def settles(self) -> bool:
        """Whether `+` or `+*` may come straight after, provided that P9 stays as it was."""
        return self < Opcode.FETCH_P or self == Opcode.NOP

    def needs_settling(self, slot: int) -> bool:
        return self in (Opcode.ADD, Opcode.MULTIPLY_STEP) and slot != 3

    def fits(self, slot: int) -> bool:
        return slot < 3 or self % 4 == 0


MNEMONICS = (
    *(";", "ex", "jump", "call", "unext", "next", "if", "-if"),
    *("@p", "@+", "@b", "@", "!p", "!+", "!b", "!"),
    *("+*", "2*", "2/", "-", "+", "and", "or", "drop"),
    *("dup", "pop", "over", "a", ".", "push", "b!", "a!"),
)
OPCODES = {opcode.mnemonic: opcode for opcode in Opcode}

PORTS = {"right": 0x1D5, "down": 0x115, "left": 0x175, "up": 0x145}
IO = 0x15D
NO_PORTS = 0x155  # each port in a multiport address flips one bit of this
ROM_BIT = 0x080
PORT_BIT = 0x100
EXTENDED = 0x200  # P9: `+` uses and latches the carry
P_MASK = 0x3FF
B_MASK = 0x1FF
IO_AT_RESET = 0x15555
WAKE_PIN = 17
WAKE_ON_LOW = 0x800  # in `io`
DAC_MASK, DAC_XOR = 0x1FF, 0x155  # where `io` holds an analog node's level, and how

SLOT_XOR = 0x15555
FIELD_MASKS = (0x3FF, 0xFF, 0x7)  # by slot: the bits of the word that hold a branch target
KEPT_MASKS = (0, 0x200, 0x2F8)  # by slot: the bits of P that a branch keeps

# Typical times in picoseconds. A branch includes the fetch that follows it; a word without one
# pays FETCH_PS[slot of its last memory opcode or `unext`], with slot 0 standing for none.
ALU_PS = 1400
MEMORY_PS = 5000
BRANCH_PS = 5200
UNEXT_PS = 2400
IO_PS = 3500
PORT_PS = 5000
FETCH_PS = (1200, 2200, 3200, 4300)


def signed(word: int) -> int:
    return (word ^ SIGN) - SIGN


def increment(address: int) -> int:
    """The next value of P or A. Ports stay put, and RAM and ROM each wrap within 128 words."""
    return address if address & PORT_BIT else address & ~0x7F | (address + 1) & 0x7F


def port_names(address: int) -> list[str]:
    """The ports that an address selects; none if it is not a port or multiport address."""
    if address & 0x10F != NO_PORTS & 0x10F:
        return []
    return [name for name, port in PORTS.items() if (address ^ NO_PORTS) & (port ^ NO_PORTS)]


def branch_target(slot: int, p: int, word: int) -> int:
    """Where a branch goes. `p` has passed the word and all that its `@p` and `!p` consumed."""
    return p & KEPT_MASKS[slot] | word & FIELD_MASKS[slot]


def reaches(slot: int, p: int, target: int) -> bool:
    """Whether a branch in this slot can name the 10-bit target, with `p` as in `branch_target`."""
    return slot < 3 and branch_target(slot, p, target) == target


def encode(opcodes: Sequence[Opcode], target: int = 0) -> int:
    """One word, padded with `.`. A final branch gets the low bits of `target`: ask `reaches` first."""
    slots = [*opcodes, *[Opcode.NOP] * (4 - len(opcodes))]
    if len(slots) > 4 or not slots[3].fits(3) or any(opcode.takes_address for opcode in opcodes[:-1]):
        raise ValueError(f"`{' '.join(opcode.mnemonic for opcode in opcodes)}` is not one word")
    word = (slots[0] << 13 | slots[1] << 8 | slots[2] << 3 | slots[3] >> 2) ^ SLOT_XOR
    if opcodes and opcodes[-1].takes_address:
        slot = len(opcodes) - 1
        return word & ~(0x1FFF, 0xFF, 0x7)[slot] | target & FIELD_MASKS[slot]
    return word


def decode(word: int) -> list[Opcode]:
    """The opcodes that run, up to the first that ends the word."""
    bits = word ^ SLOT_XOR
    opcodes = []
    for code in bits >> 13, bits >> 8 & 31, bits >> 3 & 31, (bits & 7) << 2:
        opcodes.append(Opcode(code))
        if opcodes[-1].ends_word:
            break
    return opcodes


@dataclass(frozen=True, slots=True)
class Timing:
    """One chip's times, in picoseconds."""

    alu: int = ALU_PS
    memory: int = MEMORY_PS
    branch: int = BRANCH_PS
    unext: int = UNEXT_PS
    io: int = IO_PS
    port: int = PORT_PS
    fetch: tuple[int, ...] = FETCH_PS

    def of_opcode(self, opcode: Opcode) -> int:
        if opcode.uses_memory:
            return self.memory
        return self.branch if opcode.ends_word else self.unext if opcode == Opcode.UNEXT else self.alu

    def of_word(self, opcodes: Sequence[Opcode]) -> int:
        """One pass through a word in RAM, with its padding and the fetch of the next word."""
        total = sum(map(self.of_opcode, opcodes))
        if opcodes and opcodes[-1].ends_word:
            return total
        slow = [slot for slot, opcode in enumerate(opcodes) if opcode < Opcode.MULTIPLY_STEP]
        return total + (4 - len(opcodes)) * self.alu + self.fetch[max(slow, default=0)]
