"""Removes tests of flags: an IF or EXIT whose outcome an earlier IF has already settled.

    f = IF c {A; 1} else {B; g}          IF c {A; C} else {B; IF g {C} else {D}}    when C is tiny
    IF f {C} else {D}

    f = IF c {A; 1} else {B; g}          IF c {A}; EXIT c; B; EXIT g
    EXIT f

The result defines values more than once and is full of copies, so it must be folded.
"""

from collections.abc import Sequence

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Test
from chlorophyll.opt.rewriter import copies, is_harmless, rebuilt

BETWEEN = 3  # the most ops that may stand between the two tests
REPEATED = 2  # the most ops that may be written twice to save a test
DEPTH = 6  # how far into nested IFs one round follows a flag


def thread_flags(program: Program) -> Program | None:
    """None if there is nothing to do."""
    bodies = [program.main, *program.functions.values()]
    threaded = [_thread(body) for body in bodies]
    if threaded == bodies:
        return None
    return Program(threaded[0], dict(zip(program.functions, threaded[1:], strict=True)))


def _thread(block: Block) -> Block:
    """Returns the very same block if nothing in it changes."""
    done: list[Op] = []
    pending: list[Op] = []  # ops that have not been joined in this round
    for op in block.ops:
        if op.blocks and (blocks := tuple([_thread(inner) for inner in op.blocks])) != op.blocks:
            op = rebuilt(op, op.args, op.results, blocks)
        if op.kind in (Kind.IF, Kind.EXIT) and (joined := _join(pending, [], op, DEPTH)):
            done += joined
            pending = []
        else:
            pending.append(op)
    ops = (*done, *pending)
    return block if ops == block.ops else Block(block.params, ops, block.yields)


def _join(ops: Sequence[Op], bindings: list[Op], second: Op, depth: int) -> list[Op] | None:
    """Code for `ops`, `bindings` and `second` in turn, if `ops` end in an IF that settles `second`."""
    place = len(ops) - 1
    while place >= max(0, len(ops) - BETWEEN) and is_harmless(ops[place]):
        place -= 1
    if not depth or place < 0 or ops[place].kind is not Kind.IF:
        return None
    first, between = ops[place], list(ops[place + 1 :])
    verdicts = [_verdict(first, side, second) for side in (0, 1)]
    if second.kind is Kind.EXIT and True in verdicts and second.args[0] in first.results:
        return [*ops[:place], *_leave_early(first, verdicts.index(True), between + bindings, second, depth)]
    if second.kind is Kind.IF and _worth_merging(verdicts, len(between), second):
        return [*ops[:place], _merge(first, between + bindings, second, depth)]
    return None


def _flag(first: Op, side: int, second: Op) -> Operand:
    """What the second op tests, after this side of the first."""
    flag = second.args[0]
    return first.blocks[side].yields[first.results.index(flag)] if flag in first.results else flag


def _verdict(first: Op, side: int, second: Op) -> bool | None:
    flag = _flag(first, side, second)
    if isinstance(flag, int):
        return second.test.passes(flag)
    passed: Test = first.test.opposite if side else first.test
    if flag is first.args[0] and second.test in (passed, passed.opposite):
        return second.test is passed
    return None


def _worth_merging(verdicts: list[bool | None], between: int, second: Op) -> bool:
    if verdicts == [None, None]:
        return False
    twice = [arm for arm, skips in zip(second.blocks, (False, True), strict=True) if skips not in verdicts]
    repeated = [op for arm in twice for op in arm.ops]
    return between + len(repeated) <= REPEATED and not any(op.blocks for op in repeated)


def _continue(first: Op, side: int, between: list[Op], second: Op, depth: int) -> list[Op]:
    """One side of the first op and all that follows it, up to and including the second."""
    arm = first.blocks[side]
    bindings = copies(first.results, arm.yields) + between
    if second.kind is Kind.IF and (verdict := _verdict(first, side, second)) is not None:
        taken = second.blocks[not verdict]
        return [*arm.ops, *bindings, *taken.ops, *copies(second.results, taken.yields)]
    second = rebuilt(second, (_flag(first, side, second), *second.args[1:]), second.results, second.blocks)
    return _join(arm.ops, bindings, second, depth - 1) or [*arm.ops, *bindings, second]


def _merge(first: Op, between: list[Op], second: Op, depth: int) -> Op:
    results = tuple(dict.fromkeys(result for op in (first, *between, second) for result in op.results))
    arms = [Block((), tuple(_continue(first, side, between, second, depth)), results) for side in (0, 1)]
    return rebuilt(first, first.args, results, arms)


def _leave_early(first: Op, side: int, between: list[Op], second: Op, depth: int) -> list[Op]:
    arm, test = first.blocks[side], first.test.opposite if side else first.test
    if len(arm.ops) <= REPEATED and all(map(is_harmless, arm.ops)):
        leaving = [*arm.ops, *copies(first.results, arm.yields)]
    else:
        idle = Block(yields=(0,) * len(first.results))
        leaving = [Op(Kind.IF, first.args, first.results, (arm, idle), first.span, test=test)]
    exit = Op(Kind.EXIT, (first.args[0], *second.args[1:]), span=second.span, test=test)
    return [*leaving, *between, exit, *_continue(first, 1 - side, between, second, depth)]
