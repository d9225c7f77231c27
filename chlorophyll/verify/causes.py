"""Checks that no output can happen before an earlier input has succeeded.

A core is informed if a chain of transfers leads to it from the latest input. A transfer informs either
end, since each waits for the other. Sets of cores are the bits of an int. A tile informs nobody, and
its channels need not wait.
"""

from __future__ import annotations

from typing import NamedTuple

from chlorophyll.ir import Kind, Op
from chlorophyll.verify.outcome import Budget, Unproved

EVERYONE = -1  # holds before the first input, and at any place that is never reached


class Hop(NamedTuple):
    sender: int
    receiver: int


class Event(NamedTuple):
    """An op of the program. One that the outside sees has its node, and a control op its blocks."""

    op: Op
    node: int = 0
    blocks: tuple[Trace, ...] = ()


Trace = list[Hop | Event]


def check_causes(trace: Trace, budget: Budget) -> None:
    _run(trace, EVERYONE, [], budget)


def _run(trace: Trace, informed: int, at_exits: list[int], budget: Budget) -> int:
    budget.spend(len(trace) // 8 + 1)
    for item in trace:
        if isinstance(item, Hop):
            pair = 1 << item.sender | 1 << item.receiver
            informed |= pair if informed & pair else 0
        elif item.op.kind is Kind.IF:
            first, second = (_run(arm, informed, [], budget) for arm in item.blocks)
            informed = first & second
        elif item.op.blocks:
            informed = _loop(item, informed, budget)
        elif item.op.kind is Kind.EXIT:
            at_exits.append(informed)
        elif item.op.reads_input:
            informed = 1 << item.node
        elif not item.op.uses_tile and not informed >> item.node & 1:
            raise Unproved(f"what happens at {item.op.span} need not wait for the input before it")
    return informed


def _loop(loop: Event, informed: int, budget: Budget) -> int:
    while True:
        at_exits: list[int] = []
        at_end = _run(loop.blocks[0], informed, at_exits, budget)
        if informed & at_end == informed:
            break
        informed &= at_end
    after = at_end if loop.op.kind is Kind.REPEAT else EVERYONE
    for at_exit in at_exits:
        after &= at_exit
    return after
