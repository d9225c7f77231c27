"""What the page shows of a profiled run, as plain data. A longer run makes no more of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from chlorophyll.report.bottleneck import bottleneck
from chlorophyll.report.page import Data
from simulator.image import Image
from simulator.profile import Profile, Waiting
from simulator.result import Result, RunFault

HEAT_LEVELS = 8  # as in the page's scripts and style
MOST_WAITS = 4
_NODE = re.compile(r"(?<=core )\d+")  # the page gives a node three digits


def describe_run(build: Data, image: Image, result: Result, fault: str = "") -> Data:
    """`build` describes the image's build. `fault` is what ended the run, if it did not end well."""
    profile, timeline = result.profile, result.timeline
    assert profile and timeline
    return {
        "fault": fault,
        "bottleneck": bottleneck(image, profile, result.end_ns),
        "outputs": len(result.output),
        "ns": result.ns,
        "end_ns": result.end_ns,
        "path_ns": profile.critical_ns or result.end_ns,
        "pj": result.pj,
        "running_ns": sum(core.running_ns for core in profile.cores.values()),
        "step_ns": timeline.step_ns,
        "order": sorted(timeline.cores, key=lambda node: _middle(timeline.cores[node])),
        "cores": _cores(image, result),
        "lines": _lines(build, image, profile),
        "added": [(it.place, it.running_ns) for it in profile.lines if it.running_ns and not it.source],
        "tiles": [_tile(result, index) for index in range(len(result.tiles))],
    }


def _middle(steps: Sequence[float]) -> float:
    """When a core runs on average. In that order the stages of a pipeline follow one another."""
    return sum(index * ns for index, ns in enumerate(steps)) / (sum(steps) or 1)


def _track(steps: Sequence[float], step_ns: float, end_ns: float, finish_ns: float) -> str:
    """A character for each step, as timeline.js reads them."""

    def character(start: float, ran: float) -> str:
        if ran <= 0:
            return "w" if start < finish_ns else "."
        return str(min(int(HEAT_LEVELS * ran / max(min(step_ns, end_ns - start), ran)), HEAT_LEVELS - 1))

    return "".join(character(index * step_ns, ran) for index, ran in enumerate(steps))


def _waits(waits: Sequence[Waiting]) -> list[tuple[str, float]]:
    return [
        (_NODE.sub(lambda node: node[0].zfill(3), str(wait)), round(wait.ns, 1))
        for wait in waits[:MOST_WAITS]
    ]


def _cores(image: Image, result: Result) -> dict[int, Data]:
    """A word's time is that of whichever cores ran it: an executor runs the words of its code banks."""
    profile, timeline, end_ns = result.profile, result.timeline, result.end_ns
    assert profile and timeline
    words: defaultdict[tuple[int, int], float] = defaultdict(float)
    for core in profile.cores.values():
        for node, address, ns in core.words:
            words[node, address] += ns
    return {
        node: {
            "running_ns": core.running_ns,
            "waiting_ns": core.waiting_ns,
            "critical_ns": core.critical_ns,
            "pj": result.nodes[node].pj,
            "opcodes": result.nodes[node].opcodes,
            "waits": _waits(core.waits),
            "words": [round(words[node, address]) for address in range(len(image.nodes[node].ram))],
            "steps": _track(timeline.cores[node], timeline.step_ns, end_ns, end_ns - core.done_ns),
        }
        for node, core in profile.cores.items()
    }


def _lines(build: Data, image: Image, profile: Profile) -> dict[int, Data]:
    """The image and the page each give every word a line, which ties the profile's lines to the page's."""
    indices = {
        image.source[core["node"]].line(address): index
        for core in build["cores"]
        for address, (_, index) in enumerate(core["words"])
        if index is not None
    }
    return {
        indices[it.source]: {
            "running_ns": it.running_ns,
            "waiting_ns": it.waiting_ns,
            "waits": _waits(it.waits),
        }
        for it in profile.lines
        if it.source in indices
    }


def _tile(result: Result, index: int) -> Data:
    profile, timeline, tile = result.profile, result.timeline, result.tiles[index]
    assert profile and timeline
    prefix = f"tile {index} "
    units = [
        {
            "name": name.removeprefix(prefix),
            "running_ns": ns,
            "steps": _track(timeline.units[name], timeline.step_ns, result.end_ns, result.end_ns),
        }
        for name, ns in profile.units.items()
        if ns and name.startswith(prefix)
    ]
    return {
        "pj": tile.pj,
        "critical_ns": sum(ns for name, ns in profile.critical_units.items() if name.startswith(prefix)),
        "words": [port.words for port in tile.ports],
        "units": units,
    }


def describe_outcome(build: Data, image: Image, simulate: Callable[[], Result]) -> Data:
    """`simulate` makes a profiled run. One that ends in a fault is described as far as it got."""
    try:
        return describe_run(build, image, simulate())
    except RunFault as fault:
        return describe_run(build, image, fault.result, str(fault))


def run_fields(run: Data) -> Data:
    """What `--json` says of a run that was made for the page."""
    return {key: run[key] for key in ("outputs", "ns", "end_ns", "pj", "bottleneck")}


def summarise_run(run: Data) -> str:
    time = (
        f"{run['outputs']:,} words out in {run['ns']:,.0f} ns"
        if run["outputs"]
        else f"{run['end_ns']:,.0f} ns"
    )
    return f"run: {time}, {run['pj']:,.0f} pJ by the model\n{run['bottleneck']}"
