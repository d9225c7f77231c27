"""One test for each bug or oddity of the 2016 compiler. docs/language-2016.md has the table."""

import pytest

from chlorophyll.ir import Kind
from tests.language2016.running import NEW, OLD, kinds, lower, optimised, places, refusal, run, warnings

ADD = "int add(int a, int b) { return a + b; }"

QUIRKS = {
    "Q1 products are signed": (
        "fix4_t a; fix4_t b; a = in(); b = in(); out(a * b); int::2 p; p = in() *:2 in(); out(p::0);",
        [32768, -8192, 5, -1],
        [-16384, -1],
    ),
    "Q2 */17 shifts by 17": ("out(in() */17 65536);", [100], [50]),
    "Q3 loops may be inclusive": ("int a; a = in(); while (a <= 2) { out(a); a = a + 1; }", [1], [1, 2]),
    "Q4 order is exact": ("out(in() > 0); out(in() < in());", [-131072, -100000, 100000], [0, 1]),
    "Q5 division truncates": ("int a; a = in(); out(a / 3); out(a % 3); out(a / 4);", [-7], [-2, -1, -1]),
    "Q6 quotients keep fractions": ("fix4_t a; a = in(); out(a / 0.625);", [24576], [39321]),
    "Q7 small factors scale": ("fix4_t a; a = in(); out(a * 0.25); out(a / 0.5);", [400], [100, 800]),
    "Q8 a literal is scaled once": (
        "fix4_t a; a = in(); while (a < 0.5) { out(a); a = a + 0.25; }",
        [0],
        [0, 4096],
    ),
    "Q10 a returned literal is scaled": (
        "fix4_t half() { return 0.5; } void main() { fix4_t a; a = in(); out(a + half()); }",
        [1],
        [8193],
    ),
    "Q13 words wrap": ("out(in() + 1); out(in() >> 1);", [131071, -3], [-131072, -2]),
    "Q14 variables start at zero": ("for (i from 0 to 2) { int n; n = n + in(); out(n); }", [3, 4], [3, 4]),
    "Q15 local arrays start afresh": (
        "int f(int i) { int@{[0:1]=1, [1:2]=2} t[2] = {5, 6}; t[i] = t[i] + 1; return t[i]; }"
        "void main() { out(f(in())); out(f(in())); }",
        [1, 1],
        [7, 7],
    ),
    "Q19 return leaves": (
        "int f(int a) { if (a) { return 1; } out(9); return 2; } void main() { out(f(in())); }",
        [1],
        [1],
    ),
    "Q20 reduce starts once": (
        ADD + "void main() { int[1] v[3]; for (i from 0 to 3) { v[i] = in(); } out(reduce(add, 100, v)); }",
        [1, 2, 3],
        [106],
    ),
    "Q21 calls keep their own tuples": (
        "int::2 f(int a) { return a /% 10; }"
        "void main() { int::2 p; p = f(in()) - f(in()); out(p::0); out(p::1); }",
        [98, 12],
        [6, 8],
    ),
    "Q22 the left operand comes first": ("out(in() > in()); out(in() <= in());", [2, 1, 2, 1], [1, 0]),
    "Q23 initialisers keep their signs": (
        "int t[2] = {+5, ~5}; out(t[in()]); out(t[in()]);",
        [0, 1],
        [5, -6],
    ),
    "Q24 logic works": (
        "int a; a = in(); out(!a); out(a && in()); out(a || in()); out(a < 1);",
        [0, 7],
        [1, 0, 1, 1],
    ),
    "Q25 a loop may test a pin": ("while (digital_read(715, 0) == 0) { out(in()); }", [1, 2], [1, 2]),
    "Q26 any name will do": (
        "int domain(int a_temp) { int _cond; _cond = a_temp; return _cond; }"
        "void main() { out(domain(in())); }",
        [4],
        [4],
    ),
}


@pytest.mark.parametrize("file", [OLD, NEW])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_value(quirk, file):
    text, words, output = QUIRKS[quirk]
    assert run(text, words, file) == output
    assert warnings(text, file) == []


def test_q9_only_old_files_reinterpret_arguments_and_results():
    text = "fix4_t f(int n) { return n; }\nint g(int n) { return n; }\nvoid main() { out(g(f(in()) * 0.5)); }"
    assert run(text, [8192], OLD) == [4096]
    assert [warning.span.line for warning in warnings(text, OLD)] == [1, 3]
    assert "without a cast" in refusal(text).message


def test_q11_only_old_files_truncate_a_fraction_beside_an_int():
    text = "out(in() + 2.75);"
    assert run(text, [1], OLD) == [3]
    assert [warning.message for warning in warnings(text, OLD)] == [
        "this literal does not fit `int`, and becomes 2"
    ]
    assert "fraction" in refusal(text).message


def test_q12_only_old_files_wrap_literals():
    text = "fix1_t f; f = 1; out(f); out(in() < 209715); out(-131072);"
    assert run(text, [0], OLD) == [-131072, 0, -131072]
    assert [warning.message.split()[-1] for warning in warnings(text, OLD)] == ["-1", "-52429"]
    assert "does not fit" in refusal(text).message
    assert run("out(in() < 209715);", [0]) == [1]


@pytest.mark.parametrize(
    "text",
    [
        "void main() { while (1) { out(in()); }\nout(1); }",
        "void blink() { while (1) { set_io(715, LOW); } } void main() { blink();\nif (in()) out(1); }",
        "void a() { for (;;); } void b() { a(); } void main() { if (in()) a(); else b();\nb(); }",
    ],
)
def test_q16_work_after_an_endless_loop_is_refused(text):
    error = refusal(text, OLD)
    assert "never ends" in error.message
    assert error.span.line == 2


def test_q16_other_unreachable_code_is_not():
    assert run("int main() { while (1) { out(in()); } return 0; }", [3]) == [3]
    assert run(
        "void halt() { for (;;); } void main() { if (in()) halt(); out(1); return; out(2); }", [0]
    ) == [1]


def masks(text):
    return [op.args[1] for op in kinds(optimised(text), Kind.AND)]


def test_q17_a_pin_reads_as_its_bit():
    assert masks("out(digital_read(705, 0)); out(digital_read(705, 1));") == [-131072, 2]


def test_q18_each_pin_has_its_own_bit():
    assert masks("out(digital_read(008, 2)); out(digital_read(008, 3));") == [8, 32]


def test_q27_modules_leave_loops_and_actors_alone():
    program = lower(
        "module M() { actor* f@(0~>1); int f(int x) { return x + 1; } } m = new M();"
        "void main() { for (i from 0 to 3)@1 { out(m.f(i)); } }"
    )
    assert set(places(program, Kind.AT)) == {"partition 1", "partition 1 of m", "partition 0 of m"}
