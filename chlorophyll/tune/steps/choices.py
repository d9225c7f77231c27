"""The steps that only pick: an alternative of an `either`, a call or a copy, the grid or the tile."""

from dataclasses import replace

from chlorophyll.ir import BOOL, WORD, Kind, Op, Program, Test
from chlorophyll.opt.inline import inline_except
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.source import Keep, Offload
from chlorophyll.tune.steps.editor import Carried, Editor, edit, with_span
from chlorophyll.tune.steps.step import Refusal, check_size

AUTO = "auto"  # leaves a choice to the source's annotation, or else to the compiler


def has_size(either: Op) -> bool:
    """See `Statements._either` for the op."""
    return either.kind is Kind.AND


def choose(program: Program, either: Op, alternative: int, below: int = 0, otherwise: int = 1) -> Program:
    if max(alternative, otherwise) > either.span.alternatives:
        raise Refusal(f"it has only {either.span.alternatives} alternatives")
    if below and not has_size(either):
        raise Refusal("it names no size to compare with the cut-off", hint="write `either (size) { ... }`")

    def pick(editor: Editor) -> Carried:
        if not below:
            return [alternative - 1]
        editor.span = replace(either.span, label="", alternatives=0)
        is_small = editor.value(Kind.LT, editor.operand(either.args[0]), below, type=BOOL)
        return editor.branch(
            Test.NONZERO, is_small, lambda: [alternative - 1], lambda: [otherwise - 1], [WORD]
        )

    return edit(program, either, pick)


def inline(program: Program, function: str, mode: str) -> Program:
    calls = [op for op in program.walk() if op.callee == function]
    if mode == "never":
        editor = Editor()
        editor.spans = {op: replace(op.span, keep=Keep.CALL) for op in calls}
        return editor.rewrite(program)
    check_size(count_ops(program) + len(calls) * count_ops(program.functions[function]))
    return inline_except(program, [it for it in program.callees_first() if it not in ("", function)])


def offload(program: Program, loop: Op, side: str, dataflow: str, sums: int) -> Program:
    before = loop.span.offload or Offload()
    wish = Offload(
        before.side if side == AUTO else side,
        before.dataflow if dataflow == AUTO else dataflow,
        sums or before.sums,
    )
    return with_span(program, loop, replace(loop.span, offload=wish))
