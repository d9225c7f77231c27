"""Tells a stall from an end, once every core is asleep.

A core has ended if its image lets it rest where it is, or if it is starved: it waits for input that
has run out, for a pin that will not change again, or on a starved core. Any other has stalled.
"""

from collections import defaultdict

from simulator.image import Image, Stream
from simulator.isa import EXTENDED
from simulator.result import CoreResult

MOST_LISTED = 20


def find_stall(image: Image, cores: dict[int, CoreResult]) -> str | None:
    """The report of a stall, or None if the run has ended."""
    awaited = {name: _awaited(image, name, core) for name, core in cores.items()}
    starved = _starved(image, cores, awaited)
    stalled = [name for name in cores if name not in starved and not at_rest(image, name, cores[name])]
    if not stalled:
        return None
    cycle = _find_cycle(stalled, awaited)
    listed = list(dict.fromkeys([*cycle, *stalled]))[:MOST_LISTED]
    lines = [f"stall: {_count(len(stalled))} asleep with work left to do"]
    lines += [f"  {_describe(image, name, cores)}" for name in listed]
    if unlisted := len(set(stalled) - set(listed)):
        lines.append(f"  and {unlisted} more")
    if cycle:
        lines.append(f"  cycle: {' waits on '.join(map(str, [*cycle, cycle[0]]))}")
    return "\n".join(lines)


def _count(cores: int) -> str:
    return "1 core is" if cores == 1 else f"{cores} cores are"


def at_rest(image: Image, name: int, core: CoreResult) -> bool:
    rest = image.nodes[name].rest
    return rest is None or core.state.p | EXTENDED in [p | EXTENDED for p in rest]


def _awaited(image: Image, name: int, core: CoreResult) -> list[int]:
    assert core.wait
    neighbours = [image.chip.neighbour(name, port) for port in core.wait.ports]
    return [other for other in neighbours if other is not None and other in image.nodes]


def _waits_for_outside(image: Image, name: int, core: CoreResult) -> bool:
    wait = core.wait
    assert wait
    return wait.for_pin or (not wait.writing and image.input in [Stream(name, port) for port in wait.ports])


def _starved(image: Image, cores: dict[int, CoreResult], awaited: dict[int, list[int]]) -> set[int]:
    waiters = defaultdict(list)
    for name, others in awaited.items():
        for other in others:
            waiters[other].append(name)
    starved, pending = set(), [name for name, core in cores.items() if _waits_for_outside(image, name, core)]
    while pending:
        if (name := pending.pop()) not in starved:
            starved.add(name)
            pending += waiters[name]
    return starved


def _find_cycle(stalled: list[int], awaited: dict[int, list[int]]) -> list[int]:
    """Follows each stalled core's chain of waiting; of several ports, the first with a core behind it."""
    seen = set()
    for name in stalled:
        chain = []
        while name not in seen and awaited[name]:
            seen.add(name)
            chain.append(name)
            name = awaited[name][0]
        if name in chain:
            return chain[chain.index(name) :]
    return []


def _describe(image: Image, name: int, cores: dict[int, CoreResult]) -> str:
    wait = cores[name].wait
    assert wait
    ends = " or ".join(f"`{port}` ({_far_end(image, Stream(name, port), cores)})" for port in wait.ports)
    return (
        f"core {name} at P={cores[name].state.p:#05x} waits to {'write' if wait.writing else 'read'} {ends}"
    )


def _far_end(image: Image, end: Stream, cores: dict[int, CoreResult]) -> str:
    other = image.chip.neighbour(end.node, end.port)
    if other is None:
        return {image.input: "the input stream", image.output: "the output stream"}.get(end, "not connected")
    if other not in cores:
        return f"core {other}, unprogrammed"
    return f"core {other}, at rest" if at_rest(image, other, cores[other]) else f"core {other}"
