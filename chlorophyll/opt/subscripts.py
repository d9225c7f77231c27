"""Subscripts as sums of multiples of loop turns, and of values that are not understood further."""

from collections.abc import Iterable
from typing import NamedTuple

from chlorophyll.ir import UNSIGNED_WORD, WORD, Array, Kind, Op, Operand, Program, Value
from chlorophyll.opt.algebra import power_of_two
from chlorophyll.opt.counters import counters
from chlorophyll.opt.intervals import Range
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import Rewriter, with_turn

Atom = Op | Value  # a REPEAT stands for the number of turns that it has finished
MOST_ATOMS = 6


class Sum(NamedTuple):
    factors: dict[Atom, int]
    constant: int = 0

    def plus(self, other: "Sum") -> "Sum":
        factors = self.factors | {atom: self.factors.get(atom, 0) + n for atom, n in other.factors.items()}
        return Sum({atom: n for atom, n in factors.items() if n}, self.constant + other.constant)

    def times(self, factor: int) -> "Sum":
        return Sum({atom: n * factor for atom, n in self.factors.items() if factor}, self.constant * factor)


class Subscripts:
    """Each sum is exact: it is only kept where the ranges show that nothing wraps."""

    def __init__(self, program: Program) -> None:
        self.ranges = analyse(program)
        self.sums: dict[Value, Sum] = {}
        self.masks: dict[Operand, tuple[Sum, int]] = {}
        for op in program.walk():
            if op.kind is Kind.REPEAT:
                steps = counters(op.blocks[0])
                for param, start in zip(op.blocks[0].params, op.args[1:], strict=True):
                    if steps.get(param):
                        self._keep(param, self[start].plus(Sum({op: steps[param]})))
            elif op.kind is Kind.AND and isinstance(mask := op.args[1], int) and power_of_two(mask + 1):
                if op.results[0].type.high >= mask:
                    self.masks[op.results[0]] = self[op.args[0]], mask
            elif found := self._result(op):
                self._keep(op.results[0], found)

    def __getitem__(self, x: Operand) -> Sum:
        return Sum({}, x) if isinstance(x, int) else self.sums.get(x) or Sum({x: 1})

    def cyclic(self, index: Operand, array: Array) -> Sum | None:
        """A sum that equals the index modulo the array's size, if the index is masked to that size."""
        total, mask = self.masks.get(index, (None, 0))
        return total if mask == array.size - 1 else None

    def range(self, total: Sum) -> Range:
        low = high = total.constant
        for atom, factor in total.factors.items():
            if isinstance(atom, Value):
                ends = self.ranges[atom][:2]
            else:
                ends = 0, self.ranges.at(atom, atom.args[0]).wrap(UNSIGNED_WORD).high
            low, high = low + min(factor * end for end in ends), high + max(factor * end for end in ends)
        return Range(low, high)

    def _keep(self, value: Value, total: Sum) -> None:
        if len(total.factors) <= MOST_ATOMS and self.range(total).fits(value.type):
            self.sums[value] = total

    def _result(self, op: Op) -> Sum | None:
        match op.kind, op.args:
            case Kind.COPY | Kind.BOUND, (x, *_):
                return self[x]
            case Kind.ADD | Kind.SUB, (x, y):
                return self[x].plus(self[y].times(1 if op.kind is Kind.ADD else -1))
            case Kind.MUL, (x, int(factor)):
                return self[x].times(factor)
            case Kind.SHL, (x, int(count)) if 0 <= count < op.results[0].type.bits:
                return self[x].times(1 << count)
        return None


class Indexer(Rewriter):
    """A copy that can compute sums. Each loop that they mention gets a count of its turns."""

    def __init__(self, sums: Iterable[Sum]) -> None:
        super().__init__()
        atoms = (atom for total in sums for atom in total.factors)
        self.turns = {atom: Value(WORD, "turn") for atom in atoms if isinstance(atom, Op)}

    def index(self, total: Sum, array: Array, cyclic: bool = False) -> Operand:
        index: Operand = 0
        for atom, factor in total.factors.items():
            x = self.operand(atom if isinstance(atom, Value) else self.turns[atom])
            index = self.value(Kind.ADD, index, self.value(Kind.MUL, x, factor))
        index = self.value(Kind.ADD, index, total.constant)
        if cyclic:
            return self.value(Kind.AND, index, array.size - 1)
        return self.value(Kind.BOUND, index, 0, array.size - 1, array=array)

    def visit(self, op: Op) -> None:
        self.visit_as(op, op)

    def visit_as(self, original: Op, op: Op) -> None:
        """Copies `op`, which stands for an op of the original program."""
        turn = self.turns.get(original)
        super().visit(with_turn(op, turn) if turn else op)
