"""Chooses among the ways to spread a program over the grid.

Each form of the program is partitioned and placed roughly. From then on the layout with the best hope
gets the next round of work, until the one with the best hope fits.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Program
from chlorophyll.mapping import costs
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.choose import may_spread
from chlorophyll.mapping.funnels import crowded_streams
from chlorophyll.mapping.graph import Graph, Unit
from chlorophyll.mapping.layout import Budget, Layout
from chlorophyll.mapping.line import lines
from chlorophyll.mapping.partition import Partition, forecast_of, partitions
from chlorophyll.mapping.place import pieces_needed, place
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.route import Prices
from chlorophyll.mapping.script import Script, write_script
from chlorophyll.mapping.styles import CAUTIOUS, Style, styles_for
from chlorophyll.mapping.tasks import build_graph
from chlorophyll.tune.schedule import MapperSettings
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

SHARE_OF_WORDS = 0.5  # that the parts may take; routing needs the rest
# Nominal, for each node of the chip. Then only the smallest forms of the program go on, for half as long.
SECONDS = 12 / 144
RIVAL_MARGIN = 0.3  # of cost: a layout this near the best is annealed beside it
LINE_MARGIN = 0.5  # of cost: annealing gains less on a line, so it must start this far ahead
SMALL_ARRAY = 44
MOST_LITERALS = 42  # that one core can send


def map_spread(
    variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None, settings: MapperSettings
) -> Mapping:
    """`variants` are forms of one word-level program without calls, the smallest first."""
    search = _Search(chip, Assembler(goal, polish, settings.draft), settings)
    best = search.run(variants, styles_for(goal, settings))
    if best is None and settings.fallback:
        best = search.run(variants[:1], [CAUTIOUS.adjusted(MapperSettings(seed=settings.seed))])
    if best is None:
        raise search.failure
    return best.mapping(search.assembler)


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
    found = []
    for style in styles_for(goal, settings) if may_spread(form, chip) else ():
        for graph in _graphs(form, chip, style, is_smallest=True):
            script, series = _partitioned(graph, chip, style)
            for it in _promising(graph, series, style.share * len(chip.nodes)):
                ns = it.ns or forecast_of(graph, script, it)
                found.append(Estimate(ns, pieces_needed(graph, it), graph, it, series))
    return min(found, key=lambda it: it.ns, default=None)


class _Search:
    def __init__(self, chip: Chip, assembler: Assembler, settings: MapperSettings) -> None:
        self.chip, self.assembler, self.rivals = chip, assembler, settings.rivals
        self.seconds = SECONDS * max(len(chip.nodes), 144) * max(settings.annealing / 100, 1)
        self.budget = Budget(self.seconds)
        self.failure = DoesNotFit("it is too large")

    def run(self, variants: Sequence[Program], styles: list[Style]) -> Layout | None:
        pairs = [
            (graph, style)
            for it in variants
            for style in styles
            for graph in _graphs(it, self.chip, style, is_smallest=it is variants[0])
        ]
        layouts = [layout for graph, style in pairs for layout in self.layouts(graph, style)]
        small = 2 * min((len(layout.graph.units) for layout in layouts), default=0)
        while layouts and self.budget.seconds > -self.seconds / 2:
            gain = min(layout.gain for layout in layouts)
            layouts.sort(key=lambda layout: layout.hope(gain))
            best = layouts[0]
            if best.fits:
                return best
            if self.budget.seconds < 0 and len(best.graph.units) > small:
                layouts.remove(best)
            elif best.is_annealing:
                rivals = [it for it in layouts if it.is_annealing and it.rounds <= best.rounds][: self.rivals]
                self.anneal([it for it in rivals if it.hope(gain) < best.hope(gain) + RIVAL_MARGIN])
            elif not self.mend(best):
                layouts.remove(best)
        return next((layout for layout in layouts if layout.fits), None)

    def anneal(self, layouts: list[Layout]) -> None:
        """Side by side, since the annealer releases the GIL. They share nothing, so results do not vary."""
        with ThreadPoolExecutor() as threads:
            self.budget.seconds -= max(threads.map(Layout.anneal, layouts))

    def mend(self, layout: Layout) -> bool:
        try:
            layout.mend(self.assembler, self.budget)
        except DoesNotFit as failure:
            self.failure = failure
            return False
        return True

    def layouts(self, graph: Graph, style: Style) -> list[Layout]:
        chip = self.chip
        script, series = _partitioned(graph, chip, style)
        promising, found = _promising(graph, series, style.share * len(chip.nodes)), []
        for partition in promising:
            prices = _prices(graph, partition, style)
            try:
                placement = place(graph, partition, chip, prices.heat, style.space, style.seed)
                found.append(Layout(graph, script, placement, chip, style, prices))
            except DoesNotFit as failure:
                self.failure = failure
        to_beat = min((it.arrangement.cost for it in found), default=math.inf) - LINE_MARGIN
        for placement in lines(graph, chip, style.capacity) if promising and style.timed else ():
            line = Layout(graph, script, placement, chip, style, _prices(graph, promising[0], style))
            if line.arrangement.cost < to_beat:
                found.append(line)
        return found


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


def _partitioned(graph: Graph, chip: Chip, style: Style) -> tuple[Script, list[Partition]]:
    script = write_script(graph)
    series = partitions(graph, style.capacity, script if style.timed else None)
    return script, [it for it in series if it.words <= _most_words(chip, style)]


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


def _prices(graph: Graph, partition: Partition, style: Style) -> Prices:
    """The style's aims in words, which is what the placer, the router and CP-SAT count in."""
    aims, run_ns = style.aims, max(partition.ns or sum(unit.ns for unit in graph.units), 1.0)
    per_ns = 150 * (aims.time + aims.energy) / run_ns
    heat = {net: net.region.frequency * costs.HOP_NS * per_ns for net in graph.nets.values()}
    return Prices(heat, 0.3 + 120 * aims.core, run_ns, per_ns)
