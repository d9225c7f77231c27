"""Sums the tallies of a profiled run by core and by source line."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from simulator.engine.state import NO_HOME, TICKS_PER_NS, Array, Ledger, Machine, ticks
from simulator.image import Image, Stream
from simulator.isa import NO_PORTS, RAM_WORDS, WAKE_PIN, port_names
from simulator.profile import CoreProfile, LineProfile, Profile, Waiting
from simulator.result import Result
from simulator.source_map import SourceLine
from simulator.stall import at_rest
from simulator.tile.explain import tile_unit_name

Place = tuple[str, SourceLine | None]


@dataclass(slots=True)
class _Sum:
    """In ticks, so that it is exact."""

    running: int = 0
    waiting: Counter[tuple[str, bool]] = field(default_factory=Counter)
    cores: set[int] = field(default_factory=set)
    words: list[tuple[int, int, float]] = field(default_factory=list)  # as in CoreProfile

    def add(self, name: int, running: int, waiting: Counter[tuple[str, bool]]) -> None:
        self.running += running
        self.waiting += waiting
        self.cores.add(name)

    def times(self) -> tuple[float, float]:
        return self.running / TICKS_PER_NS, self.waiting.total() / TICKS_PER_NS

    def waits(self) -> list[Waiting]:
        return [
            Waiting(on, writing, time / TICKS_PER_NS) for (on, writing), time in self.waiting.most_common()
        ]


def read_profile(
    machine: Machine, ledger: Ledger, image: Image, result: Result, units: dict[str, float]
) -> Profile:
    names, end = list(result.nodes), ticks(result.end_ns)
    cores = {name: _Sum() for name in names}
    lines: defaultdict[Place, _Sum] = defaultdict(_Sum)
    for tally in _with_last_sleeps(ledger, image, result):
        name, running, home = names[tally["core"]], int(tally["running"]), int(tally["home"])
        waiting: Counter[tuple[str, bool]] = Counter()
        for kind in np.flatnonzero(tally["waiting"]).tolist():
            waiting[_whom(image, name, kind), bool(kind & 1)] += int(tally["waiting"][kind])
        if running or waiting:
            cores[name].add(name, running, waiting)
            lines[_place(image, names, name, home)].add(name, running, waiting)
        if running and home != NO_HOME:
            cores[name].words.append((names[home // RAM_WORDS], home % RAM_WORDS, running / TICKS_PER_NS))
    writer = names.index(image.output.node) if image.output and result.output else None
    critical = _critical_path(ledger, machine.cores, len(names), writer, end)
    ports = [
        (number, port) for number, tile in enumerate(image.chip.tiles) for port in range(len(tile.ports))
    ]
    return Profile(
        {
            name: _core_profile(image, name, total, end, critical[i])
            for i, (name, total) in enumerate(cores.items())
        },
        [
            LineProfile(*place, sorted(total.cores), *total.times(), total.waits())
            for place, total in sorted(lines.items(), key=lambda item: (-item[1].running, item[0][0]))
        ],
        units,
        {tile_unit_name(*port): ns for port, ns in zip(ports, critical[len(names) :], strict=True)},
    )


def _critical_path(ledger: Ledger, cores: Array, real: int, writer: int | None, end: int) -> list[float]:
    """The shares of each core, and then of each tile port, in the path of the core that wrote the output.

    Others may go on after it, as one does that queues a tile's commands for input that never comes.
    Only without output is it the path of the core that stopped last.
    """
    shares = np.zeros(len(cores), np.int64)
    if real and ledger.paths.size:
        last = cores["clock"][:real].argmax() if writer is None else writer
        shares += ledger.paths[last]
        shares[last] += max(min(cores["clock"][last], end) - ledger.tracks["traced"][last], 0)
    return [share / TICKS_PER_NS for share in shares.tolist()]


def _core_profile(image: Image, name: int, total: _Sum, end: int, critical_ns: float) -> CoreProfile:
    role = image.source[name].role if name in image.source else ""
    done = max(end - total.running - total.waiting.total(), 0)
    return CoreProfile(
        role, *total.times(), done / TICKS_PER_NS, critical_ns, total.waits(), sorted(total.words)
    )


def _with_last_sleeps(ledger: Ledger, image: Image, result: Result) -> Array:
    """The cores' tallies. A sleep that never ends is a wait, unless it is at a rest or none can end it."""
    tallies, end = ledger.tallies[: ledger.tallied[0]].copy(), ticks(result.end_ns)
    for (name, core), track in zip(result.nodes.items(), ledger.tracks[: len(result.nodes)], strict=True):
        rests = image.nodes[name].rest is not None and at_rest(image, name, core)
        if core.wait and not rests and _whom(image, name, int(track["kind"])):
            tallies["waiting"][track["tally"], track["kind"]] += max(end - track["ran"] - track["slept"], 0)
    return tallies[tallies["core"] < len(result.nodes)]


def _whom(image: Image, name: int, kind: int) -> str:
    """All who could end a wait of this kind; see `tally.wait_kind`."""
    ports, writing = port_names(kind >> 1 << 4 ^ NO_PORTS), bool(kind & 1)
    return " or ".join(filter(None, (_far_end(image, Stream(name, port), writing) for port in ports)))


def _far_end(image: Image, end: Stream, writing: bool) -> str:
    chip = image.chip
    if (other := chip.neighbour(end.node, end.port)) in image.nodes:
        return f"core {other}"
    if wired := chip.tile_port(end.node, end.port):
        return tile_unit_name(*wired)
    if end == image.input and not writing:  # the host never makes a writer wait
        return "the input stream"
    wakes = end.port == chip.wake_port(end.node) and writing == chip.role(end.node).analog
    return f"pin {WAKE_PIN}" if wakes and end not in (image.input, image.output) else ""


def _place(image: Image, names: list[int], runner: int, home: int) -> Place:
    """A word without a source line goes under the role of the core that runs it, or else its address."""
    holder, address = names[home // RAM_WORDS], home % RAM_WORDS
    if home != NO_HOME and holder in image.source and (line := image.source[holder].line(address)):
        return f"{line.file}:{line.number}", line
    if runner in image.source:
        return f"({image.source[runner].role})", None
    if home == NO_HOME:
        return f"(core {runner}, not in RAM)", None
    return f"(core {holder} word {address:#04x})", None
