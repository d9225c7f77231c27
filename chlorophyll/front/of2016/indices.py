"""Knows the range of an index from those of the loop counters in it, and where a loop should be cut.

A loop's body is first lowered as a survey, which collects demands: that an index should stay between two
neighbouring boundaries. The loop is then cut wherever an index crosses one. Ranges are always sound, so
the cuts affect only how much is left to decide at run time.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from chlorophyll.front import limits
from chlorophyll.ir import Array, Kind, Op, Operand, Value
from chlorophyll.opt.intervals import EXACT, Range, exactly, whole

_STEADY = (Kind.ADD, Kind.SUB, Kind.MUL, Kind.DIV, Kind.SHL, Kind.SHR, Kind.NOT, Kind.BOUND)
_DEEPEST = 32  # ops of an index that are looked through

Demand = tuple[Operand, Sequence[int]]


@dataclass(eq=False)
class Counter:
    first: int
    end: int


class Indices:
    def __init__(self) -> None:
        self.counters: dict[Array | Value, Counter] = {}  # the variables being counted, and values read
        self.definitions: dict[Operand, Op] = {}
        self.demands: list[Demand] | None = None  # a list during a survey
        self.spare_pieces = limits.LOOP_PIECES

    @property
    def surveying(self) -> bool:
        return self.demands is not None

    @contextmanager
    def survey(self) -> Iterator[list[Demand]]:
        self.demands = []
        yield self.demands
        self.demands = None

    def stretches(self, index: Operand, boundaries: Sequence[int]) -> range:
        """Which stretches between the boundaries the index may lie in. Demands that it be just one."""
        if self.demands is not None and self.is_formula(index):
            self.demands.append((index, boundaries))
        low, high, _ = self.range(index)
        return range(bisect_right(boundaries, low), bisect_right(boundaries, high) + 1)

    def is_formula(self, x: Operand) -> bool:
        """Whether x is made of counters and constants, by ops that do not jump to and fro."""
        level = [x]
        for _ in range(_DEEPEST):
            ops = [self.definitions.get(y) for y in level if isinstance(y, Value) and y not in self.counters]
            if not all(op and op.kind in _STEADY for op in ops):
                return False
            level = list(dict.fromkeys(y for op in ops if op for y in op.args))
        return not level

    def pieces(self, counter: Counter, demands: list[Demand]) -> list[tuple[int, int]]:
        """The first value and the end of each piece. Uses up the counter."""
        first, end = counter.first, counter.end

        def whereabouts(turn: int) -> list[range]:
            counter.first, counter.end = turn, turn + 1
            return [self.stretches(*demand) for demand in demands]

        cuts = [first]
        while cuts[-1] < end:
            if len(cuts) - 1 > self.spare_pieces:
                self.spare_pieces = 0
                return [(first, end)]
            here, turns = whereabouts(cuts[-1]), range(cuts[-1] + 1, end)
            cuts.append(turns.start + bisect_right(turns, False, key=lambda turn: whereabouts(turn) != here))  # noqa: B023
        self.spare_pieces -= len(cuts) - 2
        return list(pairwise(cuts))

    def range(self, x: Operand) -> Range:
        return self._range(x, {}, _DEEPEST)

    def _range(self, x: Operand, known: dict[Value, Range], depth: int) -> Range:
        if isinstance(x, int):
            return exactly(x)
        if counter := self.counters.get(x):
            return Range(counter.first, counter.end - 1)
        op = self.definitions.get(x)
        if not op or not depth or (op.kind not in EXACT and op.kind is not Kind.BOUND):
            return whole(x.type)
        if x not in known:
            args = [self._range(y, known, depth - 1) for y in op.args]
            found = _bounded(*args) if op.kind is Kind.BOUND else EXACT[op.kind](*args)
            known[x] = whole(x.type) if found.empty else found.wrap(x.type)
        return known[x]


def _bounded(x: Range, low: Range, high: Range) -> Range:
    return Range(min(max(x.low, low.low), high.low), min(max(x.high, low.low), high.low))
