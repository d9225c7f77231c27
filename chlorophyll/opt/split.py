"""Cuts an array into the parts that its accesses can reach, where those parts do not overlap.

After unrolling, `table[3][x]` reads one row only. As an array of its own, that row can live in the
core that uses it. Elements that nothing reaches are dropped.
"""

from collections import defaultdict
from dataclasses import replace

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.opt.promote import MOST_ELEMENTS
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import Rewriter

Reach = tuple[int, int]  # the first and last index


def split_arrays(program: Program) -> Program:
    """Returns the very same program if no array falls apart."""
    if not program.arrays():
        return program
    ranges = analyse(program)
    reaches: defaultdict[Array, dict[Op, Reach]] = defaultdict(dict)
    for op in program.walk():
        if op.array and op.kind in (Kind.LOAD, Kind.STORE):
            index, last = ranges.at(op, op.args[0]), op.array.size - 1
            reaches[op.array][op] = min(max(index.low, 0), last), max(min(index.high, last), 0)
    splitter = _Splitter()
    for array, accesses in reaches.items():
        spans = _merged(list(accesses.values()))
        if not array.span.keep and _is_worth_it(array, spans):
            splitter.add(array, spans, accesses)
    return splitter.rewrite(program) if splitter.parts else program


def _merged(reaches: list[Reach]) -> list[Reach]:
    spans: list[Reach] = []
    for low, high in sorted(reaches):
        if spans and low <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], high)
        else:
            spans.append((low, high))
    return spans


def _is_worth_it(array: Array, spans: list[Reach]) -> bool:
    """Single elements become values, of which there must not be too many."""
    if len(spans) == 1:
        return 2 * (spans[0][1] + 1 - spans[0][0]) <= array.size
    return sum(low == high for low, high in spans) <= MOST_ELEMENTS


class _Splitter(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.parts: dict[Array, list[Array]] = {}
        self.targets: dict[Op, tuple[Array, int]] = {}  # the part, and where it began in the whole

    def add(self, array: Array, spans: list[Reach], accesses: dict[Op, Reach]) -> None:
        self.parts[array] = []
        owners = {}
        for low, high in spans:
            name, initial = f"{array.name}_{low}", array.initial[low : high + 1]
            self.parts[array].append(replace(array, name=name, size=high + 1 - low, initial=initial))
            owners.update(dict.fromkeys(range(low, high + 1), (self.parts[array][-1], low)))
        self.targets.update({op: owners[low] for op, (low, _) in accesses.items()})

    def visit(self, op: Op) -> None:
        if op in self.targets:
            part, start = self.targets[op]
            index, *stored = self.operands(op.args)
            index = self.value(Kind.BOUND, self.value(Kind.ADD, index, -start), 0, part.size - 1, array=part)
            self.bind(op.results, self.append(replace(op, array=part), [index, *stored]))
        elif op.kind is Kind.RESET and op.array in self.parts:
            for part in self.parts[op.array]:
                self.emit(Kind.RESET, array=part)
        else:
            super().visit(op)
