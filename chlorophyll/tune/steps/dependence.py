"""Refuses a change of order that could change an output, and says which two ops forbid it.

These pairs of executions must keep their order:

- two accesses to one element, unless both load, or both belong to updates such as `+=` of one kind;
- any two inputs, outputs and uses of pins, and one of those with a loop that might never end;
- an `in()`, where the run may end, and a later op that could fail.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import z3

from chlorophyll.ir import PIN_KINDS, Block, Kind, Op, Program
from chlorophyll.ir.meaning import FALLIBLE
from chlorophyll.opt.promote import ACCESSES
from chlorophyll.opt.question import Turns
from chlorophyll.opt.rewriter import is_harmless
from chlorophyll.tune.steps.executions import Executions, Setting
from chlorophyll.tune.steps.names import describe
from chlorophyll.tune.steps.reductions import updates
from chlorophyll.tune.steps.step import Refusal

MOST_PAIRS = 2000
SMALL_TURNS = 4  # that an example tries for each loop, before it takes what Z3 offers
EARLY, LATE, DONE = 1, 2, 3  # the numbers of executions
_STREAMS = frozenset({Kind.IN, Kind.OUT, *PIN_KINDS})


@dataclass(frozen=True)
class Code:
    ops: Sequence[Op]
    loops: Sequence[Op]  # round the ops, whose turns say when they run

    def events(self) -> list[Op]:
        kinds = {*ACCESSES, *_STREAMS, Kind.LOOP, Kind.CALL}
        ops = Block(ops=tuple(self.ops)).walk()
        return [op for op in ops if op.kind in kinds or (op.kind in FALLIBLE and not is_harmless(op))]


def same_count(program: Program, first: Op, second: Op) -> bool:
    """Whether two REPEATs of one block are sure to make as many turns."""
    question = Executions(Setting(program, []))
    question.reach(first, EARLY)
    return not question.is_possible(question.last_turn(first, EARLY) != question.last_turn(second, EARLY))


def check_order(
    program: Program, early: Code, late: Code, swapped: Callable[[Turns, Turns], z3.BoolRef]
) -> None:
    """Raises Refusal. `swapped` says on which turns `late` follows `early`, but would come first."""
    firsts, seconds = early.events(), late.events()
    if call := next((op for op in firsts + seconds if op.kind is Kind.CALL), None):
        raise Refusal(f"{describe(call)} may do anything", hint="inline the function")
    folds = updates(program, early.ops) | updates(program, late.ops)
    setting = Setting(program, [*early.loops, *late.loops])
    compared = 0
    for a, b in product(firsts, seconds):
        if not (reason := _why_ordered(a, b, folds, setting)):
            continue
        if (compared := compared + 1) > MOST_PAIRS:
            message = f"there are more than {MOST_PAIRS:,} pairs of accesses to compare"
            raise Refusal(message, hint="reorder loops before unrolling them")
        question = _question(setting, a, b)
        turns = [
            [question.turn(loop, n) for loop in code.loops] for n, code in ((EARLY, early), (LATE, late))
        ]
        question.solver.add(swapped(*turns))
        if b.kind is Kind.BOUND and early.loops != late.loops:
            _after_checks_of(early.loops[0], turns[1][0], question)
        if (verdict := question.solver.check()) != z3.unsat:
            example = _example(question, (a, b), (early, late), turns) if verdict == z3.sat else ""
            message = f"{describe(b)} would come before {describe(a)}, {reason}"
            raise Refusal(message, hint=example or "Z3 found no example, but could not rule one out")


def _why_ordered(a: Op, b: Op, folds: dict[Op, Kind], setting: Setting) -> str:
    """Nothing, if they may change places on any turns."""
    if a.kind in ACCESSES and b.kind in ACCESSES:
        if a.array is not b.array or a.kind is b.kind is Kind.LOAD or folds.get(a, a) is folds.get(b):
            return ""
        if a.args and b.args:
            first, second = (setting.ranges.at(op, op.args[0]) for op in (a, b))
            if first.high < second.low or second.high < first.low:
                return ""
        return "and they may touch the same element"
    if a.kind in _STREAMS and b.kind in _STREAMS:
        return "but input and output must keep their order"
    if Kind.LOOP in (a.kind, b.kind) and not _STREAMS.isdisjoint((a.kind, b.kind)):
        return "and that loop might never end"
    return "and could fail in a run that ends there" if a.kind is Kind.IN and b.kind in FALLIBLE else ""


def _question(setting: Setting, a: Op, b: Op) -> Executions:
    """Both are reached, and in the way that makes their order matter."""
    question = Executions(setting)
    question.reach(a, EARLY)
    question.reach(b, LATE)
    if a.kind in ACCESSES and a.args and b.args:
        question.solver.add(question.term(a.args[0], EARLY) == question.term(b.args[0], LATE))
    elif b.kind in FALLIBLE:
        x = question.term(b.args[0 if b.kind is Kind.BOUND else -1], LATE)
        if b.kind in (Kind.BOUND, Kind.SHL, Kind.SHR):
            low, high = b.args[1:] if b.kind is Kind.BOUND else (0, b.results[0].type.bits - 1)
            question.solver.add(z3.Or(x < low, x > high))
        else:
            question.solver.add(x == 0)
    return question


def _after_checks_of(loop: Op, turn: z3.ArithRef, question: Executions) -> None:
    """When loops are fused, each turn of the second knows that the first passed its checks on that turn."""
    question.solver.add(question.turn(loop, DONE) == turn)
    for op in loop.blocks[0].ops:
        if op.kind is Kind.BOUND:
            question.term(op.results[0], DONE)


def _example(question: Executions, ops: Sequence[Op], codes: Sequence[Code], turns: Sequence[Turns]) -> str:
    solver, model = question.solver, question.solver.model()
    for turn in (*turns[0], *turns[1]):
        for small in range(SMALL_TURNS):
            if solver.check(turn == small) == z3.sat:
                model = solver.model()
                solver.add(turn == small)
                break
    lines = ["for example, counting turns from 0,"]
    for op, code, own, number in zip(ops, codes, turns, (EARLY, LATE), strict=True):
        values = [model.eval(turn, model_completion=True) for turn in own]
        when = " and ".join(
            f"turn {x} of `{it.span.label}`" for x, it in zip(values, code.loops, strict=True)
        )
        if op.array and all(each.kind in (Kind.LOAD, Kind.STORE) for each in ops):
            when += f", at element {model.eval(question.term(op.args[0], number), model_completion=True)}"
        lines += [f"{op.span}: {'first' if number == EARLY else 'then'} on {when}", op.span.quote()]
    return "\n".join(lines)
