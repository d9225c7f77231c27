"""Reorders chains so that a loop's recurrences pass through as few links as possible.

A loop can turn no faster than its slowest recurrence, however many cores it has. So in a chain that
lies on one, the terms that do not depend on the chain's own earlier results come first, as written:
other cores can work those out ahead. The rest join in the order in which they would arrive if every op
had a core to itself. A chain stays a chain, which maps to a line of cores.

Valid on typed and on word-level IR.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt.chains import Chain, Term, chains_in
from chlorophyll.opt.recurrences import OP_NS, Signal, find_components, flows_in
from chlorophyll.opt.rewriter import rebuilt, uses

TURNS = 4  # that are timed, for the arrivals to settle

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


def _arms(block: Block) -> Iterator[Block]:
    yield block
    for op in block.ops:
        if op.kind is Kind.IF:
            for arm in op.blocks:
                yield from _arms(arm)


def _better_orders(body: Block, use_counts: Counter[Operand]) -> Orders:
    chains: dict[Signal, Chain] = {c.result: c for arm in _arms(body) for c in chains_in(arm, use_counts)}
    if not chains:
        return {}
    flows = list(flows_in(body))
    components, positions = find_components(body, flows), {flow.output: i for i, flow in enumerate(flows)}
    arrivals: defaultdict[Signal, float] = defaultdict(float)
    for _ in range(TURNS):
        orders: Orders = {}
        for inputs, output, ns in flows:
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
    return max((arrivals[term.operand] + term.depth * OP_NS for term in terms), default=0.0)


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
