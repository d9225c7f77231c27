"""A form of a program as a graph that is partitioned. Placing it takes longer, and may prove needless."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from chlorophyll.ir import Program
from chlorophyll.mapping import costs
from chlorophyll.mapping.bands import distances_from_bands
from chlorophyll.mapping.choose import may_spread
from chlorophyll.mapping.funnels import crowded_streams
from chlorophyll.mapping.graph import Graph, Unit
from chlorophyll.mapping.layout import Layout
from chlorophyll.mapping.line import lines
from chlorophyll.mapping.partition import Partition, forecast_of, partitions
from chlorophyll.mapping.place import Placement, pieces_needed, place
from chlorophyll.mapping.result import DoesNotFit
from chlorophyll.mapping.route import Prices
from chlorophyll.mapping.script import write_script
from chlorophyll.mapping.styles import Style, styles_for
from chlorophyll.mapping.tasks import build_graph
from chlorophyll.tune.schedule import MapperSettings
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

SHARE_OF_WORDS = 0.5  # that the parts may take; routing needs the rest
LINE_MARGIN = 0.5  # of cost: annealing gains less on a line, so it must start this far ahead
MOST_GAIN = 2.0  # that annealing is expected to make on the time of a partition
MUCH_EXCESS = 40  # words; a layout that overflows by more may never fit
SMALL_ARRAY = 44
MOST_LITERALS = 42  # that one core can send


class Prospect:
    def __init__(self, graph: Graph, chip: Chip, style: Style) -> None:
        self.graph, self.chip, self.style, self.script = graph, chip, style, write_script(graph)
        series = partitions(graph, style.capacity, self.script if style.timed else None)
        self.series = [it for it in series if it.words <= _most_words(chip, style)]
        self.partitions = _promising(graph, self.series, style.share * len(chip.nodes))
        self.failure: DoesNotFit | None = None  # of a placement

    @cached_property
    def lines(self) -> list[Layout]:
        found = lines(self.graph, self.chip, self.style.capacity) if self.style.timed else ()
        return [self._layout(placement, self.partitions[0]) for placement in found]

    @cached_property
    def ns(self) -> float:
        """The least that it promises; 0 if the style does not go by time."""
        return min([*(it.ns for it in self.partitions), *(it.arrangement.ns for it in self.lines)])

    def may_beat(self, layout: Layout) -> bool:
        """Until a layout has been annealed, its time says less than that of its partition."""
        if not layout.rounds:
            return self.ns < MOST_GAIN * min(layout.arrangement.ns, layout.prices.run_ns)
        return self.ns < MOST_GAIN * layout.arrangement.ns or layout.arrangement.excess > MUCH_EXCESS

    def layouts(self) -> list[Layout]:
        found = [
            self._layout(it, partition) for partition in self.partitions for it in self._placed(partition)
        ]
        to_beat = min((it.arrangement.cost for it in found), default=math.inf) - LINE_MARGIN
        return found + [line for line in self.lines if line.arrangement.cost < to_beat]

    def _placed(self, partition: Partition) -> Iterator[Placement]:
        """Freely, and then in bands if it has copies of a loop's body."""
        graph, chip, style = self.graph, self.chip, self.style
        placed = partial(place, graph, partition, chip, self._prices(partition).heat, style.space, style.seed)
        try:
            yield placed()
        except DoesNotFit as failure:
            self.failure = failure
        if style.timed and (astray := distances_from_bands(graph, partition, chip)) is not None:
            with suppress(DoesNotFit):
                yield placed(astray)

    def _layout(self, placement: Placement, partition: Partition) -> Layout:
        return Layout(self.graph, self.script, placement, self.chip, self.style, self._prices(partition))

    def _prices(self, partition: Partition) -> Prices:
        """The style's aims in words, which is what the placer, the router and CP-SAT count in."""
        aims, run_ns = self.style.aims, max(partition.ns or sum(unit.ns for unit in self.graph.units), 1.0)
        per_ns = 150 * (aims.time + aims.energy) / run_ns
        heat = {net: net.region.frequency * costs.HOP_NS * per_ns for net in self.graph.nets.values()}
        return Prices(heat, 0.3 + 120 * aims.core, run_ns, per_ns)


def prospects_of(form: Program, chip: Chip, styles: list[Style], is_smallest: bool) -> list[Prospect]:
    found = (Prospect(graph, chip, it) for it in styles for graph in _graphs(form, chip, it, is_smallest))
    return [it for it in found if it.partitions]


@dataclass(frozen=True)
class Estimate:
    """Of the best partition, as if every core were next to every other."""

    ns: float  # for a whole run
    cores: int
    graph: Graph
    partition: Partition
    series: list[Partition]  # that it was chosen from


def estimate(form: Program, chip: Chip, goal: str, settings: MapperSettings) -> Estimate | None:
    """Takes a small part of the time of a mapping. None if the form has no hope of being spread."""
    styles = styles_for(goal, settings) if may_spread(form, chip) else []
    found = []
    for it in prospects_of(form, chip, styles, is_smallest=True):
        for partition in it.partitions:
            ns = partition.ns or forecast_of(it.graph, it.script, partition)
            found.append(Estimate(ns, pieces_needed(it.graph, partition), it.graph, partition, it.series))
    return min(found, key=lambda it: it.ns, default=None)


def _graphs(program: Program, chip: Chip, style: Style, is_smallest: bool) -> Iterator[Graph]:
    """An array that was judged just too large to share a core with its accesses gets a second chance."""
    for ports in _funnel_choices(program, is_smallest):
        graph = build_graph(program, chip, style.grain, style.timed, ports)
        if not _is_hopeless(graph, chip, style):
            yield graph
        if any(unit.memory and unit.memory.array.size <= SMALL_ARRAY for unit in graph.units):
            roomy = replace(style.grain, local_words=style.grain.local_words + 20)
            graph = build_graph(program, chip, roomy, style.timed, ports)
            if not _is_hopeless(graph, chip, style):
                yield graph


def _funnel_choices(program: Program, is_smallest: bool) -> list[set[str]]:
    """Computed outputs often come down one pipeline, and so roll up with no funnel."""
    crowded = crowded_streams(program.main)
    if "" not in crowded or not is_smallest:
        return [crowded - {""}]
    literals = sum(op.writes_output and isinstance(op.args[0], int) for op in program.walk())
    return [crowded] if literals > MOST_LITERALS else [crowded - {""}, crowded]


def _most_words(chip: Chip, style: Style) -> float:
    return max(SHARE_OF_WORDS * RAM_WORDS * len(chip.nodes), style.capacity)


def _is_hopeless(graph: Graph, chip: Chip, style: Style) -> bool:
    words = sum(unit.words for unit in graph.units)
    return words > _most_words(chip, style) or any(map(_is_too_large, graph.units))


def _is_too_large(unit: Unit) -> bool:
    """An array with too many accesses. Runs of input may roll up, and a place deserves an explanation."""
    return unit.words > 2 * RAM_WORDS and not (unit.stream or unit.site.numbered)


def _promising(graph: Graph, series: list[Partition], nodes: float) -> list[Partition]:
    """The fastest that leaves room for relays, and a much smaller one."""
    small = [it for it in series if pieces_needed(graph, it) <= nodes]
    small = small or [it for it in series[-1:] if len(it.parts) <= nodes + 1]
    chosen: list[Partition] = []
    while small and len(chosen) < 2:
        chosen.append(min(small, key=lambda it: it.ns * (1 + 0.004 * len(it.parts))))
        small = [it for it in small if len(it.parts) <= 0.6 * len(chosen[-1].parts)]
    return chosen
