"""Removes from a loop the decisions that depend on the turn alone.

A loop is cut where a branch on its counter changes sides, as in `if (i >= 16)`. It is unrolled by the
period of a branch such as `if (i & 1)`, or of a shift count such as `counts[i & 3]`.
"""

from itertools import pairwise
from math import lcm

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.opt.loops import may_regroup, turns_of, written_arrays
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.reshape import Piece, reshape
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.traces import trace

MOST_PIECES = 4
LONGEST_PERIOD = 4

Outcomes = list[int | None]  # of one decision, by turn


def specialise(program: Program, ops: int) -> Program:
    """May add about so many ops. Returns the very same program if no loop gains."""
    written, shapes = written_arrays(program), dict[Op, list[Piece]]()
    for loop in reversed(list(program.walk())):  # inner loops first
        if is_fixed(loop) and may_regroup(loop) and not any(op in shapes for op in loop.walk()):
            size = _size(loop)
            pieces = _pieces(loop, written, 1 + ops // size)
            if (copies := sum(piece.copies for piece in pieces)) > 1:
                shapes[loop], ops = pieces, ops - size * (copies - 1)
    return reshape(program, shapes) if shapes else program


def _size(loop: Op) -> int:
    """A copy is taken to keep the smaller arm of each branch."""
    branches = [op for op in loop.blocks[0].ops if op.kind is Kind.IF]
    return 1 + count_ops(loop.blocks[0]) - sum(max(map(count_ops, op.blocks)) for op in branches)


def _pieces(loop: Op, written: set[Array | None], most_copies: int) -> list[Piece]:
    deciding = [op for op in loop.blocks[0].walk() if op.kind is Kind.IF or _shifts_by_a_value(op)]
    turns = turns_of(loop)
    found = trace(loop, turns, written) if deciding and most_copies > 1 else {}
    branches: list[Outcomes] = [
        [x if x is None else op.test.passes(x) for x in found[op.args[0]]]
        for op in deciding
        if op.kind is Kind.IF and op.args[0] in found
    ]
    counts = [found[op.args[1]] for op in deciding if op.kind is not Kind.IF and op.args[1] in found]
    cuts = {0, turns}
    for outcomes in branches:
        more = cuts | {turn for turn in range(1, turns) if outcomes[turn] != outcomes[turn - 1]}
        if len(more) - 1 <= min(MOST_PIECES, most_copies):
            cuts = more
    spans = list(pairwise(sorted(cuts)))
    periods = [lcm(*(_period(outcomes[low:high]) for outcomes in branches + counts)) for low, high in spans]
    if sum(periods) > most_copies or max(periods) > LONGEST_PERIOD:
        periods = [1] * len(spans)
    return [Piece((high - low) // period, period) for (low, high), period in zip(spans, periods, strict=True)]


def _shifts_by_a_value(op: Op) -> bool:
    return op.kind in (Kind.SHL, Kind.SHR) and not isinstance(op.args[1], int)


def _period(outcomes: Outcomes) -> int:
    """A short period that divides the turns, or else 1."""
    periods = range(1, min(LONGEST_PERIOD, len(outcomes) // 2) + 1)
    return next((p for p in periods if len(outcomes) % p == 0 and outcomes[p:] == outcomes[:-p]), 1)
