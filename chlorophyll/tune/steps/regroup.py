"""Unrolling, spreading and splitting. No op changes its order of execution, so all are legal."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from chlorophyll.ir import BOOL, Array, Kind, Op, Operand, Program, Test
from chlorophyll.opt.loops import is_laid_out, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.promote import ACCESSES
from chlorophyll.opt.replicate import Replicator, tables_of
from chlorophyll.opt.resets import Filling
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.source import Keep, Span
from chlorophyll.tune.steps.editor import COUNT, Carried, Editor, derived, edit
from chlorophyll.tune.steps.layout import share_out
from chlorophyll.tune.steps.nests import require_counted
from chlorophyll.tune.steps.step import Refusal, check_size


def unroll(program: Program, loop: Op, factor: int | str) -> Program:
    if isinstance(factor, int):
        return _Copier(program, loop, factor, [], []).rewrite(program)
    require_counted(loop)
    if not is_fixed(loop):
        raise Refusal("its number of turns is not a constant", hint="give a factor")
    _check_copies(program, loop, turns_of(loop))
    return edit(program, loop, partial(_every_turn, loop))


def _every_turn(loop: Op, editor: Editor) -> Carried:
    carried = editor.operands(loop.args[1:])
    for _ in range(turns_of(loop)):
        carried = editor.splice(loop.blocks[0], carried)
    return carried


def _check_copies(program: Program, loop: Op, copies: int) -> None:
    check_size(count_ops(program) + (copies - 1) * (1 + count_ops(loop.blocks[0])))


def spread(program: Program, loop: Op, ways: int, style: str) -> Program:
    """Cores wait only for data, so code that shares no array with other code can run beside it."""
    tables = tables_of(loop)
    if style == "copies":
        return _Copier(program, loop, ways, tables, _scratch_arrays(program, loop)).rewrite(program)
    spans = _part_spans(loop, ways, Keep.ORDER | Keep.ROLLED)
    program = _cut(program, loop, spans, 0)
    for table in tables:
        stages = [op for op in program.walk() if op.kind is Kind.REPEAT and any(op.span is s for s in spans)]
        program = share_out(program, table, [list(stage.walk()) for stage in stages])
    return program


def _scratch_arrays(program: Program, loop: Op) -> list[Array]:
    """Those that only this loop uses, and through which no turn passes anything to another."""
    inside = set(loop.walk())
    shared = {op.array for op in program.walk() if op.kind in ACCESSES and op not in inside}
    written = dict.fromkeys(op.array for op in loop.walk() if op.kind is Kind.STORE and op.array)
    return [a for a in written if a not in shared and not is_laid_out(a) and _starts_afresh(a, loop)]


def _starts_afresh(array: Array, loop: Op) -> bool:
    ops = loop.blocks[0].ops
    first = next(op for op in ops if any(it.array is array and it.kind in ACCESSES for it in op.walk()))
    return first.kind is Kind.RESET or bool(Filling(array).follow(ops[ops.index(first) :]))


class _Copier(Replicator):
    """Each copy of the body also has scratch arrays of its own."""

    def __init__(self, program: Program, loop: Op, copies: int, tables: list[Array], scratch: list[Array]):
        copies = min(copies, turns_of(loop)) if is_fixed(loop) else copies
        _check_copies(program, loop, copies)
        self.original = loop
        super().__init__(replace(loop, span=derived(loop.span, keep=Keep.ROLLED)), copies, tables + scratch)
        self.scratch = {array: self.clones.pop(array) for array in scratch}

    def visit(self, op: Op) -> None:
        if op is self.original:
            self.span = self.target.span
            op = self.target if self.copies > 1 else replace(self.target)  # one copy needs no new loop
        elif op.array in self.scratch and op.array and op.kind in ACCESSES:
            op = replace(op, array=self.scratch[op.array][self.number])
        super().visit(op)


def split(program: Program, loop: Op, parts: int, at: int) -> Program:
    if at and parts != 2:
        raise Refusal("`at` makes two parts, so it cannot be given with more")
    return _cut(program, loop, _part_spans(loop, parts, Keep.ORDER), at)


def _part_spans(loop: Op, parts: int, keep: Keep) -> list[Span]:
    return [derived(loop.span, f".part{number + 1}", keep) for number in range(parts)]


def _cut(program: Program, loop: Op, spans: list[Span], at: int) -> Program:
    """Into even parts, or into the first `at` turns and the rest. Folding removes the tests on constants."""
    require_counted(loop)
    _check_copies(program, loop, len(spans))

    def parts(editor: Editor) -> Carried:
        turns = editor.value(Kind.ADD, editor.last_turn(loop), 1, type=COUNT)
        if at:
            is_short = editor.value(Kind.LT, turns, at, type=BOOL)
            cuts = editor.branch(Test.NONZERO, is_short, lambda: [turns], lambda: [at], [COUNT])
        else:
            shares = [editor.value(Kind.MUL, turns, n, type=COUNT) for n in range(1, len(spans))]
            cuts = tuple(editor.value(Kind.DIV, share, len(spans), type=COUNT) for share in shares)
        carried: Carried = editor.operands(loop.args[1:])
        edges: list[Operand] = [0, *cuts, turns]
        for span, (first, end) in zip(spans, pairwise(edges), strict=True):
            carried = _part(editor, loop, span, editor.value(Kind.SUB, end, first, type=COUNT), carried)
        return carried

    return edit(program, loop, parts)


def _part(editor: Editor, loop: Op, span: Span, turns: Operand, starts: Carried) -> Carried:
    body = loop.blocks[0]
    types = [param.type for param in body.params]
    editor.span, editor.suffix = span, span.label.removeprefix(loop.span.label)
    ends = editor.repeat_if_any(turns, starts, lambda *carried: editor.splice(body, carried), types)
    editor.suffix = ""
    return ends
