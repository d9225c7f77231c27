"""The one order in which all tasks and transfers happen.

Each core does its own share in this order, so the earliest transfer not yet made always has both of
its ends ready: the chip cannot deadlock, whatever the speeds of its cores.

Tasks keep the order of the program, and a hop is made just before the first use that needs it. So a
value waits on the last core that used it, and travels down a pipeline with the rest of its item.
"""

from dataclasses import dataclass

from chlorophyll.mapping.graph import Control, Net, Region, Task
from chlorophyll.mapping.route import Routing


@dataclass(frozen=True, slots=True)
class Hop:
    net: Net
    sender: int
    receiver: int


Step = Task | Control | Hop


def order(region: Region, routing: Routing) -> list[Step]:
    before: list[list[Step]] = [[] for _ in range(len(region.items) + 1)]
    for net in region.nets:
        hops = dict(routing.trees.get(net, {}))
        for position, node in sorted(_needs(net, routing), key=lambda need: need[0]) if hops else ():
            path = []
            while node in hops:
                path.append(Hop(net, hops[node], node))
                node = hops.pop(node)
            before[position] += reversed(path)
    return [
        step
        for hops, item in zip(before, [*region.items, None], strict=True)
        for step in (*hops, item)
        if step
    ]


def _needs(net: Net, routing: Routing) -> list[tuple[int, int]]:
    """The position at which each node first needs the value; some nodes are given more than once."""
    needs = [(position, routing.placement.node_of[task.unit]) for task, position in net.uses]
    for control, position in net.steers:
        needs += [(position, node) for node in routing.trees[net] if control in routing.loads[node].controls]
    return needs
