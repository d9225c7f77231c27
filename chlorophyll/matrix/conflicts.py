"""Asks Z3 whether lifting accesses out of a region could change what they read or leave behind.

A lifted access is also made on turns that a test skips, and on those that the input does not last for. So
unlike tune/steps/executions.py, this must not rely on the tests and bounds checks on the way to an access.
"""

from collections.abc import Callable, Sequence
from functools import partial

import z3

from chlorophyll.ir import Kind, Op
from chlorophyll.matrix.algebra import EXACTLY
from chlorophyll.matrix.polynomial import Atom, Dim, Leaf, Poly
from chlorophyll.matrix.region import Region
from chlorophyll.opt.question import Question, Turns, precedes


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
    return pair.is_possible(also(pair))


class _Pair(Question[Atom | Op]):
    """Two accesses in one pass through a region. An Op stands for the turn of a loop that has no count."""

    def __init__(self, region: Region, *accesses: Op) -> None:
        super().__init__(lambda atom: region.holds(_source(region, atom)))
        self.region, self.accesses = region, accesses

    def element(self, side: int) -> z3.ArithRef:
        return self._value(self.accesses[side], side)

    def in_order(self) -> z3.BoolRef:
        paths = zip(*map(self.region.frames_of, self.accesses), strict=False)
        loops = [one.op for one, other in paths if one == other and one.op.kind is not Kind.IF]
        turns = [self.region.algebra.dim(loop) if loop.kind is Kind.REPEAT else loop for loop in loops]

        def time(side: int) -> Turns:
            position = self.number(self.region.survey.position[self.accesses[side]])
            return [*(self._atom(turn, side) for turn in turns), position]

        return precedes(time(0), time(1))

    def apart(self, dims: Sequence[Dim]) -> z3.BoolRef:
        return z3.Or([self._atom(dim, 0) != self._atom(dim, 1) for dim in dims])

    def _value(self, op: Op, side: int) -> z3.ArithRef:
        """Of the op's first argument: an index, or the last turn of a loop."""
        terms = self.region.algebra.index(op.args[0], EXACTLY).terms
        return self.total((n, [self._atom(atom, side) for atom in term]) for term, n in terms.items())

    def _atom(self, atom: Atom | Op, side: int) -> z3.ArithRef:
        return self.unknown(atom, side, partial(self._describe, atom, side))

    def _describe(self, atom: Atom | Op, side: int, x: z3.ArithRef) -> None:
        region, source = self.region, _source(self.region, atom)
        if isinstance(atom, Atom):
            self.confine(x, region.range(Poly.of(atom)))
        if isinstance(atom, Dim) and region.survey.ranges.at(source, source.args[0]).low >= 0:
            self.solver.add(x <= self._value(source, side))


def _source(region: Region, atom: Atom | Op) -> Op:
    if isinstance(atom, Op):
        return atom
    if isinstance(atom, Leaf):
        return region.survey.source[atom.value]
    assert isinstance(atom, Dim) and atom.loop
    return atom.loop
