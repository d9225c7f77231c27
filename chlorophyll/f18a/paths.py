"""A path is some code, its cost, and the state that it leads to. The search keeps many side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from chlorophyll.f18a.code import Label
from chlorophyll.f18a.cost import Pen
from chlorophyll.f18a.state import Moves, State
from chlorophyll.f18a.steps import Step


class Piece(NamedTuple):
    """Code as a list linked backwards, so that paths share it."""

    before: Piece | None
    moves: Moves
    step: Step
    label: Label | None = None  # of a NEW_WORD, or the target of a branch
    inner: Piece | None = None  # further code, in place of moves


def pieces(last: Piece | None) -> Iterator[Piece]:
    backwards = []
    while last:
        backwards.append(last)
        last = last.before
    for piece in reversed(backwards):
        if piece.inner:
            yield from pieces(piece.inner)
        else:
            yield piece


class Path(NamedTuple):
    cost: float  # in slots, with time converted
    state: State
    pen: Pen = Pen()
    code: Piece | None = None
    exits: tuple[State, ...] = ()  # the state at each EXIT so far of the innermost loop

    def then(self, inner: Path, step: Step) -> Path:
        """This path followed by code that was found on its own."""
        code = Piece(self.code, (), step, None, inner.code) if inner.code else self.code
        return Path(self.cost + inner.cost, inner.state, inner.pen, code, self.exits)


def cost_of(path: Path) -> float:
    return path.cost
