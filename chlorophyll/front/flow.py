"""Control flow that still has jumps: what statements lower to, before `structure` removes them.

A jump goes forward, to the end of the Region or Loop that bears its label. So `break`, `continue` and
`return` are one thing. The functions here build sequences in which nothing follows an item that cannot
fall through, and no Branch has a constant condition.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from chlorophyll.ir import Op, Operand, Value
from chlorophyll.source import Span

_LONGEST_NESTED_LADDER = 8


class Label:
    pass


Labels = frozenset[Label]


class Control:
    def __init__(self, span: Span, *bodies: list[Item]) -> None:
        inner = [item for body in bodies for item in body if isinstance(item, Control)]
        self.span, self.bodies = span, bodies
        self.escapes: Labels = frozenset().union(*(item.escapes for item in inner))  # where it may jump to
        self.falls = any(map(falls, bodies))  # whether it may reach its end
        self.height: int = 1 + max((item.height for item in inner), default=0)


Item = Op | Control


class Jump(Control):
    def __init__(self, span: Span, label: Label) -> None:
        super().__init__(span)
        self.escapes = frozenset([label])


class Branch(Control):
    def __init__(self, span: Span, condition: Value, then: list[Item], otherwise: list[Item]) -> None:
        super().__init__(span, then, otherwise)
        self.condition, self.then, self.otherwise = condition, then, otherwise


class Region(Control):
    def __init__(self, span: Span, label: Label, body: list[Item]) -> None:
        super().__init__(span, body)
        self.body = body
        self.falls |= label in self.escapes
        self.escapes -= {label}


class Loop(Control):
    def __init__(self, span: Span, label: Label, body: list[Item]) -> None:
        super().__init__(span, body)
        self.body = body
        self.falls = label in self.escapes
        self.escapes -= {label}


@dataclass
class Rung:
    """One `if` of an else-if chain."""

    span: Span
    setup: list[Item]  # computes the condition
    condition: Operand
    body: list[Item]


def falls(items: list[Item]) -> bool:
    return not items or isinstance(items[-1], Op) or items[-1].falls


def escapes(item: Item) -> Labels:
    return frozenset() if isinstance(item, Op) else item.escapes


def ops_in(items: list[Item]) -> Iterator[Op]:
    for item in items:
        if isinstance(item, Op):
            yield item
        else:
            for body in item.bodies:
                yield from ops_in(body)


def sequence(parts: Iterable[list[Item]]) -> list[Item]:
    items: list[Item] = []
    for part in parts:
        if falls(items):
            items += part
    return items


def branch(span: Span, condition: Operand, then: list[Item], otherwise: list[Item]) -> list[Item]:
    if isinstance(condition, int):
        return then if condition else otherwise
    return [Branch(span, condition, then, otherwise)]


def region(span: Span, label: Label, body: list[Item]) -> list[Item]:
    """Leaves outside whatever comes before the first jump, so that a `break` there can be a plain EXIT."""
    if body and isinstance(body[-1], Jump) and label in body[-1].escapes:
        body = body[:-1]
    for index, item in enumerate(body):
        if label in escapes(item):
            return [*body[:index], Region(span, label, body[index:])]
    return body


def unbroken(span: Span, body: list[Item]) -> list[Item]:
    """For a sequence whose first ops define values that are used all through it."""
    return [Region(span, Label(), body)] if sum(isinstance(item, Control) for item in body) > 1 else body


def loop(span: Span, label: Label, body: list[Item]) -> list[Item]:
    return [Loop(span, label, body)] if falls(body) else region(span, label, body)


def ladder(rungs: list[Rung], otherwise: list[Item]) -> list[Item]:
    """Runs the first rung whose condition holds. A long ladder is laid flat, to bound the nesting."""
    if len(rungs) <= _LONGEST_NESTED_LADDER:
        for rung in reversed(rungs):
            otherwise = rung.setup + branch(rung.span, rung.condition, rung.body, otherwise)
        return otherwise
    end = Label()
    steps = [
        rung.setup + branch(rung.span, rung.condition, sequence([rung.body, [Jump(rung.span, end)]]), [])
        for rung in rungs
    ]
    return region(rungs[0].span, end, sequence([*steps, otherwise]))
