"""One placement of a program, refined until the assembler says that every core fits."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from chlorophyll.ir import Kind
from chlorophyll.mapping.arrangement import Arrangement
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.graph import Graph, Unit
from chlorophyll.mapping.place import Placement
from chlorophyll.mapping.project import project
from chlorophyll.mapping.rearrange import Aims
from chlorophyll.mapping.result import Core, DoesNotFit, Mapping, stream_ends
from chlorophyll.mapping.route import Prices, route
from chlorophyll.mapping.script import Script
from chlorophyll.mapping.styles import Style
from chlorophyll.mapping.tidy import hastened
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

ANNEALINGS, MENDING = (1e7, 6e7), 1e7  # steps of work
MENDABLE = (1, 0.8, 0.5)  # the share of overflow that costs nothing to remove, after each annealing
RECOVERABLE = (0.75, 0.3, 0)  # likewise, of the logarithm by which a layout is slower than its partition
LARGE_PROGRAM = 1000  # units; beyond this, the work grows with the program
ROUNDS = 12
SOLVES = 4  # in a round
HOPELESS_WORDS = 250
STEP_SECONDS, OP_SECONDS = 25e-9, 1e-3


@dataclass
class Budget:
    """Work that is left, in nominal seconds: it is counted, never timed, so results do not vary."""

    seconds: float


class Overfull(DoesNotFit):
    """Tasks that cannot be parted are too many for a core."""

    def __init__(self, unit: Unit, words: int) -> None:
        super().__init__(f"one core needs {words} words")
        self.unit, self.words = unit, words


class Layout:
    def __init__(
        self, graph: Graph, script: Script, placement: Placement, chip: Chip, style: Style, prices: Prices
    ) -> None:
        self.graph, self.chip, self.style, self.prices = graph, chip, style, prices
        self.arrangement = Arrangement(graph, script, placement, chip, style.room)
        self.arrangement.judge(style.aims)
        self.overflows: Counter[int] = Counter()
        self.sizes: dict[int, int] = {}  # as last assembled
        self.rounds, self.fits = 0, False
        self.gain = math.inf  # of its long annealing

    def hope(self, seen_gain: float) -> float:
        """The cost that it might come down to, given what the long annealing gained for other layouts."""
        stage = min(self.rounds, len(ANNEALINGS))
        mended = MENDABLE[stage] * self.style.aims.overflow * self.arrangement.excess
        gain = min(self.style.gains[stage], seen_gain) if stage else self.style.gains[0]
        if self.style.timed and (not stage or seen_gain == math.inf):
            gain += RECOVERABLE[stage] * max(math.log(self.arrangement.ns / self.prices.run_ns), 0)
        return self.arrangement.cost - mended - gain

    @property
    def is_annealing(self) -> bool:
        return self.rounds < len(ANNEALINGS)

    def anneal(self) -> float:
        """One of the first rounds. Returns its nominal seconds."""
        before, work = self.hope(0), ANNEALINGS[self.rounds]
        self.rounds += 1
        seconds = self.rearrange(self.style.aims, work)
        if not self.is_annealing:
            self.gain = max(before - self.hope(0), 0)
        return seconds

    def mend(self, assembler: Assembler, budget: Budget) -> None:
        """One of the later rounds: assembles, and relieves what overflows. Raises DoesNotFit to give up."""
        self.rounds += 1
        excess = self.measure(assembler, budget)
        if not excess:
            self.fits = True
            self.arrangement.judge(self.style.aims)
        elif self.rounds == ROUNDS or excess > HOPELESS_WORDS or any(map(self.is_stuck, self.sizes)):
            raise self.failure()
        else:
            self.relieve(budget)

    def rearrange(self, aims: Aims, work: float) -> float:
        work *= max(1, len(self.graph.units) / LARGE_PROGRAM) * self.style.work
        seed = self.rounds + (ROUNDS + 1) * self.style.seed
        return self.arrangement.improve(aims, work, seed) * STEP_SECONDS

    def is_stuck(self, node: int) -> bool:
        """Whether the core has overflowed too often. The further over it is, the sooner that is plain."""
        over, alone = self.sizes[node] - RAM_WORDS, len(self.routing.loads[node].units) == 1
        patience = 1 if over > 32 or (alone and over > 8) else 2 if over > 8 else 3 if alone else ROUNDS
        return over > 0 and self.overflows[node] > patience

    def failure(self) -> DoesNotFit:
        fullest = max(self.sizes, key=lambda node: (self.is_stuck(node), self.sizes[node]))
        if units := self.routing.loads[fullest].units:
            return Overfull(max(units, key=lambda unit: unit.words), self.sizes[fullest])
        return DoesNotFit(f"node {fullest:03} has too much to relay")

    def measure(self, assembler: Assembler, budget: Budget) -> int:
        """Tells the annealer each core's real size, and returns the words that do not fit."""
        plan = self.arrangement
        self.routing = route(self.graph, plan.placement, self.chip, self.prices, plan.trees(), plan.spare)
        excess, loads, bodies = 0, self.routing.loads, project(self.graph, self.routing, self.chip)
        self.sizes, before = {}, assembler.ops
        fullest_first = sorted(bodies, key=lambda node: -loads[node].words)
        for node, words in assembler.sizes({node: bodies[node] for node in fullest_first}):
            self.sizes[node] = words
            if words > RAM_WORDS:
                excess += words - RAM_WORDS
                self.overflows[node] += 1
                words += self.overflows[node]  # more each time that a small cut has not helped
            plan.correct(node, RAM_WORDS - words)
            loads[node].correction = words - loads[node].estimate
            if excess > HOPELESS_WORDS:
                break
        budget.seconds -= (assembler.ops - before) * OP_SECONDS
        return excess

    def relieve(self, budget: Budget) -> None:
        """CP-SAT cuts each core that is too full; the annealer goes on from there if that looks better."""
        from chlorophyll.mapping.neighbourhood import solve_around  # loads OR-Tools

        plan, routing = self.arrangement, self.routing
        changed: set[int] = set()
        for node in [node for node, words in self.sizes.items() if words > RAM_WORDS][:SOLVES]:
            if len(routing.loads[node].units) > 1:
                placement = solve_around(node, self.graph, routing, self.chip, self.prices, changed)
                moves = zip(placement.node_of, routing.placement.node_of, strict=True)
                changed.update(new for new, old in moves if new != old)
                routing = replace(routing, placement=placement)
                plan.consider(placement, self.style.mending)
        budget.seconds -= self.rearrange(self.style.mending, MENDING)
        plan.judge(self.style.aims)

    @property
    def needs_fast_wires(self) -> bool:
        """Elsewhere some work is slower than a plain wire."""
        bulk = any(unit.is_funnel for unit in self.graph.units) or bool(self.graph.awaited)
        return bulk and self.style.aims.core < self.style.aims.time + self.style.aims.energy

    def mapping(self, assembler: Assembler) -> Mapping:
        placement, cores = self.routing.placement, {}
        # Cores outside an endless loop that is entered halfway are left waiting, wherever they are.
        may_hang = any(it.op.is_endless and it.region.control for it in self.graph.controls)
        bodies = project(self.graph, self.routing, self.chip)
        if self.needs_fast_wires:
            bodies = {node: hastened(body) for node, body in bodies.items()}
        for node, code in assembler.finish(bodies).items():
            load = self.routing.loads[node]
            role = "pins" if load.site.timed else "work" if load.units else "relay"
            cores[node] = Core(role, replace(code, rest=()) if may_hang else code, bodies[node])
        streams = {}
        for index, unit in enumerate(self.graph.units):
            if unit.memory:
                cores |= unit.memory.cores(self.chip, placement.node_of[index], placement.chains[index])
            if unit.stream:
                streams[unit.stream] = stream_ends(self.chip)[placement.node_of[index]]
        input, output = streams.get(Kind.IN), streams.get(Kind.OUT)
        return Mapping("spread", cores, input, output, self.graph.program, ns=self.arrangement.ns)
