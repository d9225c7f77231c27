"""A serial node stands for the host: the streams face it, and nothing else touches it."""

from dataclasses import replace
from itertools import pairwise

import pytest

from chlorophyll.front import parse_program
from chlorophyll.mapping.streamed.paths import find_paths
from chlorophyll.source import CompileError
from simulator.chip import Chip, load_chip
from tests.mapping.tile_programs import QUICK, assert_runs, built

BOARD = replace(load_chip(), serial=708)
SOURCE = """int a[200];
void main() { for (int i = 0; i < 200; i++) a[i] = in() * 3; for (int i = 200; i--;) out(a[i]); }"""


@pytest.mark.parametrize("style", ["time", "streamed"])
def test_streams_face_the_node(style):
    written = parse_program(SOURCE)
    mapping, image = built(written, BOARD, replace(QUICK, style=style))
    assert 708 not in mapping.cores
    assert [BOARD.neighbour(end.node, end.port) for end in (mapping.input, mapping.output)] == [708, 708]
    assert_runs(written, image, list(range(200)), [5])


@pytest.mark.parametrize("rows, columns", [(8, 18), (3, 4), (3, 3), (2, 5), (1, 6)])
def test_streamed_chains_avoid_it_wherever_it_is(rows, columns):
    for serial in Chip("grid", rows, columns).nodes:
        chip = Chip("grid", rows, columns, serial=serial)
        paths = find_paths(chip, 0)
        nodes = [serial, paths.stream.node, *paths.code]
        assert len(set(nodes)) == len(nodes) > rows * columns // 2
        assert all(b in chip.neighbours(a).values() for a, b in pairwise(nodes))


def test_the_streamed_mapping_loses_only_two_nodes():
    assert len(find_paths(BOARD, 41).code) == 144 - 2 - 1 - 41


@pytest.mark.parametrize(
    "source",
    [
        "# 0 --> 708\nint@0 x; void main() { x = in(); out(x); }",
        "void main() { set_io(708, HIGH, LOW, WAKEUP_HIGH); }",
    ],
)
def test_annotations_cannot_have_it(source):
    with pytest.raises(CompileError, match="node 708 runs the serial line"):
        built(parse_program(source), BOARD)
