"""Tells a stall from an end, once every core is asleep.

A core has ended if its image lets it rest where it is, or if it is starved: it waits for input that
has run out, for a pin that will not change again, or on a starved core. Any other has stalled.
A core that waits on a tile waits on the cores behind the ports that hold its own port up.
"""

from collections import defaultdict

from simulator.image import Image, Stream
from simulator.isa import EXTENDED
from simulator.result import CoreResult, Result

MOST_LISTED = 20


def find_stall(image: Image, result: Result) -> str | None:
    """The report of a stall, or None if the run has ended."""
    cores = result.nodes
    awaited = {name: _awaited(image, name, result) for name in cores}
    starved = _starved(image, cores, awaited)
    stalled = [name for name in cores if name not in starved and not at_rest(image, name, cores[name])]
    if not stalled:
        return None
    cycle = _find_cycle(stalled, awaited)
    listed = list(dict.fromkeys([*cycle, *stalled]))[:MOST_LISTED]
    lines = [f"stall: {_count(len(stalled))} asleep with work left to do"]
    lines += [f"  {_describe(image, name, result)}" for name in listed]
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


def _awaited(image: Image, name: int, result: Result) -> list[int]:
    wait = result.nodes[name].wait
    assert wait
    others = [other for port in wait.ports for other in _behind(image, Stream(name, port), result)]
    return [other for other in others if other in image.nodes]


def _behind(image: Image, end: Stream, result: Result) -> list[int]:
    """The nodes that could let a word cross at a core's port."""
    if wired := image.chip.tile_port(end.node, end.port):
        ports = result.tiles[wired[0]].ports
        return [ports[port].node for port in ports[wired[1]].awaits]
    other = image.chip.neighbour(end.node, end.port)
    return [] if other is None else [other]


def _waits_for_outside(image: Image, name: int, core: CoreResult) -> bool:
    wait = core.wait
    assert wait
    return wait.for_pin or (not wait.writing and image.input in [Stream(name, port) for port in wait.ports])


def _starved(image: Image, cores: dict[int, CoreResult], awaited: dict[int, list[int]]) -> set[int]:
    waiters = defaultdict(list)
    for name, others in awaited.items():
        for other in others:
            waiters[other].append(name)
    starved, pending = (
        set(),
        [name for name, core in cores.items() if _waits_for_outside(image, name, core)],
    )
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


def _describe(image: Image, name: int, result: Result) -> str:
    core = result.nodes[name]
    wait = core.wait
    assert wait
    ends = " or ".join(f"`{port}` ({_far_end(image, Stream(name, port), result)})" for port in wait.ports)
    return f"core {name} at P={core.state.p:#05x} waits to {'write' if wait.writing else 'read'} {ends}"


def _far_end(image: Image, end: Stream, result: Result) -> str:
    others = ", ".join(_other(image, other, result) for other in _behind(image, end, result))
    if wired := image.chip.tile_port(end.node, end.port):
        tile, port = wired
        state = result.tiles[tile].ports[port].state
        return f"tile {tile} port {port}, which {state}" + (f"; it waits for {others}" if others else "")
    return others or {image.input: "the input stream", image.output: "the output stream"}.get(
        end, "not connected"
    )


def _other(image: Image, name: int, result: Result) -> str:
    if name not in result.nodes:
        return f"core {name}, unprogrammed"
    return f"core {name}, at rest" if at_rest(image, name, result.nodes[name]) else f"core {name}"
