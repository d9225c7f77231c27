"""One core's word-level program -> flat code, data and presets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from chlorophyll.f18a.beam import Crowded, Effort
from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.control import search
from chlorophyll.f18a.cost import NEW_WORD
from chlorophyll.f18a.flow import straighten
from chlorophyll.f18a.lower import Addresses, lower
from chlorophyll.f18a.order import order, prune
from chlorophyll.f18a.paths import Piece, pieces
from chlorophyll.f18a.presets import Presets, take_presets
from chlorophyll.f18a.spill import pressure, spill
from chlorophyll.f18a.steps import Body, Do, Step, is_variable, mark_live, number_of, variable_address
from chlorophyll.ir.nodes import Array, Block
from chlorophyll.source import Span
from simulator.isa import MASK, PORTS, Opcode


@dataclass(frozen=True, slots=True)
class Schedule:
    data: tuple[tuple[int, Span], ...]  # the words at the start of RAM
    code: Code  # follows them, and starts at `presets.entry`
    presets: Presets
    pressure: int  # the most values that were live at once, before any was spilled


class _Memory:
    """Arrays with run-time indices lie at the start of RAM. Other elements are variables within the code."""

    def __init__(self, block: Block) -> None:
        accesses = [(op.array, op.args[0]) for op in block.walk() if op.array]
        indexed = [array for array, index in accesses if not isinstance(index, int) and array.size > 1]
        self.data: list[tuple[int, Span]] = []
        self.initial: dict[int, int] = {}
        bases: dict[Array, int] = {}
        variables: dict[tuple[Array, int], int] = {}
        for array in sorted(dict.fromkeys(indexed), key=indexed.count, reverse=True):
            bases[array] = len(self.data)
            self.data += [(_element(array, index), array.span) for index in range(array.size)]
        for array, operand in accesses:
            index = operand & MASK if isinstance(operand, int) and array.size > 1 else 0
            if array not in bases and (array, index) not in variables:
                variables[array, index] = self.new_variable(_element(array, index))
        self.addresses = Addresses(bases, variables)

    def new_variable(self, initial: int = 0) -> int:
        address = variable_address(len(self.initial))
        self.initial[address] = initial
        return address


def _element(array: Array, index: int) -> int:
    return array.initial[index] & MASK if index < len(array.initial) else 0


def schedule(block: Block, halt_port: str, effort: Effort, limit: int) -> Schedule:
    """At most `limit` values stay on the stacks, or fewer if the search finds no room for so many."""
    memory, fresh = _Memory(block), count(1)
    body = prepare(block, memory.addresses, fresh)
    most = pressure(body)
    if most > limit:
        spill(body, limit, fresh, memory.new_variable)
    _choose_inline(body)
    mark_live(body)
    try:
        found = search(body, effort)
    except Crowded:
        assert limit > 0
        return schedule(block, halt_port, effort, min(limit, most) - 1)
    code = instructions(found, memory.initial)
    if body.ends():
        code.append(Instruction(Opcode.JUMP, PORTS[halt_port]))
    presets, code = take_presets(straighten(code))
    return Schedule(tuple(memory.data), code, presets, most)


def prepare(block: Block, addresses: Addresses, fresh: Iterator[int]) -> Body:
    body = lower(block, addresses, fresh)
    prune(body)
    order(body)
    mark_live(body)
    return body


def _choose_inline(body: Body) -> None:
    """Each variable is the word that follows its busiest access, which then needs no address."""
    busiest: dict[int, Step] = {}
    for step in body.walk():
        if step.do in (Do.READ, Do.WRITE) and is_variable(address := step.args[0]):
            busiest[address] = max(busiest.get(address, step), step, key=lambda s: (s.runs, s.do is Do.READ))
    for step in busiest.values():
        step.inline = True


def instructions(last: Piece | None, variables: Mapping[int, int]) -> Code:
    """`variables` maps the address of each variable to its first value."""
    cells = {address: Label("variable") for address in variables}
    code: Code = []
    for _, moves, step, label, _ in pieces(last):
        for move in moves:
            if move == NEW_WORD:
                label = label or Label("step")
                code.append(label)
            elif move < 0:
                operand = Address(cells[move]) if is_variable(move) else number_of(move)
                code.append(Instruction(Opcode.FETCH_P, operand, span=step.span))
            elif step.inline and Opcode(move).advances_p:
                address = step.args[0]
                code.append(Instruction(Opcode(move), variables[address], cells[address], step.span))
            else:
                code.append(
                    Instruction(Opcode(move), label if move <= Opcode.MINUS_IF else None, span=step.span)
                )
    return code
