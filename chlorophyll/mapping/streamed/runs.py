"""Turns flat code into runs: the words that a code bank sends to the executor, one after another.

A run is a header, which is its length less one, and then words that the executor obeys as they come.
Once asked for, a run is sent to its end. It ends with a jump, which is to send the address of the next
header down the chain.

A branch in the middle of a run goes to one of two routines in the executor's RAM, and is followed by
their operands, as literals that are simply dropped when it is not taken:

    if skip    @p drop            n       throw away n + 1 words, and go on in the same run
    if leave   @p drop @p drop    to, n   throw away the rest of the run, n + 1 words, and ask for `to`

A label that is reached from another run has a header of its own, which is a dropped literal too.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.flow import target_of
from chlorophyll.f18a.pack import Word, pack
from chlorophyll.mapping.handwritten import Ram, parse
from chlorophyll.source import NOWHERE, Span
from simulator.isa import PORT_BIT, Opcode

SKIP, LEAVE = Label("skip"), Label("leave")

_ROUTINES = """
    leave:  a @p port a! @ drop @ push @ push   rest: @ drop unext rest   pop ! jump back
    skip:   a @p port a! @ drop @ push          some: @ drop unext some
    back:   a push a! ;
"""


def routines(port: int) -> Code:
    """For an executor at this port. They keep A and B, and need two spare cells on each stack."""
    return parse(_ROUTINES, port=port, skip=SKIP, leave=LEAVE)


@dataclass(slots=True)
class Run:
    words: list[Word] = field(default_factory=list)
    size: int = 1  # with its header
    headers: dict[Label, int] = field(default_factory=dict)  # where each label's is, from the run's start
    counts: dict[Label, int] = field(default_factory=dict)  # the values of the literals that count words

    def write(self, ram: Ram, addresses: dict[Label, int]) -> None:
        """`addresses` has those of the resident routines, and the request for every label with a header."""
        addresses.update(self.counts)
        ram.add_data([self.size - 2])
        for word in self.words:
            ram.add_word(word, addresses)


def branch_target(item: Instruction | Label) -> Label | None:
    """A `unext` stays within its word, so it is no branch here."""
    return None if isinstance(item, Label) or item.opcode is Opcode.UNEXT else target_of(item)


def count_references(code: Code) -> Counter[Label]:
    instructions = [item for item in code if isinstance(item, Instruction)]
    links = [item.operand.label for item in instructions if isinstance(item.operand, Address)]
    return Counter([*filter(None, map(branch_target, instructions)), *links])


def goes_on(item: Instruction | Label) -> bool:
    """Whether the next item can follow it. A jump to an `Address` enters resident code, which comes back."""
    if isinstance(item, Label) or isinstance(item.operand, Address):
        return True
    return item.opcode not in (Opcode.JUMP, Opcode.RETURN)


def make_runs(code: Code, references: Mapping[Label, int]) -> list[Run]:
    """`code` does not run off its end. `references` counts the branches to each label in all the program."""
    return [_assemble(part, references) for part in reversed(list(_parts_backwards(code)))]


def _parts_backwards(code: Code) -> Iterator[Code]:
    end = len(code)
    ahead: set[Label | None] = set()
    for index in reversed(range(len(code))):
        item = code[index]
        if isinstance(item, Label):
            ahead.add(item)
        elif not goes_on(item) and item.operand not in ahead and index + 1 < end:
            yield code[index + 1 : end]
            end, ahead = index + 1, set()
    yield code[:end]


class _Translation:
    """One run's code, with its branches and headers spelt out."""

    def __init__(self, code: Code, references: Mapping[Label, int]) -> None:
        self.code: Code = []
        self.reaches: dict[Label, Label | None] = {}  # each count, and where it counts to; None is the end
        self.headers: dict[Label, Label | None] = {}  # each label's header; None is that of the run
        place = {item: index for index, item in enumerate(code) if isinstance(item, Label)}
        targets = list(map(branch_target, code))
        near = [target is not None and place.get(target, -1) > at for at, target in enumerate(targets)]
        skips = Counter(target for target, is_near in zip(targets, near, strict=True) if is_near)
        labels: list[Label] = []
        for at, item in enumerate(code):
            if isinstance(item, Label):
                labels.append(item)
                continue
            if at == len(labels):
                self.headers.update(dict.fromkeys(labels))
            elif far := [label for label in labels if references.get(label, 0) > skips[label]]:
                self.header(far, item)
            self.code += labels
            labels = []
            self.instruction(item, near[at])

    def dropped(self, value: Label, span: Span, cell: Label | None = None) -> None:
        self.code += [Instruction(Opcode.FETCH_P, Address(value), cell, span), Instruction(Opcode.DROP)]

    def count(self, to: Label | None, span: Span) -> Label:
        count = Label("count")
        self.reaches[count] = to
        self.dropped(count, span, count)
        return count

    def header(self, labels: list[Label], first: Instruction) -> None:
        self.headers.update(dict.fromkeys(labels, self.count(None, NOWHERE)))
        if first.opcode.needs_settling(0):  # the `!p` that asks for it may be the last thing executed
            self.code += [Label(), Instruction(Opcode.NOP)]

    def instruction(self, item: Instruction, is_near: bool) -> None:
        target, send = branch_target(item), Instruction(Opcode.STORE_P, span=item.span)
        if is_near:
            self.code.append(replace(item, operand=SKIP))
            self.count(target, item.span)
        elif target and item.opcode is Opcode.JUMP:
            self.code += [Instruction(Opcode.FETCH_P, Address(target), span=item.span), send]
        elif target:
            self.code.append(replace(item, operand=LEAVE))
            self.dropped(target, item.span)
            self.count(None, item.span)
        elif item.opcode is Opcode.RETURN:
            self.code.append(send)
        elif goes_on(item):
            self.code.append(item)


def _assemble(code: Code, references: Mapping[Label, int]) -> Run:
    translation = _Translation(code, references)
    run = Run(_mend(pack(translation.code, PORT_BIT).words, translation) or [Word([])])
    at: dict[Label | None, int] = {}
    for word in run.words:
        at.update(dict.fromkeys(word.labels, run.size))
        at.update((literal.cell, place) for place, literal in enumerate(word.inline, run.size + 1))
        run.size += 1 + len(word.inline)
    at[None] = run.size
    run.counts = {count: at[to] - at[count] - 2 for count, to in translation.reaches.items()}
    run.headers = {label: at[header] if header else 0 for label, header in translation.headers.items()}
    return run


def _mend(words: list[Word], translation: _Translation) -> list[Word]:
    """Applies the rules of a port, which the packer does not know."""
    mended: list[Word] = []
    headers = set(filter(None, translation.headers.values()))
    for word, after in zip(words, [*words[1:], None], strict=False):
        mended.append(word)
        if len(word.slots) == 3 and word.slots[2].opcode.takes_address:  # it could not reach all of RAM
            mended.append(Word([], [word.slots.pop()]))
        elif after and word.slots and word.slots[-1].cell in headers:  # it must come just before its label
            after.slots.insert(0, word.slots.pop())
        last = word.inline[-1].cell if word.inline else None
        if last and (translation.reaches[last] in after.labels if after else True):  # a count cannot say 0
            mended.append(Word([]))
    return mended
