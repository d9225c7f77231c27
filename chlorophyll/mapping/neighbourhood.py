"""Partitions and places a few neighbouring cores again, with CP-SAT.

The solver is exact on tens of units and hopeless on thousands, so the rest of the chip stays as it is.
Sizes are counted as changes from what each core measures now, which keeps the assembler's findings.
"""

from collections.abc import Collection
from dataclasses import replace

from ortools.sat.python import cp_model

from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Graph, Net
from chlorophyll.mapping.load import Load
from chlorophyll.mapping.place import Placement, distance
from chlorophyll.mapping.route import Prices, Routing
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

SCALE = 10  # the solver counts in tenths of a word
WORK = 0.05  # for one solve, in CP-SAT's deterministic seconds
TARGETS = 6
OVERFLOW_PRICE, MOVE_PRICE = 30.0, 0.2
MARGIN = 3  # words left free in a core that is given more work, since the estimate may be low

Term = cp_model.LinearExpr | int


def solve_around(
    centre: int, graph: Graph, routing: Routing, chip: Chip, prices: Prices, avoid: Collection[int] = ()
) -> Placement:
    """Moves the units of `centre` to wherever nearby they cost least and fit, but not to nodes in `avoid`."""
    taken = routing.placement.closed(chip).union(avoid, [centre])
    loads = {node: routing.loads.get(node) or Load(graph.root) for node in chip.nodes}
    empty_words = 10 * prices.new_core

    def remoteness(node: int) -> float:
        return 25 * distance(node, centre) + (empty_words if loads[node].is_empty else loads[node].words)

    roomy = [node for node in chip.nodes if node not in taken and loads[node].words < RAM_WORDS - 2 * MARGIN]
    nodes = [centre, *sorted(roomy, key=remoteness)[:TARGETS]]
    return _Problem(graph, routing.placement, {node: loads[node] for node in nodes}, prices).solve()


class _Problem:
    def __init__(self, graph: Graph, placement: Placement, loads: dict[int, Load], prices: Prices) -> None:
        self.graph, self.placement, self.loads, self.prices = graph, placement, loads, prices
        self.centre = next(iter(loads))
        self.model = cp_model.CpModel()
        self.objective: list[Term] = []
        self.growth: dict[int, list[Term]] = {node: [] for node in loads}  # in words
        self.on: dict[int, dict[int, cp_model.IntVar]] = {}  # by movable unit, then node
        for index, unit in enumerate(graph.units):
            if placement.node_of[index] == self.centre and not unit.memory:
                hosts = [n for n, load in loads.items() if n == self.centre or load.site.admits(unit.site)]
                self.add_unit(index, [node for node in hosts if unit.site.allows(node)])
        for net in graph.nets.values():
            if len(units := net.units) > 1 and not self.on.keys().isdisjoint(units):
                self.add_net(net, units)
        self.add_controls()
        self.add_cores()

    def solve(self) -> Placement:
        self.model.minimize(sum(self.objective))
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        solver.parameters.max_deterministic_time = WORK
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.catch_sigint_signal = False
        if solver.solve(self.model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return self.placement
        node_of = list(self.placement.node_of)
        for unit, choices in self.on.items():
            node_of[unit] = next(node for node, chosen in choices.items() if solver.value(chosen))
        return replace(self.placement, node_of=node_of)

    def add_unit(self, unit: int, nodes: list[int]) -> None:
        self.on[unit] = {node: self.model.new_bool_var("") for node in nodes}
        self.model.add_exactly_one(self.on[unit].values())
        for node, chosen in self.on[unit].items():
            self.model.add_hint(chosen, node == self.centre)
            self.grow(node, self.graph.units[unit].words, chosen, node == self.centre)
        self.charge(-MOVE_PRICE, self.on[unit][self.centre])

    def add_net(self, net: Net, units: list[int]) -> None:
        fixed = {self.placement.node_of[unit] for unit in units if unit not in self.on}
        present = {node: self.any_on(units, node) for node in self.loads if node not in fixed}
        travels: Term = 1
        if len(fixed) < 2:
            travels = self.model.new_bool_var("")
            self.model.add(len(fixed) + sum(present.values()) <= 1 + len(self.loads) * travels)
        for node in self.loads:
            if node == self.centre or net not in self.loads[node].nets:
                message = self.model.new_bool_var("")
                self.model.add(message >= present.get(node, 1) + travels - 1)
                self.grow(
                    node,
                    costs.TYPICAL_MESSAGE_WORDS,
                    message,
                    node == self.centre and fixed - {node} != set(),
                )
        for axis in (lambda node: node // 100), (lambda node: node % 100):
            places = [axis(node) for node in [*fixed, *present]]
            low, high = (self.model.new_int_var(min(places), max(places), "") for _ in range(2))
            for node in [*sorted(fixed), *present]:
                here = present.get(node, 1)
                self.model.add(low <= max(places) - (max(places) - axis(node)) * here)
                self.model.add(high >= min(places) + (axis(node) - min(places)) * here)
            self.charge(1 + self.prices.heat[net], high - low)

    def add_controls(self) -> None:
        under: dict[Control, list[int]] = {}
        for unit in self.on:
            for control in self.graph.units[unit].controls:
                under.setdefault(control, []).append(unit)
        for control, units in under.items():
            for node, load in self.loads.items():
                if control not in load.controls or node == self.centre:
                    needed = self.any_on(units, node)
                    self.grow(node, control.words * (node != self.centre), needed, False)
                    self.charge(0.5 * control.words, needed)

    def add_cores(self) -> None:
        busiest = self.model.new_int_var(0, 1 << 30, "")
        self.charge(1 / SCALE, busiest)
        for node, load in self.loads.items():
            used = self.any_on(list(self.on), node)
            if load.is_empty or node == self.centre:
                self.charge(self.prices.new_core, used)
            room = RAM_WORDS - load.words - MARGIN * (node != self.centre)
            over = self.model.new_int_var(0, 1 << 20, "")
            self.model.add(sum(self.growth[node]) - over <= round(SCALE * room))
            self.charge(OVERFLOW_PRICE / SCALE, over)
            per_ns = SCALE * self.prices.per_ns
            added = [
                round(per_ns * self.graph.units[unit].ns) * on.get(node, 0) for unit, on in self.on.items()
            ]
            self.model.add(busiest >= round(per_ns * load.work_ns) * (node != self.centre) + sum(added))

    def any_on(self, units: list[int], node: int) -> cp_model.IntVar:
        choices = [self.on[unit][node] for unit in units if node in self.on.get(unit, ())]
        if len(choices) == 1:
            return choices[0]
        present = self.model.new_bool_var("")
        for chosen in choices:
            self.model.add_implication(chosen, present)
        return present

    def grow(self, node: int, words: float, then: Term, now: bool) -> None:
        self.growth[node].append(round(SCALE * words) * (then - int(now)))

    def charge(self, words: float, term: Term) -> None:
        self.objective.append(round(SCALE * words) * term)
