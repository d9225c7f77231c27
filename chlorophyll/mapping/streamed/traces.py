"""Guesses how often flat code runs, and splits it into traces, which are placed in banks as units."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from chlorophyll.f18a.code import Code, Instruction, Label
from chlorophyll.mapping.costs import INNER_TURNS
from chlorophyll.mapping.streamed.runs import branch_target, goes_on
from simulator.isa import Opcode

DEEPEST = 30  # loops within more loops than this count as no hotter
LONGEST_SKIP = 120  # items of code


def find_heats(code: Code, calls: Mapping[Label, float]) -> list[float]:
    """How often each item runs, from the loops around it. `calls` has the entry of each function."""
    places = _places(code)
    loops = {
        places[target]: at
        for at, target in enumerate(map(branch_target, code))
        if target and places[target] < at
    }
    change = [0] * (len(code) + 1)
    for start, end in loops.items():
        change[start] += 1
        change[end + 1] -= 1
    heats, called = [], 1.0
    for item, depth in zip(code, accumulate(change), strict=False):
        called = calls.get(item, called) if isinstance(item, Label) else called
        heats.append(called * INNER_TURNS ** min(depth, DEEPEST))
    return heats


def _places(code: Code) -> dict[Label, int]:
    """Labels that stand together share the place of the first."""
    places, start = {}, 0
    for index, item in enumerate(code):
        if isinstance(item, Label):
            places[item] = start
        else:
            start = index + 1
    return places


def split(code: Code, heats: Sequence[float], by_heat: bool) -> list[Code]:
    """The traces, hottest first.

    A trace ends where a run must. If `by_heat`, it also ends where a loop starts or stops, so that a
    loop can move nearer, and need not throw away what follows it at each turn.
    """
    traces: list[tuple[float, Code]] = []
    places, head, start = _places(code), Label(), 0
    for end, item in enumerate(code, 1):
        target = branch_target(item)
        stops = not goes_on(item) and not (target and 0 <= places[target] - end < LONGEST_SKIP)
        if stops or (by_heat and isinstance(item, Instruction) and heats[end] != heats[end - 1]):
            after = Label()
            onward = [Instruction(Opcode.JUMP, after)] if goes_on(item) else []
            traces.append((heats[end - 1], [head, *code[start:end], *onward]))
            head, start = after, end
    return [trace for _, trace in sorted(traces, key=lambda trace: -trace[0])]
