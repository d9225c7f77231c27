"""Gives each part a node, and each memory a path of nodes, keeping those that talk close together."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, pairwise, repeat

import numpy as np

from chlorophyll.mapping.anneal import Puzzle, anneal, cells_of, new_board
from chlorophyll.mapping.graph import Graph, Net
from chlorophyll.mapping.partition import Partition
from chlorophyll.mapping.result import DoesNotFit, free_nodes
from chlorophyll.mapping.site import Site
from simulator.chip import Chip

MOVES_PER_PIECE = 150  # in one stage of annealing
PINS_VISITED = 6e5  # at most, in one stage
TRIES = 6
GENTLE, HOT = 0.02, 2.0


@dataclass(frozen=True)
class Placement:
    node_of: list[int]  # by unit
    chains: dict[int, list[int]]  # for each unit that has a memory, the nodes of its banks

    def closed(self, chip: Chip) -> set[int]:
        """The nodes that can neither work nor relay."""
        return set(chip.nodes).difference(free_nodes(chip)).union(*self.chains.values())


def distance(a: int, b: int) -> int:
    return abs(a // 100 - b // 100) + abs(a % 100 - b % 100)


def pieces_needed(graph: Graph, partition: Partition) -> int:
    return len(partition.parts) + sum(unit.memory.banks for unit in graph.units if unit.memory)


def place(
    graph: Graph,
    partition: Partition,
    chip: Chip,
    heat: dict[Net, float],
    space: float,
    seed: int,
    astray: np.ndarray | None = None,
) -> Placement:
    """`space` is how much strangers keep apart, to leave nodes free for relays.

    `astray` has, by part and cell, how far that is from where the part had better be.
    """
    count, nodes = pieces_needed(graph, partition), chip.nodes
    if count > len(free_nodes(chip)):
        raise DoesNotFit(f"it needs {count} cores")
    part_of, chains = partition.part_of, _number_banks(graph, len(partition.parts))
    links = [pair for unit, banks in chains.items() for pair in pairwise([part_of[unit], *banks])]
    weights = _net_weights(graph, partition, heat)
    crowding = _crowding(count, weights, links) * space
    rigid = _rigid_weight(weights)
    weights.update(dict.fromkeys(links, rigid))
    penalty = np.zeros((count, len(nodes)))
    for number, part in enumerate(partition.parts):
        if allowed := reduce(Site.join, (graph.units[unit].site for unit in part)).nodes:
            penalty[number] = [rigid * min(distance(node, near) for near in allowed) for node in nodes]
    penalty[:, [node == chip.serial for node in nodes]] += 4 * rigid
    wishes = penalty.copy()
    if astray is not None:
        wishes[: len(astray)] += rigid / 2 * astray

    # A gentle start keeps the parts in their order, which is best for a long pipeline.
    attempt = partial(_anneal, chip, _puzzle(wishes, crowding, weights))
    with ThreadPoolExecutor() as threads:
        tries = list(threads.map(attempt, (GENTLE, HOT), repeat(TRIES * seed)))
    later = (attempt(HOT, TRIES * seed + n) for n in range(1, TRIES))
    for _, cells in chain(sorted(tries), later):
        placed = [nodes[cell] for cell in cells]
        joined = all(distance(placed[a], placed[b]) == 1 for a, b in links)
        if joined and not penalty[range(count), cells].any():
            banks = {unit: [placed[piece] for piece in pieces] for unit, pieces in chains.items()}
            return Placement([placed[part_of[unit]] for unit in range(len(graph.units))], banks)
    raise DoesNotFit("its memories and streams cannot all be placed")


def _number_banks(graph: Graph, first: int) -> dict[int, range]:
    chains = {}
    for index, unit in enumerate(graph.units):
        if unit.memory:
            chains[index] = range(first, first + unit.memory.banks)
            first += unit.memory.banks
    return chains


def _net_weights(graph: Graph, partition: Partition, heat: dict[Net, float]) -> dict[tuple[int, ...], float]:
    """By set of parts. A condition goes to every part with work under it."""
    part_of, under = partition.part_of, partition.followers(graph)
    weights: dict[tuple[int, ...], float] = {}
    for net in graph.nets.values():
        parts = {part_of[unit] for unit in net.units}.union(*(under[control] for control, _ in net.steers))
        if len(parts) > 1:
            key = tuple(sorted(parts))
            weights[key] = weights.get(key, 0) + (1 + heat[net]) * max(1, len(parts) / 4) ** 0.5
    return weights


def _rigid_weight(weights: dict[tuple[int, ...], float]) -> float:
    """More than all the nets of any part pull."""
    pull: dict[int, float] = {}
    for parts, weight in weights.items():
        for part in parts:
            pull[part] = pull.get(part, 0) + weight
    return 2 + 1.2 * max(pull.values(), default=0)


def _crowding(count: int, weights: dict[tuple[int, ...], float], links: list[tuple[int, int]]) -> np.ndarray:
    """A part with many partners wants its other neighbours empty."""
    partners = Counter(piece for pieces in [*weights, *links] for piece in pieces)
    need = np.array([min(max(partners[piece] - 2, 0), 6) for piece in range(count)], np.float64)
    crowding = need[:, None] + need[None, :]
    for pieces in [*weights, *links]:
        if len(pieces) <= 3:
            crowding[np.ix_(pieces, pieces)] = 0
    return crowding


def _puzzle(penalty: np.ndarray, crowding: np.ndarray, weights: dict[tuple[int, ...], float]) -> Puzzle:
    nets_of: list[list[int]] = [[] for _ in penalty]
    for net, pieces in enumerate(weights):
        for piece in pieces:
            nets_of[piece].append(net)
    pins = padded([list(pieces) for pieces in weights])
    return Puzzle(penalty, crowding, pins, padded(nets_of), np.array(list(weights.values()), np.float64))


def _anneal(chip: Chip, puzzle: Puzzle, warmth: float, seed: int) -> tuple[float, list[int]]:
    """The first temperature is `warmth` times the greatest weight."""
    count = len(puzzle.penalty)
    if count <= 1:
        return 0, [int(row.argmin()) for row in puzzle.penalty]
    # A line of parts starts out as it should end.
    board = new_board(puzzle, winding(count, chip), chip.rows, chip.columns)
    pins_per_move = ((puzzle.pins >= 0).sum(axis=1) ** 2).sum() / count
    moves = int(min(MOVES_PER_PIECE * count, PINS_VISITED * max(1, count / 100) / (pins_per_move + 8)))
    cost = anneal(puzzle, board, warmth * puzzle.weights.max(initial=1.0), moves, seed)
    return cost, cells_of(board, chip.columns)


def winding(count: int, chip: Chip) -> np.ndarray:
    """Indices of `chip.nodes`, up one column and down the next."""
    columns, rows = np.divmod(np.arange(count, dtype=np.int64), chip.rows)
    return np.where(columns % 2, chip.rows - 1 - rows, rows) * chip.columns + columns


def padded(rows: list[list[int]]) -> np.ndarray:
    table = np.full((len(rows), 1 + max(map(len, rows), default=0)), -1, np.int64)
    for index, row in enumerate(rows):
        table[index, : len(row)] = row
    return table
