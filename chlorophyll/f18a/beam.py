"""A beam search for the code of straight-line steps.

A path is some code, its cost and the state that it leads to. Each step extends every path in a few ways.
The best survive, judged by their cost and by how near to hand they leave what is needed next.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from chlorophyll.f18a.arrange import Outcome, outcomes
from chlorophyll.f18a.code import Label
from chlorophyll.f18a.cost import Pen, price
from chlorophyll.f18a.forms import Form, forms_of
from chlorophyll.f18a.state import DATA_CELLS, Moves, State
from chlorophyll.f18a.steps import JUNK, Body, Do, Step

LOOKAHEAD = 8
FADE = 0.75  # how much less each later use counts
MARGIN = 7.0  # paths that are this many slots behind the best are given up
ADDRESS_SLOTS = 5.5
JUNK_SLOTS = 0.6
DATA_REACH = (0.0, 0.6, 2.2, 3.4, 5.0, 6.5, 8.0, 9.5, 11.0, 12.5)  # rough slots to fetch from each depth
RETURN_REACH = (1.0, 2.6, 4.2, 5.8, 7.4, 9.0, 10.6, 12.2, 13.8)
A_REACH = 0.9


class Crowded(Exception):
    """More is live than the search can keep on the stacks."""


@dataclass(frozen=True, slots=True)
class Effort:
    speed: float  # slots that a nanosecond is worth in the code that runs most
    width: int  # of the beam
    layouts: int  # tried for each loop
    cells: int = DATA_CELLS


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
    cost: float
    state: State
    pen: Pen = Pen()
    code: Piece | None = None
    exits: tuple[State, ...] = ()  # the state at each EXIT so far of the innermost loop


class _Need(NamedTuple):
    value: int
    is_address: bool


class Beam:
    def __init__(self, body: Body, effort: Effort) -> None:
        self.effort = effort
        self.most_runs = max((block.runs for step in body.walk() for block in step.blocks), default=1.0)
        self.needs: list[_Need] = []
        self.next_need: dict[Step, int] = {}
        self.soon: dict[Step, list[tuple[int, bool, float]]] = {}
        self.forms: dict[Step, list[Form]] = {}
        self.known: dict[tuple[Step, State, frozenset[int]], list[tuple[Outcome, float]]] = {}
        self._list_needs(body)

    def heat(self, runs: float) -> float:
        return self.effort.speed * runs / self.most_runs

    def extend(self, path: Path, moves: Moves, step: Step, runs: float, label: Label | None = None) -> Path:
        """Adds moves whose effect on the state is the caller's business."""
        if not moves:
            return path
        slots, time, pen = price(moves, path.pen)
        code = Piece(path.code, moves, step, label)
        return Path(path.cost + slots + self.heat(runs) * time, path.state, pen, code, path.exits)

    def advance(self, paths: list[Path], step: Step, live: frozenset[int]) -> list[Path]:
        heat = self.heat(step.runs)
        best: dict[tuple[State, int], tuple[float, float, State, Pen, Moves, Path]] = {}
        for path in paths:
            for (moves, state), distance in self._outcomes(step, path.state, live):
                slots, time, pen = price(moves, path.pen)
                cost = path.cost + slots + heat * time
                key = state, pen.slot
                if key not in best or cost < best[key][1]:
                    best[key] = cost + distance, cost, state, pen, moves, path
        if not best:
            raise Crowded
        ranked = sorted(best.values(), key=itemgetter(0))[: self.effort.width]
        limit = ranked[0][0] + MARGIN * (1 + 1.5 * heat)
        return [
            Path(cost, state, pen, Piece(path.code, moves, step) if moves else path.code, path.exits)
            for score, cost, state, pen, moves, path in ranked
            if score <= limit
        ]

    def best(self, paths: Iterable[Path], step: Step) -> list[Path]:
        """The most promising of paths that have just done `step`, best first."""
        ranked = sorted(paths, key=lambda path: path.cost + self._distance(step, path.state))
        if not ranked:
            raise Crowded
        return ranked[: self.effort.width]

    def _outcomes(self, step: Step, state: State, live: frozenset[int]) -> list[tuple[Outcome, float]]:
        key = step, state, live
        if key not in self.known:
            if step not in self.forms:
                self.forms[step] = forms_of(step, self.heat(step.runs))
            found = outcomes(state, self.forms[step], live, self.effort.cells)
            self.known[key] = [(outcome, self._distance(step, outcome[1])) for outcome in found]
        return self.known[key]

    def _distance(self, step: Step, state: State) -> float:
        """A guess at the cost of fetching what is needed soon after `step`."""
        data, returns, a, b = state
        total = JUNK_SLOTS * (data.count(JUNK) + returns.count(JUNK))
        data = data[::-1]
        for value, is_address, weight in self._soon(step):
            if is_address and value in (a, b):
                continue
            if value < 0:
                total += weight * ADDRESS_SLOTS
                continue
            reach = DATA_REACH[data.index(value)] if value in data else None
            if value == a and reach != 0:
                reach = min(reach or A_REACH, A_REACH)
            elif reach is None and value in returns:
                reach = RETURN_REACH[returns[::-1].index(value)]
            total += weight * (reach or 0)
        return total * (1 + 1.5 * self.heat(step.runs))

    def _soon(self, step: Step) -> list[tuple[int, bool, float]]:
        if step not in self.soon:
            start = self.next_need[step]
            needs = dict.fromkeys(self.needs[start : start + 3 * LOOKAHEAD])
            values = [need for need in needs if need.value in step.after][: LOOKAHEAD // 2]
            addresses = [need for need in needs if need.value < 0][:3]
            self.soon[step] = [
                (*need, FADE**rank) for group in (values, addresses) for rank, need in enumerate(group)
            ]
        return self.soon[step]

    def _list_needs(self, body: Body) -> None:
        """Lists the operands in the order of the code. A loop's first ones follow its last again."""
        for step in body.steps:
            is_access = step.do in (Do.READ, Do.WRITE) and not step.inline
            for index, arg in reversed(list(enumerate(step.args))):
                if arg > 0 or (is_access and index == 0):
                    self.needs.append(_Need(arg, is_access and index == 0))
            self.next_need[step] = start = len(self.needs)
            for block in step.blocks:
                self._list_needs(block)
            if step.do in (Do.LOOP, Do.REPEAT):
                passed = dict(zip(block.params, block.yields, strict=False))
                again = self.needs[start : start + 3 * LOOKAHEAD]
                self.needs += [_Need(passed.get(value, value), is_address) for value, is_address in again]
            if step.blocks and step.do is not Do.EXIT:
                self.next_need[step] = len(self.needs)
