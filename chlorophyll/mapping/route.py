"""Finds a tree of hops for every net, by negotiation.

A hop costs time, and words in the cores at both ends. Nets start as the annealer planned; cores that
would then overflow become dearer, and the nets that cross them look again. Conditions are routed
last, and again until nothing changes, since relaying inside a loop makes a core need its condition.
"""

import heapq
from collections import Counter
from dataclasses import dataclass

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
TOLERANCE = 1  # word over, by estimate, that is not worth a detour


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


@dataclass(frozen=True)
class Routing:
    placement: Placement
    trees: dict[Net, Tree]
    loads: dict[int, Load]  # of the nodes that compute or relay


def route(
    graph: Graph,
    placement: Placement,
    chip: Chip,
    prices: Prices,
    planned: dict[Net, Tree],
    spare: dict[int, float],
) -> Routing:
    """`spare` has the words that each node has left if the nets go as `planned`."""
    router = _Router(graph, placement, chip, prices)
    router.negotiate(planned, spare)
    return Routing(
        placement, router.trees, {n: load for n, load in router.loads.items() if not load.is_empty}
    )


class _Router:
    def __init__(self, graph: Graph, placement: Placement, chip: Chip, prices: Prices) -> None:
        self.prices, node_of = prices, placement.node_of
        closed = placement.closed(chip)
        self.loads = {node: Load(graph.root) for node in chip.nodes if node not in closed}
        self.beside = {n: [m for m in chip.neighbours(n).values() if m not in closed] for n in self.loads}
        for unit, node in zip(graph.units, node_of, strict=True):
            self.loads[node].add_unit(unit)
        self.private = {node for node, load in self.loads.items() if load.site.private}
        for task in reversed(graph.tasks):
            self.loads[node_of[task.unit]].first_task = task
        self.users = {net: list(dict.fromkeys(node_of[u] for u in net.units)) for net in graph.nets.values()}
        self.conditions = [net for net in graph.nets.values() if net.steers]
        self.trees: dict[Net, Tree] = {}
        self.tolls: Counter[int] = Counter()

    def negotiate(self, planned: dict[Net, Tree], spare: dict[int, float]) -> None:
        for net, tree in planned.items():
            self.set_tree(net, tree)
        self.calibrate(spare)
        self.route_all(set())
        self.calibrate(spare)  # it had allowed for the conditions already
        for _ in range(ROUNDS):
            full = {node for node, load in self.loads.items() if load.words > RAM_WORDS + TOLERANCE}
            crowded = full.intersection(node for net in self.trees for node in self.relays(net))
            if not crowded or sum(self.loads[node].words - RAM_WORDS for node in full) > HOPELESS_WORDS:
                return
            self.tolls.update(crowded)
            self.route_all(crowded)

    def calibrate(self, spare: dict[int, float]) -> None:
        for node, load in self.loads.items():
            load.correction = RAM_WORDS - spare[node] - load.estimate if load.units else 0

    def route_all(self, avoid: set[int]) -> None:
        nets = sorted(self.users, key=lambda net: -net.region.frequency)
        for net in nets:
            if avoid.intersection(self.relays(net)):
                self.set_tree(net, {})
            elif avoid and net.steers:
                self.set_tree(net, _pruned(self.trees.get(net, {}), self.users[net]))
        for net in nets:
            self.extend(net, self.users[net])
        while self.route_conditions():
            pass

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
        hop = 1 + self.prices.heat[net]
        queue = [(hop * distance(node, goal), 0.0, node, -1) for node in reached]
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
                    total = cost + hop + self.price(net, before, node, onward)
                    heapq.heappush(queue, (total + hop * distance(onward, goal), total, onward, node))
        raise CutOff(net, reached[0], goal, {node: self.loads[node].units for node in self.loads})

    def price(self, net: Net, before: int, node: int, onward: int) -> float:
        """Of the net leaving `node`; `before` is -1 if it is there already."""
        load, heat = self.loads[node], self.prices.heat[net]
        if load.is_empty:
            return self.prices.new_core
        if load.wire == (before, (onward,)):
            return 0.3 * heat
        words = (
            costs.TYPICAL_MESSAGE_WORDS
            if before < 0
            else costs.RELAY_WORDS + load.words_to_enter(net.region.scope)
        )
        if load.wire and before >= 0:
            words += sum(len(other.region.scope) for other in list(load.nets)[:2])
        over = min(load.words + words - RAM_WORDS, 2 * words)
        # A busy core makes the word wait, and is itself held up.
        delay = heat * (0.5 + 4 * min(load.work_ns / self.prices.run_ns, 1)) * (0.3 if before < 0 else 1)
        return words * (0.5 + self.tolls[node]) + OVERFLOW_PRICE * max(over, 0) + delay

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
    """The hops that lead from the first user to the others."""
    kept = set()
    for node in users[1:]:
        while node in tree and node not in kept:
            kept.add(node)
            node = tree[node]
    return {node: before for node, before in tree.items() if node in kept}
