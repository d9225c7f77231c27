"""Where annotations put things, and that the optimiser leaves them there."""

import pytest

from chlorophyll.ir import Kind
from chlorophyll.mapping.site import place_of
from chlorophyll.source import Sharing
from tests.language2016.running import kinds, lower, optimised, places, run

P1, P2, P3 = (f"partition {n}" for n in (1, 2, 3))

XORS = {
    "out(in() ^ in());": [None],
    "out(in() ^@1 in() ^@any in() ^@left in());": [P1, None, "partition left"],
    "enum { TWO = 2 }; out(in() ^@TWO in());": [P2],
    "int@2 x; out(in() ^@place(x) in());": [P2],
    "int x = in(); out(x ^@place(x) in());": ["the place of `x`"],
    "int::2@(1, 2) p = 7; p = p ^@(3, 1) 1; p = p ^@place(p) 2;": [P3, P1, P1, P2],
    "int::2@(1, 2) p; out(in() ^@place(p::1) 1);": [P2],
    "int@{[0:2]=1, [2:4]=2} v[4]; for (i from 0 to 4) out(in() ^@place(v[i]) 1);": [P1, P2],
    "for (i from 0 to 6) out(in() ^@{[0:2]=1, [2:3]=2, [3:6]=3; i} 1);": [P1, P2, P3],
    "for (i from 0 to 4)@{[0:2]=2, [2:4]=1} out(in() ^@place(i) 1);": [P2, P1],
    "for (i from 0 to 4) out(in() ^@place(i) 1);": [None],
}


@pytest.mark.parametrize("text", XORS)
def test_operator(text):
    assert places(lower(text), Kind.XOR) == XORS[text]


def test_variables_parameters_and_results_keep_their_places():
    program = optimised("int@2 f(int@1 a) { return a + 1; } void main() { int@3 x = f(in()); out(x); }")
    assert places(program, Kind.AT) == [P1, P2, P3]
    assert places(program, Kind.ADD) == [None]


def test_a_value_that_is_there_already_does_not_move():
    assert kinds(optimised("int@1 x = in() +@1 1, y = x, z = 5; out(y + z);"), Kind.AT) == []


def test_a_wide_variable_moves_limb_by_limb():
    text = "long@1 x = (long)in() * in(); out(x); out(x >> 16);"
    assert places(optimised(text), Kind.AT) == [P1, P1]
    assert run(text, [-1000, 1000]) == [48576, -16]


def test_equal_work_at_two_places_is_not_shared():
    text = "int a = in(), b = in(); out(a +@1 b); out(a +@2 b); out(a +@1 b);"
    text += "if (in()) out(a -@1 b); else out(a -@2 b);"
    assert places(optimised(text), Kind.ADD) == places(optimised(text), Kind.SUB) == [P1, P2]


def test_logic_is_not_merged_across_places():
    program = optimised("int a = in(), b = in(), c = in(); out(a &@1 b |@2 ~@1 a &@1 c);")
    assert places(program, Kind.AND) == [P1, P1]


def test_a_promoted_array_keeps_its_place():
    program = optimised("int@2 v[2]; v[0] = in(); v[1] = in(); out(v[1] - v[0]);")
    assert (program.arrays(), places(program, Kind.AT)) == ([], [P2, P2])


def test_a_placed_counter_is_still_counted():
    program = optimised("for (i from 0 to 100)@1 out(i);")
    assert (len(kinds(program, Kind.REPEAT)), places(program, Kind.AT)) == (1, [P1])


MODULE = """
# 1 --> 008
# 2 --> 101
noroute@{2}
module M() { # 1 --> 101
  int f(int x) { return (x ^@1 1) - x; }
}
a = new M()@REG(200, 302);
b = new M()@{405, 406, 506};
void main() { out(b.f(a.f(in() ^@1 1 ^@2 2))); }
"""


def limits(place):
    return [limit.nodes for limit in place.limits]


def test_pins_and_regions():
    program = lower(MODULE)
    found = {op.span.place.name: op.span.place for op in program.walk() if op.span.place}
    assert {name: limits(place) for name, place in found.items()} == {
        P1: [(8,)],
        P2: [(101,)],
        "partition 1 of a": [(301,), (200, 201, 202, 300, 301, 302)],
        "partition 1 of b": [(506,), (405, 406, 506)],
        "the work of a": [(200, 201, 202, 300, 301, 302)],
        "the work of b": [(405, 406, 506)],
    }
    assert [place.name for place in found.values() if place.no_route] == [P2]
    assert {place_of(op).sharing for op in kinds(program, Kind.SUB)} == {Sharing.FREE}


def test_ignoring_places_keeps_only_pins_to_nodes_with_io():
    found = {op.span.place for op in lower(MODULE, ignore_places=True).walk()} - {None}
    assert [(place.name, limits(place)) for place in found] == [(P1, [(8,)])]


def test_a_starred_actor_moves_parameters_and_results():
    program = optimised("actor* f@(1~>2); int f(int@3 x) { return x + 1; } void main() { out(f(in())); }")
    assert places(program, Kind.AT) == [P2, P1]
