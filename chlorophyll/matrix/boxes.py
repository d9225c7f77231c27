"""Gives a constant count to loops that are cut short at the edges, as those of a convolution are.

Both `for (k = 0; k < 16 && k <= n; k++)` and `for (k = max(0, n - 99); k <= min(n, 15); k++)` become
`for (k = 0; k < 16; k++) if (...)`, whose condition the tile can turn into zeros.
"""

from collections.abc import Sequence

from chlorophyll.ir import BOOL, WORD, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.matrix.algebra import EXACTLY, Algebra
from chlorophyll.matrix.polynomial import Leaf, Poly
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.count import count_loops
from chlorophyll.opt.counters import counters
from chlorophyll.opt.rewriter import Rewriter, exits_of, fresh, is_harmless, rebuilt
from chlorophyll.opt.simplify import tidy

MOST_TURNS = 1024  # of the new loop
SMALL = 1 << 14  # numbers in a condition; so it cannot wrap on the added turns


def box_loops(program: Program) -> Program:
    """Returns the very same program if there is no such loop."""
    if not any(_is_candidate(op) for op in program.walk()):
        return program
    algebra = Algebra(Survey(program))
    loops = filter(_is_candidate, algebra.survey.ops)
    found = {op: (_one_exit if op.kind is Kind.LOOP else _whole_range)(algebra, op) for op in loops}
    if not (boxed := {op: ops for op, ops in found.items() if ops}):
        return program
    return tidy(count_loops(tidy(_Replacer(boxed).rewrite(program))))


def _is_candidate(op: Op) -> bool:
    ragged = op.kind is Kind.REPEAT and isinstance(op.args[0], Value)
    exits = len(exits_of(op.blocks[0])) if op.kind is Kind.LOOP else 0
    return (ragged or exits == 2) and any(it.kind is Kind.LOAD for it in op.walk())


class _Replacer(Rewriter):
    def __init__(self, boxed: dict[Op, list[Op]]) -> None:
        super().__init__()
        self.boxed = boxed

    def visit(self, op: Op) -> None:
        for each in self.boxed.get(op, [op]):
            super().visit(each)


def _only_counter(body: Block) -> Value | None:
    steps = counters(body)
    return next(iter(steps)) if list(steps.values()) == [1] else None


def _guarded(body: Block, counter: Value, ops: Sequence[Op], tests: Sequence[tuple[Test, Operand]]) -> Block:
    """The ops run, and change what is carried, only if all the tests pass. The counter always moves."""
    for test, x in reversed(tests):
        arms = Block((), tuple(ops), body.yields), Block(yields=body.params)
        ops = [Op(Kind.IF, (x,), fresh(body.params), arms, ops[0].span, test=test)]
        body = Block(body.params, (), ops[0].results)
    step = Op(Kind.ADD, (counter, 1), fresh([counter]), span=ops[0].span)
    yields = (
        step.results[0] if param is counter else x for param, x in zip(body.params, body.yields, strict=True)
    )
    return Block(body.params, (*ops, step), tuple(yields))


def _one_exit(algebra: Algebra, loop: Op) -> list[Op] | None:
    """The exit at a constant count stays. The other would be taken on all later turns, so becomes a test."""
    body, exits = loop.blocks[0], exits_of(loop.blocks[0])
    last = body.ops.index(exits[-1])
    head, tail = [op for op in body.ops[:last] if op.kind is not Kind.EXIT], body.ops[last + 1 :]
    counter, leaving = _only_counter(body), exits[0].args[1:]
    if (
        not counter
        or not tail
        or leaving != exits[1].args[1:]
        or not set(leaving) <= set(body.params) - {counter}
    ):
        return None
    if not all(is_harmless(op) and _is_roomy(op.results[0]) for op in head) or not _is_roomy(counter):
        return None
    start, margins = (
        loop.args[body.params.index(counter)],
        [_falling(algebra, loop, it, counter) for it in exits],
    )
    for kept, other, margin in zip(exits, reversed(exits), margins, strict=True):
        limit = (margin + algebra.leaf(counter)).number if margin and all(margins) else None
        if limit is not None and isinstance(start, int) and abs(start) < SMALL and limit - start < MOST_TURNS:
            guarded = _guarded(body, counter, tail, [(other.test.opposite, other.args[0])])
            new = Block(body.params, (*head, kept, *guarded.ops), guarded.yields)
            return [rebuilt(loop, loop.args, loop.results, [new])]
    return None


def _is_roomy(x: Value) -> bool:
    return x.type == BOOL or (x.type.signed and x.type.bits >= WORD.bits)


def _falling(algebra: Algebra, loop: Op, exit: Op, counter: Value) -> Poly | None:
    """By how much the loop goes on at this exit, if that is something fixed less the counter."""
    survey, margins = algebra.survey, algebra.margins(exit.test.opposite, exit.args[0]) or []
    if len(margins) != 1 or margins[0].stride(algebra.leaf(counter).atoms[0]) != Poly.of(-1):
        return None
    fixed = margins[0] + algebra.leaf(counter)
    inside = (survey.source[it.value] in survey.inside(loop) for it in fixed.atoms if isinstance(it, Leaf))
    low, high, _ = Region(algebra, loop, loop).range(fixed)
    return margins[0] if not any(inside) and low > -SMALL and high < SMALL else None


def _whole_range(algebra: Algebra, loop: Op) -> list[Op] | None:
    """A loop from a maximum to a minimum runs over all that its counter can be."""
    body, counter = loop.blocks[0], _only_counter(loop.blocks[0])
    if not counter or counter.type != WORD or not any(map(algebra.extreme, algebra.dim(loop).last.atoms)):
        return None
    place, ranges = body.params.index(counter), algebra.survey.ranges
    start, count = loop.args[place + 1], ranges.at(loop, loop.args[0])
    low = ranges[start].low
    high = (
        Region(algebra, loop, loop)
        .range(algebra.index(start, EXACTLY) + algebra.index(loop.args[0], EXACTLY))
        .high
    )
    if (
        count.low < 0
        or low < -SMALL
        or high - low >= MOST_TURNS
        or algebra.survey.readers[loop.results[place]]
    ):
        return None
    end = Op(Kind.ADD, (start, loop.args[0]), (Value(),), span=loop.span)
    tests = [
        Op(Kind.LE, pair, (Value(BOOL),), span=loop.span)
        for pair in ((start, counter), (counter, *end.results))
    ]
    guarded = _guarded(body, counter, body.ops, [(Test.NONZERO, it.results[0]) for it in tests])
    args = (high - low, *loop.args[1 : place + 1], low, *loop.args[place + 2 :])
    return [
        end,
        rebuilt(loop, args, loop.results, [Block(body.params, (*tests, *guarded.ops), guarded.yields)]),
    ]
