"""How values flow round a loop, and which of them depend on their own earlier results."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Operand
from chlorophyll.opt.rewriter import uses

OP_NS = 5.0
LATENCIES = {
    Kind.COPY: 0.0,
    Kind.BOUND: 0.0,
    Kind.MUL: 60.0,
    Kind.MULSTEP: 30.0,
    Kind.DIV: 400.0,
    Kind.REM: 400.0,
    Kind.SHL: 15.0,
    Kind.SHR: 15.0,
    Kind.LOAD: 20.0,
    Kind.LOOP: 200.0,
    Kind.REPEAT: 200.0,
}

Signal = Operand | Array


class Flow(NamedTuple):
    inputs: tuple[Signal, ...]
    output: Signal
    ns: float


def flows_in(block: Block) -> Iterator[Flow]:
    """How signals flow in one turn. An inner loop counts as one op."""
    for op in block.ops:
        ns = LATENCIES.get(op.kind, OP_NS)
        if op.kind is Kind.IF:
            for arm in op.blocks:
                yield from flows_in(arm)
            for result, *ways in zip(op.results, *(arm.yields for arm in op.blocks), strict=True):
                yield Flow((*op.args, *ways), result, ns)
        elif op.kind is Kind.STORE and op.array:
            yield Flow((*op.args, op.array), op.array, ns)
        else:
            inputs = (
                *uses(Block(ops=(op,))),
                *(o.array for o in op.walk() if o.array and o.kind is Kind.LOAD),
            )
            yield from (Flow(inputs, result, ns) for result in op.results)


def find_components(body: Block, flows: list[Flow]) -> dict[Signal, Signal]:
    """Names the strongly connected component of each signal, by Kosaraju's two searches.

    Importing NetworkX for this would add a fifth of a second to every compilation.
    """
    edges = [(x, flow.output) for flow in flows for x in flow.inputs]
    edges += zip(body.yields, body.params, strict=True)
    forward: defaultdict[Signal, list[Signal]] = defaultdict(list)
    backward: defaultdict[Signal, list[Signal]] = defaultdict(list)
    for source, target in edges:
        forward[source].append(target)
        backward[target].append(source)
    finished, seen = [], set()
    path = [(source, False) for source in forward]
    while path:
        signal, is_leaving = path.pop()
        if is_leaving:
            finished.append(signal)
        elif signal not in seen:
            seen.add(signal)
            path += [(signal, True), *((target, False) for target in forward[signal])]
    components: dict[Signal, Signal] = {}
    waiting = [(signal, signal) for signal in finished]
    while waiting:
        signal, name = waiting.pop()
        if signal not in components:
            components[signal] = name
            waiting += [(source, name) for source in backward[signal]]
    return components


def is_recurrent(flow: Flow, components: dict[Signal, Signal]) -> bool:
    return any(components[x] is components[flow.output] for x in flow.inputs)
