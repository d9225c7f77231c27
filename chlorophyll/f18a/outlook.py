"""Guesses what a state will cost later, from how near to hand it has what is needed soon."""

from collections.abc import Iterable, Set
from itertools import islice
from typing import NamedTuple

from chlorophyll.f18a.state import State
from chlorophyll.f18a.steps import JUNK, Body, Do, Step

HORIZON = 20  # operands that are looked at
VALUES, ADDRESSES = 4, 3  # of those, the most that count
FADE = 0.75  # how much less each later one counts

# Rough prices in slots.
LITERAL = 5.0
JUNK_CELL = 1.0
FROM_DATA = (0.0, 0.6, 2.2, 3.4, 5.0, 6.5, 8.0, 9.5, 11.0, 12.5)  # by depth
FROM_RETURNS = (1.0, 2.6, 4.2, 5.8, 7.4, 9.0, 10.6, 12.2, 13.8)
FROM_A = 0.9

Need = tuple[int, bool]  # a value, and whether it is needed as an address


class Outlook(NamedTuple):
    needs: list[tuple[int, bool, float]]  # each with its weight

    def distance(self, state: State) -> float:
        data, returns, a, b = state
        total = JUNK_CELL * (data.count(JUNK) + returns.count(JUNK))
        data = data[::-1]
        for value, is_address, weight in self.needs:
            if is_address and value in (a, b):
                continue
            if value in data:
                reach = FROM_DATA[data.index(value)]
                reach = FROM_A if value == a and reach > FROM_A else reach
            elif value in returns and value != a:
                reach = FROM_RETURNS[returns[::-1].index(value)]
            else:
                reach = FROM_A if value == a else LITERAL
            total += weight * ((LITERAL if value < 0 and reach > LITERAL else reach) + is_address)
        return total


def needs_of(step: Step) -> list[Need]:
    is_access = step.do in (Do.READ, Do.WRITE)
    needs = [(arg, False) for arg in step.args[is_access:]]
    return [*needs, (step.args[0], True)] if is_access and not step.inline else needs


class Future:
    """All operands in the order of the code. A loop's first ones follow its last again."""

    def __init__(self, body: Body) -> None:
        self._needs: list[Need] = []
        self._next: dict[Step, int] = {}
        self._beyond: dict[Step, int] = {}  # as _next, but past the step's blocks
        self._list(body)

    def outlook(self, first: Iterable[Need], last: Step, live: Set[int]) -> Outlook:
        """Before the needs `first`, and then whatever follows the step `last`."""
        return self._outlook(list(islice(first, HORIZON)), self._next[last], live)

    def outlook_beyond(self, step: Step) -> Outlook:
        return self._outlook([], self._beyond[step], step.after)

    def _outlook(self, soon: list[Need], start: int, live: Set[int]) -> Outlook:
        needs = dict.fromkeys(soon + self._needs[start : start + HORIZON - len(soon)])
        values = [need for need in needs if need[0] in live and (need[0] > 0 or not need[1])][:VALUES]
        addresses = [need for need in needs if need[0] < 0 and need[1]][:ADDRESSES]
        return Outlook(
            [(*need, FADE**rank) for group in (values, addresses) for rank, need in enumerate(group)]
        )

    def _list(self, body: Body) -> None:
        for step in body.steps:
            self._needs += needs_of(step)
            self._next[step] = start = len(self._needs)
            for block in step.blocks:
                self._list(block)
            if step.do in (Do.LOOP, Do.REPEAT):
                passed = dict(zip(block.params, block.yields, strict=False))
                again = self._needs[start : start + HORIZON]
                self._needs += [(passed.get(value, value), is_address) for value, is_address in again]
            self._beyond[step] = len(self._needs)
