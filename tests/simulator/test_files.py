"""Images, chip files and input words."""

import json
import subprocess
import sys

import pytest

from simulator.chip import Role, load_chip
from simulator.errors import Fault
from simulator.image import Image, Node, Stream

SMALL = """rows = 2\ncolumns = 3
[time_ps]\nalu = 900\nfetch = [0, 2, 3, 4]
[power]\nasleep_nw = 0
[nodes]\n101 = { pins = [17, 1], analog = true, boot = "async" }\n"""


def chip_file(folder, text):
    (folder / "small.toml").write_text(text)
    return folder / "small.toml"


def test_ga144():
    chip = load_chip("ga144")
    assert len(chip.nodes) == 144
    assert chip.neighbours(404) == {"right": 405, "down": 504, "left": 403, "up": 304}
    assert chip.outward_ports(717) == ["left", "up"]
    assert all(chip.neighbour(b, port) == a for a in chip.nodes for port, b in chip.neighbours(a).items())
    assert chip.special[708] == Role(pins=(17, 1), boot="async")


def test_an_image_carries_any_other_chip(tmp_path):
    chip = load_chip(chip_file(tmp_path, SMALL))
    assert (chip.name, chip.timing.alu, chip.timing.port, chip.power.asleep_nw) == ("small", 900, 5000, 0)
    assert chip.outward_ports(102) == ["right", "up"]
    image = Image({102: Node([1, 2], 1, 0, 0, 0, [7], [])}, chip, Stream(102, "right"), Stream(0, "up"))
    assert Image.from_json(image.to_json()) == image
    assert json.loads(Image({0: Node()}).to_json()) == {
        "format": 1,
        "chip": "ga144",
        "nodes": {"0": {"ram": [], "p": 0}},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rows = ", "not TOML"),
        ("rows = 2", "'columns' is missing"),
        (SMALL.replace("rows = 2", "rows = 0"), "rows: expected an integer from 1 to 100, found 0"),
        (SMALL.replace("alu", "ALU"), "time_ps: unknown key 'ALU'; the keys are alu, memory"),
        (SMALL.replace("900", "1.4"), "time_ps.alu: expected an integer"),
        (SMALL.replace("0, 2, ", ""), "time_ps.fetch: expected four times"),
        (SMALL.replace("nw = 0", "nw = nan"), "power.asleep_nw: expected a number"),
        (SMALL.replace("101", "103"), "nodes: expected a node of small (2 rows, 3 columns), found '103'"),
        (SMALL.replace("17, 1", "2"), "nodes.101.pins: expected pins among"),
        (SMALL.replace("true", "1"), "nodes.101.analog: expected true or false"),
        (SMALL.replace("async", "usb"), "nodes.101.boot: expected one of async"),
    ],
)
def test_broken_chip_files(text, message, tmp_path):
    with pytest.raises(Fault) as fault:
        load_chip(chip_file(tmp_path, text))
    assert f"small.toml: {message}" in str(fault.value)


def test_unknown_chip():
    with pytest.raises(Fault, match="unknown chip 'ga145': give ga144, .*ga144-mx or a .toml file"):
        load_chip("ga145")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"nodes": ', "not JSON: Expecting value: line 1 column 11"),
        ("[" * 100_000, "not JSON"),
        ("[]", "expected a table of named values, found []"),
        ("{}", "'nodes' is missing"),
        ('{"nodes": {}, "format": 2}', "format: expected 1, found 2"),
        ('{"nodes": {}, "chip": "x.toml"}', "chip: expected 'ga144' or the description of a chip"),
        ('{"nodes": {"18": {"ram": []}}}', "nodes: expected a node of ga144"),
        ('{"nodes": {"1": {"ram": []}, "001": {"ram": []}}}', "nodes: node 1 is given twice"),
        ('{"nodes": {"1": {"ram": null}}}', "nodes.1.ram: expected a list of integers"),
        ('{"nodes": {"1": {"ram": [0, -1]}}}', "nodes.1.ram[1]: expected an integer from 0 to 262143"),
        ('{"nodes": {"1": {"ram": [true]}}}', "nodes.1.ram[0]: expected an integer"),
        (json.dumps({"nodes": {1: {"ram": [0] * 65}}}), "nodes.1.ram: has 65 values, and at most 64 fit"),
        ('{"nodes": {"1": {"ram": [], "p": 1024}}}', "nodes.1.p: expected an integer from 0 to 1023"),
        ('{"nodes": {"1": {"ram": [], "stak": []}}}', "nodes.1: unknown key 'stak'"),
        ('{"nodes": {}, "input": {"node": 1, "port": "north"}}', "input.port: expected one of right"),
        ('{"nodes": {}, "output": {"node": 1, "port": "left"}}', "output: a stream needs an outward port"),
    ],
    ids=lambda text: text[:40],
)
def test_broken_images(text, message):
    with pytest.raises(Fault) as fault:
        Image.from_json(text, "image.json")
    assert str(fault.value).startswith(f"image.json: {message}")


def test_only_running_needs_numba():
    code = (
        "import sys, simulator.cli, simulator.assembler, simulator.meaning; sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
