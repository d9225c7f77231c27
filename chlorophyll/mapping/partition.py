"""Groups units into parts that should each fit a core.

Every unit starts alone, and the two parts that share the most are merged, again and again. When time
matters, merging goes by levels: a level allows a run so long, and a merge that the forecast puts
above it waits for a later level. That gives a series of partitions, from fast and wide to slow and
small, for the later stages to choose from.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from chlorophyll.mapping import costs
from chlorophyll.mapping.forecast import forecast
from chlorophyll.mapping.graph import Control, Graph, Net, Unit
from chlorophyll.mapping.script import Script
from chlorophyll.mapping.sheet import new_sheet
from chlorophyll.mapping.site import Site

LEVEL_RATIO = 1.2
MEMORIES_PER_PART = 2  # each takes a port
WIDE_NET = 6  # parts that only read the same net are not neighbours if it has more units than this


@dataclass(frozen=True)
class Partition:
    parts: list[list[int]]  # of units
    words: float
    ns: float  # by the forecast; 0 if there was none

    @cached_property
    def part_of(self) -> dict[int, int]:
        return {unit: number for number, part in enumerate(self.parts) for unit in part}

    def followers(self, graph: Graph) -> dict[Control, set[int]]:
        """The parts with work under each control."""
        under = {control: set[int]() for control in graph.controls}
        for index, unit in enumerate(graph.units):
            for control in unit.controls:
                under[control].add(self.part_of[index])
        return under


@dataclass(frozen=True, eq=False)
class _Part:
    number: int
    units: list[int]
    work_words: float
    work_ns: float
    ends: Counter[Net]  # of the nets that also reach other parts: how many of their units are here
    controls: dict[Control, float]
    memories: int
    merges: int
    site: Site

    @cached_property
    def words(self) -> float:
        around = len(self.ends) * costs.TYPICAL_MESSAGE_WORDS + sum(self.controls.values())
        return self.work_words + costs.spill_words(self.merges) + around


def partitions(graph: Graph, capacity: float, script: Script | None) -> list[Partition]:
    """Finest first. Only the last is made unless there is a script to time."""
    return _Merger(graph, capacity, script).run()


def forecast_of(graph: Graph, script: Script, partition: Partition) -> float:
    part_of = np.zeros(len(graph.units), np.int64)
    for part in partition.parts:
        part_of[part] = part[0]
    return forecast(script, part_of, new_sheet(script, len(graph.units), 0))


class _Merger:
    def __init__(self, graph: Graph, capacity: float, script: Script | None) -> None:
        self.capacity = capacity
        # What leaves a funnel rolls up, so a merge would save no words.
        nets = (net for net in graph.nets.values() if not graph.units[net.source.unit].is_funnel)
        self.terminals = {net: units for net in nets if len(units := net.units) > 1}
        self.hottest = max((net.region.frequency for net in self.terminals), default=1.0)
        ends: list[Counter[Net]] = [Counter() for _ in graph.units]
        for net, units in self.terminals.items():
            for unit in units:
                ends[unit][net] = 1
        self.parts = {i: _single(i, unit, ends[i]) for i, unit in enumerate(graph.units)}
        self.part_of = np.arange(len(graph.units), dtype=np.int64)
        self.queue: list[tuple[int, float, int, int, _Part, _Part]] = []
        self.offers = self.level = 0
        self.least_ns = max(1.0, *(part.work_ns for part in self.parts.values()), 1.0)
        self.script = script
        self.sheet = new_sheet(script, len(graph.units), 0) if script else None
        self.ns = self.forecast()

    def forecast(self) -> float:
        return forecast(self.script, self.part_of, self.sheet) if self.script else 0.0

    def run(self) -> list[Partition]:
        found: list[Partition] = []
        for part in self.parts.values():
            self.offer((part, other) for other in self.neighbours(part) if other.number > part.number)
        self.drain(found)
        found.append(self.snapshot())
        if not self.script:  # strangers may share a core too
            self.offer(combinations(self.parts.values(), 2))
            self.drain(found)
            return [self.snapshot()]
        return found

    def drain(self, found: list[Partition]) -> None:
        while self.queue:
            level, rank, _, _, a, b = heapq.heappop(self.queue)
            if self.parts.get(a.number) is not a or self.parts.get(b.number) is not b:
                continue
            if level > self.level:
                if not found or len(found[-1].parts) > len(self.parts):
                    found.append(self.snapshot())
                self.level = level
            self.try_merge(a, b, rank)

    def try_merge(self, a: _Part, b: _Part, rank: float) -> None:
        self.part_of[b.units] = a.number
        ns = self.forecast()
        if ns > self.ns * 1.002 and self.level_of(ns) > self.level:
            self.part_of[b.units] = b.number
            self.push(self.level_of(ns), rank, a, b)
            return
        self.ns = ns
        del self.parts[b.number]
        merged = self.parts[a.number] = self.union(a, b)
        self.offer((merged, other) for other in self.neighbours(merged))

    def offer(self, pairs: Iterable[tuple[_Part, _Part]]) -> None:
        for a, b in pairs:
            # Annotations can overfill a part; it may still take work that saves it messages.
            room = max(self.capacity, a.words, b.words)
            crowded = a.work_words + b.work_words > room or a.memories + b.memories > MEMORIES_PER_PART
            if crowded or not a.site.admits(b.site):
                continue
            merged = self.union(a, b)
            words = merged.words
            if words <= room:
                heat = sum(
                    net.region.frequency / (len(self.terminals[net]) - 1) for net in a.ends if net in b.ends
                )
                saved = a.words + b.words - words + 2 * heat / self.hottest
                level = self.level_of(merged.work_ns) if self.script else 0
                self.push(max(level, self.level), -saved / (words or 1), a, b)

    def push(self, level: int, rank: float, a: _Part, b: _Part) -> None:
        self.offers += 1
        heapq.heappush(self.queue, (level, rank, a.number, self.offers, a, b))

    def level_of(self, ns: float) -> int:
        return math.ceil(math.log(max(ns / self.least_ns, 1), LEVEL_RATIO))

    def neighbours(self, part: _Part) -> list[_Part]:
        numbers: set[int] = set()
        for net in part.ends:
            units = self.terminals[net]
            near = len(units) <= WIDE_NET or self.part_of[units[0]] == part.number
            numbers.update(self.part_of[units if near else units[:1]].tolist())
        return [self.parts[number] for number in sorted(numbers - {part.number})]

    def union(self, a: _Part, b: _Part) -> _Part:
        ends = a.ends.copy()
        for net, count in b.ends.items():
            ends[net] += count
            if ends[net] == len(self.terminals[net]):
                del ends[net]
        work = a.work_words + b.work_words, a.work_ns + b.work_ns
        counts = a.memories + b.memories, a.merges + b.merges
        return _Part(
            a.number, a.units + b.units, *work, ends, a.controls | b.controls, *counts, a.site.join(b.site)
        )

    def snapshot(self) -> Partition:
        parts = self.parts.values()
        return Partition(
            sorted((sorted(part.units) for part in parts), key=max),
            sum(part.words for part in parts),
            self.ns,
        )


def _single(number: int, unit: Unit, ends: Counter[Net]) -> _Part:
    controls = {control: control.words for control in unit.controls}
    return _Part(
        number, [number], unit.words, unit.ns, ends, controls, unit.memory is not None, unit.merges, unit.site
    )
