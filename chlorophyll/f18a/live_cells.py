"""Splits a core's code into basic blocks and finds the cells that are live after each.

Cells are counted from the tops of the stacks, so no depth has to be known. That makes abandoned junk
and values that circulate in a ring ordinary cases. Wherever control goes out of sight, everything is live.
"""

from dataclasses import dataclass, field

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.description import ALL_CELLS, NUMBERS, RETURNS, VARIABLE, R, T, popped, pushed, sources
from chlorophyll.superopt.machine import OPERAND, Cells, Liveness, Operation, Step
from simulator.isa import PORTS, Opcode

# What a branch does to the cells on its way along one edge.
GO = Operation("go", sources())
TEST_T = Operation("test T", sources(), shows=(T,))
COUNT_R = Operation("count R down", sources(), shows=(R,))
POP_R = Operation("pop R", sources(returns=popped(RETURNS)), shows=(R,))
PUSH_P = Operation("push P", sources(returns=pushed(OPERAND, RETURNS)))


@dataclass(eq=False)
class Block:
    labels: list[Label] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)
    last: Instruction | None = None  # a branch or anything else that the description leaves out
    live_in: Cells = 0
    live_out: Cells = 0  # after the body, and before `last`

    @property
    def ending(self) -> Opcode | None:
        return self.last.opcode if self.last else None


Edge = tuple[Operation, Block | None]  # None is out of sight


def operation_number(instruction: Instruction) -> int | None:
    """Its place in the description, if it has one."""
    variable = instruction.opcode == Opcode.FETCH_P and instruction.cell is not None
    return NUMBERS.get(VARIABLE if variable else instruction.opcode.mnemonic)


def split_blocks(code: Code) -> list[Block]:
    blocks = [Block()]
    for item in code:
        if isinstance(item, Label):
            if blocks[-1].body:
                blocks.append(Block())
            blocks[-1].labels.append(item)
        elif operation_number(item) is None:
            blocks[-1].last = item
            blocks.append(Block())
        else:
            blocks[-1].body.append(item)
    return blocks


def find_live_cells(blocks: list[Block], liveness: Liveness) -> None:
    """Fills in `live_in` and `live_out`."""
    edges = list_edges(blocks)
    bodies = [tuple(Step(operation_number(item) or 0) for item in block.body) for block in blocks]
    changed = True
    while changed:
        changed = False
        for block, body, ways in reversed(list(zip(blocks, bodies, edges, strict=True))):
            for branch, target in ways:
                block.live_out |= branch.live_before(target.live_in if target else ALL_CELLS)
            live = liveness.along(body, block.live_out)[0]
            changed |= live != block.live_in
            block.live_in = live


def list_edges(blocks: list[Block]) -> list[list[Edge]]:
    named = {label: block for block in blocks for label in block.labels}
    following: list[Block | None] = [*blocks[1:], None]
    returns = [after for block, after in zip(blocks, following, strict=True) if block.ending == Opcode.CALL]
    if not returns or _computes_jumps(blocks, named):
        returns = [None]
    edges: list[list[Edge]] = []
    for block, after in zip(blocks, following, strict=True):
        operand = block.last.operand if block.last else None
        target = named.get(operand) if isinstance(operand, Label) else None
        match block.ending:
            case None | Opcode.NOP:
                edges.append([(GO, after)])
            case Opcode.JUMP if operand in PORTS.values():  # the core halts
                edges.append([])
            case Opcode.JUMP:
                edges.append([(GO, target)])
            case Opcode.IF | Opcode.MINUS_IF:
                edges.append([(TEST_T, target), (TEST_T, after)])
            case Opcode.NEXT | Opcode.UNEXT:
                edges.append([(COUNT_R, target), (POP_R, after)])
            case Opcode.CALL:
                edges.append([(PUSH_P, target)])
            case Opcode.RETURN:
                edges.append([(POP_R, caller) for caller in returns])
            case _:
                edges.append([(GO, None)])
    return edges


def _computes_jumps(blocks: list[Block], named: dict[Label, Block]) -> bool:
    """Whether a `;` might go somewhere other than to just after a call."""
    return any(block.ending == Opcode.EX for block in blocks) or any(
        isinstance(item.operand, Address) and item.operand.label in named
        for block in blocks
        for item in block.body
    )
