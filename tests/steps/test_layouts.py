"""Array layouts keep the output, and cost no run-time division where the index is a sum of turns."""

import pytest

from tests.opt.compiling import kinds
from tests.steps.applying import applied, call, refusal, sizes

GRID = """int8_t a[3][6] = {{1, -2, 3}, {4}};
    void main() {
      for (int i = 0; i < 3; i++) for (int j = 0; j < 6; j++) a[i][j] += in();
      for (int j = 0; j < 6; j++) for (int i = 0; i < 3; i++) out(a[i][j]);
      %s
    }"""
ANY_INDEX = GRID % "while (1) { int x = in(); a[x % 3][x % 6] = x * 9; out(a[x / 3 % 3][x % 5]); }"


@pytest.mark.parametrize(
    "arguments, parts",
    [
        ({"kind": "block", "banks": 3}, [6, 6, 6]),
        ({"kind": "cyclic", "banks": 2}, [9, 9]),
        ({"kind": "cyclic", "banks": 9, "dimension": 1}, [6, 6, 6]),
        ({"kind": "block", "banks": 2, "dimension": 2}, [9, 9]),
        ({"kind": "cyclic", "banks": 3, "dimension": 2}, [6, 6, 6]),
        ({"kind": "transposed"}, [18]),
    ],
)
def test_linear_indices_need_no_tests(arguments, parts):
    result = applied(GRID % "", call("layout", "a", **arguments))
    assert list(sizes(result).values()) == parts
    assert not {"if", "div", "rem"} & set(kinds(result))


@pytest.mark.parametrize(
    "arguments, parts",
    [
        ({"kind": "block", "banks": 4}, [3, 5, 5, 5]),
        ({"kind": "cyclic", "banks": 4}, [4, 4, 5, 5]),
        ({"kind": "transposed"}, [18]),
        ({"kind": "packed"}, [9]),
        ({"kind": "replicated", "banks": 2}, [18, 18]),
    ],
)
def test_any_index_works(arguments, parts):
    assert sorted(sizes(applied(ANY_INDEX, call("layout", "a", **arguments))).values()) == parts


def test_transposing_reverses_every_dimension():
    text = """const int t[2][3][2] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
        void main() { while (1) out(t[in() & 1][in() % 3][in() & 1]); }"""
    (array,) = applied(text, call("layout", "t", kind="transposed")).arrays()
    assert array.initial == (1, 7, 3, 9, 5, 11, 2, 8, 4, 10, 6, 12)


def test_packing_goes_by_what_is_stored():
    text = "int seen[50]; void main() { while (1) { int x = in(); out(seen[x]); seen[x] = %s; } }"
    assert sizes(applied(text % "1", call("layout", "seen", kind="packed"))) == {"seen": 4}
    assert "two do not fit a word" in refusal(text % "in()", call("layout", "seen", kind="packed")).message


@pytest.mark.parametrize(
    "declaration, arguments, words",
    [
        ("int v[4]", {"kind": "transposed"}, "it has only one dimension"),
        ("int v[4]", {"kind": "block", "dimension": 2}, "it has no dimension 2"),
        ("int v[4]", {"kind": "replicated"}, "only one place reads it"),
        ("int@3 v[4]", {"kind": "block"}, "an annotation already says where it lives"),
    ],
)
def test_refusals(declaration, arguments, words):
    text = f"{declaration}; void main() {{ v[in() & 3] = 1; out(v[in() & 3]); }}"
    assert words in refusal(text, call("layout", "v", **arguments)).message
