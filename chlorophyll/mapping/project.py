"""Turns the one ordered program into a program for each core.

A value keeps its identity on every core that holds it: it is the result of a receive wherever it is
not computed.
"""

from collections import defaultdict
from dataclasses import replace

from chlorophyll.ir import WORD, Block, Builder, Kind, Op, Operand, Value
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.costs import is_endless
from chlorophyll.mapping.graph import Control, Graph, Region, Task
from chlorophyll.mapping.load import Passage
from chlorophyll.mapping.result import port_to, quiet_port, stream_ends
from chlorophyll.mapping.route import Routing
from chlorophyll.mapping.timeline import Delivery, Timeline
from chlorophyll.opt.rewriter import Rewriter
from simulator.chip import Chip

Shares = defaultdict[int, list[Op]]  # by node


def project(graph: Graph, routing: Routing, timeline: Timeline, chip: Chip) -> dict[int, Block]:
    projector = _Projector(graph, routing, timeline, chip)
    projector.region(graph.root)
    return {
        node: projector.wire(node, load.wire)
        if load.wire
        else _Tidied(quiet_port(chip, node)).copy(projector.bodies[node])
        for node, load in routing.loads.items()
    }


def _for_ever(ops: list[Op]) -> Block:
    return Block(ops=(Op(Kind.LOOP, blocks=(Block(ops=tuple(ops)),), span=ops[0].span),))


class _Tidied(Rewriter):
    """Drops the ops that only held a place, and lets a core sleep in a loop that has nothing left."""

    def __init__(self, quiet_port: str) -> None:
        super().__init__()
        self.quiet_port = quiet_port

    def visit(self, op: Op) -> None:
        if op.kind in (Kind.COPY, Kind.AT):
            self.bind(op.results, self.operands(op.args))
        elif is_endless(op) and all(inner.kind is Kind.COPY for inner in op.blocks[0].ops):
            self.loop([], lambda: self.emit(Kind.RECV, (), [WORD], port=self.quiet_port)[:0])
        else:
            super().visit(op)


class _Projector:
    def __init__(self, graph: Graph, routing: Routing, timeline: Timeline, chip: Chip) -> None:
        self.graph, self.timeline, self.chip = graph, timeline, chip
        self.node_of, self.chains = routing.placement.node_of, routing.placement.chains
        self.ends = stream_ends(chip)
        self.homes = {node: load.home for node, load in routing.loads.items() if not load.wire}
        self.bodies: dict[int, Block] = {}

    def region(self, region: Region) -> Shares:
        shares: Shares = defaultdict(list)
        for step in self.timeline.steps[region]:
            if isinstance(step, Task):
                shares[self.node_of[step.unit]] += self.task(step)
            elif isinstance(step, Delivery):
                self.deliver(step, shares)
            else:
                self.control(step, shares)
        for node, home in self.homes.items():
            if home is region:
                ops = shares.pop(node, [])
                self.bodies[node] = _for_ever(ops) if region.control else Block(ops=tuple(ops))
        return shares

    def task(self, task: Task) -> list[Op]:
        op, node = task.op, self.node_of[task.unit]
        if op.kind in (Kind.IN, Kind.OUT):
            return [
                replace(op, kind=Kind.RECV if op.kind is Kind.IN else Kind.SEND, port=self.ends[node].port)
            ]
        if op.kind in PIN_KINDS:
            return [self.pin(op, node)]
        memory = self.graph.units[task.unit].memory
        if memory is None:
            return [op]
        code, port = Builder(op.span), port_to(self.chip, node, self.chains[task.unit][0])
        if op.kind is Kind.STORE:
            memory.store(code, port, *op.args)
            return code.ops
        value = memory.load(code, port, op.args[0])
        return [*code.ops, Op(Kind.COPY, (value,), op.results, span=op.span)]

    def pin(self, op: Op, node: int) -> Op:
        if op.kind is Kind.DELAY:
            return op
        if op.kind is not Kind.PIN_WAIT:
            return replace(op, kind=Kind.RECV if op.results else Kind.SEND, args=op.args[1:], port="io")
        # The pin answers on the port that faces outward: an analog node writes it, any other reads it.
        port = "up" if "up" in self.chip.outward_ports(node) else "left"
        if self.chip.special[node].analog:
            return Op(Kind.SEND, (0,), span=op.span, port=port)
        return Op(Kind.RECV, (), (Value(),), span=op.span, port=port)

    def deliver(self, delivery: Delivery, shares: Shares) -> None:
        value, span = delivery.net.value, delivery.net.source.op.span
        for a, b in delivery.hops:
            port = port_to(self.chip, a, b)
            shares[a].append(Op(Kind.SEND, (value,), span=span, port=port))
            shares[b].append(Op(Kind.RECV, (), (value,), span=span, port=port))

    def control(self, control: Control, shares: Shares) -> None:
        arms = [self.region(arm) for arm in control.arms]
        for node in self.timeline.members[control]:
            if node not in self.bodies:  # else it repeats a region inside, and needs no copy
                shares[node].append(self.copy(control, node, [arm[node] for arm in arms]))

    def copy(self, control: Control, node: int, arms: list[list[Op]]) -> Op:
        """The control as one core sees it: with its own ops, and the merges that it holds."""

        def own(merges: list[Task], operands: tuple[Operand, ...]) -> tuple:
            pairs = zip(merges, operands[len(operands) - len(merges) :], strict=True)
            return tuple(operand for task, operand in pairs if self.node_of[task.unit] == node)

        op = control.op
        condition = () if op.kind is Kind.LOOP else op.args[:1]
        if op.kind is Kind.EXIT and control.region.control:
            return replace(op, args=condition + own(control.region.control.results, op.args))
        yielded = control.results if op.kind is Kind.IF else control.params
        blocks = tuple(
            Block(own(control.params, block.params), tuple(ops), own(yielded, block.yields))
            for block, ops in zip(op.blocks, arms, strict=True)
        )
        results = own(control.params if op.kind is Kind.REPEAT else control.results, op.results)
        return replace(op, args=condition + own(control.params, op.args), results=results, blocks=blocks)

    def wire(self, node: int, passage: Passage) -> Block:
        before, onward = passage
        assert before is not None
        word = Value()
        ops = [Op(Kind.RECV, (), (word,), port=port_to(self.chip, node, before))]
        return _for_ever(ops + [Op(Kind.SEND, (word,), port=port_to(self.chip, node, to)) for to in onward])
