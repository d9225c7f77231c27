"""Labels, `@mxu`, `@grid` and `either`."""

import pytest

from chlorophyll.ir import Kind
from chlorophyll.ir.interpreter import interpret
from chlorophyll.ir.printer import show
from chlorophyll.opt.pipeline import optimise
from chlorophyll.source import CompileError, Offload
from chlorophyll.tune.schedule import Schedule
from tests.opt.compiling import main, parse


def marks(program):
    return [(op.span.label, op.span.offload) for op in program.walk() if op.kind in (Kind.LOOP, Kind.REPEAT)]


def test_marks_stay_on_their_loops_through_the_passes():
    helper = "void f(int n) { a: @mxu for (int i = 0; i < n; i++) out(i); }"
    body = "@grid a: while (in()) { b: do f(in()); while (in()); c: for (i from 0 to 30) out(i); }"
    found = marks(optimise(parse(main(body, helper)), Schedule()))
    assert found == [("a", Offload("grid")), ("b", None), ("a", Offload("mxu")), ("c", None)]


def test_each_piece_of_a_cut_loop_has_the_label():
    text = main("fill: for (int i = 0; i < 4; i++) v[i] = in();", "int@{[0:2]=1, [2:4]=2} v[4];")
    assert marks(parse(text)) == [("fill", None)] * 2


def test_the_new_words_are_not_reserved():
    declarations = "enum or { mxu = 1, grid };\nint either(int or) { return or ? or : grid; }"
    body = """int or = 2; either(or); switch (or) { case grid: default: out(either(0)); }
        for (i from 0 to 2) @grid for (j from 0 to 1) out(or);"""
    program = parse(main(body, declarations))
    assert interpret(program, []) == [2, 2, 2]
    assert marks(program) == [("", None)] * 2


def test_by_default_either_is_its_first_alternative():
    plain = "while (1) { int x = in(); { if (x > 5) break; out(x); } }"
    offered = plain.replace("{ if", "either (x) { if").replace("} }", "} or { return; } or { out(1); } }")
    assert interpret(parse(main(offered)), [1, 2, 9, 3]) == [1, 2]
    plain = "while (1) { int x = in(); out(x + 1); }"
    offered = plain.replace("out(x + 1);", "either (x) { out(x + 1); } or { while (x) out(x--); }")
    assert len({show(optimise(parse(main(body)), Schedule())) for body in (plain, offered)}) == 1


@pytest.mark.parametrize(
    "body, message",
    [
        ("a: while (in()) a: while (in());", "this function already has a label `a`, on line 2"),
        ("a: b: while (in());", "this statement already has the label `b`"),
        ("a: out(1);", "only a loop or an `either` can have a label"),
        ("a: while (in()) goto a;", "`goto` is not supported"),
        ("@mxu out(1);", "`@mxu` must stand before a loop"),
        ("@mxu @grid while (in());", "this loop already has `@grid`"),
        ("@gpu while (in());", "a statement can be marked only with `@mxu` or `@grid`"),
        ("either { out(1); }", "this `either` has only one alternative"),
        ("either { out(1); } or { out(y); }", "`y` is not declared"),
        ("fix4_t x = 1; either (x) {} or {}", "the size of an `either`"),
    ],
)
def test_errors(body, message):
    with pytest.raises(CompileError, match=message):
        parse(main(body))
