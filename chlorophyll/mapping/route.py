"""Finds a tree of hops for every net, by negotiation.

A hop costs time, and words in the cores at both ends. Nets take their cheapest ways; cores that
would then overflow become dearer, and the nets that cross them look again. Conditions are routed
last, and again until nothing changes, since relaying inside a loop makes a core need its condition.
"""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Graph, Net, Unit
from chlorophyll.mapping.load import Load
from chlorophyll.mapping.place import Placement, distance
from chlorophyll.mapping.result import DoesNotFit
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

Tree = dict[int, int]  # for each node that a net reaches, the node that it comes from

ROUNDS = 6
HOPELESS_WORDS = 400  # too many, over all cores, for negotiation to mend
OVERFLOW_PRICE = 6.0  # for each word over
FAMILIAR = 0.6  # a hop that the net made before is cheaper, so that cores which fit keep their code


class CutOff(DoesNotFit):
    """Memories, and cores that may not relay, stand in the way of a net."""

    def __init__(self, net: Net, source: int, sink: int, units: dict[int, list[Unit]]) -> None:
        super().__init__(f"no route leads from node {source:03} to node {sink:03}")
        self.net, self.source, self.sink = net, source, sink
        self.units = units  # by node; banks are missing


@dataclass(frozen=True)
class Prices:
    heat: dict[Net, float]  # of the time of one hop, in words
    new_core: float
    run_ns: float
    per_ns: float


@dataclass
class History:
    """What one routing passes on to the next."""

    corrections: dict[int, float] = field(default_factory=dict)
    tolls: Counter[int] = field(default_factory=Counter)
    trees: dict[Net, Tree] = field(default_factory=dict)


@dataclass(frozen=True)
class Routing:
    placement: Placement
    trees: dict[Net, Tree]
    loads: dict[int, Load]  # of the nodes that compute or relay


def route(graph: Graph, placement: Placement, chip: Chip, prices: Prices, history: History) -> Routing:
    router = _Router(graph, placement, chip, prices, history)
    router.negotiate()
    history.trees = router.trees
    return Routing(
        placement, router.trees, {n: load for n, load in router.loads.items() if not load.is_empty}
    )


class _Router:
    def __init__(
        self, graph: Graph, placement: Placement, chip: Chip, prices: Prices, history: History
    ) -> None:
        self.prices, self.history, self.node_of = prices, history, placement.node_of
        banks = {node for chain in placement.chains.values() for node in chain}
        self.loads = {node: Load(graph.root) for node in chip.nodes if node not in banks}
        self.beside = {n: [m for m in chip.neighbours(n).values() if m not in banks] for n in self.loads}
        for node, correction in history.corrections.items():
            self.loads[node].correction = correction
        for unit, node in zip(graph.units, self.node_of, strict=True):
            self.loads[node].add_unit(unit)
        self.private = {node for node, load in self.loads.items() if load.site.private}
        for task in reversed(graph.tasks):
            self.loads[self.node_of[task.unit]].first_task = task
        self.users = {
            net: list(dict.fromkeys(self.node_of[u] for u in net.units)) for net in graph.nets.values()
        }
        self.conditions = [net for net in graph.nets.values() if net.steers]
        self.trees: dict[Net, Tree] = {}

    def negotiate(self) -> None:
        nets = sorted(self.users, key=lambda net: -net.region.frequency)
        for net in nets:
            self.set_tree(net, _pruned(self.history.trees.get(net, {}), self.users[net]))
        crowded: set[int] = set()
        for _ in range(ROUNDS):
            for net in nets:
                if crowded.intersection(self.relays(net)):
                    self.set_tree(net, {})
                elif net.steers:
                    self.set_tree(net, _pruned(self.trees.get(net, {}), self.users[net]))
            for net in nets:
                self.extend(net, self.users[net])
            while self.route_conditions():
                pass
            full = {node for node, load in self.loads.items() if load.words > RAM_WORDS}
            if sum(self.loads[node].words - RAM_WORDS for node in full) > HOPELESS_WORDS:
                raise DoesNotFit("there are too many messages")
            crowded = full.intersection(node for net in nets for node in self.relays(net))
            if not crowded:
                return
            self.history.tolls.update(crowded)

    def relays(self, net: Net) -> list[int]:
        """The nodes that send the net on, but for the one hop that its source cannot avoid."""
        senders = list(self.trees.get(net, {}).values())
        return senders[1:]

    def route_conditions(self) -> bool:
        needs: dict[Net, list[int]] = {net: [] for net in self.conditions}
        for node, load in self.loads.items():
            for control in load.controls:
                for net in control.conditions:
                    needs[net].append(node)
        return sum(self.extend(net, nodes) for net, nodes in needs.items()) > 0

    def extend(self, net: Net, sinks: list[int]) -> bool:
        """Grows the net's tree to the nearest missing sink, until none is missing."""
        source, grown = self.users[net][0], False
        while missing := {node for node in sinks if node != source and node not in self.trees.get(net, {})}:
            self.set_tree(net, self.trees.get(net, {}) | self.branch(net, missing))
            grown = True
        return grown

    def branch(self, net: Net, sinks: set[int]) -> Tree:
        reached = [self.users[net][0], *self.trees.get(net, {})]
        goal = min(sorted(sinks), key=lambda sink: min(distance(sink, node) for node in reached))
        hop, old = 1 + self.prices.heat[net], self.history.trees.get(net, {})
        queue = [(FAMILIAR * hop * distance(node, goal), 0.0, node, -1) for node in reached]
        heapq.heapify(queue)
        came: Tree = {}
        while queue:
            _, cost, node, before = heapq.heappop(queue)
            if node in came:
                continue
            came[node] = before
            if node in sinks:
                return _path(came, node)
            for onward in self.beside[node] if node == reached[0] or node not in self.private else ():
                if onward not in came and onward not in reached:
                    step = hop + self.price(net, before, node, onward)
                    total = cost + step * (FAMILIAR if old.get(onward) == node else 1)
                    heapq.heappush(
                        queue, (total + FAMILIAR * hop * distance(onward, goal), total, onward, node)
                    )
        raise CutOff(net, reached[0], goal, {node: self.loads[node].units for node in self.loads})

    def price(self, net: Net, before: int, node: int, onward: int) -> float:
        """Of the net leaving `node`; `before` is -1 if it is there already."""
        load, heat = self.loads[node], self.prices.heat[net]
        if load.is_empty:
            return self.prices.new_core
        if load.wire == (before, (onward,)):
            return 0.3 * heat
        words = (
            costs.MESSAGE_WORDS if before < 0 else costs.RELAY_WORDS + load.words_to_enter(net.region.scope)
        )
        if load.wire and before >= 0:
            words += sum(len(other.region.scope) for other in list(load.nets)[:2])
        over = min(load.words + words - RAM_WORDS, 2 * words)
        # A busy core makes the word wait, and is itself held up.
        delay = heat * (0.5 + 4 * min(load.work_ns / self.prices.run_ns, 1)) * (0.3 if before < 0 else 1)
        return words * (0.5 + self.history.tolls[node]) + OVERFLOW_PRICE * max(over, 0) + delay

    def set_tree(self, net: Net, tree: Tree) -> None:
        source, old = self.users[net][0], self.trees.pop(net, {})
        for node in [source, *old] if old else ():
            self.loads[node].remove_net(net)
        if tree:
            self.trees[net] = tree
            onward: dict[int, list[int]] = {node: [] for node in (source, *tree)}
            for node, before in tree.items():
                onward[before].append(node)
            for node, nodes in onward.items():
                self.loads[node].add_net(net, (tree.get(node), tuple(sorted(nodes))))


def _path(came: Tree, end: int) -> Tree:
    hops = []
    while came[end] >= 0:
        hops.append((end, came[end]))
        end = came[end]
    return dict(reversed(hops))


def _pruned(tree: Tree, users: list[int]) -> Tree:
    """The hops that lead from the first user to the others; none if the tree starts elsewhere."""
    if not tree or next(iter(tree.values())) != users[0]:
        return {}
    kept = set()
    for node in users[1:]:
        while node in tree and node not in kept:
            kept.add(node)
            node = tree[node]
    return {node: before for node, before in tree.items() if node in kept}
