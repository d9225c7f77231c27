"""Decides which values wait on the stacks, and shares words of memory among the others.

A lifetime is a set of points, held as the bits of an int, so two overlap if their AND is not zero.
There is a point at the start of each stretch and one after each op. Whatever is live across a call is
live at every point of the callee.

Values that are copied to one another become one variable if their lifetimes allow, and the copy goes.
Within a stretch a variable stays in hand from one mention to the next, shortest gaps first, as long
as the stacks have room. A variable that must be read from memory anywhere gets a slot.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from chlorophyll.ir import WORD, Array, Block, Builder, Kind, Op, Operand, Value
from chlorophyll.mapping.streamed.flow import End, Stretch, crowd, free_values

LONGEST_WAIT = 64  # in ops; it bounds the work of finding room for a gap


def assign_slots(functions: list[list[Stretch]], in_hand: int) -> dict[Stretch, Block]:
    """Each stretch as a block of plain SSA, which keeps variables in arrays of one word."""
    stretches = [stretch for function in functions for stretch in function]
    live_out = _live_out(functions)
    lifetimes = _lifetimes(functions, live_out)
    variables = _coalesce(stretches, lifetimes)
    plans = {stretch: _plan(stretch, variables, live_out[stretch], in_hand) for stretch in stretches}
    slots = _share(plans, lifetimes)
    return {stretch: _Rewriter(plan, variables, slots).stretch(stretch) for stretch, plan in plans.items()}


def _values(operands: Iterable[Operand]) -> list[Value]:
    return [x for x in operands if isinstance(x, Value)]


def _mentions(stretch: Stretch) -> Iterator[tuple[Sequence[Value], Sequence[Value]]]:
    """What is read and then defined by the stretch's start, by each of its ops, and by its end."""
    yield (), stretch.given + stretch.received
    yield from ((free_values(op), op.results) for op in stretch.ops)
    yield _values(stretch.left + stretch.passed), ()


def _live_out(functions: list[list[Stretch]]) -> dict[Stretch, set[Value]]:
    live_in: dict[Stretch, set[Value]] = {}
    defined: dict[Stretch, set[Value]] = {}
    live_out: dict[Stretch, set[Value]] = {}
    for function in functions:
        for stretch in function:
            live_in[stretch], defined[stretch], live_out[stretch] = set(), set(), set()
            for reads, writes in _mentions(stretch):
                live_in[stretch].update(value for value in reads if value not in defined[stretch])
                defined[stretch].update(writes)
        growing = True
        while growing:
            growing = False
            for stretch in reversed(function):
                new = set().union(*(live_in[other] for other in stretch.successors())) - live_out[stretch]
                live_out[stretch] |= new
                live_in[stretch] |= new - defined[stretch]
                growing |= bool(new)
    return live_out


def _lifetimes(functions: list[list[Stretch]], live_out: dict[Stretch, set[Value]]) -> dict[Value, int]:
    lifetimes: dict[Value, int] = defaultdict(int)
    extents: dict[Stretch | None, int] = {}  # by entry: the points of a function and of all that it calls
    start = 0
    for function in reversed(functions):
        extent = 0
        for stretch in function:
            mentions = list(_mentions(stretch))
            end = start + len(mentions) - 1
            called = extents[stretch.target] if stretch.end is End.CALL else 0
            extent |= called | (1 << end) - (1 << start)
            needed_until = dict.fromkeys(live_out[stretch], end)
            for value in live_out[stretch] if called else ():
                lifetimes[value] |= called
            for point, (reads, writes) in reversed(list(enumerate(mentions, start))):
                for value in writes:
                    lifetimes[value] |= (1 << needed_until.pop(value, point + 1)) - (1 << point)
                for value in reads:
                    needed_until.setdefault(value, point)
            for value, point in needed_until.items():
                lifetimes[value] |= (1 << point) - (1 << start)
            start = end
        extents[function[0]] = extent
    return lifetimes


class _Variables:
    """Sets of values, each named by one of its members."""

    def __init__(self) -> None:
        self.joined: dict[Value, Value] = {}

    def of(self, value: Value) -> Value:
        while value in self.joined:
            parent = self.joined[value]
            self.joined[value] = self.joined.get(parent, parent)  # halves the path
            value = parent
        return value

    def moves(self, copy: Op) -> list[tuple[Value, Operand]]:
        """The (variable, source) pairs of a COPY that still have work to do."""
        sources = (self.of(x) if isinstance(x, Value) else x for x in copy.args)
        pairs = zip(map(self.of, copy.results), sources, strict=True)
        return [(variable, source) for variable, source in pairs if variable is not source]


def _coalesce(stretches: list[Stretch], lifetimes: dict[Value, int]) -> _Variables:
    """Leaves each variable's lifetime under its name."""
    variables = _Variables()
    for stretch in sorted(stretches, key=lambda stretch: -stretch.heat):
        pairs = [zip(op.results, op.args, strict=True) for op in stretch.ops if op.kind is Kind.COPY]
        for result, source in (pair for copy in pairs for pair in copy):
            if isinstance(source, Value):
                one, other = variables.of(result), variables.of(source)
                if not lifetimes[one] & lifetimes[other]:
                    variables.joined[other] = one
                    lifetimes[one] |= lifetimes.pop(other)
    return variables


@dataclass(slots=True)
class _Plan:
    """Mentions are (position, variable), where the stretch's start is position 0 and its ops follow."""

    held: set[tuple[int, Value]] = field(default_factory=set)  # reads that find the variable in hand
    stored: set[tuple[int, Value]] = field(default_factory=set)  # definitions that go to memory
    in_memory: list[Value] = field(default_factory=list)  # a variable for each access to its slot


def _plan(stretch: Stretch, variables: _Variables, live_out: set[Value], in_hand: int) -> _Plan:
    gaps: list[tuple[int | None, int, Value, int | None]] = []  # from, to, variable, and where it was defined
    last: dict[Value, int] = {}
    defined: dict[Value, int] = {}
    for position, (reads, writes) in enumerate(_variable_mentions(stretch, variables)):
        for variable in reads:
            gaps.append((last.get(variable), position, variable, defined.get(variable)))
            last[variable] = position
        for variable in writes:
            last[variable] = defined[variable] = position
    plan, crowds = _Plan(), [0, *map(crowd, stretch.ops), 0]
    for start, end, variable, birth in sorted(gaps, key=lambda gap: gap[1] - (gap[0] or 0)):
        if start is not None and end - start <= LONGEST_WAIT:
            op = stretch.ops[end - 1] if end <= len(stretch.ops) else None
            inside = op is not None and any(variables.of(x) is variable for x in _used_inside(op))
            waits = range(start + 1, end + inside)
            if all(crowds[position] < in_hand for position in waits):
                plan.held.add((end, variable))
                for position in waits:
                    crowds[position] += 1
                continue
        plan.in_memory.append(variable)
        if birth is not None:
            plan.stored.add((birth, variable))
    wanted_later = set(map(variables.of, (*live_out, *stretch.passed)))
    plan.stored.update((birth, variable) for variable, birth in defined.items() if variable in wanted_later)
    plan.in_memory += [variable for variable in defined if variable in wanted_later]
    return plan


def _used_inside(op: Op) -> list[Value]:
    return free_values(replace(op, args=())) if op.blocks else []


def _variable_mentions(stretch: Stretch, variables: _Variables) -> Iterator[tuple[list[Value], list[Value]]]:
    """As `_mentions`, without what is in memory already or is copied to itself."""

    def named(values: Iterable[Value]) -> list[Value]:
        return list(dict.fromkeys(map(variables.of, values)))

    yield [], named(stretch.given)
    for op in stretch.ops:
        if op.kind is Kind.COPY:
            moves = variables.moves(op)
            yield named(_values(source for _, source in moves)), [variable for variable, _ in moves]
        else:
            yield named(free_values(op)), named(op.results)
    yield named(_values(stretch.left)), []


def _share(plans: dict[Stretch, _Plan], lifetimes: dict[Value, int]) -> dict[Value, Array]:
    """The busiest variables choose first, so that the last slots are the coldest."""
    heat: dict[Value, float] = defaultdict(float)
    for stretch, plan in plans.items():
        for variable in plan.in_memory:
            heat[variable] += stretch.heat
    taken: dict[Array, int] = {}
    slots = {}
    for variable in sorted(heat, key=lambda variable: -heat[variable]):
        free = (slot for slot, points in taken.items() if not points & lifetimes[variable])
        slot = slots[variable] = next(free, None) or Array("variable", WORD, 1)
        taken[slot] = taken.get(slot, 0) | lifetimes[variable]
    return slots


class _Rewriter:
    def __init__(self, plan: _Plan, variables: _Variables, slots: dict[Value, Array]) -> None:
        self.plan, self.variables, self.slots = plan, variables, slots
        self.hand: dict[Value, Operand] = {}
        self.code = Builder()

    def stretch(self, stretch: Stretch) -> Block:
        self.code.span = stretch.span
        for value in reversed(stretch.given):
            self.assign(0, value, value)
        for position, (reads, _) in list(enumerate(_variable_mentions(stretch, self.variables)))[1:]:
            for variable in reads:
                if (position, variable) not in self.plan.held:
                    self.hand.pop(variable, None)
            if position <= len(stretch.ops):
                self.op(position, stretch.ops[position - 1])
        left = tuple(map(self.take, stretch.left))
        return Block(stretch.given, tuple(self.code.ops), left)

    def op(self, position: int, op: Op) -> None:
        self.code.span = op.span
        if op.kind is Kind.COPY:
            self.copy(position, self.variables.moves(op))
            return
        args, outside = tuple(map(self.take, op.args)), set(free_values(op))
        blocks = tuple(self.inner(block, outside) for block in op.blocks)
        self.code.ops.append(replace(op, args=args, blocks=blocks))
        for result in reversed(op.results):
            self.assign(position, result, result)

    def inner(self, block: Block, outside: set[Value]) -> Block:
        """Reads from memory, wherever it is needed, a value from outside that is not in hand."""

        def operands(values: Sequence[Operand]) -> tuple[Operand, ...]:
            found = {x: self.peek(x) if x in outside else x for x in dict.fromkeys(values)}
            return tuple(found[x] for x in values)

        def body() -> Sequence[Operand]:
            for op in block.ops:
                args, blocks = operands(op.args), tuple(self.inner(each, outside) for each in op.blocks)
                self.code.ops.append(replace(op, args=args, blocks=blocks))
            return operands(block.yields)

        return replace(self.code.block(body), params=block.params)

    def copy(self, position: int, moves: list[tuple[Value, Operand]]) -> None:
        """No slot is written until all that is to be read from it has been."""
        known = {x: self.hand[x] for x in _values(source for _, source in moves) if x in self.hand}
        while moves:
            unread = {self.slots[x]: x for x in _values(source for _, source in moves) if x not in known}
            free = (move for move in moves if self.slots.get(move[0]) not in unread)
            variable, source = move = next(free, moves[0])
            moves.remove(move)
            for x in _values([unread.get(self.slots.get(variable), 0), source]):  # type: ignore[arg-type]
                known[x] = known[x] if x in known else self.load(x)
            self.assign(position, variable, known[source] if isinstance(source, Value) else source)

    def assign(self, position: int, value: Value, operand: Operand) -> None:
        variable = self.variables.of(value)
        self.hand[variable] = operand
        if (position, variable) in self.plan.stored:
            self.code.emit(Kind.STORE, [0, operand], array=self.slots[variable])

    def load(self, variable: Value) -> Value:
        return self.code.value(Kind.LOAD, 0, array=self.slots[variable])

    def peek(self, x: Operand) -> Operand:
        if isinstance(x, int):
            return x
        variable = self.variables.of(x)
        return self.hand[variable] if variable in self.hand else self.load(variable)

    def take(self, x: Operand) -> Operand:
        """As `peek`, and keeps it in hand."""
        operand = self.peek(x)
        if isinstance(x, Value):
            self.hand[self.variables.of(x)] = operand
        return operand
