"""Leaves to the boot stream what it can do for free: setting A, B, P and the data stack."""

from dataclasses import dataclass

from chlorophyll.f18a.code import USES_A, USES_B, Address, Code, Instruction, Label
from chlorophyll.f18a.flow import is_jump, target_of
from simulator.isa import DATA_DEPTH, Opcode

Literal = int | Address


@dataclass(frozen=True, slots=True)
class Presets:
    entry: Label
    a: Literal | None = None
    b: Literal | None = None
    stack: tuple[Literal, ...] = ()


def take_presets(code: Code) -> tuple[Presets, Code]:
    """Replaces the code at the start that only moves constants about."""
    start = _Start()
    taken = 0
    while taken < len(code) and start.run(code[taken]):
        taken += 1
    code = code[taken:]
    if len(start.data) + len(start.returns) > DATA_DEPTH:
        pushes = [
            part for x in start.returns for part in (Instruction(Opcode.FETCH_P, x), Instruction(Opcode.PUSH))
        ]
        if len(start.data) == DATA_DEPTH:
            pushes.append(Instruction(Opcode.FETCH_P, start.data.pop()))
        code, stack = [*pushes, *code], start.data
    else:
        code, stack = (
            [*[Instruction(Opcode.PUSH)] * len(start.returns), *code],
            start.data + start.returns[::-1],
        )
    if start.a is None:
        start.a, code = _take_first_load(code, Opcode.SET_A, USES_A)
    if start.b is None:
        start.b, code = _take_first_load(code, Opcode.SET_B, USES_B)
    entry = target_of(code[0]) if is_jump(code[0]) else None
    if entry:
        return Presets(entry, start.a, start.b, tuple(stack)), code[1:]
    entry = Label("start")
    return Presets(entry, start.a, start.b, tuple(stack)), [entry, *code]


class _Start:
    """The machine at the start. Any number will do for junk."""

    def __init__(self) -> None:
        self.data: list[Literal] = []
        self.returns: list[Literal] = []
        self.a: Literal | None = None
        self.b: Literal | None = None

    def pop(self) -> Literal:
        return self.data.pop() if self.data else 0

    def run(self, item: Instruction | Label) -> bool:
        """Returns False, having done nothing, if the item must stay in the code."""
        if isinstance(item, Label) or item.cell:
            return False
        second, top = [0, 0, *self.data][-2:]
        match item.opcode:
            case Opcode.FETCH_P if isinstance(item.operand, Literal):
                self.data.append(item.operand)
            case Opcode.DUP | Opcode.OVER:
                self.data.append(top if item.opcode is Opcode.DUP else second)
            case Opcode.XOR if top == second:
                self.data[-2:] = [0]
            case Opcode.A:
                self.data.append(self.a or 0)
            case Opcode.POP:
                self.data.append(self.returns.pop() if self.returns else 0)
            case Opcode.PUSH:
                self.returns.append(self.pop())
            case Opcode.DROP:
                self.pop()
            case Opcode.SET_A:
                self.a = self.pop()
            case Opcode.SET_B:
                self.b = self.pop()
            case _:
                return False
        del self.data[:-DATA_DEPTH]
        return True


def _take_first_load(code: Code, load: Opcode, uses: tuple[Opcode, ...]) -> tuple[Literal | None, Code]:
    """Takes out the first load of a register, if it is of a literal and surely comes before any use."""
    for index, item in enumerate(code):
        if isinstance(item, Label) or item.opcode.ends_word or item.opcode in uses:
            break
        if item.opcode is load:
            last = code[index - 1] if index else item
            if isinstance(last, Instruction) and isinstance(last.operand, Literal) and not last.cell:
                return last.operand, code[: index - 1] + code[index + 1 :]
            break
    return None, code
