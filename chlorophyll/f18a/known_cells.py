"""Finds the words that A and B are known to hold at the start of each block, and what a branch says of T."""

from chlorophyll.f18a.code import Instruction
from chlorophyll.f18a.description import OPERATIONS, A, B, T
from chlorophyll.f18a.live_cells import Block, list_edges, operation_number
from chlorophyll.f18a.presets import Presets
from chlorophyll.superopt.machine import OPERAND, Fact, Operation
from simulator.isa import MASK, PORT_BIT, SIGN, Opcode

Known = dict[int, tuple[int, int]]  # by cell: its least and its greatest word

# For each test: what T holds if it branches, and if it does not.
_TESTED = {Opcode.IF: ((0, 0), (1, MASK)), Opcode.MINUS_IF: ((0, SIGN - 1), (SIGN, MASK))}


def find_facts(blocks: list[Block], presets: Presets) -> dict[Block, tuple[Fact, ...]]:
    """Only of live cells, since rewriting another block may change a dead one.

    Ports are left out, so that cores which differ only in their ports still share their searches.
    """
    edges = dict(zip(blocks, list_edges(blocks), strict=True))
    preset = {
        cell: (word & MASK,) * 2 for cell, word in ((A, presets.a), (B, presets.b)) if isinstance(word, int)
    }
    known: dict[Block, Known] = {block: preset for block in blocks if presets.entry in block.labels}
    pending = list(known)
    while pending:
        block = pending.pop()
        state = known[block]
        for instruction in block.body:
            state = _after(OPERATIONS[operation_number(instruction) or 0], state, _literal(instruction))
        for way, (_, target) in enumerate(edges[block]):
            if target is None:  # control could come back anywhere
                return {}
            passed = {cell: state[cell] for cell in (A, B) if cell in state}
            if block.ending in _TESTED:
                passed[T] = _TESTED[block.ending][way]
            if (merged := _common(passed, known.get(target, passed))) != known.get(target):
                known[target] = merged
                pending.append(target)
    return {
        block: tuple(
            Fact(cell, low, high)
            for cell, (low, high) in sorted(known.get(block, {}).items())
            if block.live_in >> cell & 1 and (cell == T or not low & PORT_BIT)
        )
        for block in blocks
    }


def _literal(instruction: Instruction) -> Known:
    if isinstance(instruction.operand, int) and not instruction.cell:
        return {OPERAND: (instruction.operand & MASK,) * 2}
    return {}


def _after(operation: Operation, state: Known, literal: Known) -> Known:
    state = state | literal
    return {cell: state[source] for cell, source in enumerate(operation.sources) if source in state}


def _common(one: Known, other: Known) -> Known:
    return {cell: words for cell, words in one.items() if other.get(cell) == words}
