"""One core's IR during the check of messages, and how its copy of a control op is held to the program's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from chlorophyll.ir import Block, Kind, Op, Operand, Value
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.reference import Reference, exits
from chlorophyll.verify.terms import ARITHMETIC, Word
from simulator.isa import MASK


class Place(NamedTuple):
    """Where a core is. A loop with no origin is the core's own, and it runs that unaided."""

    block: Block
    index: int = 0  # type: ignore[assignment]
    outer: Place | None = None  # at the op that holds the block
    turns_left: int = 0  # of the core's own REPEAT

    @property
    def op(self) -> Op | None:
        return self.block.ops[self.index] if self.index < len(self.block.ops) else None

    @property
    def own_loop(self) -> Op | None:
        loop = self.outer.op if self.outer else None
        return loop if loop and not loop.origin else None

    def next(self, ops: int = 1) -> Place:
        return Place(self.block, self.index + ops, self.outer, self.turns_left)


class Process:
    def __init__(self, node: int, body: Block, reference: Reference) -> None:
        self.node, self.body, self.reference = node, body, reference
        self.place = Place(body)
        self.words: dict[Value, Word] = {}
        self.received: dict[Op, list[Word]] = {}  # all that each op has brought
        self.moves = 0  # how many transfers and control ops it has been through

    def of(self, operands: Sequence[Operand]) -> list[Word]:
        return [x & MASK if isinstance(x, int) else self.words[x] for x in operands]

    def bind(self, values: Sequence[Value], words: Sequence[Word]) -> None:
        self.words.update(zip(values, words, strict=True))

    def compute(self, op: Op) -> None:
        self.bind(op.results, self.reference.terms.compute(op.kind, self.of(op.args)))

    def move_on(self, *results: Word) -> None:
        """Completes the transfer at hand."""
        assert self.place.op
        self.received.setdefault(self.place.op, []).extend(results)
        self.bind(self.place.op.results, results)
        self.place, self.moves = self.place.next(), self.moves + 1

    def enter_own_loop(self, op: Op) -> None:
        count = op.args[0] if op.kind is Kind.REPEAT else 0 if op.is_endless else None
        if not isinstance(count, int) or op.blocks[0].params:
            raise Unproved(f"node {self.node:03} has control flow that is not the program's")
        body = op.blocks[0]
        if op.is_endless and len(body.ops) == 1 and _only_counts(body.ops[0]):
            body = body.ops[0].blocks[0]  # to make its turns for ever, in laps or not, is the same
        self.place = Place(body, 0, self.place, count & MASK)

    def end_own_turn(self, loop: Op) -> None:
        block, _, outer, turns_left = self.place
        assert outer
        if loop.kind is Kind.LOOP or turns_left:
            self.place = Place(block, 0, outer, max(0, turns_left - 1))
        else:
            self.place = outer.next()

    @property
    def has_ended(self) -> bool:
        return self.place.op is None and self.place.outer is None

    @property
    def is_between_turns(self) -> bool:
        """Whether it is at the top of its own endless loop, and so holds no word from an earlier turn."""
        place = self.place
        while (loop := place.own_loop) and all(
            op.kind in ARITHMETIC for op in place.block.ops[: place.index]
        ):
            if loop.kind is Kind.LOOP:
                return True
            if place.turns_left != loop.args[0] or not place.outer:
                break
            place = place.outer
        return False

    def require(self, operands: Sequence[Operand], meant: Sequence[Operand], op: Op) -> None:
        if self.of(operands) != self.reference.of(meant):
            raise Unproved(f"node {self.node:03} may have the wrong value at {op.span}")

    def enter(self, copy: Op) -> None:
        """Checks what flows into a copy, and binds its parameters."""
        op = self.reference.ops[copy.origin]
        same_exits = [it.origin for it in exits(copy)] == [it.origin for it in exits(op)]
        if (copy.kind, copy.test) != (op.kind, op.test) or not same_exits:
            raise Unproved(f"node {self.node:03} does not follow the control flow at {op.span}")
        steering, params = int(op.kind is not Kind.LOOP), op.blocks[0].params
        own = copy.blocks[0].params
        self.require(copy.args, [*op.args[:steering], *_chosen(own, params, op.args[steering:])], op)
        self.bind(own, self.reference.of(_chosen(own, params, params)))
        self.moves += 1

    def check_yields(self, copy: Op, arm: int) -> None:
        op = self.reference.ops[copy.origin]
        own, named = (it.results if it.kind is Kind.IF else it.blocks[0].params for it in (copy, op))
        self.require(copy.blocks[arm].yields, _chosen(own, named, op.blocks[arm].yields), op)

    def check_exit(self, copy: Op, exit: Op) -> None:
        """`copy` is that of the loop."""
        loop, op = self.reference.ops[copy.origin], self.reference.ops[exit.origin]
        if exit.test is not op.test:
            raise Unproved(f"node {self.node:03} does not follow the control flow at {op.span}")
        self.require(exit.args, [op.args[0], *_chosen(copy.results, loop.results, op.args[1:])], op)

    def leave(self, copy: Op) -> None:
        op = self.reference.ops[copy.origin]
        own, named = (it.blocks[0].params if it.kind is Kind.REPEAT else it.results for it in (copy, op))
        self.bind(copy.results, self.reference.of(_chosen(own, named, op.results)))

    def run_alone(self, copy: Op) -> None:
        """Goes through a copy that holds only arithmetic and control flow."""
        self.enter(copy)
        for arm, block in enumerate(copy.blocks):
            for op in block.ops:
                if op.kind is Kind.EXIT:
                    self.check_exit(copy, op)
                elif op.blocks:
                    self.run_alone(op)
                else:
                    self.compute(op)
            self.check_yields(copy, arm)
        self.leave(copy)


def _only_counts(op: Op) -> bool:
    return op.kind is Kind.REPEAT and not op.origin and not op.blocks[0].params


def needs_no_one(copy: Op) -> bool:
    controls = (op for op in copy.walk() if op.kind not in ARITHMETIC)
    return all(op.origin and (op.blocks or op.kind is Kind.EXIT) and not op.is_endless for op in controls)


def _chosen(own: Sequence[Value], named: Sequence[Value], operands: Sequence[Operand]) -> list[Operand]:
    """Of the operands that go with the program's values, those that go with a core's."""
    by_name = {value.name: operand for value, operand in zip(named, operands, strict=True)}
    if any(value.name not in by_name for value in own):
        raise Unproved("a core carries a value that the program does not")
    return [by_name[value.name] for value in own]
