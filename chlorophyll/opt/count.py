"""Turns a LOOP whose number of turns is known on entry into a REPEAT, which the chip counts for free.

The loop must have one EXIT. With `head` the ops before it and `tail` those after,

    LOOP {head; EXIT; tail}     becomes     IF it enters {REPEAT {head; tail}}; head

or just REPEAT {head} if there is no tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from chlorophyll.ir import UNSIGNED_WORD, WORD, Block, Kind, Op, Operand, Program, Test, Type, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.algebra import power_of_two
from chlorophyll.opt.constants import Known, evaluate_known
from chlorophyll.opt.counters import counters, offsets
from chlorophyll.opt.folder import Folder
from chlorophyll.opt.intervals import Range, add, exactly
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import copies, count_ops, defined_in, exits_of, fresh, is_harmless

LONGEST_HEAD = 12  # ops that may be written twice
LONGEST_TRIAL = 2000  # ops evaluated to count the turns of one loop


def count_loops(program: Program) -> Program:
    """Returns the very same program if no loop has a chance."""
    if not any(op.kind is Kind.LOOP and _split(op.blocks[0]) for op in program.walk()):
        return program
    return _Counter(program, analyse(program)).rewrite(program)


@dataclass(frozen=True)
class _Parts:
    body: Block
    head: tuple[Op, ...]
    exit: Op
    tail: tuple[Op, ...]
    control: tuple[Op, ...]  # the pure ops that the exit's test depends on, over any number of turns


@dataclass(frozen=True)
class _Race:
    """The loop goes on while `runner`, which moves by `step` each turn, is short of `limit`."""

    runner: Value
    step: int
    limit: Operand
    kind: Kind  # LT: short of the limit; LE: not beyond it; NE: not on it


def _split(body: Block) -> _Parts | None:
    exits = exits_of(body)
    if len(exits) != 1:
        return None
    place = body.ops.index(exits[0])
    head, tail = body.ops[:place], body.ops[place + 1 :]
    if tail and count_ops(Block(ops=head)) > LONGEST_HEAD:
        return None
    sources: dict[Operand, Op] = {result: op for op in body.ops for result in op.results}
    following: dict[Operand, Operand] = dict(zip(body.params, body.yields, strict=True))
    needed, waiting = set(), [exits[0].args[0]]
    while waiting:
        if (x := waiting.pop()) in needed:
            continue
        needed.add(x)
        if x in sources and sources[x].kind not in PURE:
            return None
        waiting += sources[x].args if x in sources else [following.get(x, x)]
    return _Parts(body, head, exits[0], tail, tuple(op for op in body.ops if needed.intersection(op.results)))


def _race(parts: _Parts) -> _Race | None:
    body, flag, going = parts.body, parts.exit.args[0], parts.exit.test.opposite
    test = next((op for op in parts.head if flag in op.results), None)
    kind: Kind
    if test and test.kind in (Kind.LT, Kind.LE, Kind.EQ, Kind.NE) and going in (Test.NONZERO, Test.ZERO):
        kind, (low, high) = test.kind, test.args
        if going is Test.ZERO:
            kind = {Kind.LT: Kind.LE, Kind.LE: Kind.LT, Kind.EQ: Kind.NE, Kind.NE: Kind.EQ}[kind]
            low, high = high, low
    else:
        kind, low, high = {
            Test.NONZERO: (Kind.NE, flag, 0),
            Test.ZERO: (Kind.EQ, flag, 0),
            Test.NEGATIVE: (Kind.LT, flag, 0),
            Test.NONNEGATIVE: (Kind.LE, 0, flag),
        }[going]
    found, steps, varying = offsets(body), counters(body), defined_in(body)
    for op in parts.control:
        if is_harmless(op) and not varying.intersection(op.args) and op in parts.head:
            varying.difference_update(op.results)
    for runner, limit, direction in ((low, high, 1), (high, low, -1)):
        if isinstance(runner, Value) and runner in found and limit not in varying and kind is not Kind.EQ:
            param = found[runner][0]
            step = steps.get(param, 0)
            if runner.type.bits == param.type.bits and (
                abs(step) == 1 if kind is Kind.NE else step * direction > 0
            ):
                return _Race(runner, step, limit, kind)
    return None


def _try_out(parts: _Parts, known: Known) -> int | None:
    """How often the exit is passed, found by running the ops that control it on constants."""
    body = parts.body
    head = [op for op in parts.control if op in parts.head]
    tail = parts.control[len(head) :]
    for turns in range(LONGEST_TRIAL // (len(parts.control) + len(body.params) + 1)):
        flag = parts.exit.args[0]
        if not all(evaluate_known(op, known) for op in head) or not isinstance(
            number := known.get(flag, flag), int
        ):
            return None
        if parts.exit.test.passes(number):
            return turns
        if not all(evaluate_known(op, known) for op in tail):
            return None
        known.update(zip(body.params, [known.get(x, x) for x in body.yields], strict=True))
    return None


class _Counter(Folder):
    def impure(self, op: Op, args: tuple[Operand, ...]) -> Sequence[Operand]:
        parts = _split(op.blocks[0]) if op.kind is Kind.LOOP else None
        code = parts and (self._by_formula(op, parts, args) or self._by_trial(op, parts, args))
        return self.splice(code, ()) if code else super().impure(op, args)

    def _by_trial(self, op: Op, parts: _Parts, starts: tuple[Operand, ...]) -> Block | None:
        inside = defined_in(parts.body)
        used = [*parts.body.yields, *(x for each in (*parts.control, parts.exit) for x in each.args)]
        known = {x: self.operand(x) for x in used if x not in inside}
        known.update(zip(parts.body.params, starts, strict=True))
        turns = _try_out(parts, known)
        if turns is None:
            return None
        return _counted(op, parts, [], Test.NONZERO, turns, max(turns - 1, 0) if parts.tail else turns)

    def _by_formula(self, op: Op, parts: _Parts, starts: tuple[Operand, ...]) -> Block | None:
        race = _race(parts)
        opening = [each for each in parts.control if each in parts.head]
        if not race or not all(is_harmless(each) or each.kind is Kind.BOUND for each in opening):
            return None
        # What the first turn will test. A BOUND may only be met when that turn is really made.
        opening = [copies(o.results, o.args[:1])[0] if o.kind is Kind.BOUND else o for o in opening]
        first, limit, flag = self.splice(
            Block(parts.body.params, tuple(opening), (race.runner, race.limit, parts.exit.args[0])), starts
        )
        going = parts.exit.test.opposite
        with self.facts.scope():
            self.facts.learn(going, flag)
            near, far = (first, limit) if race.step > 0 else (limit, first)
            gap = add(self.facts.difference(far, near), exactly(-(race.kind is not Kind.LE)))
            reach = _reach(race, self.facts[first], self.facts[limit], gap)
        if not reach or not (arithmetic := _last_turn(race, near, far, gap, bool(parts.tail))):
            return None
        self.renamed.update({x: x for x in (first, limit, flag) if isinstance(x, Value)})
        if parts.tail and not isinstance(arithmetic[1], int) and not reach.empty:
            bound = Op(Kind.BOUND, (race.runner, reach.low, reach.high), (race.runner,), span=op.span)
            parts = _Parts(parts.body, parts.head, parts.exit, (bound, *parts.tail), parts.control)
        return _counted(op, parts, arithmetic[0], going, flag, arithmetic[1])


def _reach(race: _Race, first: Range, limit: Range, gap: Range) -> Range | None:
    """The runner's range while the loop goes on, or None if it might wrap round and miss the limit."""
    type, short = race.runner.type, race.kind is not Kind.LE
    if race.kind is Kind.NE and gap.low < -1:
        return Range(type.low, type.high) if limit.fits(type) else None
    if race.step > 0:
        reach = Range(first.low, limit.high - short)
        return reach if reach.high + race.step <= type.high else None
    reach = Range(limit.low + short, first.high)
    return reach if reach.low + race.step >= type.low else None


def _last_turn(
    race: _Race, near: Operand, far: Operand, gap: Range, has_tail: bool
) -> tuple[list[Op], Operand] | None:
    """The REPEAT's count, given that the exit is passed at least once, and the ops that compute it."""
    stride, short, bits = abs(race.step), race.kind is not Kind.LE, race.runner.type.bits
    wraps = race.kind is Kind.NE and gap.low < -1
    if isinstance(near, int) and isinstance(far, int):
        last = (gap.low % (1 << bits) if wraps else max(gap.low, 0) // stride) + (not has_tail)
        return ([], last) if last <= UNSIGNED_WORD.high else None
    shift = power_of_two(stride)
    most = (1 << bits) - 2 if wraps else gap.high
    if shift is None or shift >= WORD.bits or most + (not has_tail) > UNSIGNED_WORD.high:
        return None
    type = WORD if most < WORD.high else UNSIGNED_WORD
    ops: list[Op] = []

    def then(kind: Kind, *args: Operand, type: Type = type) -> Value:
        ops.append(Op(kind, args, (Value(type),)))
        return ops[-1].results[0]

    room = then(Kind.ADD, then(Kind.SUB, far, near), -short)
    room = then(Kind.COPY, room, type=Type(bits, signed=False)) if wraps else room
    turns = then(Kind.SHR, then(Kind.BOUND, room, 0, max(most, 0)), shift)
    return ops, then(Kind.ADD, turns, int(not has_tail))


def _counted(op: Op, parts: _Parts, prelude: list[Op], going: Test, flag: Operand, last: Operand) -> Block:
    """Code that yields the loop's results. `flag` passes `going` if the exit is passed at least once."""
    body, leaving = parts.body, parts.exit.args[1:]
    if parts.tail:
        results = fresh(body.params)
        turn = Block(body.params, parts.head + parts.tail, body.yields)
        repeat = Op(Kind.REPEAT, (last, *op.args), results, (turn,), op.span)
        arms = Block((), (*prelude, repeat), results), Block(yields=op.args)
        guard = Op(Kind.IF, (flag,), fresh(results), arms, op.span, test=going)
        return Block((), (guard, *copies(body.params, guard.results), *parts.head), leaving)
    arms = Block((), tuple(prelude), (last,)), Block(yields=(0,))
    count = Op(Kind.IF, (flag,), (Value(UNSIGNED_WORD),), arms, op.span, test=going)
    # The last turn now yields too, and what it yields need not fit the parameters.
    following, spare = fresh(body.params), fresh(op.results)
    turn = Block(body.params + spare, (*parts.head, *copies(following, body.yields)), following + leaving)
    args = (*count.results, *op.args, *[0] * len(spare))
    return Block(
        (), (count, Op(Kind.REPEAT, args, fresh(following) + op.results, (turn,), op.span)), op.results
    )
