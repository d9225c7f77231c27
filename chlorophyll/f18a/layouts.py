"""Layouts: where values must be at a point where control flow meets."""

from collections import defaultdict
from collections.abc import Mapping, Set

from chlorophyll.f18a.state import State, tidy
from chlorophyll.f18a.steps import JUNK


def layout_like(state: State, passed: Mapping[int, int], through: Set[int]) -> State:
    """The layout that is nearest to `state`. `passed` maps names to the values that they will take."""
    names: dict[int, list[int]] = defaultdict(list)
    for name, value in [*((value, value) for value in sorted(through)), *passed.items()]:
        names[value].append(name)

    def claim(value: int) -> int:
        return names[value].pop(0) if names[value] else JUNK

    data = [claim(value) for value in state.data]
    returns = tuple(claim(value) for value in state.returns)
    a = claim(state.a) or min(state.a, JUNK)
    unplaced = [name for waiting in names.values() for name in waiting]
    layout = State((*data, *unplaced), returns, a, min(state.b, JUNK))
    return tidy(layout, {*through, *passed})


def compact(layout: State) -> State:
    return layout._replace(data=tuple(filter(None, layout.data)), returns=tuple(filter(None, layout.returns)))


def renamed(layout: State, passed: Mapping[int, int]) -> State:
    """The layout in terms of the values that are passed to its names."""
    data, returns = (tuple([passed.get(name, name) for name in stack]) for stack in layout[:2])
    return State(data, returns, passed.get(layout.a, layout.a), layout.b)
