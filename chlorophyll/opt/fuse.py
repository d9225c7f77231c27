"""Joins a loop that fills an array with the next loop, which reads it in the same order.

The two then overlap as a pipeline, and the array often goes away. Turn t of the second loop moves ahead
of the later turns of the first. So it must touch nothing that they touch, where either one stores, and
no run may be able to tell by its output or by an error.
"""

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Type, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.counters import counters
from chlorophyll.opt.loops import free_values, is_plain
from chlorophyll.opt.rewriter import Rewriter, copies, is_harmless, rebuilt
from chlorophyll.opt.subscripts import Subscripts, Sum
from chlorophyll.source import Keep


def fuse_loops(program: Program) -> Program:
    """Joins pairs only, so it pays to call it again. Returns the very same program if there are none."""
    blocks = (program.main, *(block for op in program.main.walk() for block in op.blocks))
    pairs = [pair for block in blocks for pair in _neighbours(block)]
    if not pairs:
        return program
    subscripts, firsts = Subscripts(program), dict[Op, Op]()
    for first, second in pairs:
        if first not in firsts and (first.kind is Kind.IF or _may_fuse(first, second, subscripts)):
            firsts[second] = first
    if not firsts:
        return program
    return Rewriter().rewrite(Program(_joined(program.main, firsts), program.functions))


def _neighbours(block: Block) -> list[tuple[Op, Op]]:
    """Loops with the same count, or branches on the same test, such as those that guard two loops."""
    pairs, first = [], None
    for op in block.ops:
        if first and op.kind is first.kind and (op.args[0], op.test) == (first.args[0], first.test):
            stored = {o.array for o in first.walk() if o.kind is Kind.STORE}
            feeds = any(o.kind is Kind.LOAD and o.array in stored for o in op.walk())
            if feeds and all(_holds_plain_loop(each) for each in (first, op)):
                pairs.append((first, op))
        if op.kind in (Kind.IF, Kind.REPEAT):
            first = op
        elif first and not (is_harmless(op) and set(first.results).isdisjoint(op.args)):
            first = None
    return pairs


def _holds_plain_loop(op: Op) -> bool:
    loops = (inner.kind is Kind.REPEAT for inner in op.walk())
    return is_plain(op) and Keep.ORDER not in op.span.keep and any(loops)


def _may_fuse(first: Op, second: Op, subscripts: Subscripts) -> bool:
    if not set(first.results).isdisjoint(free_values(Block(ops=(second,)))):
        return False
    if _streams(first) and not all(_is_silent(op, first, second, subscripts) for op in second.walk()):
        return False
    if _streams(second) and any(op.kind is Kind.LOOP for op in first.walk()):
        return False
    from chlorophyll.opt.dependence import may_conflict  # loads Z3

    return not may_conflict(first, second, lambda a, b: b(second) < a(first), subscripts)


def _streams(loop: Op) -> bool:
    return any(op.kind in (Kind.IN, Kind.OUT) for op in loop.walk())


def _is_silent(op: Op, first: Op, second: Op, subscripts: Subscripts) -> bool:
    """Whether the op may run in a run that would have ended during the first loop."""
    if op.kind is Kind.BOUND:  # the first loop may have made the same check
        index = subscripts[op.args[0]]
        step = index.factors.get(second, 0)
        same = index.plus(Sum({second: -step, first: step})), op.args[1:]
        return same in [(subscripts[o.args[0]], o.args[1:]) for o in first.blocks[0].ops if o.kind is op.kind]
    return is_harmless(op) if op.kind in PURE else op.kind not in (Kind.IN, Kind.OUT, Kind.LOOP)


def _joined(block: Block, firsts: dict[Op, Op]) -> Block:
    """A pair takes the place of its second op. Values may now be defined more than once."""
    ops, waiting = [], {first: first for first in firsts.values()}
    for original in block.ops:
        blocks = [_joined(inner, firsts) for inner in original.blocks]
        op = rebuilt(original, original.args, original.results, blocks)
        if original in waiting:
            waiting[original] = op
        elif original in firsts:
            ops.append((one_branch if op.kind is Kind.IF else one_loop)(waiting[firsts[original]], op))
        else:
            ops.append(op)
    return Block(block.params, tuple(ops), block.yields)


def one_branch(first: Op, second: Op) -> Op:
    arms = [
        Block((), (*a.ops, *copies(first.results, a.yields), *b.ops), a.yields + b.yields)
        for a, b in zip(first.blocks, second.blocks, strict=True)
    ]
    return rebuilt(first, first.args, first.results + second.results, arms)


def one_loop(first: Op, second: Op) -> Op:
    """Counters that run together become one, so that a load can be seen to follow its store."""
    a, b = first.blocks[0], second.blocks[0]
    leaders = {course: param for param, course in _courses(first).items()}
    twins = {param: leaders[course] for param, course in _courses(second).items() if course in leaders}
    body = Block(a.params + b.params, (*a.ops, *copies(twins, twins.values()), *b.ops), a.yields + b.yields)
    return rebuilt(first, first.args + second.args[1:], first.results + second.results, [body])


def _courses(loop: Op) -> dict[Value, tuple[Operand, int, Type]]:
    starts = dict(zip(loop.blocks[0].params, loop.args[1:], strict=True))
    return {param: (starts[param], step, param.type) for param, step in counters(loop.blocks[0]).items()}
