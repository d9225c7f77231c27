"""Proves that the cores' programs, taken together, are the program that was mapped.

The program's control structure is walked once, and the cores are run beside it by rendezvous. The cores
that have a copy of a control op go through it together, once each has the program's condition. Every
other core must end each block where it began it. Input is granted, and output taken, only in the
program's order. That yields one order in which every transfer finds both ends ready, on every path.
Cores only ever wait on one port, so any other order has the same transfers: there is no deadlock at any
speeds, and no output waits for a later input.

A tile's channels are granted in the program's order too, and what is read from one is an unknown word.
A tile's words depend only on the words that each of its ports is given, so other orders give the same.
"""

from collections import defaultdict
from collections.abc import Sequence

from chlorophyll.ir import Block, Kind, Op
from chlorophyll.verify.causes import Event, Trace
from chlorophyll.verify.exchange import Exchange
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.process import Place, Process
from chlorophyll.verify.reference import VISIBLE, Arrays
from chlorophyll.verify.terms import ARITHMETIC
from simulator.image import Image
from simulator.tile.description import channel

Standing = dict[Process, tuple[Place, int]]  # where each core is, and after how many moves


class MessageCheck:
    def __init__(self, exchange: Exchange, image: Image) -> None:
        self.exchange, self.reference, self.image = exchange, exchange.reference, image
        self.cores = list(exchange.cores.values())
        self.channels = {
            channel(number, index): end
            for number, tile in enumerate(image.chip.tiles)
            for index, end in enumerate(tile.ports)
        }
        self.holders: dict[int, list[Process]] = defaultdict(list)  # by origin
        for core in self.cores:
            for op in core.body.walk():
                if op.blocks and exchange.is_shared(op):
                    self.holders[op.origin].append(core)

    def prove(self, main: Block) -> Trace:
        """Returns all that happens, in order."""
        if self._block(main, [], {}):
            for core in self.cores:
                if not core.has_ended and not (
                    self._sleeps(core) and self.image.nodes[core.node].rest is None
                ):
                    raise Unproved(f"node {core.node:03} has work left when the program ends")
        return self.exchange.trace

    def _block(self, block: Block, members: Sequence[Process], others: Standing) -> bool:
        """Returns whether its end can be reached. Unseen control ops go in any order that the cores like."""
        unseen = {op.origin: op for op in block.ops if op.blocks and op not in self.reference.ordered}
        unseen = {origin: op for origin, op in unseen.items() if self.holders[origin]}
        self._catch_up(unseen)
        for op in block.ops:
            if op.kind is Kind.EXIT:
                self._exit(op, members, others)
            elif op.kind in VISIBLE:
                self._outside(op)
            elif op not in self.reference.ordered:
                continue
            elif not self._control(op):
                return False
            self._catch_up(unseen)
        return True

    def _catch_up(self, unseen: dict[int, Op]) -> None:
        while True:
            self.exchange.settle()
            ready = (
                op for op in unseen.values() if all(_is_at(core, op) for core in self.holders[op.origin])
            )
            if not (op := next(ready, None)):
                return
            self._control(unseen.pop(op.origin))

    def _outside(self, op: Op) -> None:
        node, kind, port = self._end_of(op)
        core = self.exchange.cores.get(node)
        own = core.place.op if core else None
        if (
            not core
            or not own
            or (own.kind, own.port) != (kind, port)
            or not self.exchange.faces_out(core, own)
        ):
            raise Unproved(f"the cores may never get to the {op.kind.name} at {op.span}")
        if op.kind in (Kind.OUT, Kind.PIN_WRITE, Kind.DELAY):
            core.require(own.args[-1:], op.args[-1:], op)
        core.move_on(*self.reference.of(op.results) or [self.reference.terms.symbol() for _ in own.results])
        self.exchange.ready.append(core)
        self.exchange.trace.append(Event(op, node))

    def _end_of(self, op: Op) -> tuple[int, Kind, str]:
        """The node that must carry out an op which the outside sees, and how."""
        kind = Kind.RECV if op.results else Kind.SEND
        if op.uses_tile:
            return self.channels[op.port][0], kind, self.channels[op.port][1]
        if op.kind in (Kind.IN, Kind.OUT):
            stream = self.image.input if op.kind is Kind.IN else self.image.output
            return (stream.node, kind, stream.port) if stream else (-1, kind, "")
        node, chip = op.args[0], self.image.chip
        assert isinstance(node, int)
        if op.kind is Kind.PIN_WAIT:
            return node, Kind.SEND if chip.role(node).analog else Kind.RECV, chip.wake_port(node) or ""
        return (node, Kind.DELAY, "") if op.kind is Kind.DELAY else (node, kind, "io")

    def _control(self, op: Op) -> bool:
        """Returns whether the op can end."""
        exchange, members, effects = self.exchange, self.holders[op.origin], self.reference.effects[op]
        if op.is_endless and not self._check_trap(op, members):
            exchange.trace.append(Event(op, blocks=([],)))
            return False
        copies = {core: self._copy(core, op) for core in members}
        for core, copy in copies.items():
            core.enter(copy)
        self._require_arrays(effects.before, op)
        standing = {core: (core.place, core.moves) for core in self.cores}
        trace, may_write, exchange.may_write = exchange.trace, exchange.may_write, effects.before
        if not set(effects.before) <= set(may_write):
            raise Unproved(f"the cores come to {op.span} out of turn")
        traces, ends = zip(
            *(self._arm(op, arm, copies, standing) for arm in range(len(op.blocks))), strict=True
        )
        trace.append(Event(op, blocks=traces))
        exchange.trace, exchange.may_write = trace, may_write
        exchange.arrays.update(effects.after)
        for core, copy in copies.items():
            core.leave(copy)
            core.place = standing[core][0].next()
        exchange.ready += members
        return not op.is_endless and (op.kind is Kind.LOOP or any(ends))

    def _arm(self, op: Op, arm: int, copies: dict[Process, Op], standing: Standing) -> tuple[Trace, bool]:
        exchange, effects, block = self.exchange, self.reference.effects[op], op.blocks[arm]
        others = {core: place for core, place in standing.items() if core not in copies}
        may_hang = op in self.reference.ordered and any(inner.is_endless for inner in block.walk())
        words = {core: dict(core.words) for core in others if may_hang}
        exchange.trace = []
        exchange.arrays.update(effects.start)
        for core, copy in copies.items():
            core.place = Place(copy.blocks[arm], 0, standing[core][0])
        exchange.ready += copies
        if not self._block(block, list(copies), others):
            for core in others:  # what follows is for the other paths
                (core.place, core.moves), core.words = standing[core], words[core]
            exchange.ready.clear()
            return exchange.trace, False
        for core, copy in copies.items():
            if core.place.op or core.place.block is not copy.blocks[arm]:
                raise Unproved(f"node {core.node:03} may never finish its part of {op.span}")
            core.check_yields(copy, arm)
        self._require_arrays(effects.ends[arm], op)
        self._require_unmoved(others, op)
        return exchange.trace, True

    def _exit(self, op: Op, members: Sequence[Process], others: Standing) -> None:
        for core in members:
            exit, loop = self._copy(core, op), core.place.outer
            assert loop and loop.op
            core.check_exit(loop.op, exit)
            core.move_on()
        self._require_arrays(self.reference.at_exit[op], op)
        self._require_unmoved(others, op)
        self.exchange.ready += members
        self.exchange.trace.append(Event(op))

    def _copy(self, core: Process, op: Op) -> Op:
        if not _is_at(core, op) or not core.place.op:
            raise Unproved(f"node {core.node:03} may never get to {op.span}")
        return core.place.op

    def _require_arrays(self, meant: Arrays, op: Op) -> None:
        for array, contents in meant.items():
            if self.exchange.arrays[array] != contents:
                raise Unproved(f"`{array.name}` may hold the wrong values at {op.span}")

    def _require_unmoved(self, others: Standing, op: Op) -> None:
        for core, (place, moves) in others.items():
            if core.moves != moves and (core.place != place or not core.is_between_turns):
                raise Unproved(f"node {core.node:03} takes part in {op.span}, but does not follow it")

    def _check_trap(self, loop: Op, members: Sequence[Process]) -> bool:
        """Nothing that follows an endless loop may be seen. Returns whether anything inside it is."""
        is_seen = any(op.kind in VISIBLE for op in loop.walk())
        for core in self.cores:
            if self.exchange.writes_to_ended(core):
                raise Unproved(f"node {core.node:03} writes to a core that has halted")
            trap = self._copy(core, loop) if core in members else core.place.own_loop
            ahead = trap.walk() if trap and trap.is_endless else core.body.walk()
            speaks = any(self._speaks(core, op) for op in ahead)
            if not speaks or core.has_ended or (is_seen and core in members):
                continue
            if not is_seen or not all(self._sleeps(other) for other in self.cores if other not in members):
                raise Unproved(f"node {core.node:03} may go on past the endless loop at {loop.span}")
        return is_seen

    def _speaks(self, core: Process, op: Op) -> bool:
        to_tile = self.image.chip.tile_port(core.node, op.port) is not None
        return op.kind is not Kind.RECV and self.exchange.faces_out(core, op) and not to_tile

    def _sleeps(self, core: Process) -> bool:
        """Whether it does nothing more until a neighbour sends it a word."""
        op = core.place.op
        while op and op.kind in (Kind.LOOP, Kind.REPEAT):
            op = next((inner for inner in op.blocks[0].ops if inner.kind not in ARITHMETIC), None)
        return core.has_ended or bool(op and op.kind is Kind.RECV and not self.exchange.faces_out(core, op))


def _is_at(core: Process, op: Op) -> bool:
    own = core.place.op
    return own is not None and own.origin == op.origin
