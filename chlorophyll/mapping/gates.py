"""Keeps cores from running ahead of the input where that would show.

Cores wait only for the values that they need. An output or a pin action must still follow every
earlier `in()`, and so must anything that could go wrong in a part of the program that the run never
reaches: an index that may be out of bounds, a loop that may not end. Most such ops depend on the latest
input anyway. Each of the others is made to wait for a mark, a dummy value that the input core sends
once it has got that far.

An endless loop under a condition needs the same care: the output core must join it, or it would go on
to print what comes after.

A tile's channels are neither input nor output. They wait only for their words, but see `channels`.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

from chlorophyll.ir import Block, Kind, Op, Program, Value
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.channels import Channel, runaway_commands
from chlorophyll.opt.ranges import analyse


@dataclass(frozen=True)
class Gated:
    body: Block
    marks: dict[Op, Hashable]  # dummy ops, each with the key of its unit: IN, OUT or a funnel
    waits: dict[Op, Value]  # the mark that each op waits for


def gate(program: Program, channels: Mapping[str, Channel]) -> Gated:
    gates = _Gates(program, runaway_commands(program.main, channels))
    body, _ = gates.block(program.main, _Since(_Moment([], 0), everything=True))
    return Gated(body, gates.marks, gates.waits)


@dataclass
class _Moment:
    """The point in a block just after the latest input, where a mark would go."""

    ops: list[Op]
    position: int
    mark: Value | None = None


@dataclass
class _Since:
    """What is known to come after the latest input: values, and the cores of arrays, pins and output."""

    moment: _Moment
    known: set[Hashable] = field(default_factory=set)
    everything: bool = False

    def covers(self, *things: Hashable) -> bool:
        return self.everything or any(thing in self.known for thing in things)


def _reads_input(op: Op) -> bool:
    return any(inner.reads_input for inner in op.walk())


class _Gates:
    def __init__(self, program: Program, runaway: set[Op]) -> None:
        self.main, self.runaway = program.main, runaway
        self.ranges = analyse(program)
        self.written = {op.array for op in program.walk() if op.kind is Kind.STORE}
        self.marks: dict[Op, Hashable] = {}
        self.waits: dict[Op, Value] = {}

    def block(self, block: Block, since: _Since | None) -> tuple[Block, _Since]:
        """`since` is None where the latest input may be that of a loop's previous turn."""
        ops: list[Op] = []
        since = since or _Since(_Moment(ops, 0))
        may_spin = not any(op.reads_input for op in block.ops)
        for op in block.ops:
            if op.is_endless and block is not self.main:
                op = self.trap(op)
            if _reads_input(op):
                since = self.input(op, since, ops)
            elif op.kind is Kind.EXIT:
                self.exit(op, since, ops, may_spin)
            elif op.blocks:
                self.control(op, since, ops)
            else:
                self.plain(op, since, ops)
        return replace(block, ops=tuple(ops)), since

    def trap(self, loop: Op) -> Op:
        if any(op.writes_output for op in loop.walk()):
            return loop
        mark, body = Op(Kind.COPY, (0,), (Value(),), span=loop.span), loop.blocks[0]
        self.marks[mark] = Kind.OUT
        return replace(loop, blocks=(replace(body, ops=(mark, *body.ops)),))

    def input(self, op: Op, since: _Since, ops: list[Op]) -> _Since:
        inner = [self.block(arm, _entering(op, since) if op.kind is Kind.IF else None) for arm in op.blocks]
        ops.append(replace(op, blocks=tuple(block for block, _ in inner)) if inner else op)
        after = _Since(_Moment(ops, len(ops)))
        if op.kind is not Kind.LOOP:
            for i, result in enumerate(op.results):
                if all(end.covers(block.yields[i]) for block, end in inner):
                    after.known.add(result)
        return after

    def exit(self, op: Op, since: _Since, ops: list[Op], may_spin: bool) -> None:
        if may_spin and not since.covers(op.args[0]):
            copy = Op(Kind.COPY, op.args[:1], (Value(),), span=op.span)
            self.wait(copy, since)
            ops.append(copy)
            op = replace(op, args=(*copy.results, *op.args[1:]))
            since.known.update(copy.results)
        since.everything = since.covers(op.args[0])
        ops.append(op)

    def control(self, op: Op, since: _Since, ops: list[Op]) -> None:
        inner = [self.block(block, _entering(op, since)) for block in op.blocks]
        ops.append(replace(op, blocks=tuple(block for block, _ in inner)))
        for i, result in enumerate(op.results):
            if op.kind is Kind.LOOP or all(end.covers(block.yields[i]) for block, end in inner):
                since.known.add(result)

    def plain(self, op: Op, since: _Since, ops: list[Op]) -> None:
        core = self.core_of(op)
        covered = since.covers(*op.args, *core)
        shows = op.writes_output or op.kind in PIN_KINDS or op in self.runaway
        if not covered and (shows or self.may_stray(op)):
            self.wait(op, since)
            covered = True
        if covered:
            since.known.update(op.results, core)
        ops.append(op)

    def core_of(self, op: Op) -> list[Hashable]:
        """A name for the op's core, if other ops are sure to share it. A table only read may be copied."""
        if op.kind in PIN_KINDS:
            return [("node", op.args[0])]
        if op.kind is Kind.OUT:
            return [op.port or op.kind]
        return [op.array] if op.array in self.written else []

    def may_stray(self, op: Op) -> bool:
        if op.kind in (Kind.SHL, Kind.SHR):
            return self.ranges.at(op, op.args[1]).low < 0
        if op.array is None:
            return False
        index = self.ranges.at(op, op.args[0])
        return index.low < 0 or index.high >= op.array.size

    def wait(self, op: Op, since: _Since) -> None:
        moment = since.moment
        if moment.mark is None:
            moment.mark = Value(name="mark")
            mark = Op(Kind.COPY, (0,), (moment.mark,), span=op.span)
            moment.ops.insert(moment.position, mark)
            self.marks[mark] = Kind.IN
        self.waits[op] = moment.mark


def _entering(op: Op, since: _Since) -> _Since:
    """No core enters an IF or a REPEAT before it has the first argument."""
    steered = op.kind is not Kind.LOOP and since.covers(op.args[0])
    inner = _Since(since.moment, set(since.known), since.everything or steered)
    params = op.blocks[0].params
    starts = op.args[len(op.args) - len(params) :]
    inner.known.update(param for param, start in zip(params, starts, strict=True) if since.covers(start))
    return inner
