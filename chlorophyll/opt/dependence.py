"""Asks Z3 whether moving the turns of loops past one another could change what an array holds."""

from collections.abc import Callable, Sequence
from itertools import product

import z3

from chlorophyll.ir import Kind, Op
from chlorophyll.opt.subscripts import Atom, Subscripts, Sum

MOST_PAIRS = 400  # of accesses that are compared
RESOURCE_LIMIT = 200_000  # for one pair; past it the answer is yes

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
    context = z3.Context()  # of its own, so that earlier questions cannot sway a limited search
    solver, unknowns = z3.SimpleSolver(ctx=context), dict[tuple[Atom, int], z3.ArithRef]()
    solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)

    def unknown(atom: Atom, side: int) -> z3.ArithRef:
        key = atom, side if atom in inside else 0
        if key not in unknowns:
            x = unknowns[key] = z3.Int(f"x{len(unknowns)}", context)
            low, high, _ = subscripts.range(Sum({atom: 1}))
            solver.add(low <= x, x <= high)
        return unknowns[key]

    def element(side: int) -> z3.ArithRef:
        total = subscripts[accesses[side].args[0]]
        terms = (factor * unknown(atom, side) for atom, factor in total.factors.items())
        return sum(terms, z3.IntVal(total.constant, context))

    solver.add(
        element(0) == element(1), swapped(lambda loop: unknown(loop, 0), lambda loop: unknown(loop, 1))
    )
    return bool(solver.check() != z3.unsat)
