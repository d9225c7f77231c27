"""Chips of the user's own that have a serial node."""

import pytest

from chlorophyll import compile_text
from simulator.chip import Chip
from simulator.errors import Fault

SQUARES = """\
int a[8];
void main() {
  for (int k = 0; k < 8; k++) a[k] = in();
  int sum = 0;
  @mxu for (int k = 0; k < 8; k++) sum += a[k] * a[k];
  out(sum);
}"""


def chip(serial, tile_nodes=(5, 105, 205)):
    tile = {"ports": [{"node": node, "port": "left"} for node in tile_nodes]}
    nodes = {str(serial): {"pins": [17, 1], "boot": "async"}}
    table = {"name": "mine", "rows": 4, "columns": 6, "serial": serial, "nodes": nodes, "tiles": [tile]}
    return Chip.from_table(table, "mine.toml")


def test_a_tile_behind_a_serial_line():
    run = compile_text(SQUARES, chip=chip(302), effort=0).run(range(1, 9))
    assert run.output == [204]
    assert run.result.tiles[0].products == 8


def test_a_serial_node_must_be_on_the_edge():
    with pytest.raises(Fault, match=r"mine\.toml: serial: expected a node on the edge.*found 202"):
        chip(202)


def test_a_tile_cannot_use_the_serial_node():
    with pytest.raises(Fault, match=r"tiles\[0\]\.ports\[1\]: node 305 is the serial node"):
        chip(305, tile_nodes=(205, 305))
