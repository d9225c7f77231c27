"""Joins loops that no longer need their turns, since each new start of an inner loop stalls a stream."""

from dataclasses import replace

from chlorophyll.ir import UNSIGNED_WORD, Block, Kind, Op, Program
from chlorophyll.ir.printer import show
from chlorophyll.opt.loops import free_values, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.source import Keep


def join_relays(program: Program) -> Program:
    return Program(_joined(program.main))


def _joined(block: Block) -> Block:
    ops: list[Op] = []
    for op in block.ops:
        op = replace(op, blocks=tuple(map(_joined, op.blocks)))
        if _is_bare(op) and len(inner := op.blocks[0].ops) == 1 and _is_bare(inner[0]):
            op = _with_turns(inner[0], turns_of(op) * turns_of(inner[0])) or op
        follows = ops and _is_bare(op) and _is_bare(ops[-1]) and _does_the_same(ops[-1], op)
        if follows and (both := _with_turns(op, turns_of(op) + turns_of(ops[-1]))):
            ops.pop()
            op = both
        if op.kind is Kind.REPEAT and not any(map(_gains_by_copies, op.walk())):
            op = replace(op, span=replace(op.span, keep=op.span.keep | Keep.ROLLED | Keep.ORDER))
        ops.append(op)
    return replace(block, ops=tuple(ops))


def _is_bare(op: Op) -> bool:
    return is_fixed(op) and not op.results


def _with_turns(loop: Op, turns: int) -> Op | None:
    return replace(loop, args=(turns - 1,)) if turns <= UNSIGNED_WORD.high >> 1 else None


def _does_the_same(one: Op, other: Op) -> bool:
    """Apart from the lines that they come from."""
    if any(free_values(loop.blocks[0]) or any(op.array for op in loop.walk()) for loop in (one, other)):
        return False
    texts = (show(Program(loop.blocks[0])).splitlines() for loop in (one, other))
    first, second = ([line.partition("//")[0] for line in lines] for lines in texts)
    return first == second


def _gains_by_copies(op: Op) -> bool:
    """Copies can work side by side, or lose their tests of the turn."""
    decides = op.kind is Kind.REPEAT and op.results and any(it.kind is Kind.IF for it in op.walk())
    return bool(decides) or op.kind in (Kind.LOAD, Kind.STORE, Kind.MUL, Kind.DIV, Kind.REM, Kind.LOOP)
