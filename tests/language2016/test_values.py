"""What each construct computes."""

import pytest

from chlorophyll.ir import WORD
from tests.language2016.running import OLD, run, warnings

PAIR = "int::2 p; p::0 = in(); p::1 = in(); "
SHOW = "out(p::0); out(p::1);"
EDGES = [-131072, -131071, -7, -1, 0, 1, 3, 65535, 131071]

CASES = {
    "for (i from 2 to 5) out(i * in());": ([1, 10, 100], [2, 30, 400]),
    "for (i from -1 to 9) { if (i == in()) break; if (i == 0) continue; out(i); }": ([5, 5, 5, 2], [-1, 1]),
    "for (i from 0 to 3) { out(i); i = i + in(); }": ([10, 10, 10], [0, 11, 22]),
    "int n = in(); for (i from 0 to 200000) n++; out(n);": ([-100000], [100000]),
    "int x = in(); out(-x**2); out(-3**2); out(x**2**2);": ([3], [-9, -9, 81]),
    PAIR + "int::2 q; q = p * p + 1; p = q - p::1; " + SHOW: ([3, 4], [6, 13]),
    PAIR + "p = p + p::0; " + SHOW: ([3, 4], [6, 10]),
    PAIR + "p += 2; p++; p = p > 6 ? p : -p; " + SHOW: ([3, 4], [-6, 7]),
    PAIR + "int::2 v[2] = {(1, 2), (3, 4)}; p = v[p]; " + SHOW: ([1, 0], [3, 2]),
    PAIR + "int::2 v[3]; v[in()] = p; out(v::0[2]); out(v::1[2]); out(sizeof v);": ([5, 6, 2], [5, 6, 6]),
    "int::2 p = in() /% in(), q = (7, 8), r = p + q; p = r; " + SHOW: ([17, 5], [9, 11]),
    "int::2 swap(int::2 a) { int::2 b; b::0 = a::1; b::1 = a::0; return b; }"
    f"void main() {{ {PAIR} swap(p); p = swap(swap(swap(p + 1))); {SHOW} }}": ([1, 2], [3, 2]),
    "int::2 twice(int a) { return a; } void main() { int::2 p = twice(in()); " + SHOW + "}": ([4], [4, 4]),
    "typedef fix2_t::2 point; void main() { point p = 0.5; p::1 = in(); p = p * 0.5; " + SHOW + "}": (
        [100],
        [16384, 50],
    ),
    "int to = in(), from = 2, any = 3, place = 4, new = 5, module = 6, ghost = 7, REG = 8, actor = 9;"
    "ghost = ghost + actor * module; while (to-->0) out(from + any + place + new + ghost + REG);": (
        [2],
        [83, 83],
    ),
    "int to = in(); const int from = 1; for (i from from to from + 2) out(to + i);": ([10], [11, 12]),
    "typedef int ghost; int map(int x) { return -x; }"
    "void main() { ghost cluster = in(); out(map(cluster)); }": (
        [4],
        [-4],
    ),
    "enum { HIGH = 9 }; void main() { out(HIGH + LOW + in()); }": ([1], [12]),
    "int g; module M(k, table) { int t[2] = table; int n; int get(int i) { n++; return t[i] * k + n + g; } }"
    "a = new M(10, {1, 2}); b = new M(-10, {3, 4});"
    "void main() { g = in(); out(a.get(1)); out(a.get(0)); out(b.get(a.get(0) & 1)); }": (
        [100],
        [121, 112, 61],
    ),
    "module Gain(k) { fix2_t of(fix2_t x) { return x * k; } }"
    "module Both(k) { a = new Gain(k); b = new Gain(0.5); fix2_t of(fix2_t x) { return a.of(b.of(x)); } }"
    "m = new Both(0.25); void main() { out(m.of(in())); }": ([800], [100]),
    "actor* f@(0~>2); actor g@(0~>1); actor* h; int f(int x) { return x + 1; }"
    "int g(int x) { return f(x) * 2; }"
    "int h(int x) { return g(x) - 3; } void main() { out(h(in())); }": ([5], [9]),
    "set_io(715, HIGH); delay_ns(715, 100, 1.8); digital_wakeup(715); out(in() + digital_read(715, 0));": (
        [5],
        [5],
    ),
}


@pytest.mark.parametrize("text", CASES)
def test_case(text):
    words, output = CASES[text]
    assert run(text, words) == output


def test_products_over_the_whole_range():
    words = [word for x in EDGES for y in EDGES for word in (x, y)]
    text = f"while (1) {{ int x = in(), y = in(); out(x */16 y); out(x */17 y); int::2 p = x *:2 y; {SHOW} }}"
    assert run(text, words) == [WORD.wrap(x * y >> n) for x in EDGES for y in EDGES for n in (16, 17, 18, 0)]


def test_shifting_out_by_every_count():
    pairs = [(x, n) for x in EDGES for n in range(19)]
    wanted = [word for x, n in pairs for word in (x >> n, WORD.wrap(x << 18 >> n))]
    assert (
        run(f"while (1) {{ int::2 p = in() >>> in(); {SHOW} }}", [w for pair in pairs for w in pair])
        == wanted
    )
    for n in (0, 1, 18):
        assert run(f"int::2 p = in() >>> {n}; {SHOW}", [-5]) == [-5 >> n, WORD.wrap(-5 << 18 >> n)]


def test_an_old_file_keeps_its_names_and_numbers():
    text = "int double(int@1 long) { return long--2; }"
    text += "void main() { int short; short = in(); out(double(short)--short + 010); }"
    assert run(text, [5], OLD) == [22]


def test_an_old_file_types_input_by_its_context():
    assert run("fix2_t x; x = 0.5; x = in() * x; out(x);", [100], OLD) == [50]


def test_an_old_assumption_is_about_the_raw_word():
    text = "int f(fix2_t x, int n) { assume(x <= 1000); assume(n <= 200000); return n; }"
    text += "void main() { out(f(in(), in())); }"
    assert run(text, [1000, 7], OLD) == [7]


def test_a_silent_program_is_warned_of():
    (warning,) = warnings("void unused() { out(1); }\nvoid main() { in(); }")
    assert str(warning).startswith("test.cl:2:6: warning: this program has no output and uses no pins")
    assert warnings("out(1);") == warnings("set_io(715, LOW);") == []
