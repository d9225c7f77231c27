"""Asks Z3 whether moving the turns of loops past one another could change what an array holds.

Any build may ask this hundreds of times, so it looks only at linear subscripts. Describing whole executions,
as tune/steps/executions.py does, takes twice as long, and gave no other answer on the matrix examples.
"""

from collections.abc import Callable, Sequence
from itertools import product

import z3

from chlorophyll.ir import Kind, Op
from chlorophyll.opt.question import Question
from chlorophyll.opt.subscripts import Atom, Subscripts, Sum

MOST_PAIRS = 400  # of accesses that are compared

Turn = Callable[[Op], z3.ArithRef]  # of each loop, when one access is made


def may_conflict(
    early: Op, late: Op, swapped: Callable[[Turn, Turn], z3.BoolRef], subscripts: Subscripts
) -> bool:
    """Whether accesses in `early` and in `late`, one a store, can meet on turns that are `swapped`."""
    inside: set[Atom] = set()
    for op in (*early.walk(), *late.walk()):
        inside.update([op], op.results, *(block.params for block in op.blocks))
    first, second = (
        [op for op in it.walk() if op.array and op.kind is not Kind.BOUND] for it in (early, late)
    )
    return len(first) * len(second) > MOST_PAIRS or any(
        not (a.args and b.args) or _may_meet([a, b], swapped, inside, subscripts)
        for a, b in product(first, second)
        if a.array is b.array and not a.kind is b.kind is Kind.LOAD
    )


def _may_meet(
    accesses: Sequence[Op],
    swapped: Callable[[Turn, Turn], z3.BoolRef],
    inside: set[Atom],
    subscripts: Subscripts,
) -> bool:
    """What is defined outside the loops is the same for both accesses; all else is free in its range."""
    question = Question[Atom](inside.__contains__)

    def unknown(atom: Atom, side: int) -> z3.ArithRef:
        return question.unknown(atom, side, lambda x: question.confine(x, subscripts.range(Sum({atom: 1}))))

    def element(side: int) -> z3.ArithRef:
        factors, constant = subscripts[accesses[side].args[0]]
        return question.total(((n, [unknown(atom, side)]) for atom, n in factors.items()), constant)

    return question.is_possible(
        element(0) == element(1), swapped(lambda loop: unknown(loop, 0), lambda loop: unknown(loop, 1))
    )
