"""Reorders chains so that a loop's recurrences pass through as few links as possible.

A loop can turn no faster than its slowest recurrence, however many cores it has. So in a chain that
lies on one, the terms that do not depend on the chain's own earlier results come first, as written:
other cores can work those out ahead. The rest join in the order in which they would arrive if every op
had a core to itself. A chain stays a chain, which maps to a line of cores.

Valid on typed and on word-level IR.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt.chains import Chain, Term, chains_in
from chlorophyll.opt.rewriter import rebuilt, uses

TURNS = 4  # that are timed, for the arrivals to settle
LINK_NS = 5.0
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
Orders = dict[Value, tuple[Chain, list[Term]]]  # by the chain's result


def reassociate(program: Program) -> Program:
    """Returns the very same program if no recurrence can be shortened."""
    use_counts = Counter(x for body in (program.main, *program.functions.values()) for x in uses(body))
    orders: Orders = {}
    for op in program.walk():
        if op.kind in (Kind.LOOP, Kind.REPEAT):
            orders |= _better_orders(op.blocks[0], use_counts)
    if not orders:
        return program
    functions = {name: _reordered(body, orders) for name, body in program.functions.items()}
    return Program(_reordered(program.main, orders), functions)


class _Step(NamedTuple):
    inputs: tuple[Signal, ...]
    output: Signal
    ns: float


def _steps(block: Block) -> Iterator[_Step]:
    """How signals flow in one turn. An inner loop counts as one op."""
    for op in block.ops:
        ns = LATENCIES.get(op.kind, LINK_NS)
        if op.kind is Kind.IF:
            for arm in op.blocks:
                yield from _steps(arm)
            for result, *ways in zip(op.results, *(arm.yields for arm in op.blocks), strict=True):
                yield _Step((*op.args, *ways), result, ns)
        elif op.kind is Kind.STORE and op.array:
            yield _Step((*op.args, op.array), op.array, ns)
        else:
            inputs = (
                *uses(Block(ops=(op,))),
                *(o.array for o in op.walk() if o.array and o.kind is Kind.LOAD),
            )
            yield from (_Step(inputs, result, ns) for result in op.results)


def _arms(block: Block) -> Iterator[Block]:
    yield block
    for op in block.ops:
        if op.kind is Kind.IF:
            for arm in op.blocks:
                yield from _arms(arm)


def _components(body: Block, steps: list[_Step]) -> dict[Signal, Signal]:
    """Names the strongly connected component of each signal, by Kosaraju's two searches.

    Importing NetworkX for this would add a fifth of a second to every compilation.
    """
    edges = [(x, step.output) for step in steps for x in step.inputs]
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


def _better_orders(body: Block, use_counts: Counter[Operand]) -> Orders:
    chains: dict[Signal, Chain] = {c.result: c for arm in _arms(body) for c in chains_in(arm, use_counts)}
    if not chains:
        return {}
    steps = list(_steps(body))
    components, positions = _components(body, steps), {step.output: i for i, step in enumerate(steps)}
    arrivals: defaultdict[Signal, float] = defaultdict(float)
    for _ in range(TURNS):
        orders: Orders = {}
        for inputs, output, ns in steps:
            inputs = tuple(x for x in inputs if components[x] is components[output])
            arrivals[output] = max((arrivals[x] for x in inputs), default=0.0) + ns
            if inputs and (chain := chains.get(output)):
                early = [term for term in chain.terms if components[term.operand] is not components[output]]
                late = [term for term in chain.terms if components[term.operand] is components[output]]
                early.sort(key=lambda term: (isinstance(term.operand, int), positions.get(term.operand, -1)))
                late.sort(key=lambda term: arrivals[term.operand])
                moved = [
                    t._replace(depth=min(len(late) - i, len(chain.terms) - 1)) for i, t in enumerate(late)
                ]
                arrivals[output] = min(_arrival(late, arrivals), _arrival(moved, arrivals))
                if arrivals[output] < _arrival(late, arrivals):
                    orders[chain.result] = chain, early + late
        arrivals.update(zip(body.params, [arrivals[x] for x in body.yields], strict=True))
    return orders


def _arrival(terms: list[Term], arrivals: dict[Signal, float]) -> float:
    return max((arrivals[term.operand] + term.depth * LINK_NS for term in terms), default=0.0)


def _reordered(block: Block, orders: Orders) -> Block:
    """Each new link takes the place of an old one, or follows the definition of its term."""
    positions: dict[Operand, int] = {x: i for i, op in enumerate(block.ops) for x in op.results}
    replaced: set[Op] = set()
    following: defaultdict[int, list[Op]] = defaultdict(list)
    for chain, terms in (orders[x] for op in block.ops for x in op.results if x in orders):
        replaced.update(chain.ops)
        places = sorted(positions[op.results[0]] for op in chain.ops)
        total, place = terms[0], max(places[0], positions.get(terms[0].operand, 0))
        for count, term in enumerate(terms[1:], start=2):
            is_last = count == len(terms)
            place = places[-1] if is_last else max(place, positions.get(term.operand, 0))
            ops, total = chain.join(total, term, is_last)
            following[place] += ops
    kept = []
    for i, op in enumerate(block.ops):
        if op not in replaced:
            kept.append(rebuilt(op, op.args, op.results, [_reordered(inner, orders) for inner in op.blocks]))
        kept += following[i]
    return Block(block.params, tuple(kept), block.yields)
