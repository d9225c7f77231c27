"""Moves products and quotients that are the same on every turn out of their loop.

Cheaper ops stay: keeping a value alive costs this chip more than computing it again.
"""

from chlorophyll.ir import Block, Kind, Op, Operand, Program
from chlorophyll.opt.rewriter import is_harmless, rebuilt, replace_loops

COSTLY = frozenset({Kind.MUL, Kind.DIV, Kind.REM, Kind.MULSTEP})


def hoist(program: Program) -> Program:
    return replace_loops(program, _hoist_from)


def _hoist_from(loop: Op) -> list[Op]:
    body = loop.blocks[0]
    varying: set[Operand] = set(body.params)
    invariant = []
    for op in body.ops:
        if is_harmless(op) and varying.isdisjoint(op.args):
            invariant.append(op)
        else:
            varying.update(op.results)
    moved: set[Op] = set()
    wanted: set[Operand] = set()
    for op in reversed(invariant):
        if op.kind in COSTLY or not wanted.isdisjoint(op.results):
            moved.add(op)
            wanted.update(op.args)
    rest = Block(body.params, tuple(op for op in body.ops if op not in moved), body.yields)
    return [*(op for op in invariant if op in moved), rebuilt(loop, loop.args, loop.results, [rest])]
