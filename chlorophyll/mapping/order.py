"""Puts the tasks and deliveries of each region in order.

A core keeps its tasks in program order, so the freedom is in when each value travels. Steps are taken
as a run would take them, the one that can start soonest first, with two corrections. A core in a loop
starts only as early as it must, since a message sent early to a late stage of a pipeline would tie
the two together. And a core with values piling up is served first, since deep stacks cost words.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from chlorophyll.ir import Kind, Op
from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Graph, Net, Region, Task
from chlorophyll.mapping.route import Routing
from chlorophyll.mapping.timeline import Clocks, Delivery, Step, Timeline

STREAMS = -1  # input and output keep their order, as if they were on one core
EASY_DEPTH = 2  # this many values can wait on a core at no cost
PILE_NS, TIGHT_PILE_NS = 25.0, 400.0


def order(graph: Graph, routing: Routing, tight: Collection[int]) -> Timeline:
    """The `tight` nodes are short of words: values reach and leave them when that suits their stacks."""
    members: dict[Control, list[int]] = {}
    for control in graph.controls:
        nodes = [node for node, load in routing.loads.items() if control in load.scopes and not load.wire]
        members |= dict.fromkeys([control, *control.exits], nodes)
    timeline = Timeline(routing.placement.node_of, members)
    for region in [*(arm for control in graph.controls for arm in control.arms), graph.root]:
        timeline.steps[region] = _Orderer(region, routing, timeline, tight).run()
    return timeline


@dataclass(eq=False)
class _Entry:
    step: Step
    number: int  # breaks ties: deliveries first, then program order
    nodes: list[int]
    then: list["_Entry"] = field(default_factory=list)
    waits_for: int = 0
    takes: list[int] = field(default_factory=list)  # a node for each delivered value that it is first to use
    users: list[tuple[int, "_Entry | None"]] = field(default_factory=list)  # of a delivery; None: the yields
    key: float | None = None  # while it is ready and not yet taken

    def precedes(self, other: "_Entry") -> None:
        self.then.append(other)
        other.waits_for += 1


def _keeps_stream_order(op: Op) -> bool:
    return any(it.kind in (Kind.IN, Kind.OUT, Kind.EXIT) or costs.is_endless(it) for it in op.walk())


class _Orderer:
    def __init__(self, region: Region, routing: Routing, timeline: Timeline, tight: Collection[int]) -> None:
        self.region, self.routing, self.timeline, self.tight = region, routing, timeline, tight
        self.items: list[_Entry] = []
        self.deliveries: list[_Entry] = []
        self.queues: dict[int, list[_Entry]] = defaultdict(list)  # by node, the last item first
        self.ready_at: dict[int, dict[_Entry, None]] = defaultdict(dict)
        self.heap: list[tuple[float, int, int, _Entry]] = []
        self.pushes = 0
        self.unused: Counter[int] = Counter()  # values that have arrived at a node ahead of their use
        self.unsent: Counter[int] = Counter()
        self.clocks: Clocks = defaultdict(float)

    def run(self) -> list[Step]:
        self.link_items()
        for net in self.region.nets:
            if net in self.routing.trees:
                self.link_deliveries(net)
        self.protect_delays()
        if self.region.frequency > 1:
            self.clocks.update(self.latest_starts())
        for entry in self.deliveries + self.items:
            if not entry.waits_for:
                self.make_ready(entry)
        self.rekey(list(self.ready_at))
        steps = []
        while self.heap:
            key, _, _, entry = heapq.heappop(self.heap)
            if entry.key == key:
                self.take(entry)
                steps.append(entry.step)
        return steps

    def link_items(self) -> None:
        timeline = self.timeline
        for position, item in enumerate(self.region.items):
            nodes = [timeline.node_of[item.unit]] if isinstance(item, Task) else timeline.members[item]
            entry = _Entry(item, position, [*nodes, STREAMS] if _keeps_stream_order(item.op) else nodes)
            self.items.append(entry)
            for node in entry.nodes:
                if self.queues[node]:
                    self.queues[node][-1].precedes(entry)
                self.queues[node].append(entry)
        for queue in self.queues.values():
            queue.reverse()

    def link_deliveries(self, net: Net) -> None:
        needs = self.first_needs(net)
        holders = {
            self.timeline.node_of[net.source.unit]: self.items[net.position] if net.position >= 0 else None
        }
        passing: dict[int, _Entry] = {}
        for node, before in self.routing.trees[net].items():
            entry = passing.get(before)
            if entry is None:
                entry = _Entry(Delivery(net, []), net.position - len(self.items), [before])
                self.deliveries.append(entry)
                if earlier := holders[before]:
                    earlier.precedes(entry)
            assert isinstance(entry.step, Delivery)
            entry.step.hops.append((before, node))
            entry.nodes.append(node)
            if node not in needs and not self.routing.loads[node].units:
                passing[node] = entry
                continue
            holders[node] = entry
            if node in needs:
                user = self.items[needs[node]] if needs[node] < len(self.items) else None
                entry.users.append((node, user))
                if user:
                    entry.precedes(user)
                    user.takes.append(node)

    def protect_delays(self) -> None:
        """A node with pins takes a value only when it needs it, so it never waits for one mid-signal."""
        for entry in self.deliveries:
            if len(entry.users) == 1 and self.routing.loads[node := entry.users[0][0]].site.timed:
                queue, user = self.queues[node], entry.users[0][1]
                for earlier in queue[queue.index(user) + 1 if user else 0 :][:1]:
                    earlier.precedes(entry)

    def first_needs(self, net: Net) -> dict[int, int]:
        needs = [(self.timeline.node_of[task.unit], position) for task, position in net.uses]
        for control, position in net.steers:
            followers = self.timeline.members[control]
            needs += [(node, position) for node in followers if control in self.routing.loads[node].controls]
        return dict(sorted(needs, key=lambda need: -need[1]))

    def latest_starts(self) -> dict[int, float]:
        """When each core could start without making the region end later, were messages never held up."""
        entries = sorted(self.deliveries + self.items, key=self.program_order)
        lasts = {entry: self.duration(entry) for entry in entries}
        start = dict.fromkeys(entries, 0.0)
        for entry in entries:
            for later in entry.then:
                start[later] = max(start[later], start[entry] + lasts[entry])
        wanted: set[_Entry] = set()
        for entry in reversed(entries):
            if deadlines := [start[later] for later in entry.then if later in wanted]:
                start[entry] = min(deadlines) - lasts[entry]
            if deadlines or not isinstance(entry.step, Delivery):
                wanted.add(entry)
        return {
            node: start[queue[-1]] - costs.HOP_NS * queue[-1].takes.count(node)
            for node, queue in self.queues.items()
        }

    def program_order(self, entry: _Entry) -> float:
        return entry.step.net.position + 0.5 if isinstance(entry.step, Delivery) else entry.number

    def duration(self, entry: _Entry) -> float:
        clocks: Clocks = defaultdict(float)
        self.timeline.advance(entry.step, clocks)
        return max(clocks.values(), default=0.0)

    def make_ready(self, entry: _Entry) -> None:
        for node in entry.nodes or [STREAMS]:
            self.ready_at[node][entry] = None
        if isinstance(entry.step, Delivery):
            self.unsent[entry.nodes[0]] += 1

    def take(self, entry: _Entry) -> None:
        entry.key = None
        self.timeline.advance(entry.step, self.clocks)
        touched = entry.nodes or [STREAMS]
        for node in touched:
            del self.ready_at[node][entry]
        if isinstance(entry.step, Delivery):
            self.unsent[entry.nodes[0]] -= 1
            self.unused.update(node for node, _ in entry.users)
        else:
            self.unused.subtract(entry.takes)
            for node in entry.nodes:
                self.queues[node].pop()
        for later in entry.then:
            later.waits_for -= 1
            if not later.waits_for:
                self.make_ready(later)
                touched = touched + (later.nodes[:1] or [STREAMS])
        self.rekey(touched)

    def rekey(self, nodes: list[int]) -> None:
        for entry in dict.fromkeys(entry for node in nodes for entry in self.ready_at[node]):
            key = self.key(entry)
            if key != entry.key:
                entry.key, self.pushes = key, self.pushes + 1
                heapq.heappush(self.heap, (key, entry.number, self.pushes, entry))

    def key(self, entry: _Entry) -> float:
        start = max((self.clocks[node] for node in entry.nodes), default=0.0)
        if not isinstance(entry.step, Delivery):
            return start + max((self.pile(node, self.unsent[node]) for node in entry.nodes), default=0.0)
        early = (
            node for node, user in entry.users if self.queues[node] and self.queues[node][-1] is not user
        )
        return start + max((self.pile(node, self.unused[node] + 1) for node in early), default=0.0)

    def pile(self, node: int, values: int) -> float:
        return TIGHT_PILE_NS * values if node in self.tight else PILE_NS * max(0, values - EASY_DEPTH)
