from pathlib import Path

import pytest

import chlorophyll
from chlorophyll.front import parse_program
from chlorophyll.mapping.streamed.mapper import map_streamed
from chlorophyll.opt.forms import to_words
from chlorophyll.report.page import read_build
from chlorophyll.report.placement import array_homes, routes
from chlorophyll.tune.schedule import Schedule
from simulator.chip import load_chip
from tests.report.example import INCLUDED, example


def test_lines_and_arrays_are_where_they_were_pinned():
    build = example()
    assert build.cores_of_array("table") == build.cores_of_line(4) == (101,)
    assert build.cores_of_line(4, Path("lib", INCLUDED)) == (102,)
    assert build.cores_of_line(1) == build.cores_of_line(10_000) == ()
    with pytest.raises(KeyError, match="did you mean `table`"):
        build.cores_of_array("tabel")
    with pytest.raises(KeyError, match="not from other.h"):
        build.cores_of_line(1, "other.h")


def test_a_route_keeps_its_line_through_relays():
    text = (
        "# 1 --> 1\n# 2 --> 5\nvoid main() {\n  while (1) {\n    int@1 x = in();\n    out(x +@2 1);\n  }\n}\n"
    )
    build = chlorophyll.compile_text(text, effort=0)
    hops = [hop for hop in read_build(build.html())["routes"] if 4 in hop["lines"]]
    reached = {1}
    for _ in hops:
        reached |= {hop["to"] for hop in hops if hop["from"] in reached}
    assert 5 in reached and "relay" in {build.roles[node] for node in reached}


def test_arrays_that_share_a_chain_of_banks():
    values = {name: ", ".join([str(word)] * 70) for name, word in (("a", 1111), ("b", 2222))}
    text = "".join(f"const int {name}[71] = {{{words}}};\n" for name, words in values.items())
    program, chip = parse_program(text + "void main() { while (1) out(a[in()] + b[in()]); }"), load_chip()
    mapping = map_streamed(to_words(program, Schedule()), chip, "cores", None)
    holders = {
        name: tuple(node for node, core in sorted(mapping.cores.items()) if word in core.code.ram)
        for name, word in (("a", 1111), ("b", 2222))
    }
    assert array_homes(program, mapping) == holders and holders["a"] != holders["b"]
    assert len(routes(mapping, chip)) == 2 * (len(mapping.cores) - 1)  # a chain, both ways
