"""Files, encodings, and programs that are very long or deep."""

import pytest
from ply import yacc

from chlorophyll.front import limits, parse_program, read_program
from chlorophyll.front.parser import Parser
from chlorophyll.front.problems import Problems
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from tests.front.running import run


def test_the_grammar_has_no_conflicts_or_unused_rules():
    complaints = []

    class Log(yacc.NullLogger):
        def __getattribute__(self, name):
            return lambda *words: complaints.append(words) if name == "warning" else None

    yacc.yacc(module=Parser(Problems()), debug=True, write_tables=False, debuglog=Log(), errorlog=Log())
    assert complaints == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings(encoding, newline, tmp_path):
    path = tmp_path / "a.cl"
    path.write_text("#define X \\\n\t3 /* café */\nvoid main() {\tout(X); } // é", encoding, newline=newline)
    assert interpret(read_program(path), []) == [3]


def test_includes_are_found_beside_the_including_file(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.cl").write_text('#pragma once\n#include "b.cl"\nint a = B;')
    (tmp_path / "lib/b.cl").write_text('#include "../lib/a.cl"\n#define B (N + 1)')
    (tmp_path / "main.cl").write_text('#include "lib/a.cl"\n#include "lib/a.cl"\nvoid main() { out(a); }')
    assert interpret(read_program(tmp_path / "main.cl", {"N": "4"}), []) == [5]


def test_a_file_that_includes_itself(tmp_path):
    (tmp_path / "a.cl").write_text('#include "a.cl"')
    with pytest.raises(CompileError, match="includes are nested"):
        read_program(tmp_path / "a.cl")


LONG = {
    "sum": "return " + " + ".join(["x"] * 1500) + " - 1499 * x;",
    "or": "return (" + " || ".join(f"x == {i}" for i in range(1500)) + ") * x;",
    "else-if": " else ".join(f"if (x == {i}) x = -{i};" for i in range(1500)) + " return -x;",
    "returns": " ".join(f"if (x == {i}) return {i};" for i in range(1500)),
    "cases": "switch (x) {" + " ".join(f"case {i}: x = -{i}; break;" for i in range(1500)) + "} return -x;",
    "brackets": "return " + "(" * 1500 + "x" + ")" * 1500 + ";",
}


@pytest.mark.parametrize("name", LONG)
def test_long_chains(name):
    text = f"int f(int x) {{ {LONG[name]} }} void main() {{ for (;;) out(f(in())); }}"
    assert run(text, [0, 31, 32, 777, 1499]) == [0, 31, 32, 777, 1499]


NESTS = [
    ("{", "}"),
    ("if (x) ", ""),
    ("while (x) ", ""),
    ("switch (x) case 1: ", ""),
    ("x = ", ""),
    ("- ", ""),
]
NESTS += [("f(", ")"), ("a[", "]"), ("x ? 1 : ", ""), ("x && (", ")"), ("g(m[", "])"), ("sizeof a[", "]")]
NESTS += [("for (;;) { if (x) continue; if (x) return;", "}"), ("sizeof (int[", "])"), ("a[", "] += 1")]


@pytest.mark.parametrize(("opening", "closing"), NESTS)
def test_nesting_is_refused_before_the_stack_overflows(opening, closing):
    def nest(depth):
        core = "1;" if closing == "}" else "1"
        start = "int x, a[2], m[2][2]; int f(int y) { return y; } int g(int r[]) { return 0; }"
        return f"{start} void main() {{ {opening * depth} {core} {closing * depth}; }}"

    assert parse_program(nest(limits.NESTING // 4)).main
    with pytest.raises(CompileError, match="nested more than 128"):
        parse_program(nest(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"#define M{i} M{i + 1} M{i + 1}\n" for i in range(60)) + "M0", "500,000 tokens"),
        ("".join(f"#define M{i} M{i + 1}\n" for i in range(200)) + "M0", "macros are nested"),
        ("#define F(x) x\n" + "F(" * 200 + ")" * 200, "macros are nested"),
        ("void f0() {}" + "".join(f"void f{i + 1}() {{ f{i}(); }}" for i in range(70)), "calls from here"),
    ],
    ids=["expansion", "macro chain", "macro arguments", "calls"],
)
def test_limits(text, message):
    with pytest.raises(CompileError, match=message):
        parse_program(text)
