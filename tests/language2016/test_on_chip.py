"""Annotated programs through the whole compiler and the simulator."""

import re

import pytest

from chlorophyll.cli import main
from chlorophyll.ir import Kind
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.precompute import precompute
from tests.language2016.running import OLD, lower, on_chip

WORDS = [3, 1, 4, 1, 5, 9, 2, 6]


def test_pinned_partitions_hold_their_work():
    text = """
    # 1 --> 203
    # 2 --> 305
    int::2@(1, 2) step(int::2@(1, 2) p) { return p +@(1, 2) p **2@(1, 2); }
    void main() { int::2 p; while (1) { p = step(in() /% 4); out(p::0 -@3 p::1); } }"""
    nodes, _ = on_chip(text, [7, 100, -9], OLD)
    assert (nodes["partition 1"], nodes["partition 2"]) == ({203}, {305})
    assert len(nodes["partition 3"] - {203, 305}) == 1


def test_ghost_ranges_are_on_their_nodes():
    text = """
    # 1 --> 102
    # 2 --> 104
    ghost int@{[0:4]=1, [4:8]=2} v[8];
    void main() {
      for (i from 0 to 8) v[i] = in();
      v[in()] = 50;
      for (i from 0 to 7) out(v[i] +@place(v[i]) v[i + 1]@place(v[i]));
    }"""
    assert on_chip(text, [*WORDS, 4])[0] == {"partition 1": {102}, "partition 2": {104}}


def test_instances_stay_in_their_regions():
    text = """
    module Sum(k) { # 0 --> 101
      int@0 total;
      int add(int x) { total = total +@0 (x ^ k); return total; }
    }
    a = new Sum(1)@REG(101, 203);
    b = new Sum(2)@REG(105, 207);
    void main() { while (1) out(b.add(a.add(in()))); }"""
    nodes, _ = on_chip(text, WORDS)
    assert (nodes["partition 0 of a"], nodes["partition 0 of b"]) == ({202}, {206})
    assert nodes["the work of a"] <= {101, 102, 103, 201, 202, 203}
    assert nodes["the work of b"] <= {105, 106, 107, 205, 206, 207}


def test_an_actor_has_its_own_core():
    text = """
    actor* next@(0~>2);
    int@2 state;
    int next(int x) { state = state +@2 x; return state; }
    void main() { while (1) { int@0 x = in(); if (x > 2) out(next(x) +@0 1); } }"""
    nodes, _ = on_chip(text, WORDS)
    assert len(nodes["partition 0"]) == len(nodes["partition 2"]) == 1
    assert nodes["partition 0"] != nodes["partition 2"]


def test_the_pieces_of_a_reduction_run_at_once():
    text = """
    int stir(int x) { for (i from 0 to 50) x = (x >> 1) ^ (x + 77); return x; }
    int add(int a, int b) { return a + b; }
    int%s v[8];
    void main() { for (i from 0 to 8) v[i] = in(); out(reduce(add, 0, map(stir, v))); }"""
    nodes, spread = on_chip(text % "[2]@{1, 2, 3, 4}", WORDS)
    assert sorted(map(len, nodes.values())) == [1] * 4
    assert len(set().union(*nodes.values())) == 4
    assert spread.ns < on_chip(text % "@1", WORDS)[1].ns / 2


def test_a_short_run_without_input_is_done_at_compile_time():
    program = precompute(lower("int x = 1; for (i from 1 to 1000) x = x * 3 % 1001 + i; out(x);"))
    assert [op.kind for op in program.walk()] == [Kind.OUT]
    wanted = 1
    for i in range(1, 1000):
        wanted = wanted * 3 % 1001 + i
    assert interpret(program, []) == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "out(in());",
        "set_io(715, LOW);",
        "for (i from 0 to 20) out(i);",
        "int x = 1; while (x) x |= 1; out(x);",
        "int x = 0; out(1 / x);",
    ],
)
def test_other_runs_are_not(text):
    program = lower(text)
    assert precompute(program) is program


SOURCE = """// Keeps its comments.
#define TWICE(x) ((x) + (x))
int table[4] = {5, 6, 7, 8};
void main() {
  while (1) { int x = in(); out(TWICE(x ^ 1) +@7 (table[x & 3]-x)); }  // and this
}
"""


def test_annotated_text_compiles_again(tmp_path, capsys):
    (tmp_path / "app.cl").write_text(SOURCE)
    assert main([str(tmp_path / "app.cl"), "--emit", "annotated", "-O0", "--goal", "cores"]) == 0
    text = capsys.readouterr().out
    pins = {f"partition {n}": {int(node)} for n, node in re.findall(r"# (\d+) --> (\d+)", text)}
    assert "partition 7" in pins
    assert re.search(r"int@\d+ table.*TWICE\(x \^ 1\).*-@\d+ x", text, re.DOTALL)
    assert re.sub(r"# \d+ --> \d+\n|@\d+| ", "", text) == re.sub("@7| ", "", SOURCE)
    assert on_chip(text, WORDS)[0] == pins


def test_the_command_prints_warnings_and_can_ignore_places(tmp_path, capsys):
    (tmp_path / "old.cll").write_text(
        "# 1 --> 101\n# 2 --> 101\nvoid main() { out(in() +@1 200000 ^@2 1); }\n"
    )
    (tmp_path / "words").write_text("1")
    command = ["run", str(tmp_path / "old.cll"), "-O0", "--input", str(tmp_path / "words")]
    assert main(command) == 1
    capsys.readouterr()
    assert main([*command, "--ignore-places"]) == 0
    printed = capsys.readouterr()
    assert printed.out.split() == ["-62144"]
    assert "old.cll:3:28: warning: this literal does not fit `int`, and becomes -62144" in printed.err
