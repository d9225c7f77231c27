"""Describes to Z3 an execution of an op: the turn of each loop round it, and the values that it sees.

Several executions, told apart by a number, can stand in one formula. What is defined outside the loops
being changed is the same for all of them. Every constraint holds in any run without errors, and a value that
is not understood is free within its range. So "impossible" is a proof, and "possible" may be too cautious.

`opt/dependence.py` answers the passes' quick questions from linear subscripts. This also knows the tests
and bounds checks on the way to an op, which keep an array's rows apart when counts are not constant.
"""

from collections.abc import Iterable

import z3

from chlorophyll.ir import UNSIGNED_WORD, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.ir.meaning import EXACT
from chlorophyll.opt.algebra import power_of_two
from chlorophyll.opt.counters import counters
from chlorophyll.opt.intervals import multiply
from chlorophyll.opt.ranges import analyse

RESOURCE_LIMIT = 2_000_000  # for one question
LONGEST_CHAIN = 60  # of definitions that are followed from a value
_LINEAR = (Kind.COPY, Kind.AT, Kind.BOUND, Kind.ADD, Kind.SUB)
_COMPARISONS = (Kind.EQ, Kind.NE, Kind.LT, Kind.LE)


class Setting:
    """What all the questions about some loops of a program share."""

    def __init__(self, program: Program, loops: Iterable[Op]) -> None:
        self.context = z3.Context()  # of its own, so that earlier steps cannot sway a limited search
        self.ranges = analyse(program)
        self.sources: dict[Value, Op] = {}  # of results and of parameters
        self.owners: dict[Op, tuple[Op, Block]] = {}
        for op in program.walk():
            self.sources.update(dict.fromkeys(op.results, op))
            for block in op.blocks:
                self.sources.update(dict.fromkeys(block.params, op))
                self.owners.update(dict.fromkeys(block.ops, (op, block)))
        self.inside = {op for loop in loops for op in loop.walk()}


class Executions:
    """One question. Asking for a term adds to the solver what is known of it."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.solver = z3.SimpleSolver(ctx=setting.context)
        self.solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)
        self.terms: dict[tuple[Value | Op, int], z3.ArithRef] = {}
        self.unknowns = 0

    def reach(self, op: Op, number: int) -> None:
        """Says that this execution gets to the op."""
        while op in self.setting.owners:
            op, block = self.setting.owners[op]
            if op.kind is Kind.IF:
                test = op.test if block is op.blocks[0] else op.test.opposite
                self.solver.add(_passes(test, self.term(op.args[0], number)))
            elif op.kind is Kind.REPEAT:
                self.turn(op, number)

    def turn(self, loop: Op, number: int) -> z3.ArithRef:
        key = self._key(loop, loop, number)
        if key not in self.terms:
            turn = self.terms[key] = self._unknown()
            self.solver.add(turn >= 0, turn <= self.last_turn(loop, number))
        return self.terms[key]

    def last_turn(self, loop: Op, number: int) -> z3.ArithRef:
        return self.term(loop.args[0], number) % (1 << UNSIGNED_WORD.bits)

    def term(self, x: Operand, number: int, depth: int = LONGEST_CHAIN) -> z3.ArithRef:
        if isinstance(x, int):
            return z3.IntVal(x, self.setting.context)
        source = self.setting.sources.get(x)
        key = self._key(x, source, number)
        if key not in self.terms:
            term = self.terms[key] = self._unknown()
            low, high, _ = self.setting.ranges[x]
            self.solver.add(low <= term, term <= high)
            if source and depth and (exact := self._exact(x, source, number, depth - 1)) is not None:
                self.solver.add(term == exact + self._unknown() * (1 << x.type.bits))
        return self.terms[key]

    def _key(self, thing: Value | Op, source: Op | None, number: int) -> tuple[Value | Op, int]:
        return thing, number if source in self.setting.inside else 0

    def _unknown(self) -> z3.ArithRef:
        self.unknowns += 1
        return z3.Int(f"x{self.unknowns}", self.setting.context)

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
