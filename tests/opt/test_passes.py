import pytest

from chlorophyll.ir import Kind
from chlorophyll.opt.rewriter import count_ops
from tests.opt.compiling import kinds, main, optimised

SMALL = [5, 3, 0, 7, 1, 2, 6, 4] * 30


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("int x = in(); out(x + 1 + 2 - 3);", ""),
        ("int x = in(), y = in(); out(x + y - y); out(x ^ y ^ x); out(~~x * 1);", ""),
        ("int x = in(), y = in(); out(x * y); out(y * x);", "mul"),
        ("out(in() * 8);", "shl"),
        ("out((unsigned)in() % 16);", "and"),
        ("out((in() & 15) << 2 & 0x3C);", "and shl"),
        ("int x = in() & 7; out(x < 8 ? x : x * x);", "and"),
        ("int x = in(); out(!(x < 5));", "le"),
        ("int x = in(); if (x < 0) if (x < 5) out(1);", "if"),
        ("int x = in(), y = in(); out(x ? y * y : y * y + 1);", "add if mul"),
        ("int x = in(), s = 0; for (int i = 0; i < x; i++) s += i * x; out(x);", ""),
        ("int k = 3; while (1) { out(k * in()); k = k > 2 ? 3 : in(); }", "loop mul"),
        ("int on = 1; while (on) out(1 + in()); out(in() * in());", "add loop"),
        ("do { if (in()) break; out(1); } while (0);", "if"),
        ("int a[4] = {1, 2, 3}; a[3] = in(); out(a[0] + a[1] + a[3]);", "add"),
        ("int a[200]; while (1) a[in() & 127] += in();", "loop"),
        ("int a[128], i = in() & 127; a[i] = in(); out(a[i]);", ""),
        ("const int t[] = {3, 1, 4, 1, 5}; int s = 0; for (int i = 0; i < 5; i++) s += t[i]; out(s);", ""),
    ],
)
def test_what_is_left(body, left):
    found = kinds(optimised(main(body)))
    assert sorted(kind for kind in found.elements() if kind not in ("in", "out")) == left.split()


def test_a_store_that_may_alias_is_not_passed():
    body = "int i = in(), j = in(); a[i] = 1; a[j] = 2; out(a[i]); a[i + 1] = 3; out(a[i]);"
    assert kinds(optimised(main(body, "int a[99];"), [4, 4], [4, 5]))["load"] == 1


def test_an_overwritten_store_goes():
    body = "int i = in() & 63; a[i] = 1; a[i] = in(); out(a[in() & 63]);"
    assert kinds(optimised(main(body, "int a[64];")))["store"] == 1


def test_a_loop_that_may_not_end_stays():
    assert kinds(optimised(main("int x = in(); while (x) x *= 3; out(1);"), [0]))["loop"] == 1


@pytest.mark.parametrize(
    "body",
    [
        "int i = 0; while (i < 9 && in() > 0) i++; out(i);",
        "while (1) { int x = in(); if (x > 3) { if (x == 5) break; } else break; out(x); }",
    ],
)
def test_flags_become_exits(body):
    found = kinds(optimised(main(body)))
    assert (found["if"], found["exit"]) == (0, 2)


def test_a_conjunction_tests_no_flag():
    program = optimised(main("int x = in(), y = in(); if (x < y && y < 9) { out(x); out(y); out(1); }"))
    assert [op.results for op in program.walk() if op.kind is Kind.IF] == [(), ()]


def test_a_large_array_stays_an_array():
    body = "while (1) {" + "".join(f"a[{i}] += in(); out(a[{i}]);" for i in range(200)) + "}"
    assert [array.size for array in optimised(main(body, "int a[200];"), SMALL * 2).arrays()] == [200]


def test_rows_of_a_table_become_arrays():
    table = "const int t[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};"
    program = optimised(main("while (1) { int x = in() & 3; out(t[0][x]); out(t[2][x]); }", table))
    assert [array.initial for array in program.arrays()] == [(1, 2, 3, 4), (9, 10, 11, 12)]
    assert "add" not in kinds(program)


@pytest.mark.parametrize(
    ("body", "resets"),
    [
        ("int a[80]; while (1) out(a[in() & 63]++);", 0),
        ("while (1) { int a[80]; for (int i = 0; i < 80; i++) a[i] = in(); out(a[in() & 63]); }", 0),
        ("while (1) { int a[80]; for (int i = 1; i < 80; i++) a[i] = in(); out(a[in() & 7]++); }", 1),
        ("while (1) { int a[80]; for (int i = 0; i < 80; i++) a[i] += in(); out(a[in() & 63]); }", 1),
        ("while (1) { int a[80]; for (int i = 0; i < 80; i++) if (in()) a[i] = 1; out(a[in() & 63]); }", 1),
    ],
)
def test_resets(body, resets):
    assert kinds(optimised(main(body), SMALL * 3))["reset"] == resets


def test_only_costly_and_harmless_invariants_are_hoisted():
    body = "int a = in(), b = in(); while (in()) { out(a * b); out(a ^ b); out(a / b); }"
    inside = kinds(optimised(main(body), SMALL, [1, 0, 0]).main.ops[-1].blocks[0])
    assert (inside["mul"], inside["xor"], inside["div"]) == (0, 1, 1)


def test_a_multiple_of_a_counter_is_carried_in_its_place():
    program = optimised(main("for (int i = 0; i < 50; i++) out(i * 11 + 4);"))
    assert kinds(program)["mul"] == 0
    assert len(program.main.ops[0].results) == 1


def call_tree(depth):
    functions = "".join(
        f"int f{k + 1}(int x, int c) {{ return f{k}(f{k}(x, c) ^ {k}, c); }}" for k in range(depth)
    )
    return main(
        f"int x = in(); if (x == 7) out(f{depth}(x, 9));",
        "int f0(int x, int c) { return x * c; }" + functions,
    )


def test_calls_are_inlined_within_the_budget():
    assert not optimised(call_tree(6), [7]).functions


@pytest.mark.parametrize(("depth", "words"), [(9, [7]), (60, [0])])
def test_an_exponential_call_tree_keeps_specialised_calls(depth, words):
    program = optimised(call_tree(depth), words, inline_ops=300)
    assert count_ops(program) <= 300
    assert {len(body.params) for body in program.functions.values()} == {1}


def test_deep_nesting_through_calls():
    nest = "".join(f"if (x != {k + 1}) " for k in range(100))
    functions = "".join(f"void f{k + 1}(int x) {{ {nest} f{k}(in()); }}" for k in range(8))
    assert kinds(optimised(main("f8(in());", "void f0(int x) { out(x); }" + functions), [0] * 9))["out"] == 1
