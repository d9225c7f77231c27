"""Asks Z3 whether lifting accesses out of a region could change what they read or leave behind."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul

import z3

from chlorophyll.ir import Kind, Op
from chlorophyll.matrix.algebra import EXACTLY
from chlorophyll.matrix.polynomial import Atom, Dim, Leaf, Poly
from chlorophyll.matrix.region import Region

RESOURCE_LIMIT = 200_000  # for one pair; past it the answer is yes


def may_precede(region: Region, first: Op, second: Op) -> bool:
    """Whether `first` can touch an element before `second` does, with one of them writing."""
    return _may_meet(region, first, second, lambda pair: pair.in_order())


def may_meet_apart(region: Region, first: Op, second: Op, dims: Sequence[Dim]) -> bool:
    """Whether the two can touch one element on turns that differ in one of these loops."""
    return bool(dims) and _may_meet(region, first, second, lambda pair: pair.apart(dims))


def _may_meet(region: Region, first: Op, second: Op, also: Callable[["_Pair"], z3.BoolRef]) -> bool:
    if first.array is not second.array or first.kind is second.kind is Kind.LOAD:
        return False
    pair = _Pair(region, first, second)
    if first.args and second.args:  # a RESET touches every element
        pair.solver.add(pair.element(0) == pair.element(1))
    pair.solver.add(also(pair))
    return bool(pair.solver.check() != z3.unsat)


class _Pair:
    """Two accesses in one pass through a region. What comes from before it is the same for both."""

    def __init__(self, region: Region, *accesses: Op) -> None:
        self.region, self.accesses = region, accesses
        self.context = z3.Context()  # of its own, so that earlier questions cannot sway a limited search
        self.solver = z3.SimpleSolver(ctx=self.context)
        self.solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)
        self.unknowns: dict[tuple[Atom | Op, int], z3.ArithRef] = {}

    def element(self, side: int) -> z3.ArithRef:
        return self._term(self.region.algebra.index(self.accesses[side].args[0], EXACTLY), side)

    def in_order(self) -> z3.BoolRef:
        first, second = self.accesses
        paths = zip(*map(self.region.frames_of, self.accesses), strict=False)
        loops = [one.op for one, other in paths if one == other and one.op.kind is not Kind.IF]
        position = self.region.survey.position
        earlier = z3.BoolVal(position[first] < position[second], self.context)
        for loop in reversed(loops):
            turn = self.region.algebra.dim(loop) if loop.kind is Kind.REPEAT else loop
            mine, theirs = self._unknown(turn, 0), self._unknown(turn, 1)
            earlier = z3.Or(mine < theirs, z3.And(mine == theirs, earlier))
        return earlier

    def apart(self, dims: Sequence[Dim]) -> z3.BoolRef:
        return z3.Or([self._unknown(dim, 0) != self._unknown(dim, 1) for dim in dims])

    def _term(self, poly: Poly, side: int) -> z3.ArithRef:
        products = (
            reduce(mul, (self._unknown(atom, side) for atom in term), z3.IntVal(factor, self.context))
            for term, factor in poly.terms.items()
        )
        return sum(products, z3.IntVal(0, self.context))

    def _unknown(self, atom: Atom | Op, side: int) -> z3.ArithRef:
        region = self.region
        source = atom if isinstance(atom, Op) else self._source(atom)
        key = atom, side if region.holds(source) else 0
        if key not in self.unknowns:
            x = self.unknowns[key] = z3.Int(f"x{len(self.unknowns)}", self.context)
            if isinstance(atom, Atom):
                low, high, _ = region.range(Poly.of(atom))
                self.solver.add(low <= x, x <= high)
            if isinstance(atom, Dim) and region.survey.ranges.at(source, source.args[0]).low >= 0:
                self.solver.add(x <= self._term(region.algebra.index(source.args[0], EXACTLY), side))
        return self.unknowns[key]

    def _source(self, atom: Atom) -> Op:
        if isinstance(atom, Leaf):
            return self.region.survey.source[atom.value]
        assert isinstance(atom, Dim) and atom.loop
        return atom.loop
