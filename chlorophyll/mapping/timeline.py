"""The one order in which all tasks and messages happen, and how long that takes.

Each core does its own share in this order, so the earliest transfer not yet made always has both of
its ends ready: the chip cannot deadlock, whatever the speeds of its cores.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from chlorophyll.ir import Kind
from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Net, Region, Task

Clocks = defaultdict[int, float]


@dataclass(frozen=True, eq=False)
class Delivery:
    """A net's hops from one core that holds the value, through relays, to the next cores that use it."""

    net: Net
    hops: list[tuple[int, int]]


Step = Task | Control | Delivery


@dataclass
class Timeline:
    node_of: list[int]  # by unit
    members: dict[Control, list[int]]  # the nodes with work inside each control, wires aside
    steps: dict[Region, list[Step]] = field(default_factory=dict)
    _periods: dict[Region, float] = field(default_factory=dict)

    def total_ns(self, root: Region) -> float:
        return max(self._run(root, defaultdict(float)).values(), default=0.0)

    def busy_ns(self) -> float:
        """Running time summed over the cores, which energy follows."""
        total = 0.0
        for region, steps in self.steps.items():
            for step in steps:
                if isinstance(step, Task):
                    total += region.frequency * step.ns
                elif isinstance(step, Delivery):
                    total += region.frequency * 2 * costs.HOP_NS * len(step.hops)
                else:
                    turns = step.arms[0].frequency if step.arms else region.frequency
                    total += turns * costs.CONTROL_NS * len(self.members[step])
        return total

    def advance(self, step: Step, clocks: Clocks) -> None:
        if isinstance(step, Task):
            clocks[self.node_of[step.unit]] += step.ns
        elif isinstance(step, Delivery):
            for a, b in step.hops:
                clocks[a] = clocks[b] = max(clocks[a], clocks[b]) + costs.HOP_NS
        else:
            if step.op.kind is Kind.IF:
                first, second = (self._run(arm, clocks.copy()) for arm in step.arms)
                clocks.update({node: (first[node] + second[node]) / 2 for node in [*first, *second]})
            elif step.arms:
                self._run(step.arms[0], clocks)
            looping = step.op.kind in (Kind.LOOP, Kind.REPEAT)
            rest = (costs.turns(step.op) - 1) * self.period(step.arms[0]) if looping else 0
            for node in self.members[step]:
                clocks[node] += rest + costs.CONTROL_NS

    def period(self, body: Region) -> float:
        """The time between turns of a loop once its pipeline is full."""
        if body not in self._periods:
            clocks = self._run(body, self._run(body, defaultdict(float)))
            before = clocks.copy()
            self._run(body, self._run(body, clocks))
            slowest = max((clocks[node] - before[node] for node in clocks), default=0.0)
            self._periods[body] = slowest / 2 + costs.CONTROL_NS
        return self._periods[body]

    def _run(self, region: Region, clocks: Clocks) -> Clocks:
        for step in self.steps[region]:
            self.advance(step, clocks)
        return clocks
