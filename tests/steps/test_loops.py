"""What each step makes of a loop, and the words in which it refuses."""

import pytest

from tests.opt.compiling import kinds
from tests.steps.applying import applied, call, outline, refusal, sizes
from tests.steps.random_steps import try_steps


def nest(body, rows="6", cols="4", after=""):
    """The body is on line 6."""
    return f"""int a[8][8], b[8][8], h[8];
        void main() {{ int n = in(), m = in(), s = 0, p = 0;
          fill: for (int i = 0; i < 64; i++) a[i >> 3][i & 7] = in();
          rows: for (int i = 0; i < {rows}; i++)
            cols: for (int j = 0; j < {cols}; j++) {{
              {body}
            }}
          {after}
          dump: for (int i = 0; i < 64; i++) out(a[i >> 3][i & 7] + b[i >> 3][i & 7] + h[i & 7] + s);
        }}"""


COPY = "b[j][i] = a[i][j];"


@pytest.mark.parametrize(
    "calls, loops",
    [
        ([call("unroll", "cols")], "rows:6"),
        ([call("unroll", "rows", factor=1)], "rows:6(cols:4)"),
        ([call("unroll", "rows", factor=2)], "rows:3(cols:4 cols:4)"),
        ([call("unroll", "cols", factor=9)], "rows:6"),
        ([call("interchange", "rows")], "cols:4(rows:6)"),
        ([call("tile", "cols", sizes=2)], "rows:6(cols.outer:2(cols.inner:2))"),
        ([call("tile", "rows", sizes=(3, 2))], "rows.outer:2(cols.outer:2(rows.inner:3(cols.inner:2)))"),
        (
            [call("tile", "rows", sizes=(4, 2))],
            "cols.outer:2(rows.inner:4(cols.inner:2)) cols.outer:2(rows.rest:2(cols.rest:2))",
        ),
        (
            [
                call("tile", "rows", sizes=(3, 2)),
                call("interchange", "cols.outer", order=("cols.inner", "cols.outer", "rows.inner")),
            ],
            "rows.outer:2(cols.inner:2(cols.outer:2(rows.inner:3)))",
        ),
        ([call("split", "rows", at=2)], "rows.part1:2(cols.part1:4) rows.part2:4(cols.part2:4)"),
        (
            [call("split", "rows"), call("interchange", "rows.part2"), call("split", "cols.part2")],
            "rows.part1:3(cols.part1:4) cols.part2.part1:2(rows.part2.part1:3)"
            " cols.part2.part2:2(rows.part2.part2:3)",
        ),
        ([call("split", "cols"), call("fuse", "cols.part1")], "rows:6(cols.part1:2)"),
        (
            [call("split", "rows", at=1), call("unroll", "rows.part1")],
            "cols.part1:4 rows.part2:5(cols.part2:4)",
        ),
    ],
)
def test_shapes(calls, loops):
    assert outline(applied(nest(COPY), *calls)) == f"fill:64 {loops} dump:64"


def test_counts_that_are_known_only_at_run_time():
    text = nest(COPY + " s += a[j][i];", "n", "m")
    tiled = "rows.outer:?(cols.outer:?(rows.inner:?(cols.inner:?)))"
    assert tiled in outline(applied(text, call("tile", "rows", sizes=(2, 2))))
    assert "cols:?(rows:?)" in outline(applied(text, call("interchange", "rows")))
    assert "cols.part1:? cols.part2:? cols.part3:?" in outline(applied(text, call("split", "cols", parts=3)))
    assert "not a constant" in refusal(text, call("unroll", "cols")).message


@pytest.mark.parametrize(
    "body",
    [
        "s += a[i][j] * 9999;",
        "if (a[i][j] & 1) s ^= i + j;",
        "h[a[i][j] & 7] += j;",
        "a[i + 1][j + 1] = a[i][j] + 1;",
        "b[p >> 3][p & 7] = a[i][j]; p++;",
        "if (j == 0) b[i][0] = in();",
    ],
)
def test_what_may_be_interchanged(body):
    assert "cols:4(rows:6)" in outline(applied(nest(body), call("interchange", "rows")))


def test_a_refusal_names_both_accesses_and_gives_an_example():
    error = refusal(nest("a[i + 1][j] =\n a[i][j + 1];"), call("interchange", "rows"))
    assert error.message == (
        "cannot apply `interchange` to `rows`: the load of `a` on line 7 would come before"
        " the store to `a` on line 6, and they may touch the same element"
    )
    assert "test.cl:6:15: first on turn 0 of `rows` and turn 1 of `cols`, at element 9" in error.hint
    assert "test.cl:7:2: then on turn 1 of `rows` and turn 0 of `cols`, at element 9" in error.hint


@pytest.mark.parametrize(
    "body, words",
    [
        ("out(a[i][j]);", "the `out()` on line 6 would come before the `out()` on line 6"),
        ("b[i][j] = in();", "input and output must keep their order"),
        (
            "s = s * 3 + a[i][j];",
            "`s` is set on line 6 on one turn of `cols`, and used on line 6 on the next",
        ),
        ("s += a[i][j]; b[i][j] = s;", "`s` is set on line 6"),
        ("s = a[i][j] - s;", "`s` is set on line 6"),
        ("s = (uint8_t)(s + a[i][j]) + 1;", "`s` is set on line 6"),
        ("h[a[i][j] & 7] = j;", "the store to `h` on line 6 would come before the store to `h`"),
        ("h[0] += j; h[a[i][j] & 7] ^= i;", "may touch the same element"),
        ("if (a[i][j] == 7) break; b[i][j] = 1;", "each turn of `cols` depends on the exit on line 6"),
        ("if (j == 3) h[i] = in(); b[i][j] = 60 / a[i][j];", "could fail in a run that ends there"),
        ("if (j == 3) out(i); while (a[i][j] == n) {}", "might never end"),
    ],
)
@pytest.mark.parametrize("step", [call("interchange", "rows"), call("tile", "rows", sizes=(2, 2))])
def test_what_may_not_be_reordered(body, words, step):
    assert words in refusal(nest(body), step).message


def test_one_loop_can_be_tiled_whatever_it_carries():
    text = nest("s = s * 3 + in(); out(s);")
    assert "cols.outer:2(cols.inner:2)" in outline(applied(text, call("tile", "cols", sizes=2)))


def test_nests_that_are_not_rectangles_or_not_perfect():
    swap = call("interchange", "rows")
    assert "the turns of `cols` depend on those" in refusal(nest(COPY, cols="i"), swap).message
    assert "no loop inside `cols`" in refusal(nest(COPY), call("tile", "rows", sizes=(2, 2, 2))).message
    assert (
        "each of `rows`, `cols` once"
        in refusal(nest(COPY), call("interchange", "rows", order=("a", "b"))).message
    )
    text = nest(COPY + "} h[i] = i; {").replace("cols:", "{ cols:").replace("dump:", "} dump:")
    assert "the store to `h` on line 6 is inside `rows` but outside `cols`" in refusal(text, swap).message
    parted = applied(text, call("fission", "rows"), call("interchange", "rows.part1"))
    assert "cols:4(rows.part1:6) rows.part2:6" in outline(parted)


def pair(first, second, between="", count="8"):
    return f"""int a[10], b[10];
        void main() {{ int n = in(), s = 0;
          one: for (int i = 0; i < {count}; i++) {{ {first} }}
          {between}
          two: for (int i = 0; i < {count}; i++) {{ {second} }}
          dump: for (int i = 0; i < 10; i++) out(b[i] + s);
        }}"""


@pytest.mark.parametrize("count, turns", [("8", "8"), ("n", "?")])
def test_fuse(count, turns):
    text = pair("a[i] = in();", "c[i & 1]++; b[i] = a[i] + c[0];", "int c[2] = {n, 1};", count)
    assert outline(applied(text, call("fuse", "one"))) == f"one:{turns} dump:10"


@pytest.mark.parametrize(
    "text, words",
    [
        (pair("a[i] = in();", "b[i] = a[i + 1];"), "the load of `a` on line 5 would come before the store"),
        (pair("a[i] = in();", "out(a[i]);"), "the `out()` on line 5 would come before the `in()` on line 3"),
        (pair("a[i] = in();", "b[i] = 9 / a[i];"), "the division on line 5 would come before the `in()`"),
        (pair("s += in();", "b[i] = s;"), "`two` on line 5 uses `s`, which is not final"),
        (pair("a[i] = in();", "b[i] = a[i];", "a[2] = 0;"), "the store to `a` on line 4 must stay between"),
        (pair("b[i] = in();", ""), "it makes 8 turns, and the loop `dump` on line 6 makes 10"),
    ],
)
def test_what_may_not_be_fused(text, words):
    assert words in refusal(text, call("fuse", "one")).message


def test_fission_saves_what_it_cannot_compute_again():
    text = pair("int x = in(); s += x; a[i] = s; b[i + 1] = x * i;", "b[i] += a[i];")
    result = applied(text, call("fission", "one"))
    assert outline(result) == "one.part1:8 one.part2:8 two:8 dump:10"
    assert sizes(result) == {"a": 10, "value_by_turn": 8, "b": 10}


@pytest.mark.parametrize(
    "body, words",
    [
        ("a[i] = b[i]; b[i + 1] = a[i] + n;", "the load of `b` on line 3 would come before the store to `b`"),
        ("b[i] = s; s = in(); a[i] = s;", "`s` is set on line 3 on one turn of `one`"),
        ("a[i] = in(); out(i);", "input and output must keep their order"),
        ("a[i] = in();", "nothing to do after statement 1"),
    ],
)
def test_what_fission_refuses(body, words):
    assert words in refusal(pair(body, "b[i] += a[i];"), call("fission", "one")).message


FRAMES = """const int table[4] = {3, 1, 4, 1};
    int last[2];
    void main() {
      frames: while (1) {
        int x[4];
        read: for (int i = 0; i < 4; i++) x[i] = in();
        int s = last[x[0] & 1];
        rounds: for (int r = 0; r < 6; r++) s = s * table[s & 3] + x[s >> 2 & 3];
        out(last[s & 1] = s);
      }
    }"""


def test_copies_get_their_own_tables_and_scratch_arrays_but_share_what_lasts():
    result = applied(FRAMES, call("spread", "frames", ways=2))
    assert sorted(sizes(result)) == ["last", "table_copy0", "table_copy1", "x_copy0", "x_copy1"]
    assert kinds(result)["out"] == 2


def test_the_stages_of_a_pipeline_get_their_own_tables():
    result = applied(FRAMES, call("spread", "rounds", ways=3, style="pipeline"))
    assert outline(result) == "frames:?(read:4 rounds.part1:2 rounds.part2:2 rounds.part3:2)"
    assert {"table", "table_copy1", "table_copy2", "x_copy2"} < set(sizes(result))


def test_growth_is_refused_before_it_is_made():
    text = "void main() { big: for (int i = 0; i < 100000; i++) out(i); }"
    assert "the limit is 40,000" in refusal(text, call("unroll", "big")).message


def test_too_many_copies_of_a_target_are_refused():
    text = "void main() { a: for (int i = 0; i < 600; i++) b: for (int j = 0; j < 9; j++) out(i + j); }"
    assert "there are 600 copies of it" in refusal(text, call("unroll", "a"), call("unroll", "b")).message


def test_random_steps_are_refused_or_keep_the_output():
    results = [try_steps(seed) for seed in range(10)]
    assert {"tile", "interchange", "layout"} <= {step for done, _ in results for step in done}
    assert any(refused for _, refused in results)
