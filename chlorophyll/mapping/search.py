"""Chooses among the ways to spread a program over the grid."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from chlorophyll.ir import Program
from chlorophyll.mapping import costs
from chlorophyll.f18a.core import Polish
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.graph import Grain, Graph, build_graph
from chlorophyll.mapping.layout import Layout
from chlorophyll.mapping.partition import Partition, partitions
from chlorophyll.mapping.place import pieces_needed, place
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.route import Prices
from simulator.chip import Chip

# The words that a part may be estimated at. The rest of its core is for relays and for error.
CAPACITY = {"time": 52, "energy": 58, "cores": 62}
CAUTIOUS = Grain(whole_words=10, local_words=40), 42
NEW_CORE = {"time": 0.5, "energy": 0.5, "cores": 12.0}
RUN_IN_WORDS = {"time": 150.0, "energy": 150.0, "cores": 5.0}  # what the whole running time is worth
SHARE_OF_CHIP = 0.7
PARTITIONS_TRIED, LAYOUTS_FITTED = 3, 3


def map_spread(variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None) -> Mapping:
    """`variants` are forms of one word-level program without calls, the smallest first."""
    assembler = Assembler(goal)
    for programs, (grain, capacity) in (variants, (Grain(), CAPACITY[goal])), (variants[:1], CAUTIOUS):
        layouts = [
            layout for program in programs for layout in _layouts(program, chip, goal, grain, capacity)
        ]
        for layout in sorted(layouts, key=lambda layout: _cost(layout, goal))[:LAYOUTS_FITTED]:
            with suppress(DoesNotFit):
                layout.fit(assembler)
                return layout.mapping(assembler, polish)
    raise DoesNotFit("no layout fits")


def _layouts(program: Program, chip: Chip, goal: str, grain: Grain, capacity: float) -> Iterator[Layout]:
    graph = build_graph(program, grain)
    if sum(unit.words for unit in graph.units) > capacity * len(chip.nodes) * SHARE_OF_CHIP:
        return
    for partition in _promising(graph, partitions(graph, capacity, timed=goal == "time"), chip):
        prices = _prices(graph, partition, goal)
        with suppress(DoesNotFit):
            placement = place(graph, partition, chip, prices.heat, 0.0 if goal == "cores" else 0.3)
            yield Layout(graph, placement, chip, prices)


def _promising(graph: Graph, series: list[Partition], chip: Chip) -> list[Partition]:
    """The fastest that leaves room for relays, and a few that are smaller."""
    small = [p for p in series if pieces_needed(graph, p) <= SHARE_OF_CHIP * len(chip.nodes)] or series[-1:]
    chosen: list[Partition] = []
    while small and len(chosen) < PARTITIONS_TRIED:
        chosen.append(min(small, key=lambda p: p.ns * (1 + 0.004 * len(p.parts))))
        small = [p for p in small if len(p.parts) <= 0.7 * len(chosen[-1].parts)]
    return chosen


def _prices(graph: Graph, partition: Partition, goal: str) -> Prices:
    run_ns = max(partition.ns or sum(unit.ns for unit in graph.units), 1.0)
    per_ns = RUN_IN_WORDS[goal] / run_ns
    heat = {net: net.region.frequency * costs.HOP_NS * per_ns for net in graph.nets.values()}
    return Prices(heat, NEW_CORE[goal], run_ns, per_ns)


def _cost(layout: Layout, goal: str) -> float:
    if goal == "cores":
        return layout.cores + layout.excess_words / 30
    ns = layout.timeline.total_ns(layout.graph.root) if goal == "time" else layout.timeline.busy_ns()
    return ns * (1 + 0.001 * layout.cores + 0.005 * layout.excess_words)
