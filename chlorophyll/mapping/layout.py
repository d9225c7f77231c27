"""One placement of a program, refined until the assembler says that every core fits."""

from collections import Counter
from dataclasses import replace

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Kind
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.costs import is_endless
from chlorophyll.mapping.graph import Graph, Unit
from chlorophyll.mapping.order import order
from chlorophyll.mapping.place import Placement
from chlorophyll.mapping.project import project
from chlorophyll.mapping.result import Core, DoesNotFit, Mapping, quiet_port, stream_ends
from chlorophyll.mapping.route import History, Prices, route
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

ROUNDS = 10
HOPELESS_WORDS = 250
BUSY_STREAM = 12  # a core at a stream with more messages than this has no room to hold them


class Overfull(DoesNotFit):
    """Tasks that cannot be parted are too many for a core."""

    def __init__(self, unit: Unit, words: int) -> None:
        super().__init__(f"one core needs {words} words")
        self.unit, self.words = unit, words


class Layout:
    def __init__(self, graph: Graph, placement: Placement, chip: Chip, prices: Prices) -> None:
        self.graph, self.chip, self.prices = graph, chip, prices
        self.history = History()
        self.overflows: Counter[int] = Counter()
        self.sizes: dict[int, int] = {}  # as last assembled
        self.rounds, self.fits = 0, False
        self.move_to(placement)

    def move_to(self, placement: Placement) -> None:
        self.routing = route(self.graph, placement, self.chip, self.prices, self.history)
        ends = (node for unit, node in zip(self.graph.units, placement.node_of, strict=True) if unit.stream)
        crowded = [node for node in ends if self.routing.loads[node].transfers > BUSY_STREAM]
        timed = [node for node, load in self.routing.loads.items() if load.site.timed]
        self.timeline = order(self.graph, self.routing, {*self.overflows, *crowded, *timed})
        self.ns = self.timeline.total_ns(self.graph.root)

    @property
    def cores(self) -> int:
        return len(self.routing.loads) + sum(map(len, self.routing.placement.chains.values()))

    @property
    def size(self) -> int:
        """About how many ops the cores have in all."""
        return len(self.graph.tasks) + sum(load.transfers for load in self.routing.loads.values())

    @property
    def excess_words(self) -> float:
        return sum(max(0, load.words - RAM_WORDS) for load in self.routing.loads.values())

    def cost(self, goal: str) -> float:
        """With an allowance for what it will take to make the layout fit."""
        excess = 0 if self.fits else self.excess_words
        if goal == "cores":
            return self.cores + excess / 40
        ns = self.ns if goal == "time" else self.timeline.busy_ns()
        return ns * (1 + 0.001 * self.cores + 0.004 * excess)

    def refine(self, assembler: Assembler) -> None:
        """One round: either finds that the layout fits, or changes it. Raises DoesNotFit to give up."""
        self.rounds += 1
        excess = self.measure(assembler)
        if not excess:
            self.fits = True
        elif self.rounds == ROUNDS or excess > HOPELESS_WORDS or any(map(self.is_stuck, self.sizes)):
            raise self.failure()
        else:
            self.relieve()

    def is_stuck(self, node: int) -> bool:
        """Whether the core overflows time after time with nothing left to take off it."""
        load = self.routing.loads[node]
        if self.sizes[node] <= RAM_WORDS or len(load.units) != 1:
            return False
        return self.overflows[node] > (1 if self.sizes[node] > RAM_WORDS + 8 else 3)

    def failure(self) -> DoesNotFit:
        fullest = max(self.sizes, key=lambda node: (self.is_stuck(node), self.sizes[node]))
        if units := self.routing.loads[fullest].units:
            return Overfull(max(units, key=lambda unit: unit.words), self.sizes[fullest])
        return DoesNotFit(f"node {fullest:03} has too much to relay")

    def measure(self, assembler: Assembler) -> int:
        """Corrects each core's estimate by its real size, and returns the words that do not fit."""
        excess, loads = 0, self.routing.loads
        bodies = project(self.graph, self.routing, self.timeline, self.chip)
        self.history.corrections, self.sizes = {}, {}
        for node in sorted(bodies, key=lambda node: -loads[node].words):
            words = self.sizes[node] = len(assembler.compile(bodies[node], quiet_port(self.chip, node)).ram)
            if words > RAM_WORDS:
                excess += words - RAM_WORDS
                words += self.overflows[node]  # small cuts have not helped so far
                self.overflows[node] += 1
            self.history.corrections[node] = words - loads[node].estimate
            if excess > HOPELESS_WORDS:
                break
        return excess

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
        # Cores outside an endless loop that is entered halfway are left waiting, wherever they are.
        may_hang = any(is_endless(it.op) and it.region.control for it in self.graph.controls)
        for node, body in project(self.graph, self.routing, self.timeline, self.chip).items():
            load = self.routing.loads[node]
            role = "pins" if load.site.timed else "work" if load.units else "relay"
            code = assembler.compile(body, quiet_port(self.chip, node), polish)
            cores[node] = Core(role, replace(code, rest=()) if may_hang else code, body)
        streams = {}
        for index, unit in enumerate(self.graph.units):
            if unit.memory:
                cores |= unit.memory.cores(self.chip, placement.node_of[index], placement.chains[index])
            if unit.stream:
                streams[unit.stream] = stream_ends(self.chip)[placement.node_of[index]]
        return Mapping("spread", cores, streams.get(Kind.IN), streams.get(Kind.OUT))
