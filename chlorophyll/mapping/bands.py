"""Gives each copy of a loop's body a band of columns, with input along the top and output along the bottom.

The input for one copy comes, in the order of the program, after the output of the copy before. So a core
that relays input, and also works for another copy or relays output, makes the copies take turns. The two
trees of routes must not touch, which neither short nets nor small moves bring about.
"""

import math
from collections import Counter

import numpy as np

from chlorophyll.ir import Kind
from chlorophyll.mapping.graph import Graph
from chlorophyll.mapping.partition import Partition
from simulator.chip import Chip

FEWEST_COPIES = 3
SMALLEST_SHARE = 0.3  # of the largest copy's parts; a smaller group is a stray
PARTS_A_COLUMN = 4  # where there is room, which leaves some for relays


def distances_from_bands(graph: Graph, partition: Partition, chip: Chip) -> np.ndarray | None:
    """By part and cell, how far that is from where the part belongs. None if there are no such copies."""
    part_of = partition.part_of
    ends = {unit.stream: part_of[index] for index, unit in enumerate(graph.units) if unit.stream}
    if len(set(ends.values())) < 2 or chip.serial is not None:
        return None
    copies = _copies(graph, part_of, set(ends.values()))
    if not FEWEST_COPIES <= len(copies) <= chip.columns:
        return None
    size = max(map(len, copies))
    width = min(chip.columns // len(copies), max(2, math.ceil(size / PARTS_A_COLUMN)))
    if size > width * (chip.rows - 2):
        return None
    rows, columns = np.divmod(np.arange(len(chip.nodes)), chip.columns)
    distances = np.tile(_outside(rows, 1, chip.rows - 2), (len(partition.parts), 1))
    distances[ends[Kind.IN]], distances[ends[Kind.OUT]] = chip.rows - 1 - rows, rows
    margin = (chip.columns - width * len(copies)) // 2
    for number, parts in enumerate(copies):
        west = margin + number * width
        distances[parts] += _outside(columns, west, west + width - 1)
    return distances


def _outside(values: np.ndarray, low: int, high: int) -> np.ndarray:
    return np.asarray(abs(values - values.clip(low, high)))


def _copies(graph: Graph, part_of: dict[int, int], ends: set[int]) -> list[list[int]]:
    """Groups of parts that lie between the streams, and share nothing in the loop that reads most."""
    reads = Counter(task.loops[-1] for task in graph.tasks if task.op.reads_input and task.loops)
    groups: list[set[int]] = []
    for loop, _ in reads.most_common(1):
        for net in (net for net in graph.nets.values() if loop in net.region.scope):
            parts = {part_of[unit] for unit in net.units}
            joined = [group for group in groups if group & parts - ends]
            groups = [group for group in groups if group not in joined]
            groups += [parts.union(*joined)] if parts - ends else []
    found = sorted(sorted(group - ends) for group in groups if group >= ends)
    return [parts for parts in found if len(parts) >= SMALLEST_SHARE * max(map(len, found))]
