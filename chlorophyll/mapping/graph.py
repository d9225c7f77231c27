"""The program as tasks to put on cores, and nets to route between them.

A task is one op, or a small pure loop or IF taken whole. A larger one is a control: every core with
work inside it gets a copy of it, and each value that it carries or yields is a task too, a merge.
A net is one value with its uses. It is delivered in the region that defines it, so a value used
inside a loop travels once, before the loop.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.gates import gate
from chlorophyll.mapping.memory import Memory

READS_PER_COPY = 5  # a table read in more places than this is copied


@dataclass(frozen=True)
class Grain:
    """How much may be tied to one core before any partitioning."""

    whole_words: float = 26  # the largest loop or IF that is one task
    local_words: float = 58  # the largest array, with its accesses, that shares a core with them


@dataclass(eq=False)
class Region:
    block: Block
    control: Control | None
    frequency: float
    items: list[Task | Control] = field(default_factory=list)
    nets: list[Net] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scope: Scope = (*self.control.scope, self) if self.control else (self,)


@dataclass(eq=False)
class Control:
    """An IF, LOOP or REPEAT that may span cores, or an EXIT of such a loop."""

    op: Op
    region: Region
    position: int
    arms: list[Region] = field(default_factory=list)
    params: list[Task] = field(default_factory=list)
    results: list[Task] = field(default_factory=list)
    exits: list[Control] = field(default_factory=list)
    conditions: list[Net] = field(default_factory=list)  # what a core must know to follow it

    def __post_init__(self) -> None:
        self.scope: Scope = (*self.region.scope, self)

    @property
    def words(self) -> float:
        """What a core pays for its copy."""
        own = sum(costs.CONTROL_WORDS[control.op.kind] for control in (self, *self.exits))
        return own + len(self.conditions) * costs.MESSAGE_WORDS


Scope = tuple[Region | Control, ...]  # all that encloses something, outermost first


@dataclass(eq=False)
class Task:
    op: Op  # for a merge, that of its control
    scope: Scope
    inputs: list[Value]
    outputs: tuple[Value, ...]
    words: float
    ns: float
    frequency: float
    unit: int = -1


@dataclass(eq=False)
class Unit:
    """Tasks that must share a core: those of one array or one stream. Most units are one task."""

    tasks: list[Task]
    array: Array | None = None  # held in the core itself...
    memory: Memory | None = None  # ...or behind one of its ports
    stream: Kind | None = None

    @property
    def words(self) -> float:
        return sum(task.words for task in self.tasks) + (self.array.size if self.array else 0)

    @property
    def merges(self) -> int:
        return sum(isinstance(task.scope[-1], Control) for task in self.tasks)

    @property
    def ns(self) -> float:
        """Over a whole run."""
        return sum(task.ns * task.frequency for task in self.tasks)

    @property
    def controls(self) -> list[Control]:
        scopes = (node for task in self.tasks for node in task.scope)
        return list(dict.fromkeys(node for node in scopes if isinstance(node, Control)))


@dataclass(eq=False)
class Net:
    """Positions count the items of `region`; a parameter is there before the first, at -1."""

    value: Value
    source: Task
    region: Region
    position: int
    uses: list[tuple[Task, int]] = field(default_factory=list)
    steers: list[tuple[Control, int]] = field(default_factory=list)

    @property
    def units(self) -> list[int]:
        """The source's first."""
        return list(dict.fromkeys([self.source.unit, *(task.unit for task, _ in self.uses)]))


@dataclass(frozen=True)
class Graph:
    root: Region
    tasks: list[Task]  # in program order
    units: list[Unit]
    nets: dict[Value, Net]
    controls: list[Control]  # inner ones first; without EXITs


def build_graph(program: Program, grain: Grain) -> Graph:
    """`program` is word-level and has no calls."""
    builder = _GraphBuilder(program, grain)
    root = Region(builder.gated.body, None, 1.0)
    builder.fill(root)
    return Graph(root, builder.tasks, builder.units(), builder.nets, builder.controls)


def _values(operands: Iterable[Operand]) -> list[Value]:
    return list(dict.fromkeys(x for x in operands if isinstance(x, Value)))


def _inside(op: Op) -> list[Op]:
    return [op, *(inner for block in op.blocks for inner in block.walk())]


def _free_operands(op: Op) -> list[Operand]:
    ops = _inside(op)
    blocks = [block for inner in ops for block in inner.blocks]
    defined = {value for inner in ops for value in inner.results} | {p for b in blocks for p in b.params}
    used = [x for inner in ops for x in inner.args] + [x for block in blocks for x in block.yields]
    return [x for x in used if x not in defined]


class _GraphBuilder:
    def __init__(self, program: Program, grain: Grain) -> None:
        self.gated, self.grain = gate(program), grain
        self.tasks: list[Task] = []
        self.nets: dict[Value, Net] = {}
        self.controls: list[Control] = []
        self.groups: dict[Hashable, list[Task]] = {}

    def fill(self, region: Region) -> None:
        for op in region.block.ops:
            if op.kind is Kind.EXIT:
                item: Task | Control = self.exit(op, region)
            elif op.blocks and not self.stays_whole(op):
                item = self.control(op, region)
            else:
                item = self.task(op, region)
            region.items.append(item)

    def stays_whole(self, op: Op) -> bool:
        pure = not any(inner.array or inner.kind in (Kind.IN, Kind.OUT) for inner in _inside(op))
        return pure and costs.cost(op)[0] <= self.grain.whole_words

    def task(self, op: Op, region: Region) -> Task:
        marks = [self.gated.waits[inner] for inner in _inside(op) if inner in self.gated.waits]
        inputs = _values([*_free_operands(op), *marks])
        task = Task(op, region.scope, inputs, op.results, *costs.cost(op), region.frequency)
        stream = Kind.IN if op in self.gated.marks else op.kind if op.kind in (Kind.IN, Kind.OUT) else None
        self.add(task, op.array or stream or task)
        self.use(task, inputs)
        self.define(task, region)
        return task

    def control(self, op: Op, region: Region) -> Control:
        control = Control(op, region, len(region.items))
        if op.kind is not Kind.LOOP:
            self.steer(control, op.args[0])
        frequency = region.frequency * (0.5 if op.kind is Kind.IF else costs.turns(op))
        control.arms = [Region(block, control, frequency) for block in op.blocks]
        if op.kind is not Kind.REPEAT:
            control.results = [self.merge(control, result, region.frequency) for result in op.results]
        if op.kind is Kind.IF:
            self.fill_arms(control, control.results)
        else:
            self.fill_loop(control)
        for task in control.results:
            self.add(task, task)
        for task, result in zip(control.results or control.params, op.results, strict=False):
            self.add_net(Net(result, task, region, control.position))
        self.controls.append(control)
        return control

    def fill_loop(self, control: Control) -> None:
        body, params = control.arms[0], control.op.blocks[0].params
        for param, start in zip(params, control.op.args[len(control.op.args) - len(params) :], strict=True):
            task = self.merge(control, param, body.frequency)
            task.inputs = _values([start])
            self.add(task, task)
            self.use(task, [start])
            self.add_net(Net(param, task, body, -1))
            control.params.append(task)
        self.fill_arms(control, control.params)

    def fill_arms(self, control: Control, merges: list[Task]) -> None:
        for arm in control.arms:
            self.fill(arm)
            for task, operand in zip(merges, arm.block.yields, strict=True):
                self.use(task, [operand])

    def exit(self, op: Op, region: Region) -> Control:
        loop, exit = region.control, Control(op, region, len(region.items))
        assert loop
        loop.exits.append(exit)
        self.steer(loop, op.args[0])
        for task, operand in zip(loop.results, op.args[1:], strict=True):
            self.use(task, [operand])
        return exit

    def merge(self, control: Control, value: Value, frequency: float) -> Task:
        return Task(control.op, control.scope, [], (value,), costs.MERGE_WORDS, 2.0, frequency)

    def add(self, task: Task, group: Hashable) -> None:
        self.tasks.append(task)
        self.groups.setdefault(group, []).append(task)

    def define(self, task: Task, region: Region) -> None:
        for value in task.outputs:
            self.add_net(Net(value, task, region, len(region.items)))

    def add_net(self, net: Net) -> None:
        self.nets[net.value] = net
        net.region.nets.append(net)

    # The item being built has not joined its region yet, so the length of `items` is its position.
    def use(self, task: Task, operands: Iterable[Operand]) -> None:
        for net in map(self.nets.__getitem__, _values(operands)):
            net.uses.append((task, len(net.region.items)))

    def steer(self, control: Control, condition: Operand) -> None:
        if isinstance(condition, Value):
            net = self.nets[condition]
            net.steers.append((control, len(net.region.items)))
            control.conditions.append(net)

    def units(self) -> list[Unit]:
        units: list[Unit] = []
        for key, tasks in self.groups.items():
            if isinstance(key, Array):
                units += self.array_units(key, tasks)
            else:
                units.append(Unit(tasks, stream=key if isinstance(key, Kind) else None))
        for index, unit in enumerate(units):
            for task in unit.tasks:
                task.unit = index
        return units

    def array_units(self, array: Array, tasks: list[Task]) -> list[Unit]:
        writable = any(task.op.kind is Kind.STORE for task in tasks)
        copies = 1 if writable else -(-len(tasks) // READS_PER_COPY)
        share = -(-len(tasks) // copies)
        units = [Unit(tasks[start : start + share], array) for start in range(0, len(tasks), share)]
        for unit in units:
            messages = sum(len(task.inputs) + len(task.outputs) for task in unit.tasks)
            around = messages * costs.MESSAGE_WORDS + sum(control.words for control in unit.controls)
            if unit.words + around > self.grain.local_words and array.size > len(unit.tasks):
                unit.array, unit.memory = None, Memory(array, writable)
                for task in unit.tasks:
                    task.words, task.ns = costs.cost(task.op, unit.memory)
        return units
