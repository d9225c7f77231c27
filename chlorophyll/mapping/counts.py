"""Tells the forecast of loops whose counts, though known only at run time, must be small.

A tile's programs often keep a slow version of a nest for the smallest sizes. Were its loops taken to turn
as often as any other, the layout would be made for that version alone.
"""

from dataclasses import replace

from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.mapping import costs
from chlorophyll.opt.facts import Facts
from chlorophyll.opt.intervals import EXACT, Range


def with_likely_counts(program: Program) -> Program:
    """Sets each such loop's `stride`, so that it seems to turn as often as the middle of its range."""
    return Program(_block(program.main, Facts()))


def _block(block: Block, facts: Facts) -> Block:
    ops = []
    for op in block.ops:
        if op.promise:
            facts[op.results[0]] = Range(*op.promise)
        elif op.kind in EXACT:
            facts.record(op)
        ops.append(_control(op, facts) if op.blocks else op)
    return replace(block, ops=tuple(ops))


def _control(op: Op, facts: Facts) -> Op:
    blocks = []
    for block, test in zip(op.blocks, (op.test, op.test.opposite), strict=False):
        with facts.scope():
            if op.kind is Kind.IF:
                facts.learn(test, op.args[0])
            blocks.append(_block(block, facts))
    return replace(op, blocks=tuple(blocks), stride=max(op.stride, _stride(op, facts)))


def _stride(op: Op, facts: Facts) -> int:
    source = facts.definitions.get(op.args[0]) if op.kind is Kind.REPEAT else None
    if source is None:
        return 1
    last = facts.exact(source.kind, source.args)  # afresh, since tests may have narrowed its operands
    return round(costs.turns(op) / ((last.low + last.high) / 2 + 1)) if 0 <= last.low <= last.high else 1
