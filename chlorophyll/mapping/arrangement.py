"""Sets up the annealer for one graph, and reads back its placement and routes."""

from dataclasses import replace

import numpy as np

from chlorophyll.mapping.graph import Graph, Net
from chlorophyll.mapping.place import Placement, padded
from chlorophyll.mapping.rearrange import Aims, Ground, rearrange
from chlorophyll.mapping.route import Tree
from chlorophyll.mapping.screen import new_screen
from chlorophyll.mapping.script import Script
from chlorophyll.mapping.sheet import NONE, new_sheet
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

WORK_PER_MOVE = 40_000  # a small program gets one move a unit for this much work, which is plenty
MOST_UNITS_AT_FULL_HEAT = 200  # in a larger program each move is a smaller share of the cost
TRUSTED = 0.5


class Arrangement:
    def __init__(self, graph: Graph, script: Script, placement: Placement, chip: Chip, room: float) -> None:
        self.graph, self.script, self.placement, self.nodes = graph, script, placement, chip.nodes
        self.cells = {node: cell for cell, node in enumerate(self.nodes)}
        self.sheet = new_sheet(script, len(self.nodes), chip.columns)
        self.screen = new_screen(len(graph.units), len(self.nodes))
        self.ground = Ground(self._allowed(chip), self._partners(), np.full(len(self.nodes), room))
        self.cost = 0.0

    def improve(self, aims: Aims, work: float, seed: int) -> int:
        """`work` and the result count steps of the script."""
        units, steps = len(self.graph.units), len(self.script.steps)
        worth = 1 + self.screen.strictness**2 / 2  # of a move that passes the screen, at the least
        moves = int(min(work / steps, work * units / WORK_PER_MOVE) / worth)
        cooler = min(1, MOST_UNITS_AT_FULL_HEAT / units)
        cooled = aims._replace(moves=moves, hot=aims.hot * cooler, cold=aims.cold * cooler)
        cells = np.tile(self._cells(), (4, 1))
        rearrange(self.script, self.sheet, self.screen, self.ground, cooled, cells, seed)
        self.placement = replace(self.placement, node_of=[self.nodes[cell] for cell in cells[0]])
        self.judge(aims)
        return moves * steps

    def judge(self, aims: Aims) -> None:
        """Brings the cost and the sheet up to date."""
        cells = np.tile(self._cells(), (4, 1))
        still = aims._replace(moves=0)
        self.cost = rearrange(self.script, self.sheet, self.screen, self.ground, still, cells, 0)

    def consider(self, placement: Placement, aims: Aims) -> None:
        """Takes the placement if the forecast prefers it."""
        self.judge(aims)
        old, cost, self.placement = self.placement, self.cost, placement
        self.judge(aims)
        if self.cost > cost:
            self.placement = old

    @property
    def ns(self) -> float:
        """For a whole run, as last judged."""
        return float(self.sheet.periods[-1])

    @property
    def spare(self) -> dict[int, float]:
        return dict(zip(self.nodes, (self.ground.room - self.sheet.cores["words"]).tolist(), strict=True))

    @property
    def excess(self) -> float:
        over = np.maximum(self.sheet.cores["words"] - self.ground.room, 0)
        return float(over.sum() + self.sheet.totals["blocked"][0])

    def correct(self, node: int, spare: float) -> None:
        """Records how many words a core really has left. Filling them all would only move the overflow."""
        spare = min(spare, max(0, TRUSTED * (spare - 2)))
        words = self.sheet.cores["words"][self.cells[node]]
        self.ground.room[self.cells[node]] = min(words + spare, max(words, RAM_WORDS))

    def trees(self) -> dict[Net, Tree]:
        """The routes that the forecast assumed, but for those through nodes that cannot relay."""
        nets, trees = list(self.graph.nets.values()), dict[Net, Tree]()
        holdings = self.sheet.holdings[: self.sheet.totals["holdings"][0]]
        cores, blocked, spoilt = holdings["core"].tolist(), self.sheet.cores["blocked"], set()
        for core, net, parent in holdings[["core", "net", "parent"]].tolist():
            if parent != NONE:
                trees.setdefault(nets[net], {})[self.nodes[core]] = self.nodes[cores[parent]]
                if blocked[cores[parent]] and holdings["parent"][parent] != NONE:
                    spoilt.add(net)
        for net in spoilt:
            del trees[nets[net]]
        return trees

    def _cells(self) -> np.ndarray:
        return np.array([self.cells[node] for node in self.placement.node_of], np.int64)

    def _allowed(self, chip: Chip) -> np.ndarray:
        """Banks, their gateways and the user's partitions stay where they are."""
        units, cells = self.graph.units, self._cells()
        allowed = np.ones((len(units), len(self.nodes)), np.bool_)
        taken = [self.cells[node] for node in self.placement.closed(chip)]
        sites = [(unit.site, cell) for unit, cell in zip(units, cells, strict=True)]
        allowed[:, taken + [cell for site, cell in sites if site.timed]] = False
        self.sheet.cores["blocked"][taken + [cell for site, cell in sites if site.private]] = 1
        for index, unit in enumerate(units):
            if unit.memory or unit.site.numbered:
                allowed[index] = False
            elif unit.site.nodes is not None:
                allowed[index] &= [node in unit.site.nodes for node in self.nodes]
        return allowed

    def _partners(self) -> np.ndarray:
        partners: list[list[int]] = [[] for _ in self.graph.units]
        for net in self.graph.nets.values():
            source, *users = net.units
            for before, user in zip([source, *users], users, strict=False):
                for other in dict.fromkeys([source, before]):
                    partners[user].append(other)
                    partners[other].append(user)
        return padded([row[:24] for row in partners])
