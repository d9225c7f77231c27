"""Packs flat code into words.

Slots are filled greedily, with `.` where `+` or `+*` must settle. A branch that cannot reach its target
from its slot moves to the next word. That moves other targets, so packing repeats until all reach.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.source import NOWHERE, Span
from simulator import isa
from simulator.isa import Opcode

_NOP = Instruction(Opcode.NOP)


@dataclass(slots=True)
class Word:
    """An instruction word. The words that its `@p` and `!p` consume follow it."""

    labels: list[Label]
    slots: list[Instruction] = field(default_factory=list)
    last_index: int = 0  # in the code, of its last instruction

    @property
    def opcodes(self) -> list[Opcode]:
        return [instruction.opcode for instruction in self.slots]

    @property
    def inline(self) -> list[Instruction]:
        """A `!p` with no cell writes to the port being executed, and takes no word."""
        return [i for i in self.slots if i.opcode is Opcode.FETCH_P or i.cell]

    @property
    def span(self) -> Span:
        return next((instruction.span for instruction in self.slots if instruction.span != NOWHERE), NOWHERE)

    def takes(self, opcode: Opcode) -> bool:
        slots = self.slots
        return len(slots) < 4 and opcode.fits(len(slots)) and not (slots and slots[-1].opcode.ends_word)

    def encode(self, addresses: Mapping[Label, int]) -> list[int]:
        last = self.slots[-1] if self.slots else _NOP
        target = resolve(last.operand, addresses) if last.opcode.takes_address else 0
        return [isa.encode(self.opcodes, target), *(resolve(i.operand, addresses) for i in self.inline)]


@dataclass(frozen=True, slots=True)
class Packed:
    words: list[Word]
    addresses: Mapping[Label, int]
    end: int


def resolve(operand: int | Address | Label | None, addresses: Mapping[Label, int]) -> int:
    if isinstance(operand, Address):
        return addresses[operand.label] + operand.offset & isa.MASK
    return addresses[operand] if isinstance(operand, Label) else (operand or 0) & isa.MASK


def pack(code: Code, origin: int = 0) -> Packed:
    far: set[int] = set()
    while True:
        packed = _place(_fill(code, far), origin)
        short = _first_short_branch(packed, origin)
        if short is None:
            return packed
        far.add(short)


def _fill(code: Code, far: set[int]) -> list[Word]:
    """`far` has the indices of the branches that must start a word."""
    words = [Word([])]
    for index, item in enumerate(code):
        word = words[-1]
        if isinstance(item, Label):
            if word.slots:
                words.append(Word([]))
            words[-1].labels.append(item)
            continue
        opcode = item.opcode
        if not word.takes(opcode) or (word.slots and (index in far or _names_a_port(item))):
            words.append(word := Word([]))
        if opcode.needs_settling(len(word.slots)) and not _is_settled(words):
            if not word.slots and _starts_micro_loop(code, index):
                _settle_before(words)
            else:
                word.slots.append(_NOP)
        assert opcode is not Opcode.UNEXT or item.operand in word.labels
        word.slots.append(item)
        word.last_index = index
    return words if words[-1].slots or words[-1].labels else words[:-1]


def _names_a_port(item: Instruction) -> bool:
    return item.opcode.takes_address and isinstance(item.operand, int)


def _is_settled(words: list[Word]) -> bool:
    if words[-1].slots:
        return words[-1].slots[-1].opcode.settles
    return len(words) > 1 and (len(words[-2].slots) < 4 or words[-2].slots[-1].opcode.settles)


def _starts_micro_loop(code: Code, index: int) -> bool:
    for item in code[index : index + 4]:
        if isinstance(item, Label):
            break
        if item.opcode is Opcode.UNEXT:
            return True
    return False


def _settle_before(words: list[Word]) -> None:
    """A `unext` loop has no room for a `.`, so a word of them goes before it."""
    words.insert(-1, Word([], [_NOP]))


def _place(words: list[Word], origin: int) -> Packed:
    addresses: dict[Label, int] = {}
    address = origin
    for word in words:
        addresses.update(dict.fromkeys(word.labels, address))
        for instruction in word.inline:
            address += 1
            if instruction.cell:
                addresses[instruction.cell] = address
        address += 1
    return Packed(words, addresses, address)


def _first_short_branch(packed: Packed, origin: int) -> int | None:
    """Code that runs past the end of RAM is never run, so it is enough that its size is about right."""
    p = origin
    for word in packed.words:
        p += 1 + len(word.inline)
        is_short = len(word.slots) == 3 and word.slots[2].opcode.takes_address and p <= 2 * isa.RAM_WORDS
        if is_short and not isa.reaches(2, p, resolve(word.slots[2].operand, packed.addresses)):
            return word.last_index
    return None
