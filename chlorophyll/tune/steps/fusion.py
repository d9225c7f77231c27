"""Joins a loop with the one that follows it."""

from dataclasses import dataclass

from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.opt.fuse import one_branch, one_loop
from chlorophyll.opt.loops import turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.promote import ACCESSES
from chlorophyll.opt.rewriter import is_harmless, uses
from chlorophyll.tune.steps.dependence import Code, check_order, same_count
from chlorophyll.tune.steps.editor import Carried, Editor, holds_loop, is_loop
from chlorophyll.tune.steps.names import describe
from chlorophyll.tune.steps.nests import require_counted
from chlorophyll.tune.steps.step import Refusal


@dataclass(frozen=True)
class Neighbours:
    """Two ops of one block, each a loop or a test round one."""

    first: Op
    between: tuple[Op, ...]
    second: Op

    @property
    def following(self) -> Op:
        return next(filter(is_loop, self.second.walk()))


def neighbours(program: Program) -> dict[Op, Neighbours]:
    """For each loop that another follows, with at most tests round them."""
    found = {}
    for block in (
        program.main,
        *program.functions.values(),
        *(b for op in program.walk() for b in op.blocks),
    ):
        places = [place for place, op in enumerate(block.ops) if holds_loop(op)]
        for place, following in zip(places, places[1:], strict=False):
            pair = Neighbours(block.ops[place], block.ops[place + 1 : following], block.ops[following])
            found[_last_loop(pair.first)] = pair
    return found


def _last_loop(op: Op) -> Op:
    while not is_loop(op):
        op = [inner for arm in op.blocks for inner in arm.ops if holds_loop(inner)][-1]
    return op


def fuse(program: Program, loop: Op) -> Program:
    require_counted(loop)
    if not (pair := neighbours(program).get(loop)):
        raise Refusal("no loop follows it")
    first, second = pair.first, pair.second
    require_counted(pair.following)
    _check_between(pair)
    if _are_same_guard(first, second):
        number = list(filter(is_loop, program.walk())).index(loop)
        program = _joined(program, pair, one_branch(first, second))
        return fuse(program, list(filter(is_loop, program.walk()))[number])
    if Kind.IF in (first.kind, second.kind) or not same_count(program, first, second):
        raise _unequal(loop, pair.following)
    if used := [x for x in first.results if x in set(uses(Block(ops=(second,))))]:
        name = f"`{used[0].name}`" if used[0].name else "a value"
        raise Refusal(f"{describe(second)} uses {name}, which is not final until the last turn")
    early, late = (Code(each.blocks[0].ops, [each]) for each in (first, second))
    check_order(program, early, late, lambda a, b: b[0] < a[0])
    return _joined(program, pair, one_loop(first, second))


def _are_same_guard(first: Op, second: Op) -> bool:
    """Whether both run their loops on one test, and no loop otherwise."""
    alike = first.kind is second.kind is Kind.IF and (first.args, first.test) == (second.args, second.test)
    return alike and not any(holds_loop(op) for branch in (first, second) for op in branch.blocks[1].ops)


def _unequal(first: Op, second: Op) -> Refusal:
    if is_fixed(first) and is_fixed(second) and turns_of(first) != turns_of(second):
        message = f"it makes {turns_of(first)} turns, and {describe(second)} makes {turns_of(second)}"
        return Refusal(message, hint="`split` the longer loop first")
    return Refusal(f"{describe(second)} may make another number of turns")


def _check_between(pair: Neighbours) -> None:
    """What stands between the loops will run before both."""
    inside = list(pair.first.walk())
    for op in Block(ops=pair.between).walk():
        if op.kind in ACCESSES:
            others = (it for it in inside if it.callee or (it.array is op.array and it.kind in ACCESSES))
            is_free = all(it.kind is op.kind is Kind.LOAD for it in others)
        else:  # a BOUND of no array only records what analysis has found
            is_free = is_harmless(op) or op.kind is Kind.IF or (op.kind is Kind.BOUND and not op.array)
        if not is_free or not set(pair.first.results).isdisjoint(uses(Block(ops=(op,)))):
            raise Refusal(f"{describe(op)} must stay between it and {describe(pair.following)}")


def _joined(program: Program, pair: Neighbours, both: Op) -> Program:
    def emit(editor: Editor) -> Carried:
        editor.visit(both)
        return editor.operands(pair.second.results)

    editor = Editor()
    editor.edits = {pair.first: lambda _: [0] * len(pair.first.results), pair.second: emit}
    return editor.rewrite(program)
