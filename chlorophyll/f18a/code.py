"""One core's code as a flat list, before it is packed into words."""

from dataclasses import dataclass, field

from chlorophyll.source import NOWHERE, Span
from simulator.isa import Opcode

LOOP_TURNS = 8  # assumed of a loop whose count is not known
USES_A = (Opcode.FETCH, Opcode.FETCH_PLUS, Opcode.STORE, Opcode.STORE_PLUS, Opcode.A, Opcode.MULTIPLY_STEP)
USES_B = (Opcode.FETCH_B, Opcode.STORE_B)


@dataclass(frozen=True, slots=True, eq=False)
class Label:
    """Names the word that starts after it in the code, or a word of data."""

    name: str = ""
    turns: float = LOOP_TURNS  # how often a loop that goes back to it is thought to run


@dataclass(frozen=True, slots=True)
class Address:
    """A literal that is known only once the code is packed."""

    label: Label
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Instruction:
    """The packer adds the `.` that settles `+` and `+*`, so code holds none.

    With a `cell`, the operand is the first value of that variable.
    """

    opcode: Opcode
    operand: int | Address | Label | None = None  # the literal of `@p`, or the target of a branch
    cell: Label | None = None  # names the inline word of `@p` or `!p` where that word is a variable
    span: Span = NOWHERE
    source: int | None = field(default=None, compare=False)  # of a read: its op's place in the IR's `walk`


Code = list[Instruction | Label]  # a `unext` has as its operand the label that starts its word
