"""The stretch of a program that one statement is lifted out of, and what stays the same throughout it."""

from bisect import bisect_right
from functools import cached_property, reduce
from math import prod
from typing import NamedTuple

from chlorophyll.ir import WORD, Block, Kind, Op, Operand, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.polynomial import Atom, Capped, Dim, Leaf, Poly, When, in_order
from chlorophyll.opt.intervals import Range, add, exactly, multiply
from chlorophyll.opt.loops import free_values
from chlorophyll.opt.rewriter import is_harmless
from chlorophyll.opt.structure import Frame

_REPEATABLE = (*PURE, Kind.LOAD, Kind.IF)


class Refusal(Exception):
    """Why some work cannot go to the tile, in words for the user."""


class Slice(NamedTuple):
    """What cores need in order to compute some values ahead of a region."""

    ops: frozenset[Op] = frozenset()  # to be repeated
    dims: frozenset[Dim] = frozenset()  # of the region, on whose turns they depend
    inputs: frozenset[Value] = frozenset()  # from before the region

    def join(self, other: "Slice") -> "Slice":
        return Slice(self.ops | other.ops, self.dims | other.dims, self.inputs | other.inputs)


class Region:
    """From `anchor` to the end of the op in the same block that holds `site`."""

    def __init__(self, algebra: Algebra, anchor: Op, site: Op) -> None:
        self.algebra, self.survey, self.anchor, self.site = algebra, algebra.survey, anchor, site
        self.depth = len(self.survey.path[anchor])
        self.frames = self.frames_of(site)
        self.start = self.survey.position[anchor]
        self.end = self.survey.end[self.frames[0].op if self.frames else site]
        self.dims = tuple(algebra.dim(it.op) for it in self.frames if it.op.kind is Kind.REPEAT)
        self._slices: dict[Value, Slice | None] = {}
        self._most: dict[Dim, int] = {}
        self._lasts: dict[Dim, Poly] = {}
        self._whens: dict[Frame, When] = {}

    @property
    def ops(self) -> list[Op]:
        return self.survey.ops[self.start : self.end]

    @cached_property
    def may_stop(self) -> bool:
        """Whether a run may end or stay in the region, before the turns on which it would fail."""
        return any(op.reads_input or op.kind is Kind.LOOP for op in self.ops)

    def frames_of(self, op: Op) -> tuple[Frame, ...]:
        return self.survey.path[op][self.depth :]

    def holds(self, op: Op | None) -> bool:
        return op is not None and self.start <= self.survey.position[op] < self.end

    def varies(self, atom: Atom) -> bool:
        """Whether the atom is a turn of one of the region's loops, or of a loop made up for it."""
        return isinstance(atom, Dim) and (atom.loop is None or self.holds(atom.loop))

    def dims_in(self, poly: Poly) -> tuple[Dim, ...]:
        return in_order(filter(self.varies, poly.dims))

    def slice(self, x: Operand | Poly) -> Slice | None:
        """None if it needs input, or something that a loop carries."""
        if isinstance(x, int):
            return Slice()
        if isinstance(x, Poly):
            return _joined([self._slice_of_atom(atom) for atom in x.atoms])
        if x not in self._slices:
            self._slices[x] = self._slice_of_value(x)
        return self._slices[x]

    def _slice_of_atom(self, atom: Atom) -> Slice | None:
        if isinstance(atom, Leaf | When):
            return self.slice(atom.value)
        if isinstance(atom, Capped):
            return self.slice(atom.word)
        return Slice(dims=frozenset([atom])) if isinstance(atom, Dim) and self.varies(atom) else Slice()

    def _slice_of_value(self, x: Value) -> Slice | None:
        op = self.survey.source[x]
        if not self.holds(op):
            return Slice(inputs=frozenset([x]))
        if op.kind is Kind.REPEAT:
            counter = self.counter(x)
            return None if counter == self.algebra.leaf(x) else self.slice(counter)
        if any(inner.kind not in _REPEATABLE for inner in op.walk()):
            return None
        used = free_values(Block(ops=(op,)))
        return _joined([Slice(ops=frozenset([op])), *map(self.slice, used)])

    def counter(self, x: Value) -> Poly:
        return self.algebra.index(x, max(x.type.bits, WORD.bits))

    def is_fixed(self, x: Operand | Poly) -> bool:
        """Whether cores can compute it once, ahead of the region."""
        found = self.slice(x)
        return found is not None and not found.dims and not self.is_risky(found)

    def is_risky(self, found: Slice) -> bool:
        """Whether it holds an op that could fail, and that some turns skip or the input may not last for."""
        fallible = [op for op in found.ops if not is_harmless(op)]
        divides = any(
            it.kind in (Kind.DIV, Kind.REM) and not is_harmless(it) for op in fallible for it in op.walk()
        )
        return not all(map(self.is_certain, fallible)) or (divides and self.may_stop)

    def is_certain(self, op: Op) -> bool:
        """Whether the op runs on every turn of its loops, if it runs at all."""
        return all(it.op.kind is not Kind.LOOP and self.is_fixed(it.op.args[0]) for it in self.frames_of(op))

    def is_linear(self, index: Poly) -> bool:
        """Whether the index has a fixed start and a fixed stride for each loop."""
        straight = all(sum(map(self.varies, term)) <= 1 for term in index.terms)
        return straight and self.has_fixed_leaves(index)

    def has_fixed_leaves(self, poly: Poly) -> bool:
        return all(self.is_fixed(atom.value) for atom in poly.atoms if isinstance(atom, Leaf))

    def when(self, frame: Frame) -> When:
        if frame not in self._whens:
            x = frame.op.args[0]
            assert isinstance(x, Value)
            self._whens[frame] = When(next(self.algebra.ranks), frame.test, x, self.survey.position[frame.op])
        return self._whens[frame]

    def most(self, dim: Dim) -> int:
        """The most turns, given that subscripts stay within their bounds."""
        if dim not in self._most:
            open_ended = dim.loop and dim.last.number is None and self.holds(dim.loop)
            bounds = self.survey.inside(dim.loop) if dim.loop and open_ended else []
            self._most[dim] = min([dim.most, *(self._allowed(dim, op) for op in bounds)])
        return self._most[dim]

    def _allowed(self, dim: Dim, bound: Op) -> int:
        if bound.kind is not Kind.BOUND or not self._is_met_with_site(bound):
            return dim.most
        (_, low, high), index = bound.args, self.algebra.index(bound.args[0])
        assert isinstance(low, int) and isinstance(high, int)
        if dim not in index.dims or not self.has_fixed_leaves(index) or high - low >= WORD.high:
            return dim.most
        rows = any(index.stride(dim) == it.last + 1 and index.stride(it).number == 1 for it in index.dims)
        stride = index.stride(dim).number or rows  # a row has at least one element
        most = (high - low) // abs(stride) + 1 if stride else dim.most
        seen = self.may_stop and any(op.writes_output for op in self.ops)  # without its last row
        return most if seen else min(most, self._allowed_together(dim, index, high))

    def _allowed_together(self, dim: Dim, index: Poly, high: int) -> int:
        """Where one size gives all the counts and strides, as in `a[i * n + k]`, the array bounds it."""
        size, corner = (
            dim.last - dim.last.constant,
            index.replacing({it: it.last for it in self.dims_in(index)}),
        )
        leaf = size.atoms[0]
        if (
            size != Poly.of(leaf)
            or not isinstance(leaf, Leaf)
            or corner.atoms != (leaf,)
            or dim.last.constant > 0
        ):
            return dim.most
        if min(corner.keeping(bool).terms.values()) < 0 or not self._has_unit_step(index, dim):
            return dim.most

        def at(last: int) -> int:
            return corner.replacing({leaf: Poly.of(last - dim.last.constant)}).constant

        return max(bisect_right(range(dim.most), high, key=at), 1)

    def _has_unit_step(self, index: Poly, dim: Dim) -> bool:
        """Then the size is no more than the array's, and no product with it wraps."""
        return any(it.last == dim.last and index.stride(it).number == 1 for it in self.dims_in(index))

    def _is_met_with_site(self, op: Op) -> bool:
        branches = (frame for frame in self.frames_of(op) if frame.op.kind is Kind.IF)
        return self.is_certain(op) and all(frame in self.frames for frame in branches)

    def last(self, dim: Dim) -> Poly:
        """A count that is too large for the arrays is no error if the input ends first, so it is capped."""
        if dim not in self._lasts:
            self._lasts[dim] = dim.last
            if self.most(dim) < dim.most and self.may_stop:
                self._lasts[dim] = Poly.of(Capped(next(self.algebra.ranks), dim.last, 0, self.most(dim) - 1))
        return self._lasts[dim]

    def size(self, dims: tuple[Dim, ...]) -> int:
        return prod(map(self.most, dims))

    def dense(self, dims: tuple[Dim, ...]) -> Poly:
        """An index that gives each turn a place of its own, in order."""
        return reduce(lambda index, dim: index * self.most(dim) + dim, dims, Poly())

    def range(self, poly: Poly) -> Range:
        terms = poly.terms.items()
        products = (reduce(multiply, map(self._range_of, term), exactly(factor)) for term, factor in terms)
        return Range(*reduce(add, products, exactly(0))[:2])

    def _range_of(self, atom: Atom) -> Range:
        if isinstance(atom, Leaf):
            return self.survey.ranges[atom.value]
        if isinstance(atom, Capped):
            return Range(0, atom.cap)
        return Range(0, self.most(atom) - 1) if isinstance(atom, Dim) else Range(0, 1)


def _joined(slices: list[Slice | None]) -> Slice | None:
    found = [it for it in slices if it is not None]
    return reduce(Slice.join, found, Slice()) if len(found) == len(slices) else None


def length(span: Range) -> int:
    return span.high - span.low + 1
