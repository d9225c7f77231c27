"""Describes to Z3 an execution of an op: the turn of each loop round it, and the values that it sees.

Every constraint holds in any run without errors, and a value that is not understood is free within its range.
The tests and bounds checks on the way to an op count too: they keep an array's rows apart when counts are
not constant. That is sound because a step makes no access that the program would not have made.
"""

from collections.abc import Iterable

import z3

from chlorophyll.ir import UNSIGNED_WORD, Kind, Op, Operand, Program, Test, Value
from chlorophyll.ir.meaning import EXACT
from chlorophyll.opt.algebra import power_of_two
from chlorophyll.opt.counters import counters
from chlorophyll.opt.intervals import multiply
from chlorophyll.opt.question import Question
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.structure import Structure

RESOURCE_LIMIT = 2_000_000  # for one question
LONGEST_CHAIN = 60  # of definitions that are followed from a value
_LINEAR = (Kind.COPY, Kind.AT, Kind.BOUND, Kind.ADD, Kind.SUB)
_COMPARISONS = (Kind.EQ, Kind.NE, Kind.LT, Kind.LE)


class Setting(Structure):
    """What all the questions about some loops of a program share."""

    def __init__(self, program: Program, loops: Iterable[Op]) -> None:
        super().__init__(program)
        self.context, self.ranges = z3.Context(), analyse(program)
        self._changing = {op for loop in loops for op in loop.walk()}

    def varies(self, thing: Value | Op) -> bool:
        return (thing if isinstance(thing, Op) else self.source.get(thing)) in self._changing


class Executions(Question[Value | Op]):
    """Asking for a term adds to the solver what is known of it."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.varies, setting.context, RESOURCE_LIMIT)
        self.setting = setting

    def reach(self, op: Op, number: int) -> None:
        """Says that this execution gets to the op."""
        for frame in reversed(self.setting.path[op]):
            if frame.op.kind is Kind.IF:
                self.solver.add(_passes(frame.test, self.term(frame.op.args[0], number)))
            elif frame.op.kind is Kind.REPEAT:
                self.turn(frame.op, number)

    def turn(self, loop: Op, number: int) -> z3.ArithRef:
        return self.unknown(
            loop, number, lambda x: self.solver.add(x >= 0, x <= self.last_turn(loop, number))
        )

    def last_turn(self, loop: Op, number: int) -> z3.ArithRef:
        return self.term(loop.args[0], number) % (1 << UNSIGNED_WORD.bits)

    def term(self, x: Operand, number: int, depth: int = LONGEST_CHAIN) -> z3.ArithRef:
        if isinstance(x, int):
            return self.number(x)

        def describe(term: z3.ArithRef) -> None:
            self.confine(term, self.setting.ranges[x])
            source = self.setting.source.get(x)
            if source and depth and (exact := self._exact(x, source, number, depth - 1)) is not None:
                self.solver.add(term == exact + self.any_number() * (1 << x.type.bits))

        return self.unknown(x, number, describe)

    def _exact(self, x: Value, op: Op, number: int, depth: int) -> z3.ArithRef | None:
        """What the value is before it wraps, if that is understood."""
        if op.kind is Kind.REPEAT and (step := counters(op.blocks[0]).get(x)) is not None:
            start = op.args[1 + op.blocks[0].params.index(x)]
            return self.term(start, number, depth) + step * self.turn(op, number)
        if op.kind not in EXACT:
            return None
        terms = [self.term(arg, number, depth) for arg in op.args]
        if op.kind is Kind.BOUND:
            self.solver.add(terms[1] <= terms[0], terms[0] <= terms[2])
        if op.kind in _LINEAR:
            return EXACT[op.kind](*terms)
        if op.kind in _COMPARISONS:
            return z3.If(EXACT[op.kind](*terms), 1, 0)
        return self._scaled(op, terms)

    def _scaled(self, op: Op, terms: list[z3.ArithRef]) -> z3.ArithRef | None:
        ranges, type = [self.setting.ranges.at(op, x) for x in op.args], op.results[0].type
        match op.kind, op.args[-1]:
            case Kind.NOT, _:
                return -1 - terms[0]
            case Kind.MUL, factor if isinstance(factor, int) or multiply(*ranges).fits(type):
                return terms[0] * terms[1]
            case Kind.SHL | Kind.SHR, int(count) if 0 <= count < type.bits:
                return terms[0] * (1 << count) if op.kind is Kind.SHL else terms[0] / (1 << count)
            case Kind.AND, int(mask) if power_of_two(mask + 1):
                return terms[0] % (mask + 1)
            case Kind.DIV | Kind.REM, int(divisor) if divisor > 0 and ranges[0].low >= 0:
                return terms[0] / divisor if op.kind is Kind.DIV else terms[0] % divisor
        return None


def _passes(test: Test, x: z3.ArithRef) -> z3.BoolRef:
    return {Test.NONZERO: x != 0, Test.ZERO: x == 0, Test.NEGATIVE: x < 0, Test.NONNEGATIVE: x >= 0}[test]
