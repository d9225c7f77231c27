"""Turns the one ordered program into a program for each core.

A value keeps its identity on every core that holds it: it is the result of a receive wherever it is
not computed.
"""

from collections import defaultdict
from dataclasses import replace

from chlorophyll.ir import Block, Builder, Kind, Op, Operand, Value
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.channels import channels_of
from chlorophyll.mapping.graph import Control, Graph, Region, Task
from chlorophyll.mapping.load import Passage
from chlorophyll.mapping.order import Hop, order
from chlorophyll.mapping.result import port_to, quiet_port, stream_ends
from chlorophyll.mapping.route import Routing
from chlorophyll.mapping.tidy import tidy
from simulator.chip import Chip

Shares = defaultdict[int, list[Op]]  # by node


def project(graph: Graph, routing: Routing, chip: Chip) -> dict[int, Block]:
    projector = _Projector(graph, routing, chip)
    projector.region(graph.root)
    return {
        node: projector.wire(node, load.wire)
        if load.wire
        else tidy(projector.bodies[node], quiet_port(chip, node))
        for node, load in routing.loads.items()
    }


def _for_ever(ops: list[Op]) -> Block:
    return Block(ops=(Op(Kind.LOOP, blocks=(Block(ops=tuple(ops)),), span=ops[0].span),))


class _Projector:
    def __init__(self, graph: Graph, routing: Routing, chip: Chip) -> None:
        self.graph, self.routing, self.chip = graph, routing, chip
        self.node_of, self.chains = routing.placement.node_of, routing.placement.chains
        self.ends, self.channels = stream_ends(chip), channels_of(chip)
        self.homes = {node: load.home for node, load in routing.loads.items() if not load.wire}
        self.bodies: dict[int, Block] = {}

    def region(self, region: Region) -> Shares:
        shares: Shares = defaultdict(list)
        for step in order(region, self.routing):
            if isinstance(step, Task):
                shares[self.node_of[step.unit]] += self.task(step)
            elif isinstance(step, Hop):
                self.hop(step, shares)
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
            port = self.channels[op.port].port if op.port else self.ends[node].port
            return [replace(op, kind=Kind.RECV if op.kind is Kind.IN else Kind.SEND, port=port)]
        if op.kind in PIN_KINDS:
            return [self.pin(op, node)]
        memory = self.graph.units[task.unit].memory
        if memory is None:
            return [op]
        code, port = Builder(op.span), port_to(self.chip, node, self.chains[task.unit][0])
        if op.kind is Kind.STORE:
            memory.store(code, port, *op.args)
        else:
            value = memory.load(code, port, op.args[0])
            code.ops.append(Op(Kind.COPY, (value,), op.results, span=op.span))
        return [replace(part, origin=op.origin) for part in code.ops]

    def pin(self, op: Op, node: int) -> Op:
        if op.kind is Kind.DELAY:
            return op
        if op.kind is not Kind.PIN_WAIT:
            return replace(op, kind=Kind.RECV if op.results else Kind.SEND, args=op.args[1:], port="io")
        # An analog node waits by writing the port, any other by reading it.
        port = self.chip.wake_port(node)
        assert port
        if self.chip.special[node].analog:
            return Op(Kind.SEND, (0,), span=op.span, port=port)
        return Op(Kind.RECV, (), (Value(),), span=op.span, port=port)

    def hop(self, hop: Hop, shares: Shares) -> None:
        value, span = hop.net.value, hop.net.source.op.span
        port = port_to(self.chip, hop.sender, hop.receiver)
        shares[hop.sender].append(Op(Kind.SEND, (value,), span=span, port=port))
        shares[hop.receiver].append(Op(Kind.RECV, (), (value,), span=span, port=port))

    def control(self, control: Control, shares: Shares) -> None:
        arms = [self.region(arm) for arm in control.arms]
        whole = control.region.control if control.op.kind is Kind.EXIT else control
        for node, load in self.routing.loads.items():
            if whole in load.controls:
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
        before, (onward,) = passage
        assert before is not None
        word = Value()
        receive = Op(Kind.RECV, (), (word,), port=port_to(self.chip, node, before))
        return _for_ever([receive, Op(Kind.SEND, (word,), port=port_to(self.chip, node, onward))])
