"""Carries the ranges of the words that a core reads, and of its literals, to the start of each block."""

from collections import Counter
from collections.abc import Callable, Mapping

from chlorophyll.f18a import description as isa
from chlorophyll.f18a.code import Instruction
from chlorophyll.f18a.live_cells import COUNT_R, Block, list_edges, operation_number
from chlorophyll.f18a.presets import Presets
from chlorophyll.ir import WORD, Kind
from chlorophyll.opt.intervals import EXACT, Range, exactly, multiply_steps, whole
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, Fact, Operation
from simulator.isa import MASK, Opcode

Known = dict[int, Range]  # by cell, read as signed; the others may hold anything
Reads = Mapping[int | None, Range]  # by an instruction's `source`

PATIENCE = 3  # times that a block's ranges may grow; after that, one that grows is dropped
_ANY, _ONE = whole(WORD), exactly(1)
_FORMULAS: dict[int, Callable[..., Range]] = {
    isa.SHIFT_LEFT: lambda x: EXACT[Kind.SHL](x, _ONE),
    isa.SHIFT_RIGHT: lambda x: EXACT[Kind.SHR](x, _ONE),
    isa.NOT: EXACT[Kind.NOT],
    isa.ADD: EXACT[Kind.ADD],
    isa.AND: EXACT[Kind.AND],
    isa.XOR: EXACT[Kind.XOR],
    isa.STEP_T: lambda s, t, a: multiply_steps(s, t, a, 1)[0],
}


def to_fact(cell: int, range: Range) -> Fact:
    return Fact(cell, range.low & MASK, range.high & MASK)


def find_ranges(blocks: list[Block], presets: Presets, reads: Reads) -> dict[Block, list[Fact]]:
    """Only of live cells, since rewriting another block may change a dead one."""
    edges = dict(zip(blocks, list_edges(blocks), strict=True))
    first = {cell: _word(x) for cell, x in enumerate(reversed(presets.stack)) if isinstance(x, int)}
    known = {block: first for block in blocks if presets.entry in block.labels}
    pending, changes = list(known), Counter[Block]()
    while pending:
        state = _through(block := pending.pop(), known[block], reads)
        for branch, target in edges[block]:
            if target is None:  # control could come back anywhere
                return {}
            passed = _after(branch, {it: state[it] for it in state if it != isa.R or branch is not COUNT_R})
            merged = _join(known.get(target, passed), passed, may_grow=changes[target] < PATIENCE)
            if merged != known.get(target):
                known[target] = merged
                changes[target] += 1
                pending.append(target)
    return {
        block: [to_fact(cell, state[cell]) for cell in sorted(state) if block.live_in >> cell & 1]
        for block, state in known.items()
    }


def _word(number: int) -> Range:
    return Range(WORD.wrap(number), WORD.wrap(number))


def _through(block: Block, state: Known, reads: Reads) -> Known:
    for before, instruction in zip([None, *block.body], block.body, strict=False):
        operation = isa.OPERATIONS[operation_number(instruction) or 0]
        state = _after(operation, state | _operand(instruction, reads))
        if before and (before.opcode, instruction.opcode) == (Opcode.DUP, Opcode.XOR):
            state[isa.T] = _word(0)
    return state


def _operand(instruction: Instruction, reads: Reads) -> Known:
    if isinstance(instruction.operand, int) and not instruction.cell:
        return {OPERAND: _word(instruction.operand)}
    return {OPERAND: reads[instruction.source]} if instruction.source in reads else {}


def _after(operation: Operation, state: Known) -> Known:
    if operation.formulas and (rule := _FORMULAS.get(operation.formulas[0])):
        low, high, _ = rule(*(state.get(cell, _ANY) for cell in operation.inputs)).wrap(WORD)
        if high - low < MASK:
            state = state | {FIRST_RESULT: Range(low, high)}
    return {cell: state[source] for cell, source in enumerate(operation.sources) if source in state}


def _join(old: Known, new: Known, may_grow: bool) -> Known:
    joined = {cell: Range(*range.join(new[cell])[:2]) for cell, range in old.items() if cell in new}
    return {cell: range for cell, range in joined.items() if may_grow or range == old[cell]}
