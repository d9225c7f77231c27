"""Layouts: where values must be at a point where control flow meets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from chlorophyll.f18a.state import State, tidy
from chlorophyll.f18a.steps import JUNK, Body, Do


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


def first_guesses(entry: State, body: Body) -> Iterator[State]:
    """Layouts for the head of a loop, given the one that is nearest to the state before it."""
    steps = list(body.walk())
    accesses = [step for step in steps if step.do in (Do.READ, Do.WRITE) and not step.inline]
    addresses = list(dict.fromkeys(step.args[0] for step in accesses))
    fixed = [address for address in addresses if address < 0]
    needs_a = len(fixed) < len(addresses) or any(step.do is Do.MULSTEP for step in steps)
    a, b = entry.a, entry.b
    if fixed and b not in fixed[:2]:
        b = next((address for address in fixed[:2] if address != a), JUNK)
    if len(fixed) > 1 and not needs_a:
        a = next(address for address in fixed if address != b)
    elif needs_a:
        a = JUNK
    data = entry.data + ((entry.a,) if entry.a > 0 and a != entry.a else ())
    nearest = compact(State(data, entry.returns, a, b))
    yield nearest

    # What is needed soonest goes on top, and what the loop leaves alone at the bottom.
    uses = list(dict.fromkeys(arg for step in steps for arg in step.args))
    used = [value for value in reversed(uses) if value > 0 and value in nearest.data + nearest.returns]
    idle = tuple(value for value in nearest.data if value not in used)
    yield State((*idle, *used), tuple(value for value in nearest.returns if value not in used), a, b)
