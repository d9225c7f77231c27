"""Brings a program into the form that steps on loops and arrays work on, and back into it after each."""

from dataclasses import replace
from functools import partial

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.opt.counters import counters
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.pipeline import ROUNDS, STEPS
from chlorophyll.opt.rewriter import Rewriter, uses
from chlorophyll.opt.simplify import tidy
from chlorophyll.source import Keep
from chlorophyll.tune.schedule import Schedule
from chlorophyll.tune.steps.editor import Carried, Editor

_PASSES = {step.name: step for step in STEPS}


def prepared(program: Program) -> Program:
    """Variables are values, calls are inlined, and loops whose count is known on entry are REPEATs."""
    for name in ("promote", "inline"):
        program = _PASSES[name](program, Schedule())
    return settled(program)


def settled(program: Program) -> Program:
    program = _PASSES["count"](tidy(program), Schedule())
    for _ in range(ROUNDS):
        if (closed := _close_counters(program)) is program:
            break
        program = tidy(closed)
    return program


def _close_counters(program: Program) -> Program:
    """Says what a counter is after its loop, so that one which runs on through a nest counts in each loop."""
    used = {x for body in (program.main, *program.functions.values()) for x in uses(body)}
    editor = Editor()
    for loop in filter(is_fixed, program.walk()):
        body, counting = loop.blocks[0], counters(loop.blocks[0])
        if any(p in counting and x in used for p, x in zip(body.params, loop.results, strict=True)):
            editor.edits[loop] = partial(_closed, loop)
    return editor.rewrite(program) if editor.edits else program


def _closed(loop: Op, editor: Editor) -> Carried:
    body, counting = loop.blocks[0], counters(loop.blocks[0])
    results = editor.append(loop, editor.operands(loop.args), (editor.copy(body),))
    return editor.results_of(
        loop, {p: x for p, x in zip(body.params, results, strict=True) if p not in counting}
    )


def with_arrays_kept(program: Program, names: set[str]) -> Program:
    """These arrays are to be laid out, so they must not become values first."""
    kept = {
        array: replace(array, span=replace(array.span, keep=Keep.LAYOUT))
        for array in program.arrays()
        if array.name in names and array.size > 1
    }
    return _Keeper(kept).rewrite(program) if kept else program


class _Keeper(Rewriter):
    def __init__(self, kept: dict[Array, Array]) -> None:
        super().__init__()
        self.kept = kept

    def visit(self, op: Op) -> None:
        is_access = op.array in self.kept and op.kind is not Kind.BOUND
        super().visit(replace(op, array=self.kept[op.array]) if op.array and is_access else op)
