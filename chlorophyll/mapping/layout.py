"""One placement of a program, refined until the assembler says that every core fits."""

from collections import Counter
from dataclasses import replace

from chlorophyll.ir import Kind
from chlorophyll.f18a.core import Polish
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.graph import Graph
from chlorophyll.mapping.order import order
from chlorophyll.mapping.place import Placement
from chlorophyll.mapping.project import project
from chlorophyll.mapping.result import Core, DoesNotFit, Mapping, quiet_port, stream_ends
from chlorophyll.mapping.route import History, Prices, route
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

ROUNDS = 10


class Layout:
    def __init__(self, graph: Graph, placement: Placement, chip: Chip, prices: Prices) -> None:
        self.graph, self.chip, self.prices = graph, chip, prices
        self.history = History()
        self.overflows: Counter[int] = Counter()
        self.move_to(placement)

    def move_to(self, placement: Placement) -> None:
        self.routing = route(self.graph, placement, self.chip, self.prices, self.history)
        self.timeline = order(self.graph, self.routing, self.overflows)

    @property
    def cores(self) -> int:
        return len(self.routing.loads) + sum(map(len, self.routing.placement.chains.values()))

    @property
    def excess_words(self) -> float:
        return sum(max(0, load.words - RAM_WORDS) for load in self.routing.loads.values())

    def fit(self, assembler: Assembler) -> None:
        for _ in range(ROUNDS):
            if self.measure(assembler):
                return
            self.relieve()
        raise DoesNotFit("some cores stay too large")

    def measure(self, assembler: Assembler) -> bool:
        """Corrects each core's estimate by its real size, and says whether all fit."""
        fits = True
        self.history.corrections = {}
        for node, body in project(self.graph, self.routing, self.timeline, self.chip).items():
            words = len(assembler.compile(body, quiet_port(self.chip, node)).ram)
            if words > RAM_WORDS:
                words += self.overflows[node]  # small cuts have not helped so far
                self.overflows[node] += 1
                fits = False
            self.history.corrections[node] = words - self.routing.loads[node].estimate
        return fits

    def relieve(self) -> None:
        """Takes relays off the cores that overflow, and then work."""
        from chlorophyll.mapping.neighbourhood import solve_around  # loads OR-Tools

        routing = route(self.graph, self.routing.placement, self.chip, self.prices, self.history)
        changed: set[int] = set()
        for node, load in routing.loads.items():
            if load.words > RAM_WORDS and load.units:
                placement = solve_around(node, self.graph, routing, self.chip, self.prices, changed)
                moves = zip(placement.node_of, routing.placement.node_of, strict=True)
                changed.update(new for new, old in moves if new != old)
                routing = replace(routing, placement=placement)
        self.move_to(routing.placement)

    def mapping(self, assembler: Assembler, polish: Polish | None) -> Mapping:
        placement, cores = self.routing.placement, {}
        for node, body in project(self.graph, self.routing, self.timeline, self.chip).items():
            role = "work" if self.routing.loads[node].units else "relay"
            cores[node] = Core(role, assembler.compile(body, quiet_port(self.chip, node), polish), body)
        streams = {}
        for index, unit in enumerate(self.graph.units):
            if unit.memory:
                cores |= unit.memory.cores(self.chip, placement.node_of[index], placement.chains[index])
            if unit.stream:
                streams[unit.stream] = stream_ends(self.chip)[placement.node_of[index]]
        return Mapping("spread", cores, streams.get(Kind.IN), streams.get(Kind.OUT))
