"""Chooses among the ways to spread a program over the grid.

Each form of the program gives a few partitions. The most promising are placed and routed, which
tells their cost well, and the cheapest of those is refined until it fits. Refining can make it dearer
than the next, so that one gets its turn too. All budgets count ops, so the result is always the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Program
from chlorophyll.mapping import costs
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.graph import Grain, Graph
from chlorophyll.mapping.layout import Layout, Overfull
from chlorophyll.mapping.partition import Partition, partitions
from chlorophyll.mapping.place import pieces_needed, place
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.route import Prices
from chlorophyll.mapping.tasks import build_graph
from simulator.chip import Chip
from simulator.isa import RAM_WORDS


@dataclass(frozen=True)
class Style:
    """How to pursue a goal."""

    capacities: tuple[float, ...]  # words for a part, by estimate; the rest is for relays and for error
    run_words: float  # what the whole running time is worth
    new_core_words: float
    space: float  # how much strangers keep apart
    grain: Grain = Grain()
    timed: bool = False


STYLES = {
    "time": Style((52, 38), 150, 0.5, 0.3, timed=True),
    "energy": Style((58, 44), 150, 0.5, 0.3),
    "cores": Style((76, 62, 54), 5, 12, 0.0),
}
CAUTIOUS = Style((40, 28), 20, 0.5, 1.0, Grain(whole_words=10, local_words=40))
SHARE_OF_NODES, SHARE_OF_WORDS = 0.7, 0.5  # that the parts may take; routing needs the rest
PARTITIONS_TRIED = 3
TASKS_PLACED = 4000
OPS_ASSEMBLED = 9000


@dataclass(frozen=True)
class _Candidate:
    graph: Graph
    partition: Partition
    style: Style

    @property
    def promise(self) -> float:
        """The forecast, marked up for size: large layouts fall further short, and take long to fit."""
        return self.partition.ns * (1 + len(self.graph.tasks) / 1200)


def map_spread(variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None) -> Mapping:
    """`variants` are forms of one word-level program without calls, the smallest first."""
    assembler, failures = Assembler(goal), [DoesNotFit("it is too large")]
    for programs, style in (variants, STYLES[goal]), (variants[:1], CAUTIOUS):
        candidates = [candidate for program in programs for candidate in _candidates(program, chip, style)]
        if best := _best_that_fits(_lay_out(candidates, chip, goal, failures), assembler, goal, failures):
            return best.mapping(assembler, polish)
    raise failures[-1]


def _candidates(program: Program, chip: Chip, style: Style) -> Iterator[_Candidate]:
    graph, words = build_graph(program, chip, style.grain), SHARE_OF_WORDS * RAM_WORDS * len(chip.nodes)
    if sum(unit.words for unit in graph.units) > max(words, RAM_WORDS):
        return
    seen: list[list[list[int]]] = []
    for capacity in style.capacities:
        series = [p for p in partitions(graph, capacity, style.timed) if p.words <= max(words, capacity)]
        for partition in _promising(graph, series, chip):
            if partition.parts not in seen:
                seen.append(partition.parts)
                yield _Candidate(graph, partition, style)


def _promising(graph: Graph, series: list[Partition], chip: Chip) -> list[Partition]:
    """The fastest that leaves room for relays, and a few that are smaller."""
    small = [p for p in series if pieces_needed(graph, p) <= SHARE_OF_NODES * len(chip.nodes)]
    small = small or [p for p in series[-1:] if len(p.parts) <= SHARE_OF_NODES * len(chip.nodes) + 1]
    chosen: list[Partition] = []
    while small and len(chosen) < PARTITIONS_TRIED:
        chosen.append(min(small, key=lambda p: p.ns * (1 + 0.004 * len(p.parts))))
        small = [p for p in small if len(p.parts) <= 0.7 * len(chosen[-1].parts)]
    return chosen


def _lay_out(candidates: list[_Candidate], chip: Chip, goal: str, failures: list[DoesNotFit]) -> list[Layout]:
    """Cheapest first. The smallest program is always among them, as the likeliest to fit."""
    layouts: list[Layout] = []
    tasks = 0
    for candidate in sorted(candidates, key=lambda candidate: candidate.promise):
        graph, partition, style = candidate.graph, candidate.partition, candidate.style
        beaten = any(not it.excess_words and it.ns < candidate.promise for it in layouts)
        needed = graph is candidates[0].graph and all(layout.graph is not graph for layout in layouts)
        if needed or not (beaten or tasks > TASKS_PLACED):
            tasks += len(graph.tasks)
            prices = _prices(candidate)
            try:
                placement = place(graph, partition, chip, prices.heat, style.space)
                layouts.append(Layout(graph, placement, chip, prices))
            except DoesNotFit as failure:
                failures.append(failure)
    return sorted(layouts, key=lambda layout: layout.cost(goal))


def _prices(candidate: _Candidate) -> Prices:
    graph, style = candidate.graph, candidate.style
    run_ns = max(candidate.partition.ns or sum(unit.ns for unit in graph.units), 1.0)
    per_ns = style.run_words / run_ns
    heat = {net: net.region.frequency * costs.HOP_NS * per_ns for net in graph.nets.values()}
    return Prices(heat, style.new_core_words, run_ns, per_ns)


def _best_that_fits(
    layouts: list[Layout], assembler: Assembler, goal: str, failures: list[DoesNotFit]
) -> Layout | None:
    """Always refines whichever is cheapest now. Once the budget is spent, only small ones go on."""
    layouts, limit = list(layouts), assembler.ops + OPS_ASSEMBLED
    while layouts:
        if assembler.ops > limit:
            layouts = [layout for layout in layouts if layout.size <= OPS_ASSEMBLED / 10 or layout.fits]
            if not layouts or assembler.ops > limit + OPS_ASSEMBLED:
                break
        best = min(layouts, key=lambda layout: layout.cost(goal))
        if best.fits:
            return best
        try:
            best.refine(assembler)
        except DoesNotFit as failure:
            failures.append(failure)
            layouts.remove(best)
            if isinstance(failure, Overfull) and failure.unit.stream:  # no layout makes that much smaller
                layouts = [layout for layout in layouts if layout.graph is not best.graph]
    return None
