"""Flattens a program into stretches of ops joined by jumps.

The back end keeps values on its stacks through a conditional or a loop, which is far cheaper than
passing them through memory. So such an op stays whole unless it holds a call, is long, or needs many
values at once. The rest become stretches.

Between stretches a value is a variable: a COPY, which here assigns all its results at once, may
define it more than once. The stacks carry nothing from one stretch to the next but `given` and `left`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from chlorophyll.ir import WORD, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.mapping.costs import turns
from chlorophyll.source import NOWHERE, Span

STACK_ARGUMENTS = 3  # how many arguments of a call, or results, travel on the stack
HOTTEST = 1e30
LONGEST = 400  # ops in a stretch, so that a program too big for the chip is soon known to be


class End(Enum):
    """How a stretch ends."""

    JUMP = auto()  # to `next`
    IF_ZERO = auto()  # to `target` if the value left is zero, else to `next`
    IF_NONNEGATIVE = auto()
    CALL = auto()  # to `target`, with the address of `next` on top of the values left
    RETURN = auto()  # to the address that is left on top
    HALT = auto()


@dataclass(slots=True, eq=False)
class Stretch:
    heat: float  # a guess at how often it runs
    span: Span
    given: tuple[Value, ...] = ()  # on the stack at its start, the top last
    received: tuple[Value, ...] = ()  # the variables that a call or a return has just set
    ops: list[Op] = field(default_factory=list)
    left: tuple[Operand, ...] = ()  # on the stack at its end
    passed: tuple[Value, ...] = ()  # the variables that its call or return hands over
    end: End = End.HALT
    next: Stretch | None = None
    target: Stretch | None = None

    def successors(self) -> list[Stretch]:
        """Those in the same function."""
        others = [self.next] if self.end is End.CALL else [self.next, self.target]
        return [other for other in others if other]


@dataclass(frozen=True, slots=True)
class Limits:
    """What an op may hold and yet stay whole."""

    ops: int
    values: int


@dataclass(frozen=True, slots=True, eq=False)
class _Function:
    entry: Stretch
    params: tuple[Value, ...]
    results: tuple[Value, ...]  # those that do not travel on the stack


def flatten(program: Program, limits: Limits) -> list[list[Stretch]]:
    """The stretches of main and of each function that it reaches, entry first, callers before callees."""
    bodies = {"": program.main, **program.functions}
    functions: dict[str, _Function] = {}
    flattened = []
    for name in reversed(program.callees_first()):
        if not name or name in functions:
            flattener = _Flattener(program, limits, functions)
            flattened.append(flattener.function(bodies[name], functions.get(name)))
    return flattened


def free_values(op: Op) -> list[Value]:
    """The values that an op and all that is inside it take from outside, in order of first use."""
    used = [x for x in op.args if isinstance(x, Value)]
    for block in op.blocks:
        own = {*block.params, *(result for inner in block.ops for result in inner.results)}
        inside = [*(x for inner in block.ops for x in free_values(inner)), *block.yields]
        used += [x for x in inside if isinstance(x, Value) and x not in own]
    return list(dict.fromkeys(used))


def crowd(op: Op) -> int:
    """The most values made inside an op that are live at once, loop counts included."""
    most = 0
    for block in op.blocks:
        own = {*block.params, *(result for inner in block.ops for result in inner.results)}
        live = own.intersection(block.yields)
        most = max(most, len(block.yields))
        for inner in reversed(block.ops):
            live.difference_update(inner.results)
            live.update(own.intersection(free_values(inner)))
            passed = set(inner.args) if inner.blocks else set()
            most = max(most, len(live), len(live - passed) + crowd(inner))
    return max(most + (op.kind is Kind.REPEAT), len(op.results)) if op.blocks else 0


def _inside(op: Op) -> Iterator[Op]:
    return (inner for block in op.blocks for inner in block.walk())


def _stays_whole(op: Op, limits: Limits) -> bool:
    for count, inner in enumerate(_inside(op)):
        if count == limits.ops or inner.kind is Kind.CALL or _is_endless(inner):
            return False
    return not _is_endless(op) and crowd(op) <= limits.values


def _is_endless(op: Op) -> bool:
    return op.kind is Kind.LOOP and all(inner.kind is not Kind.EXIT for inner in op.blocks[0].ops)


class _Flattener:
    def __init__(self, program: Program, limits: Limits, functions: dict[str, _Function]) -> None:
        self.program, self.limits, self.functions = program, limits, functions
        self.stretches: list[Stretch] = []
        self.span = NOWHERE

    def function(self, body: Block, function: _Function | None) -> list[Stretch]:
        self.span = body.ops[0].span if body.ops else NOWHERE
        if function is None:
            self.stretches.append(self.new(1.0))
            self.ops(body.ops)
            return self.stretches
        link = Value(name="link")
        self.stretches.append(function.entry)
        self.here.given, self.here.span = (*body.params[:STACK_ARGUMENTS], link), self.span
        self.here.received = function.params
        self.copy(body.params[STACK_ARGUMENTS:], function.params)
        self.ops(body.ops)
        self.copy(function.results, body.yields[STACK_ARGUMENTS:])
        self.here.left, self.here.end = (*body.yields[:STACK_ARGUMENTS], link), End.RETURN
        self.here.passed = function.results
        return self.stretches

    @property
    def here(self) -> Stretch:
        return self.stretches[-1]

    def new(self, heat: float) -> Stretch:
        return Stretch(min(heat, HOTTEST), self.span)

    def compute(self, kind: Kind, *args: Operand) -> Value:
        result = Value()
        self.here.ops.append(Op(kind, args, (result,), span=self.span))
        return result

    def copy(self, variables: Sequence[Value], values: Sequence[Operand]) -> None:
        if variables:
            self.here.ops.append(Op(Kind.COPY, tuple(values), tuple(variables), span=self.span))

    def jump(self, to: Stretch, then: Stretch) -> None:
        """Ends the open stretch, and opens `then`."""
        self.here.end, self.here.next = End.JUMP, to
        self.stretches.append(then)

    def branch(self, test: Test, x: Operand, passed: Stretch, failed: Stretch, then: Stretch) -> None:
        """The chip branches only on zero and on a clear sign, and it is best to fall into `then`."""
        if test in (Test.NONZERO, Test.NEGATIVE):
            test, passed, failed = test.opposite, failed, passed
        if test is Test.NONNEGATIVE and passed is then:
            x, passed, failed = self.compute(Kind.NOT, x), failed, passed
        self.here.end = End.IF_ZERO if test is Test.ZERO else End.IF_NONNEGATIVE
        self.here.left, self.here.target, self.here.next = (x,), passed, failed
        self.stretches.append(then)

    def ops(self, ops: Sequence[Op]) -> None:
        for op in ops:
            self.span = op.span
            if len(self.here.ops) >= LONGEST:
                self.jump(after := self.new(self.here.heat), after)
            if op.kind is Kind.CALL:
                self.call(op)
            elif not op.blocks or _stays_whole(op, self.limits):
                self.here.ops.append(op)
            else:
                {Kind.IF: self.choice, Kind.LOOP: self.loop, Kind.REPEAT: self.repeat}[op.kind](op)

    def call(self, op: Op) -> None:
        if op.callee not in self.functions:
            params, results = (tuple(Value() for _ in xs[STACK_ARGUMENTS:]) for xs in (op.args, op.results))
            self.functions[op.callee] = _Function(self.new(0.0), params, results)
        callee, after = self.functions[op.callee], self.new(self.here.heat)
        callee.entry.heat += self.here.heat
        self.copy(callee.params, op.args[STACK_ARGUMENTS:])
        self.here.left, self.here.end = op.args[:STACK_ARGUMENTS], End.CALL
        self.here.passed, self.here.target, self.here.next = callee.params, callee.entry, after
        self.stretches.append(after)
        after.given, after.received = op.results[:STACK_ARGUMENTS], callee.results
        self.copy(op.results[STACK_ARGUMENTS:], callee.results)

    def choice(self, op: Op) -> None:
        heat, test, (first, second) = self.here.heat, op.test, op.blocks
        if test is Test.ZERO or (test is not Test.NONZERO and len(first.ops) < len(second.ops)):
            test, first, second = test.opposite, second, first
        one, other, after = self.new(heat / 2), self.new(heat / 2), self.new(heat)
        self.branch(test, op.args[0], one, other, one)
        for block, then in (first, other), (second, after):
            self.ops(block.ops)
            self.span = op.span
            self.copy(op.results, block.yields)
            self.jump(after, then)

    def loop(self, op: Op) -> None:
        body, heat = op.blocks[0], self.here.heat
        head, after = self.new(heat * turns(op)), self.new(heat)
        self.copy(body.params, op.args)
        self.jump(head, head)
        ways_out = []
        for inner in body.ops:
            if inner.kind is not Kind.EXIT:
                self.ops([inner])
                continue
            self.span = inner.span
            way_out, stay = self.new(heat), self.new(head.heat)
            self.branch(inner.test, inner.args[0], way_out, stay, stay)
            ways_out.append((way_out, inner.args[1:]))
        self.span = op.span
        self.copy(body.params, body.yields)
        onward = head
        for way_out, results in ways_out:
            self.jump(onward, way_out)
            self.copy(op.results, results)
            onward = after
        self.jump(onward, after)

    def repeat(self, op: Op) -> None:
        """A count that is known to be small runs down to -1, since the chip can branch back on that."""
        body, heat, last = op.blocks[0], self.here.heat, op.args[0]
        head, after, count = self.new(heat * turns(op)), self.new(heat), Value(name="count")
        small = isinstance(last, int) and last >= 0
        if not small:
            last = WORD.wrap(last + 1) if isinstance(last, int) else self.compute(Kind.ADD, last, 1)
        self.copy((*body.params, count), (*op.args[1:], last))
        self.jump(head, head)
        self.ops(body.ops)
        self.span = op.span
        self.copy(body.params, body.yields)
        self.copy((count,), (self.compute(Kind.ADD, count, -1),))
        self.branch(Test.NONNEGATIVE if small else Test.NONZERO, count, head, after, after)
        self.copy(op.results, body.params)
