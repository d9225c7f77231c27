"""A graph as flat arrays, in the order that things happen, for the Numba code in `forecast`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chlorophyll.ir import Kind, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Graph, Region, Scope, Task, Unit

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

# RUN: the unit works. DEFINE: it now holds the net. PULL: it needs the net. STEER: every core under the
# controls in `mask` needs the net. CLOSE: the loop numbered `net` ends. AFTER: a tile holds the unit up
# until the unit numbered `net` has got this far.
RUN, DEFINE, PULL, STEER, CLOSE, AFTER = range(6)
NOTHING, RAM, INPUT, OUTPUT, MEMORY = range(5)
STEP = np.dtype(
    [
        ("kind", np.int32),
        ("unit", np.int32),
        ("net", np.int32),
        (
            "until",
            np.int32,
        ),  # PULL: the step up to which the value is kept. RUN: what it needs a register for
        ("mask", np.int64),  # a bit for each control around the step
        ("ns", np.float32),
        ("chance", np.float32),  # that the IFs around the step reach it
        ("frequency", np.float64),
    ]
)
UNIT = np.dtype([("words", np.float64), ("ns", np.float64), ("under", np.int64), ("within", np.int64)])
LOOP = np.dtype(
    [
        ("first", np.int64),
        ("last", np.int64),
        ("mask", np.int64),
        ("turns", np.float64),
        ("runs", np.int64),
        ("carries_many", np.int64),
    ]
)
MANY_CARRIED = 14  # values, as in a delay line
MASK_BITS = 63  # further controls share the last bit


class Script(NamedTuple):
    steps: np.ndarray
    units: np.ndarray  # `under`: the controls around any of its tasks; `within`: those that it could skip
    loops: np.ndarray  # inner ones first, and last the whole program
    control_words: Reals  # by bit
    nets: int


def write_script(graph: Graph) -> Script:
    writer = _Writer(graph)
    writer.region(graph.root, 1.0)
    writer.loops.append((0, len(writer.steps), 0, 1.0, 1, False))
    words = np.zeros(MASK_BITS)
    for control in graph.controls:
        words[writer.bits[control].bit_length() - 1] = control.words
    units = [writer.unit(unit) for unit in graph.units]
    steps = np.array([tuple(step) for step in writer.steps], STEP)
    return Script(steps, np.array(units, UNIT), np.array(writer.loops, LOOP), words, len(graph.nets))


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.numbers = {value: number for number, value in enumerate(graph.nets)}
        self.bits = {control: 1 << min(i, MASK_BITS - 1) for i, control in enumerate(graph.controls)}
        self.steps: list[list[float]] = []
        self.loops: list[tuple[int, int, int, float, int, bool]] = []

    def mask(self, scope: Iterable[Region | Control]) -> int:
        return sum({self.bits[node] for node in scope if isinstance(node, Control)})

    def unit(self, unit: Unit) -> tuple[float, float, int, int]:
        """A core that reads a stream, or makes up a tile's words, cannot wait to be asked."""
        asked = (task.inputs for task in unit.tasks[:1] if unit.is_funnel or task.op.uses_tile)
        under, within = 0, -1 if unit.stream is not Kind.IN and all(asked) else 0
        for task in unit.tasks:
            under |= self.mask(task.scope)
            within &= self.mask(_skippable(task.scope))
        return unit.words, unit.ns, under, within

    def region(self, region: Region, chance: float) -> None:
        mask = self.mask(region.scope)
        pulls: list[list[tuple[int, int, int]]] = [[] for _ in range(len(region.items) + 1)]
        for net in region.nets:
            for task, position in net.uses:
                pulls[position].append((PULL, task.unit, self.numbers[net.value]))
            for control, position in net.steers:
                pulls[position].append((STEER, self.bits[control], self.numbers[net.value]))

        def add(kind: int, unit: int = 0, net: int = 0, ns: float = 0, under: int = mask) -> list[float]:
            self.steps.append([kind, unit, net, 0, under, ns, chance, region.frequency])
            return self.steps[-1]

        def define(values: Iterable[Value], carried: bool = False) -> None:
            for value in values:
                add(DEFINE, self.graph.nets[value].source.unit, self.numbers[value])[3] = carried

        define(region.block.params, carried=True)
        carried = []
        for item, wanted in zip([*region.items, None], pulls, strict=True):
            made = [
                add(STEER, 0, net, under=who) if kind == STEER else add(PULL, who, net)
                for kind, who, net in wanted
            ]
            if isinstance(item, Control):
                self.control(item, chance)
            elif item and not (item.inputs and self.graph.units[item.unit].is_funnel):
                for task in self.graph.awaited.get(item, ()):
                    add(AFTER, item.unit, task.unit)
                add(RUN, item.unit, ns=item.ns)[3] = self.needs(item)
            for step in made:
                step[3] = len(self.steps) - 1
            define(item.op.results if item else ())
        if region.control and region.control.op.kind is not Kind.IF:
            for task, operand in zip(region.control.params, region.block.yields, strict=True):
                if isinstance(operand, Value) and self.graph.nets[operand].region is region:
                    carried.append(add(PULL, task.unit, self.numbers[operand]))
                    carried[-1][3] = len(self.steps)
                add(RUN, task.unit, ns=task.ns)

    def needs(self, task: Task) -> int:
        if self.graph.units[task.unit].memory:
            return MEMORY
        if any(op.kind is Kind.MULSTEP or op.array for op in task.op.walk()):
            return RAM
        return {Kind.IN: INPUT, Kind.OUT: OUTPUT}.get(task.op.kind, NOTHING)

    def control(self, control: Control, chance: float) -> None:
        first, inner = len(self.steps), len(self.loops)
        for arm in control.arms:
            self.region(arm, chance * min(arm.frequency / control.region.frequency, 1))
        if control.op.kind in (Kind.LOOP, Kind.REPEAT):
            runs = 3 if inner == len(self.loops) else 2
            turns, many = costs.turns(control.op), len(control.params) >= MANY_CARRIED
            self.loops.append((first, len(self.steps), self.bits[control], turns, runs, many))
            self.steps.append([CLOSE, 0, len(self.loops) - 1, 0, 0, 0, chance, 0])


def _skippable(scope: Scope) -> list[Control]:
    arms = (node for node in scope if isinstance(node, Region))
    return [arm.control for arm in arms if arm.control and not arm.control.exits]
