"""What holds a run back, in one sentence.

A run is never shorter than the running time of any one worker, a core or a unit of a tile. So a worker
that runs nearly all the time is the bottleneck, whatever the others do. Below that, running time alone
cannot say who is on the critical path, and the sentence claims only what the profile shows.
"""

from collections import Counter
from dataclasses import dataclass

from simulator.image import Image
from simulator.profile import CoreProfile, Profile, Waiting

BOTTLENECK = 0.8  # of the run
AS_BUSY = 0.05  # of the run: workers this close to the busiest would soon take its place


@dataclass(frozen=True, slots=True)
class _Worker:
    name: str
    share: float  # of the run that it spends running
    core: CoreProfile | None = None


def bottleneck(image: Image, profile: Profile, end_ns: float) -> str:
    workers = sorted(_workers(image, profile, end_ns), key=lambda worker: -worker.share) if end_ns else []
    at_once = sum(worker.share for worker in workers)
    if not at_once:
        return "Nothing ran."
    top = workers[0]
    runs = f"runs {_percent(top.share)} of the time{_hottest_line(image, top)}"
    peers = [worker for worker in workers if worker.share >= max(top.share - AS_BUSY, BOTTLENECK)]
    if len(peers) > 1:
        kind = "cores" if all(worker.core for worker in peers) else "cores and tile units"
        return (
            f"{len(peers)} {kind} share the bottleneck, each running at least "
            f"{_percent(peers[-1].share)} of the time; the busiest, {top.name}, {runs}."
        )
    if peers:
        return f"The bottleneck is {top.name}: it {runs}."
    if at_once <= 0.5:
        return (
            f"The bottleneck is outside the chip: for at least {_percent(1 - at_once)} of the time "
            "nothing runs, while it waits for its pins."
        )
    if top.share > 0.5:
        return f"The nearest to a bottleneck is {top.name}: it {runs}{_longest_wait(top)}."
    return (
        f"No one core is the bottleneck: the cores mostly wait for one another, with {at_once:.1f} of "
        f"{len(workers)} running on average, and the busiest, {top.name}, {runs}."
    )


def _workers(image: Image, profile: Profile, end_ns: float) -> list[_Worker]:
    def name(node: int, role: str) -> str:
        return (
            f"the serial line (core {node:03})" if node == image.chip.serial else f"core {node:03} ({role})"
        )

    cores = [_Worker(name(node, it.role), it.running_ns / end_ns, it) for node, it in profile.cores.items()]
    return cores + [_Worker(unit, ns / end_ns) for unit, ns in profile.units.items() if ns]


def _hottest_line(image: Image, worker: _Worker) -> str:
    if not worker.core:
        return ""
    lines: dict[str, float] = Counter()
    for node, address, ns in worker.core.words:
        if node in image.source and (line := image.source[node].line(address)):
            lines[f"{line.file}:{line.number}"] += ns
    place = max(lines, key=lines.__getitem__, default="")
    return place and f", {_percent(lines[place] / worker.core.running_ns)} of that on {place}"


def _longest_wait(worker: _Worker) -> str:
    if not worker.core or not worker.core.waits:
        return ""
    return f", and waits longest {waiting_for(worker.core.waits[0])}"


def waiting_for(wait: Waiting) -> str:
    return f"to {'write to' if wait.writing else 'read'} {wait.on}"


def _percent(share: float) -> str:
    """Rounds down, so that "at least" is true."""
    return f"{int(100 * share + 1e-9)}%"
