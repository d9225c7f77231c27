"""What is known about values at one point of a walk through the program.

A test that has passed narrows the value tested, the values that it was computed from, and the
difference between two values compared. Such knowledge lasts until the enclosing `scope` ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from chlorophyll.ir import Kind, Op, Operand, Test, Value
from chlorophyll.opt.intervals import EXACT, Range, add, exactly, invert, multiply_steps, subtract, whole

# Each comparison of x with y, as a test on x - y - offset.
COMPARISONS = {
    Kind.EQ: (Test.ZERO, 0),
    Kind.NE: (Test.NONZERO, 0),
    Kind.LT: (Test.NEGATIVE, 0),
    Kind.LE: (Test.NEGATIVE, 1),
}
LOOK_BACK = 4  # how many definitions deep a narrowing reaches

Subject = Value | tuple[Value, Value]  # a value, or the difference of two


class Facts:
    def __init__(self) -> None:
        self.definitions: dict[Operand, Op] = {}
        self._known: dict[Subject, Range] = {}
        self._undo: list[tuple[Subject, Range | None]] = []

    def __getitem__(self, x: Operand) -> Range:
        if isinstance(x, int):
            return Range(x, x, x)
        return self._known.get(x) or whole(x.type)

    def __setitem__(self, value: Value, range: Range) -> None:
        self._known[value] = range

    @contextmanager
    def scope(self) -> Iterator[None]:
        mark = len(self._undo)
        yield
        while len(self._undo) > mark:
            subject, before = self._undo.pop()
            if before:
                self._known[subject] = before
            else:
                del self._known[subject]

    def difference(self, x: Operand, y: Operand) -> Range:
        if x is y:
            return exactly(0)
        plain = subtract(self[x], self[y])
        if isinstance(x, Value) and isinstance(y, Value) and (learnt := self._known.get((x, y))):
            return _unless_empty(plain.meet(learnt), plain)
        return plain

    def exact(self, kind: Kind, args: tuple[Operand, ...]) -> Range:
        """The range of a pure op's only result, before it wraps."""
        if kind is Kind.SUB:
            return self.difference(*args)
        if rule := EXACT.get(kind):
            result = rule(*[self[x] for x in args])
            return result.passing(Test.NONNEGATIVE) if kind is Kind.MUL and args[0] is args[1] else result
        if kind is Kind.BOUND:
            allowed = Range(self[args[1]].low, self[args[2]].low)
            return _unless_empty(self[args[0]].meet(allowed), allowed)
        test, offset = COMPARISONS[kind]
        gap = subtract(self.difference(*args), exactly(offset))
        return Range(int(gap.passing(test.opposite).empty), int(not gap.passing(test).empty))

    def record(self, op: Op) -> None:
        """Takes in a pure op."""
        if op.kind is Kind.MULSTEP:
            s, t, a, steps = (self[x] for x in op.args)
            self._known.update(zip(op.results, multiply_steps(s, t, a, steps.low), strict=True))
            return
        self.define(op, self.exact(op.kind, op.args).wrap(op.results[0].type))

    def define(self, op: Op, range: Range) -> None:
        """Takes in a pure op whose only result has this range."""
        self._known[op.results[0]] = range
        self.definitions[op.results[0]] = op
        if op.kind is Kind.BOUND:
            self.narrow(op.args[0], Range(self[op.args[1]].low, self[op.args[2]].low))

    def verdict(self, test: Test, x: Operand) -> bool | None:
        """Whether x passes the test, if that is known."""
        range = self[x]
        if range.passing(test).empty:
            return False
        return True if range.passing(test.opposite).empty else None

    def learn(self, test: Test, x: Operand) -> None:
        """Takes it that x passes the test."""
        self.narrow(x, self[x].passing(test))

    def narrow(self, x: Operand, range: Range, depth: int = LOOK_BACK) -> None:
        if isinstance(x, int):
            return
        before = self[x]
        after = Range(max(before.low, range.low), min(before.high, range.high), before.mask)
        if after.empty or after == before:
            return
        self._set(x, after)
        if depth and (op := self.definitions.get(x)):
            self._narrow_operands(op, after, depth - 1)

    def _set(self, subject: Subject, range: Range) -> None:
        self._undo.append((subject, self._known.get(subject)))
        self._known[subject] = range

    def _narrow_operands(self, op: Op, result: Range, depth: int) -> None:
        kind, x, y = op.kind, op.args[0], op.args[-1]
        if kind in COMPARISONS:
            test, offset = COMPARISONS[kind]
            gap = subtract(self.difference(x, y), exactly(offset))
            gap = gap.passing(test if result.low else test.opposite)
            self._narrow_difference(x, y, add(gap, exactly(offset)), depth)
            if (kind is Kind.NE) == bool(result.low) and kind in (Kind.EQ, Kind.NE):
                self._exclude(x, self[y], depth)
        elif not self.exact(kind, op.args).fits(op.results[0].type):
            return
        elif kind in (Kind.COPY, Kind.AT, Kind.BOUND):
            self.narrow(x, result, depth)
        elif kind is Kind.NOT:
            self.narrow(x, invert(result), depth)
        elif kind is Kind.SUB:
            self._narrow_difference(x, y, result, depth)
        elif kind is Kind.ADD:
            self.narrow(x, subtract(result, self[y]), depth)
            self.narrow(y, subtract(result, self[x]), depth)
        elif kind is Kind.OR and result.low >= 0:
            self.narrow(x, Range(0, result.high), depth)
            self.narrow(y, Range(0, result.high), depth)
        elif kind is Kind.AND and result.low > 0 and self[x].low >= 0 and self[y].low >= 0:
            self.narrow(x, Range(result.low, self[x].high), depth)
            self.narrow(y, Range(result.low, self[y].high), depth)

    def _narrow_difference(self, x: Operand, y: Operand, gap: Range, depth: int) -> None:
        if gap.empty:
            return
        if isinstance(x, Value) and isinstance(y, Value):
            self._set((x, y), Range(gap.low, gap.high))
            self._set((y, x), Range(-gap.high, -gap.low))
        self.narrow(x, add(self[y], gap), depth)
        self.narrow(y, subtract(self[x], gap), depth)

    def _exclude(self, x: Operand, other: Range, depth: int) -> None:
        if other.low == other.high:
            low, high, _ = self[x]
            self.narrow(x, Range(low + (low == other.low), high - (high == other.low)), depth)


def _unless_empty(range: Range, fallback: Range) -> Range:
    """An empty range arises only where no run gets, and there any answer is true."""
    return fallback if range.empty else range
