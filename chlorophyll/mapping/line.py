"""Lays a program out as one line of cores, up one column and down the next.

A long chain, such as the sum of an unrolled filter, needs no search: each core takes a stretch of the
chain with the work that feeds it, and talks only to the cores before and after. Merging and annealing
rarely find that among hundreds of ops, since no single move out of a tangle looks any better.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

import numpy as np

from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Graph, Task
from chlorophyll.mapping.place import Placement, distance, winding
from simulator.chip import Chip

SHORTEST = 40  # units; the annealer does well enough on fewer
WIDEST = 6  # values that may cross a cut
LEVEL_RATIO = 1.12
SHARES = 0.95, 0.6  # of the nodes for a fast line, and of that line's for a short one


def lines(graph: Graph, chip: Chip, capacity: float) -> Iterator[Placement]:
    """There are none unless the program is long and thin, and only its streams care where they are."""
    tied = (
        unit.memory or unit.site.numbered or (unit.site.nodes and not unit.stream) for unit in graph.units
    )
    if len(graph.units) < SHORTEST or chip.serial is not None or any(tied):
        return
    rows = (_Row(graph, _order(graph, input_first), capacity) for input_first in (True, False))
    row = min(rows, key=lambda it: sum(it.crossing_ns))
    fewest = len(row.cut(math.inf))
    ns, most = max(1, *(unit.ns for unit in graph.units)), len(chip.nodes)
    for share in SHARES:
        if not 1 < fewest <= share * most:
            return
        while not 0 < len(stretches := row.cut(ns)) <= share * most:
            ns *= LEVEL_RATIO
        yield _wound(graph, stretches, chip)
        most = len(stretches)


def _sums(numbers: Iterable[float]) -> list[float]:
    return list(accumulate(numbers, initial=0.0))


class _Row:
    """The units in order. Each list has an entry for every gap between them, and for both ends."""

    def __init__(self, graph: Graph, order: list[int], capacity: float) -> None:
        self.order, self.capacity = order, capacity
        units = [graph.units[unit] for unit in self.order]
        self.ns, self.words = _sums(it.ns for it in units), _sums(it.words for it in units)
        self.merges = list(accumulate((it.merges for it in units), initial=0))
        position = {unit: index for index, unit in enumerate(self.order)}
        opened, opened_ns = [0] * len(units), [0.0] * len(units)
        for net in graph.nets.values():
            places = [position[unit] for unit in net.units]
            for place, sign in (min(places), 1), (max(places), -1):
                opened[place] += sign
                opened_ns[place] += sign * net.region.frequency * costs.HOP_NS
        self.crossing, self.crossing_ns = _sums(opened), _sums(opened_ns)
        self.gaps = [gap for gap, width in enumerate(self.crossing) if width <= WIDEST]

    def cut(self, most_ns: float) -> list[list[int]]:
        """The fewest stretches that each fit a core and take no longer than this. Empty if none do."""
        best: dict[int, tuple[int, float, int]] = {0: (0, 0, 0)}  # by end: stretches, crossings, last start
        for index, start in enumerate(self.gaps):
            for end in islice(self.gaps, index + 1, None) if start in best else ():
                ns = self.ns[end] - self.ns[start] + self.crossing_ns[start]
                words = (
                    self.words[end] - self.words[start] + self.crossing[start] * costs.TYPICAL_MESSAGE_WORDS
                )
                words += costs.spill_words(self.merges[end] - self.merges[start])
                if ns > most_ns or words > self.capacity:
                    break
                if ns + self.crossing_ns[end] <= most_ns:
                    way = best[start][0] + 1, best[start][1] + self.crossing_ns[end], start
                    best[end] = min(best.get(end, way), way)
        stretches, end = [], len(self.order)
        while end and end in best:
            stretches.append(self.order[best[end][2] : end])
            end = best[end][2]
        return stretches[::-1]


def _order(graph: Graph, input_first: bool) -> list[int]:
    """Each unit follows those that feed it. What serves only a later turn goes just before its user."""
    feeders: dict[Task, list[Task]] = {task: [] for task in graph.tasks}
    for net in graph.nets.values():
        for task, _ in net.uses:
            feeders[task].append(net.source)
    position = {task: float(at) for at, task in enumerate(_feeders_first(graph, feeders, input_first))}
    for task in (reached := list(position)):
        for source in feeders[task]:
            if source not in position:
                position[source] = position[task] - 1 / len(feeders)
                reached.append(source)
    return sorted(range(len(graph.units)), key=lambda unit: position.get(graph.units[unit].tasks[0], -1))


def _feeders_first(graph: Graph, feeders: dict[Task, list[Task]], input_first: bool) -> Iterator[Task]:
    """All that leads to an output or a store within one turn. Of a task's feeders, the deepest is first."""
    carried = {task for control in graph.controls for task in control.params}
    unseen = {task: [] if task in carried else sources for task, sources in feeders.items()}
    depth: dict[Task, int] = {}
    for task in graph.tasks:
        start = len(graph.tasks) if input_first and task.op.reads_input else 0
        depth[task] = 1 + max((depth[source] for source in unseen[task]), default=start)
    pending = [(task, False) for task in reversed(graph.tasks) if not task.outputs]
    while pending:
        task, is_fed = pending.pop()
        if is_fed:
            yield task
        elif task in unseen:
            pending.append((task, True))
            pending += [(source, False) for source in sorted(unseen.pop(task), key=depth.__getitem__)]


def _wound(graph: Graph, stretches: list[list[int]], chip: Chip) -> Placement:
    nodes = np.array(chip.nodes)[winding(len(stretches), chip)].tolist()
    node_of = [0] * len(graph.units)
    for node, stretch in zip(nodes, stretches, strict=True):
        for index in stretch:
            allowed = graph.units[index].site.nodes or {node}
            free = allowed.difference(nodes) or allowed
            node_of[index] = node if node in allowed else min(sorted(free), key=lambda it: distance(it, node))
    return Placement(node_of, {})
