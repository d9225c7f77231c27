"""Tiles and the serial node in chip files and images."""

import pytest

from simulator.chip import load_chip
from simulator.errors import Fault
from simulator.image import Image, Node
from simulator.tile.description import Tile

GRID = 'rows = 2\ncolumns = 3\nnodes = { 2 = { pins = [17, 1], boot = "async" }, 1 = { boot = "async" } }\n'
PORTS = 'ports = [{ node = 0, port = "up" }, { node = 1, port = "up" }]\n'


def read(tmp_path, text):
    (tmp_path / "mine.toml").write_text(GRID + text)
    return load_chip(tmp_path / "mine.toml")


def test_the_shipped_tile_has_the_defaults_and_takes_the_east_edge():
    chip, plain = load_chip("ga144-mx"), load_chip()
    assert chip.tiles == (Tile(tuple((node, "left") for node in (317, 417, 217, 517, 117, 617, 17, 717))),)
    assert chip.special == {node: role for node, role in plain.special.items() if node % 100 != 17}
    assert (chip.outward_ports(317), chip.outward_ports(717), chip.tile_port(217, "left")) == (
        [],
        ["up"],
        (0, 2),
    )


def test_an_image_carries_tiles_and_the_serial_node(tmp_path):
    chip = read(tmp_path, f'serial = 2\n[[tiles]]\n{PORTS}rows = 3\ndataflows = ["weight"]\nword_pj = 0\n')
    assert (chip.serial, chip.tiles) == (
        2,
        (Tile(((0, "up"), (1, "up")), 3, dataflows=("weight",), word_pj=0),),
    )
    assert Image.from_json(Image({0: Node()}, chip).to_json()).chip == chip
    assert not {"serial", "tiles"} & set(read(tmp_path, "").to_table())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("serial = 1", 'serial: expected a node with boot = "async" and pins 17 and 1, found 1'),
        ("serial = 9", "serial: expected a node of mine"),
        (f"[tiles]\n{PORTS}", "tiles: expected a list of tiles, each written as [[tiles]]"),
        ("[[tiles]]", "tiles[0]: 'ports' is missing"),
        (f"[[tiles]]\n{PORTS}size = 4", "tiles[0]: unknown key 'size'"),
        (f"[[tiles]]\n{PORTS}rows = 0", "tiles[0].rows: expected an integer from 1 to 256, found 0"),
        (f"[[tiles]]\n{PORTS}cell_pj = nan", "tiles[0].cell_pj: expected a number"),
        (f"[[tiles]]\n{PORTS}dataflows = []", "tiles[0].dataflows: expected a list of one or both"),
        (f'[[tiles]]\n{PORTS}dataflows = ["input"]', "expected one of output, weight, found 'input'"),
        (f"[[tiles]]\n{PORTS}queue = 999\nscratchpad = 99999", "is 100,921,977; the limit is 33,554,432"),
        ('[[tiles]]\nports = [{ node = 0, port = "up" }]', "a command port and 1 to 7 data ports"),
        ("[[tiles]]\nports = [0, 1]", "tiles[0].ports[0]: expected a table"),
        (
            f"[[tiles]]\n{PORTS.replace('up', 'down')}",
            "a tile needs an outward port, but `down` of node 0 leads to",
        ),
        (f"[[tiles]]\n{PORTS.replace('1', '2')}", "ports[1]: node 2 waits for its pin on `up`"),
        (f"[[tiles]]\n{PORTS}[[tiles]]\n{PORTS}", "tiles[1].ports[0]: `up` of node 0 is wired twice"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, text, message):
    with pytest.raises(Fault) as caught:
        read(tmp_path, text)
    assert message in str(caught.value)


def test_a_stream_cannot_take_a_tiles_port():
    table = {"chip": load_chip("ga144-mx").to_table(), "nodes": {}, "input": {"node": 417, "port": "left"}}
    with pytest.raises(Fault, match="a stream needs an outward port, but `left` of node 417 leads to tile 0"):
        Image.from_table(table)
