"""The few routines that are written in the chip's own language, because every word of them counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from chlorophyll.f18a import CoreCode
from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.pack import Word, pack
from chlorophyll.source import NOWHERE, Span
from simulator.isa import DATA_DEPTH, FIELD_MASKS, MASK, OPCODES, PORTS, RAM_WORDS, Opcode


def parse(text: str, **names: int | Label) -> Code:
    """`name:` is a label. A branch, `unext` and `@p` are followed by the name of their operand."""
    tokens = text.split()
    names = {token[:-1]: Label(token[:-1]) for token in tokens if token.endswith(":")} | names
    code: Code = []
    for token in (rest := iter(tokens)):
        if token.endswith(":"):
            assert isinstance(label := names[token[:-1]], Label)
            code.append(label)
            continue
        opcode = OPCODES[token]
        has_operand = opcode.takes_address or opcode in (Opcode.UNEXT, Opcode.FETCH_P)
        operand = names[next(rest)] if has_operand else None
        is_address = opcode is Opcode.FETCH_P and isinstance(operand, Label)
        code.append(Instruction(opcode, Address(operand) if is_address else operand))  # type: ignore[arg-type]
    return code


def most_words(code: Code) -> int:
    """Its size wherever it lies, which decides how far a branch in slot 2 reaches."""
    return max(pack(code, origin).end - origin for origin in range(FIELD_MASKS[2] + 1))


def room_before(code: Code) -> int:
    """The most words of data that the code can follow."""
    return next(size for size in range(RAM_WORDS, 0, -1) if pack(code, size).end <= RAM_WORDS)


@dataclass(slots=True)
class Ram:
    """A core's memory, filled from address 0."""

    words: list[int] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    data: set[int] = field(default_factory=set)

    def add_data(self, words: Iterable[int], span: Span = NOWHERE) -> None:
        for word in words:
            self.data.add(len(self.words))
            self.words.append(word & MASK)
            self.spans.append(span)

    def add_word(self, word: Word, addresses: Mapping[Label, int]) -> None:
        instruction, *literals = word.encode(addresses)
        self.words.append(instruction)
        self.spans.append(word.span)
        for literal, source in zip(literals, word.inline, strict=True):
            self.add_data([literal], source.span)

    def add_code(self, code: Code) -> Mapping[Label, int]:
        """Returns the addresses of its labels."""
        packed = pack(code, len(self.words))
        for word in packed.words:
            self.add_word(word, packed.addresses)
        return packed.addresses

    def core(self, p: int, rest: int, b: str = "", stack: Sequence[int] = ()) -> CoreCode:
        return CoreCode(
            ram=tuple(self.words),
            p=p,
            a=None,
            b=PORTS[b] if b else None,
            stack=tuple(word & MASK for word in stack),
            rest=(rest,),
            data=frozenset(self.data),
            spans=tuple(self.spans),
        )


def endless_pair(top: int, second: int) -> list[int]:
    """A stack that gives these two for ever, as long as at most two other values are ever above them.

    The stack is a ring, so a pop puts back at the bottom what it takes, and two pushes lose only
    cells that the next two pops restore.
    """
    return [second, top] * (DATA_DEPTH // 2)
