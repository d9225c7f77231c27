"""Cuts a word-level program into the tasks, controls and nets of a graph."""

from collections.abc import Collection, Iterable

from chlorophyll.ir import Kind, Op, Operand, Program, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.channels import awaited_transfers, channels_of
from chlorophyll.mapping.counts import with_likely_counts
from chlorophyll.mapping.funnels import add_funnels
from chlorophyll.mapping.gates import Gated, gate
from chlorophyll.mapping.graph import Control, Grain, Graph, Net, Region, Task
from chlorophyll.mapping.sequence import sequence
from chlorophyll.mapping.site import binds, place_of
from chlorophyll.mapping.units import group
from simulator.chip import Chip

GUARDED_OPS = 6  # an IF this small stays whole even around an access to a small array


def build_graph(
    program: Program, chip: Chip, grain: Grain, by_time: bool = False, funnelled: Collection[str] = ()
) -> Graph:
    """`program` is word-level and has no calls. Its ops keep their order unless `by_time`."""
    channels = channels_of(chip)
    uses_tile = program.uses_tile
    gated = gate(with_likely_counts(program) if uses_tile else program, channels)
    builder = _GraphBuilder(add_funnels(sequence(gated) if by_time else gated, funnelled), grain, uses_tile)
    root = Region(builder.gated.body, None, 1.0)
    builder.fill(root)
    units = group(builder.tasks, builder.nets, builder.gated.marks, chip, grain)
    awaited = awaited_transfers(builder.tasks, channels)
    return Graph(program, root, builder.tasks, units, builder.nets, builder.controls, awaited)


def _values(operands: Iterable[Operand]) -> list[Value]:
    return list(dict.fromkeys(x for x in operands if isinstance(x, Value)))


def _free_operands(op: Op) -> list[Operand]:
    ops = list(op.walk())
    blocks = [block for inner in ops for block in inner.blocks]
    defined = {value for inner in ops for value in inner.results} | {p for b in blocks for p in b.params}
    used = [x for inner in ops for x in inner.args] + [x for block in blocks for x in block.yields]
    return [x for x in used if x not in defined]


class _GraphBuilder:
    def __init__(self, gated: Gated, grain: Grain, uses_tile: bool) -> None:
        self.gated, self.grain, self.uses_tile = gated, grain, uses_tile
        self.tasks: list[Task] = []
        self.nets: dict[Value, Net] = {}
        self.controls: list[Control] = []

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
        ops = list(op.walk())
        tied = any(binds(it) or it.kind in (Kind.IN, Kind.OUT) or it.is_endless for it in ops)
        if arrays := {inner.array for inner in ops if inner.array}:
            # All of it would be tied to the array's core.
            small = sum(array.size for array in arrays) <= self.grain.whole_words + 6
            tied = tied or len(arrays) > 1 or op.kind is not Kind.IF or len(ops) > GUARDED_OPS or not small
        regions = {place_of(inner) for inner in ops} - {None}
        return not tied and len(regions) <= 1 and costs.cost(op)[0] <= self.grain.whole_words

    def task(self, op: Op, region: Region) -> Task:
        marks = [self.gated.waits[inner] for inner in op.walk() if inner in self.gated.waits]
        inputs = _values([*_free_operands(op), *marks])
        task = Task(op, region.scope, inputs, op.results, *costs.cost(op), region.frequency)
        self.tasks.append(task)
        self.use(task, inputs)
        self.define(task, region)
        return task

    def control(self, op: Op, region: Region) -> Control:
        control = Control(op, region, len(region.items))
        if op.kind is not Kind.LOOP:
            self.steer(control, op.args[0])
        shares = costs.chances(op) if op.kind is Kind.IF else [costs.turns(op)]
        pairs = zip(op.blocks, shares, strict=True)
        control.arms = [Region(block, control, region.frequency * share) for block, share in pairs]
        if op.kind is not Kind.REPEAT:
            control.results = [self.merge(control, result, region.frequency) for result in op.results]
        if op.kind is Kind.IF:
            self.fill_arms(control, control.results)
        else:
            self.fill_loop(control)
        self.tasks += control.results
        for task, result in zip(control.results or control.params, op.results, strict=False):
            self.add_net(Net(result, task, region, control.position))
        self.controls.append(control)
        return control

    def fill_loop(self, control: Control) -> None:
        body, params = control.arms[0], control.op.blocks[0].params
        for param, start in zip(params, control.op.args[len(control.op.args) - len(params) :], strict=True):
            task = self.merge(control, param, body.frequency)
            task.inputs = _values([start])
            self.tasks.append(task)
            self.use(task, [start])
            self.add_net(Net(param, task, body, -1))
            control.params.append(task)
        self.fill_arms(control, control.params)

    def fill_arms(self, control: Control, merges: list[Task]) -> None:
        for arm in control.arms:
            self.fill(arm)
            for task, operand in zip(merges, arm.block.yields, strict=True):
                self.use(task, [operand])
            if control.op.kind is not Kind.IF:
                self.hasten_yields(control)

    def hasten_yields(self, loop: Control) -> None:
        """A carried value goes to its core once that core is done with the old one, not at the turn's end."""
        body = loop.arms[0]
        for task, operand in zip(loop.params, body.block.yields, strict=True):
            if isinstance(operand, Value) and (net := self.nets[operand]).region is body:
                reads = (at for user, at in self.nets[task.outputs[0]].uses if user not in loop.params)
                index = max(i for i, (user, _) in enumerate(net.uses) if user is task)
                net.uses[index] = task, min(max([net.position, *reads]) + 1, net.uses[index][1])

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

    def define(self, task: Task, region: Region) -> None:
        for value in task.outputs:
            self.add_net(Net(value, task, region, len(region.items)))

    def add_net(self, net: Net) -> None:
        self.nets[net.value] = net
        net.region.nets.append(net)

    # The item being built has not joined its region yet, so the length of `items` is its position.
    def use(self, task: Task, operands: Iterable[Operand]) -> None:
        for net in map(self.nets.__getitem__, _values(operands)):
            # The input core has no room to keep words, and nor should any wait for a whole loop or IF.
            early = task.scope != net.region.scope and not self.is_join(task, net)
            early = early or (net.source.op.kind is Kind.IN and not net.uses)
            # But cores that relayed a mark at once could not send a tile its commands ahead of the input.
            early = early and not (self.uses_tile and net.source.op in self.gated.marks)
            net.uses.append((task, net.position + 1 if early else len(net.region.items)))

    def is_join(self, task: Task, net: Net) -> bool:
        """Whether the task merges what the net's own region yields."""
        return task.scope == net.region.scope[:-1]

    def steer(self, control: Control, condition: Operand) -> None:
        if isinstance(condition, Value):
            net = self.nets[condition]
            net.steers.append((control, len(net.region.items)))
            control.conditions.append(net)
