"""What holds a run back, in one sentence.

The critical path is the chain of work that ends the output, followed back through each transfer to the side
that came last. The core with the largest part of it is the bottleneck. But the path is only one chain:
cores that run nearly all the time would take that core's place at once, so they are counted with it.
"""

from collections import defaultdict
from dataclasses import dataclass

from simulator.image import Image
from simulator.profile import CoreProfile, Profile

# As shares of the run:
SATURATED = 0.8  # running this much, a core or a unit of a tile limits the run whatever the others do
AS_BUSY = 0.05  # the difference that does not count between two such
LARGE_PART = 0.25  # of the critical path


@dataclass(frozen=True, slots=True)
class _Worker:
    """A core, or a unit of a tile. Its times are shares of the run and of the critical path."""

    name: str
    running: float
    critical: float = 0
    core: CoreProfile | None = None


def bottleneck(image: Image, profile: Profile, end_ns: float) -> str:
    if not end_ns:
        return "Nothing ran."
    path_ns = profile.critical_ns or end_ns
    cores = [
        _Worker(_name(node, core), core.running_ns / end_ns, core.critical_ns / path_ns, core)
        for node, core in profile.cores.items()
    ]
    units = [_Worker(name, ns / end_ns) for name, ns in profile.units.items()]
    top = max(cores, key=lambda core: (core.critical, core.running))
    if (in_tiles := sum(profile.critical_units.values()) / path_ns) > top.critical:
        return _tile_sentence(in_tiles, max(units, key=lambda unit: unit.running))
    if top.running >= SATURATED:
        return _saturated_sentence(image, top, cores + units)
    if not top.critical:  # the simulator follows no path through thousands of cores
        return f"No core runs for more than {_percent(top.running)} of the time, as {top.name} does."
    held_up = top.critical * path_ns / end_ns
    if held_up > 2 * top.running:  # only a wait for a pin is on the path without being work
        waits = _at_least(held_up - top.running)
        return f"The bottleneck is outside the chip: {top.name} waits for its pin for {waits} of the run."
    part = f"{_percent(top.critical)} of the critical path{_hottest_line(image, top)}"
    if top.critical >= LARGE_PART:
        return f"The bottleneck is {top.name}: it takes {part}."
    on_path = sum(core.critical > 0 for core in cores)
    chain = f"a chain of {on_path} cores that wait for one another"
    return f"The bottleneck is {chain}; {top.name} has the largest part, {part}."


def _name(node: int, core: CoreProfile) -> str:
    return f"core {node:03}" + (f" ({core.role})" if core.role not in ("", "work") else "")


def _tile_sentence(share: float, busiest: _Worker) -> str:
    return (
        f"The bottleneck is the matrix tile: it takes {_percent(share)} of the critical path, "
        f"and its busiest unit, {busiest.name}, runs {_percent(busiest.running)} of the time."
    )


def _saturated_sentence(image: Image, top: _Worker, workers: list[_Worker]) -> str:
    runs = f"runs {_percent(top.running)} of the time{_hottest_line(image, top)}"
    peers = [worker for worker in workers if worker.running >= max(top.running - AS_BUSY, SATURATED)]
    if len(peers) == 1:
        return f"The bottleneck is {top.name}: it {runs}."
    kind = "cores" if all(worker.core for worker in peers) else "cores and units of the tile"
    least = _at_least(min(worker.running for worker in peers))
    shared = f"shared by {len(peers)} {kind}, each running {least} of the time"
    return f"The bottleneck is {shared}; {top.name} {runs}."


def _hottest_line(image: Image, worker: _Worker) -> str:
    if not worker.core:
        return ""
    lines: defaultdict[str, float] = defaultdict(float)
    for node, address, ns in worker.core.words:
        if node in image.source and (line := image.source[node].line(address)):
            lines[line.place] += ns
    place = max(lines, key=lines.__getitem__, default="")
    return place and f", and {_percent(lines[place] / worker.core.running_ns)} of its running is on {place}"


def _percent(share: float) -> str:
    """Rounds as the page's scripts do."""
    return f"{int(100 * share + 0.5)}%"


def _at_least(share: float) -> str:
    return f"at least {int(100 * share)}%"
