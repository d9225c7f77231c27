"""Annotations that cannot hold are named by a minimal set of source lines."""

import re

import pytest

from chlorophyll.source import CompileError
from tests.mapping.building import assert_agrees, compiled


def conflict(source):
    """The message, and the lines that it names."""
    with pytest.raises(CompileError) as caught:
        compiled(source, goal="cores")
    assert caught.value.hint
    return str(caught.value), [int(line) for line in re.findall(r"^<text>:(\d+):", str(caught.value), re.M)]


def test_two_pins_on_one_node():
    message, lines = conflict("""# 1 --> 203
    # 2 --> 204
    # 3 --> 203
    void main() { while (1) out(((in() +@1 1) ^@2 5) +@3 in()); }""")
    assert lines == [1, 3]
    assert "partition 1 is pinned to node 203" in message and "partition 3 is pinned to node 203" in message


def test_a_region_with_too_few_nodes():
    message, lines = conflict("""module M() { int f(int x) {
      x = x +@0 1;
      x = x ^@1 6;
      return x +@2 9; } }
    m = new M()@{300, 301};
    void main() { while (1) out(m.f(in()) &@7 99); }""")
    assert lines == [2, 3, 4, 5] and "this region has 2 nodes" in message


def test_too_much_on_one_core():
    message, lines = conflict("""int@1 small[2];
    int@1 a[40];
    int@2 elsewhere[30];
    int@1 b[40];
    void main() { while (1) { int i = in(); out(a[i]++ + b[i]++ + elsewhere[i]++ + small[i & 1]++); } }""")
    assert lines == [2, 4] and re.search(r"partition 1 needs \d+ words, but a core has 64", message)


FENCED = """# 1 --> 0
    # 2 --> 1
    # 3 --> 100
    # 4 --> 305
    noroute@{2}
    noroute@{4}
    %s
    void main() { while (1) { int x = in(); out(x +@2 1); out(x ^@3 2); out((x +@1 3) ^@4 x); } }"""


def test_no_route():
    message, lines = conflict(FENCED % "noroute@{3}")
    assert lines == [5, 7] and "no route" in message


def test_traffic_goes_round_a_core_that_does_not_relay():
    source = FENCED % ""
    built = compiled(source)
    assert [op.kind.name for op in built.mapping.cores[1].body.walk()] == ["LOOP", "RECV", "ADD", "SEND"]
    assert_agrees(source, built, [4, -9, 100])


def test_output_that_outgrows_its_core_is_named_too():
    prints = "out(x +@1 x); out(x ^@2 9);"
    constants = "\n".join(f"for (int i = 0; i < {200 + i}; i++) out({2001 * i});" for i in range(1, 30))
    message, lines = conflict(f"void main() {{ while (1) {{ int x = in();\n{prints}\n{constants} }} }}")
    assert "the core that makes every `out`" in message and "--ignore-places" in message and lines
