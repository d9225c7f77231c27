"""One core's word-level program -> flat code, data and presets."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from chlorophyll.f18a.beam import Crowded, Effort
from chlorophyll.f18a.code import LOOP_TURNS, Address, Code, Instruction, Label
from chlorophyll.f18a.control import search
from chlorophyll.f18a.cost import NEW_WORD
from chlorophyll.f18a.flow import straighten
from chlorophyll.f18a.lower import lower
from chlorophyll.f18a.memory import lay_out
from chlorophyll.f18a.order import order, prune
from chlorophyll.f18a.paths import Piece, pieces
from chlorophyll.f18a.pointers import fuse_increments
from chlorophyll.f18a.presets import Presets, take_presets
from chlorophyll.f18a.spill import pressure, spill
from chlorophyll.f18a.state import Moves
from chlorophyll.f18a.steps import Body, Do, Step, is_variable, mark_live, number_of
from chlorophyll.ir.nodes import Array, Block
from chlorophyll.source import Span
from simulator.isa import PORTS, Opcode


@dataclass(frozen=True, slots=True)
class Schedule:
    data: tuple[tuple[int, Span], ...]  # the words at the start of RAM
    code: Code  # follows them, and starts at `presets.entry`
    presets: Presets
    bases: tuple[tuple[Array, int], ...]


def schedule(block: Block, halt_port: str, effort: Effort) -> Schedule:
    """If the search finds no room for `effort.stack_values` on the stacks, more values go to RAM."""
    memory, fresh = lay_out(block), count(1)
    body = prepare(lower(block, memory, fresh, may_branch=True))
    most = pressure(body)
    if most > effort.stack_values:
        spill(body, effort.stack_values, fresh, memory.new_variable)
        mark_live(body)
    _choose_inline(body)
    try:
        found = search(body, effort)
    except Crowded:
        return schedule(block, halt_port, effort.with_fewer_than(most))
    code = instructions(found, memory.variables)
    if body.ends():
        code.append(Instruction(Opcode.JUMP, PORTS[halt_port]))
    presets, code = take_presets(straighten(code))
    return Schedule(tuple(memory.data), code, presets, tuple(memory.bases.items()))


def prepare(body: Body) -> Body:
    prune(body)
    fuse_increments(body)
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
        for index, move in enumerate(moves):
            if move == NEW_WORD:
                label = label or Label("step", _turns(moves[:index]))
                code.append(label)
            elif move < 0:
                operand = Address(cells[move]) if is_variable(move) else number_of(move)
                code.append(Instruction(Opcode.FETCH_P, operand, span=step.span))
            elif step.inline and Opcode(move).advances_p:
                address = step.args[0]
                code.append(
                    Instruction(Opcode(move), variables[address], cells[address], step.span, step.source)
                )
            else:
                target = label if move <= Opcode.MINUS_IF else None
                source = step.source if Opcode.FETCH_P < move < Opcode.STORE_P else None
                code.append(Instruction(Opcode(move), target, span=step.span, source=source))
    return code


def _turns(before: Moves) -> float:
    """Of the `unext` loop that these moves lead into."""
    return number_of(before[-2]) + 1 if len(before) > 1 and before[-2] < 0 else LOOP_TURNS
