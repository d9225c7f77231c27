"""Range analysis: the numbers that each value and each array can hold in a run without errors.

The program is walked with ranges in place of numbers. A loop is walked until the ranges of its
carried values cover what it yields. One that keeps growing is taken from the trip count if it is an
accumulator. Otherwise it is widened to its type, and narrowed again to what the body then yields.
A loop remembers its ranges between visits and may change them only so often, so the work does not
multiply with the depth of nesting. An array has one range for all its elements at all times.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from chlorophyll.ir import UNSIGNED_WORD, Array, Block, Kind, Op, Operand, Program, Test, Type, Value
from chlorophyll.opt.facts import COMPARISONS, Facts
from chlorophyll.opt.intervals import EXACT, Range, add, exactly, multiply, spanning, subtract, whole
from chlorophyll.opt.stack import deep_stack

__all__ = ["Range", "Ranges", "analyse"]

PATIENCE = 40  # turns for which widening may be put off
LOOP_CHANGES = 60  # then a loop's carried values get the ranges of their types
SWEEPS = 5  # then the arrays that are written get the ranges of their types
CHAIN = 80  # the most additions that are followed from a yield back to its parameter
SHORT_LOOP = 64  # the most turns for which a recurrence is stepped through

_PURE = {*EXACT, *COMPARISONS, Kind.BOUND, Kind.MULSTEP}


@dataclass(frozen=True)
class Ranges:
    values: dict[Value, Range] = field(default_factory=dict)
    arguments: dict[Op, list[Range]] = field(default_factory=dict)
    contents: dict[Array, Range] = field(default_factory=dict)

    def __getitem__(self, x: Operand) -> Range:
        """Holds wherever the operand is visible."""
        return exactly(x) if isinstance(x, int) else self.values.get(x) or whole(x.type)

    def at(self, op: Op, x: Operand) -> Range:
        """The range of one of the op's arguments, narrowed by the tests that lead to the op."""
        return self.arguments[op][op.args.index(x)] if op in self.arguments else self[x]


@deep_stack()
def analyse(program: Program) -> Ranges:
    return _Analysis(program).run()


def _starting_contents(array: Array, low: int, high: int) -> Range:
    given = array.initial[low : high + 1]
    return spanning(given if high < len(array.initial) else (*given, 0))


def _within(range: Range, type: Type) -> Range:
    """What is passed to a value lies within its type, even where the analysis cannot see why."""
    if range.fits(type):
        return range
    return whole(type) if (part := range.meet(whole(type))).empty else part


def _widen(old: Range, new: Range, type: Type) -> Range:
    low = old.low if new.low >= old.low else 0 if new.low >= 0 else type.low
    bits = old.bits | new.bits
    return Range(low, old.high if new.high <= old.high else type.high, -(bits & -bits))


def _join(ways: Sequence[Sequence[Range]]) -> list[Range] | None:
    """The ranges where these ways meet, or None if there is no way."""
    if not ways:
        return None
    joined = list(ways[0])
    for way in ways[1:]:
        joined = [a.join(b) for a, b in zip(joined, way, strict=True)]
    return joined


class _Growth:
    """Takes each of a loop's ranges through the stages: joined, widened, narrowed, widened for good."""

    def __init__(self, params: Sequence[Value], held: list[Range]) -> None:
        self.params, self.held = params, held
        self.stages = [0] * len(held)
        self.growing = 0
        self.patience = PATIENCE

    def cover(self, needed: list[Range]) -> bool:
        """Updates the held ranges in place, and returns whether any changed."""
        before = list(self.held)
        growing = sum(not old.covers(new) for old, new in zip(before, needed, strict=True))
        # A chain of values, each fed by the last, settles one value a turn, and needs no widening.
        settling = growing < self.growing and self.patience > 0
        self.growing, self.patience = growing, self.patience - 1
        for i, (param, old, new) in enumerate(zip(self.params, before, needed, strict=True)):
            if old.covers(new):
                self.held[i] = new if self.stages[i] == 2 else old
            elif self.stages[i] == 0 or (self.stages[i] == 1 and settling):
                self.held[i], self.stages[i] = old.join(new), 0
            else:
                self.held[i] = _widen(old, new, param.type)
            self.stages[i] += self.held[i] != old
        return self.held != before


class _Analysis:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.facts = Facts()
        self.found = Ranges(contents={a: _starting_contents(a, 0, a.size - 1) for a in program.arrays()})
        self.written = {op.array for op in program.walk() if op.kind is Kind.STORE}
        self.sources = {result: op for op in program.walk() for result in op.results}
        self.read: dict[Array, Range] = {}  # what the first load of this sweep saw
        self.slices: dict[tuple[Array, int, int], Range] = {}
        self.changes: Counter[Op] = Counter()

    def run(self) -> Ranges:
        contents = self.found.contents
        for sweep in range(SWEEPS + 1):
            if sweep == SWEEPS:
                contents.update({array: whole(array.type) for array in contents if array in self.written})
            self.read = {}
            for body in (self.program.main, *self.program.functions.values()):
                self._block(body, [], [])
            stale = {array: seen for array, seen in self.read.items() if not seen.covers(contents[array])}
            if not stale:
                break
            if sweep:
                contents.update({a: _widen(seen, contents[a], a.type) for a, seen in stale.items()})
        return self.found

    def _define(self, values: Sequence[Value], ranges: Sequence[Range]) -> None:
        for value, range in zip(values, ranges, strict=False):
            self.facts[value] = self.found.values[value] = _within(range, value.type)

    def _block(self, block: Block, params: Sequence[Range], exits: list[list[Range]]) -> list[Range] | None:
        """The ranges of the yields, or None if no run gets that far. Adds to the ways out of a loop."""
        facts = self.facts
        self._define(block.params, params)
        with facts.scope():
            if all(self._op(op, exits) for op in block.ops):
                return [facts[x] for x in block.yields]
            return None

    def _op(self, op: Op, exits: list[list[Range]]) -> bool:
        """Returns whether a run can get past the op."""
        facts, kind = self.facts, op.kind
        args = self.found.arguments[op] = [facts[x] for x in op.args]
        if kind in _PURE:
            facts.record(op)
            for result in op.results:
                self.found.values[result] = facts[result]
        elif op.blocks:
            results = self._branch(op) if kind is Kind.IF else self._loop(op, args)
            if results is None:
                return False
            self._define(op.results, results)
        elif kind is Kind.EXIT:
            return self._exit(op, exits)
        elif op.promise:
            self._define(op.results, [Range(*op.promise)])
        elif kind is Kind.ASSUME:
            facts.learn(Test.NONZERO, op.args[0])
        elif kind is Kind.LOAD and op.array:
            self._define(op.results, [self._load(op.array, args[0]).wrap(op.results[0].type)])
        elif kind is Kind.STORE and op.array:
            contents = self.found.contents
            contents[op.array] = contents[op.array].join(args[1].wrap(op.array.type))
        return True

    def _load(self, array: Array, index: Range) -> Range:
        low, high = max(index.low, 0), min(index.high, array.size - 1)
        if array in self.written or low > high:
            self.read.setdefault(array, self.found.contents[array])
            return self.found.contents[array]
        if (array, low, high) not in self.slices:
            self.slices[array, low, high] = _starting_contents(array, low, high)
        return self.slices[array, low, high]

    def _branch(self, op: Op) -> list[Range] | None:
        ways = []
        for test, block in zip((op.test, op.test.opposite), op.blocks, strict=True):
            if self.facts.verdict(test, op.args[0]) is not False:
                with self.facts.scope():
                    self.facts.learn(test, op.args[0])
                    ways.append(self._block(block, [], []))
        return _join([way for way in ways if way is not None])

    def _exit(self, op: Op, exits: list[list[Range]]) -> bool:
        facts = self.facts
        verdict = facts.verdict(op.test, op.args[0])
        if verdict is not False:
            with facts.scope():
                facts.learn(op.test, op.args[0])
                exits.append([facts[x] for x in op.args[1:]])
        facts.learn(op.test.opposite, op.args[0])
        return not verdict

    def _loop(self, op: Op, args: list[Range]) -> list[Range] | None:
        body, counted = op.blocks[0], op.kind is Kind.REPEAT
        starts = args[counted:]
        last = args[0].wrap(UNSIGNED_WORD).high if counted else None
        held = [
            _within(self.found.values.get(p, start).join(start), p.type)
            for p, start in zip(body.params, starts, strict=True)
        ]
        growth = _Growth(body.params, held)
        while True:
            if self.changes[op] >= LOOP_CHANGES:
                held = [whole(param.type) for param in body.params]
            exits: list[list[Range]] = []
            yields = self._block(body, held, exits)
            if yields is None or self.changes[op] >= LOOP_CHANGES:
                break
            if not growth.cover(self._needed(body, starts, yields, last)):
                break
            _pass_along(body, held)
            self.changes[op] += 1
        return yields if counted else _join(exits)

    def _needed(self, body: Block, starts: list[Range], yields: list[Range], last: int | None) -> list[Range]:
        """What the parameters must cover, given what the body has just yielded."""
        needed = []
        for param, following, start, yielded in zip(body.params, body.yields, starts, yields, strict=True):
            reach = None
            if last is not None and not start.covers(yielded):
                reach = self._reach(param, following, start, last)
            needed.append(
                reach if reach and reach.fits(param.type) else _within(start.join(yielded), param.type)
            )
        return needed

    def _reach(self, param: Value, following: Operand, start: Range, turns: int) -> Range | None:
        """Where an accumulator, or a recurrence with a constant, can get in so many turns."""
        if step := self._offset(following, param, {}, CHAIN):
            return add(start, multiply(step, Range(0, turns)))
        op = self.facts.definitions.get(following)
        if not op or turns > SHORT_LOOP or op.kind not in EXACT or op.args[0] is not param:
            return None
        if not isinstance(constant := op.args[-1], int):
            return None
        reach = start
        for _ in range(turns):
            start = EXACT[op.kind](start, exactly(constant)).wrap(op.results[0].type)
            reach = reach.join(start)
        return reach

    def _offset(self, x: Operand, base: Value, seen: dict[Value, Range | None], depth: int) -> Range | None:
        """The range of x - base, modulo the size of base's type, if x is base plus other things."""
        if x is base:
            return exactly(0)
        if isinstance(x, int) or not depth or x.type.bits < base.type.bits or x not in self.sources:
            return None
        if x not in seen:
            seen[x] = self._offset_of_result(x, base, seen, depth - 1)
        return seen[x]

    def _offset_of_result(
        self, x: Value, base: Value, seen: dict[Value, Range | None], depth: int
    ) -> Range | None:
        op = self.sources[x]
        args, place = self.found.arguments.get(op), op.results.index(x)
        if args is None:
            return None
        if op.kind in (Kind.COPY, Kind.AT, Kind.BOUND):
            return self._offset(op.args[0], base, seen, depth)
        if op.kind in (Kind.ADD, Kind.SUB) and (left := self._offset(op.args[0], base, seen, depth)):
            return add(left, args[1]) if op.kind is Kind.ADD else subtract(left, args[1])
        if op.kind is Kind.ADD and (right := self._offset(op.args[1], base, seen, depth)):
            return add(right, args[0])
        if op.kind is Kind.IF:
            then, otherwise = (self._offset(block.yields[place], base, seen, depth) for block in op.blocks)
            return then.join(otherwise) if then and otherwise else None
        if op.kind is Kind.REPEAT and (start := self._offset(op.args[place + 1], base, seen, depth)):
            body = op.blocks[0]
            if step := self._offset(body.yields[place], body.params[place], {}, depth):
                return add(start, multiply(step, Range(1, args[0].wrap(UNSIGNED_WORD).high + 1)))
        return None


def _pass_along(body: Block, held: list[Range]) -> None:
    """Spreads ranges down a delay line at once, where walking the body would take a turn for each place."""
    places: dict[Operand, int] = {param: i for i, param in enumerate(body.params)}
    for order in (range(len(held)), reversed(range(len(held)))):
        for i in order:
            if (source := places.get(body.yields[i])) is not None and not held[i].covers(held[source]):
                held[i] = held[i].join(held[source])
