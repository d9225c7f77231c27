"""Reads and writes distributed arrays, which are one IR array for each range.

Where the loop counters do not settle which range an index lies in, a tree of IFs does. The copies of a
ghost array overlap, and a store goes to every copy that holds the element.
"""

from collections.abc import Callable
from dataclasses import dataclass

from chlorophyll.front.emitter import Emitter
from chlorophyll.ir import BOOL, Array, Kind, Operand, Type
from chlorophyll.source import Place

Extent = tuple[int, int]  # a first index and an end


@dataclass(frozen=True)
class Part:
    start: int  # of the range that it owns, which lasts until the next part's
    first: int  # of the elements that it holds
    array: Array

    @property
    def end(self) -> int:
        return self.first + self.array.size

    def holds(self, low: int, high: int) -> bool:
        return self.first <= low and high < self.end


@dataclass(frozen=True, eq=False)
class Spread:
    parts: tuple[Part, ...]
    reach: dict[int, Extent] | None = None  # for a bare `ghost`: what is read at each part, by its start

    def owners(self, emit: Emitter, index: Operand) -> list[Part]:
        return [self.parts[k] for k in emit.indices.stretches(index, self._starts())]

    def load(self, emit: Emitter, index: Operand, near: Place | None) -> Operand:
        """`near` is the place of the copy that should be read."""
        type = self.parts[0].array.type

        def read(part: Part) -> Operand:
            return emit.value(Kind.LOAD, _within(emit, part, index), type=type, array=part.array)

        if copy := self._copy_at(emit, index, near):
            return read(copy)
        return _dispatch(emit, index, self._starts(), lambda k: read(self.parts[k]), type)

    def store(self, emit: Emitter, index: Operand, x: Operand) -> None:
        edges = sorted({edge for part in self.parts for edge in (part.first, part.end)})

        def write(k: int) -> Operand:
            for part in self.parts:
                if part.holds(edges[k], edges[k]):
                    emit.emit(Kind.STORE, [_within(emit, part, index), x], array=part.array)
            return 0

        _dispatch(emit, index, edges[1:-1], write, None)

    def _starts(self) -> list[int]:
        return [part.start for part in self.parts[1:]]

    def _copy_at(self, emit: Emitter, index: Operand, near: Place | None) -> Part | None:
        low, high, _ = emit.indices.range(index)
        there = [part for part in self.parts if near and part.array.span.place is near]
        if not there:
            return None
        if self.reach is not None and emit.indices.is_formula(index):
            nearest = next((part for part in reversed(there) if part.start <= low), there[0])
            if emit.indices.surveying:
                return nearest  # it will be made to hold what each piece reads
            first, end = self.reach.get(nearest.start, (low, high))
            self.reach[nearest.start] = min(first, low), max(end, high + 1)
        return next((part for part in there if part.holds(low, high) or emit.indices.surveying), None)


def _within(emit: Emitter, part: Part, index: Operand) -> Operand:
    if isinstance(index, int):
        return index - part.first
    shifted = emit.compute(Kind.SUB, index, part.first) if part.first else index
    return emit.compute(Kind.BOUND, shifted, 0, part.array.size - 1, array=part.array)


def _dispatch(
    emit: Emitter, index: Operand, boundaries: list[int], act: Callable[[int], Operand], type: Type | None
) -> Operand:
    """Emits `act(k)` for each stretch k between the boundaries that the index may lie in."""

    def among(stretches: range) -> Operand:
        if len(stretches) == 1:
            return act(stretches[0])
        middle = len(stretches) // 2
        below = emit.compute(Kind.LT, index, boundaries[stretches[middle] - 1], type=BOOL)
        arms = []
        for half in (stretches[:middle], stretches[middle:]):
            with emit.aside() as ops:
                arms.append((ops, among(half)))
        return emit.choose(below, arms, type)

    return among(emit.indices.stretches(index, boundaries))
