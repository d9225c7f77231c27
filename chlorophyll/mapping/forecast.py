"""How long a run would take under a partition, before anything is placed.

Each part runs its tasks in program order and waits for operands from other parts; messages take a
fixed time and never hold up their sender. A loop's period is what a third turn adds to the second,
so recurrences, uneven loads and pipelines all show. The partitioner asks once for every merge that
it considers, which is why this is flat arrays under Numba.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from chlorophyll.ir import Kind, Operand, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Graph, Region, Task
from simulator.jit import compiled

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

DETOUR_NS = 5.0  # the average message also crosses half a relay
UNIT, FIRST_INPUT, FIRST_OUTPUT = range(3)  # a step's columns; a unit of ~n closes loop n


class Forecast:
    def __init__(self, graph: Graph) -> None:
        self._nets = graph.nets
        self._steps: list[tuple[int, int, int]] = []
        self._step_ns: list[float] = []
        self._inputs: list[tuple[Value, float]] = []
        self._slots: dict[Value, int] = {}
        self._loops: list[tuple[int, int]] = []
        self._extra_turns: list[float] = []
        self._region(graph.root, 1.0, [])
        self._steps.append((0, len(self._inputs), len(self._slots)))
        inputs = np.array([self._slots[value] for value, _ in self._inputs], np.int64)
        steps = np.array(self._steps, np.int64)
        self._arrays = (
            steps,
            np.array(self._step_ns, np.float64),
            inputs,
            np.array([ns for _, ns in self._inputs], np.float64),
            np.repeat(steps[:-1, UNIT], np.diff(steps[:, FIRST_INPUT])),
            np.argsort(inputs, kind="stable"),
            np.array([graph.nets[value].source.unit for value in self._slots], np.int64),
            np.array(self._loops, np.int64).reshape(-1, 2),
            np.array(self._extra_turns, np.float64),
        )

    def ns(self, part_of_unit: Integers) -> float:
        return float(_forecast(part_of_unit, *self._arrays))

    def _region(self, region: Region, chance: float, conditions: list[Value]) -> None:
        for item in region.items:
            if isinstance(item, Task):
                self._step(item, chance, [*item.inputs, *conditions], item.outputs, region)
            elif item.op.kind is Kind.IF:
                self._branch(item, chance, [*conditions, *(net.value for net in item.conditions)])
            elif item.op.kind is Kind.EXIT and region.control:
                conditions = [x for x in item.op.args[:1] if isinstance(x, Value)]
                self._merges(region.control.results, item.op.args[1:], chance, conditions, region)
            else:
                self._loop(item, chance, conditions)

    def _branch(self, control: Control, chance: float, conditions: list[Value]) -> None:
        for arm in control.arms:
            self._region(arm, chance / 2, conditions)
            self._merges(control.results, arm.block.yields, chance / 2, conditions, arm)
        for task in control.results:
            self._step(task, 0, [], task.outputs, control.region)

    def _loop(self, control: Control, chance: float, conditions: list[Value]) -> None:
        body = control.arms[0]
        for task in control.params:
            self._step(task, 0, [*task.inputs, *conditions], (), control.region)
        first = len(self._steps)
        conditions = [net.value for net in control.conditions[-1:]] or conditions
        for task in control.params:
            self._step(task, 0, [], task.outputs, body)
        self._region(body, chance, conditions)
        self._merges(control.params, body.block.yields, chance, conditions, body)
        self._loops.append((first, len(self._steps)))
        self._extra_turns.append(costs.turns(control.op) - 1.0)
        self._add(~(len(self._loops) - 1), 0)
        for task, result in zip(control.results or control.params, control.op.results, strict=False):
            self._step(task, 0, [], (result,), control.region)

    def _merges(
        self,
        tasks: list[Task],
        operands: Sequence[Operand],
        chance: float,
        conditions: list[Value],
        at: Region,
    ) -> None:
        for task, operand in zip(tasks, operands, strict=True):
            self._step(task, chance, [operand, *conditions], (), at)

    def _step(
        self, task: Task, chance: float, inputs: Iterable[Operand], outputs: Iterable[Value], at: Region
    ) -> None:
        self._add(task.unit, task.ns * chance)
        for value in inputs:
            if isinstance(value, Value):
                travels = _loop_of(self._nets[value].region) is _loop_of(at)
                self._inputs.append((value, costs.HOP_NS * chance if travels else 0.0))
        for value in outputs:
            self._slots[value] = len(self._slots)

    def _add(self, unit: int, ns: float) -> None:
        self._steps.append((unit, len(self._inputs), len(self._slots)))
        self._step_ns.append(ns)


def _loop_of(region: Region) -> Region:
    while region.control and region.control.op.kind is Kind.IF:
        region = region.control.region
    return region


@compiled
def _forecast(
    part: Integers,
    steps: Integers,
    step_ns: Reals,
    inputs: Integers,
    input_ns: Reals,
    readers: Integers,
    by_value: Integers,
    writers: Integers,
    loops: Integers,
    extra_turns: Reals,
) -> float:
    # A value crosses to each other part once, however often it is used there.
    message_ns, seen = np.zeros(len(inputs)), np.zeros(len(part), np.int64)
    for i in by_value:
        reader = part[readers[i]]
        if reader != part[writers[inputs[i]]] and seen[reader] != inputs[i] + 1:
            message_ns[i], seen[reader] = input_ns[i], inputs[i] + 1

    periods = np.zeros(len(loops) + 1)
    for loop in range(len(loops) + 1):  # inner loops first, and last the whole program
        whole = loop == len(loops)
        first, last = (0, len(steps) - 1) if whole else (loops[loop, 0], loops[loop, 1])
        clock, before, ready = np.zeros(len(part)), np.zeros(len(part)), np.zeros(len(writers))
        for _ in range(1 if whole else 3):
            for p in range(len(part)):
                before[p] = clock[p]
            for s in range(first, last):
                unit = steps[s, UNIT]
                if unit < 0:
                    inside = np.zeros(len(part), np.int64)
                    for inner in range(loops[~unit, 0], loops[~unit, 1]):
                        if steps[inner, UNIT] >= 0 and not inside[part[steps[inner, UNIT]]]:
                            inside[part[steps[inner, UNIT]]] = 1
                            clock[part[steps[inner, UNIT]]] += periods[~unit] * extra_turns[~unit]
                    continue
                now = clock[part[unit]]
                for i in range(steps[s, FIRST_INPUT], steps[s + 1, FIRST_INPUT]):
                    writer = part[writers[inputs[i]]]
                    if writer != part[unit]:
                        now = max(now, ready[inputs[i]] + DETOUR_NS) + message_ns[i]
                        clock[writer] += message_ns[i]
                clock[part[unit]] = now + step_ns[s]
                for slot in range(steps[s, FIRST_OUTPUT], steps[s + 1, FIRST_OUTPUT]):
                    ready[slot] = clock[part[unit]]
        for p in range(len(part)):
            periods[loop] = max(periods[loop], clock[p] - before[p])
    return float(periods[-1])
