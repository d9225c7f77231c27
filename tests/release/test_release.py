"""What worked with 0.1.0 still does. That release built the files here, and gave these figures for them.

Each is programs/tutorial/cubic.cl without its label, at `-O0`. `small` carries a chip of 2 x 3 nodes.
"""

import json
from pathlib import Path

import pytest

from simulator.assembler import assemble
from simulator.cli import main
from simulator.image import load_image
from simulator.pins import PinChange, parse_pins, show_pins
from simulator.run import simulate
from simulator.streams import read_stream

HERE = Path(__file__).parent
WORDS, OUTPUT = [0, 1, 2, -3], [11, 16, 29, -136]


@pytest.mark.parametrize(
    ("chip", "figures"),
    [
        ("ga144", {"ns": 599.6, "pj": 7153.695288, "opcodes": 624, "busy_ns": 1588.0, "end_ns": 604.8}),
        ("small", {"ns": 630.6, "pj": 5691.8295, "opcodes": 538, "busy_ns": 1264.8, "end_ns": 635.8}),
    ],
)
def test_its_images_run_as_they_did(chip, figures, tmp_path, capsys):
    words, stats = tmp_path / "words", tmp_path / "stats.json"
    words.write_text(" ".join(map(str, WORDS)))
    assert main([str(HERE / f"{chip}-0.1.0.json"), "--input", str(words), "--stats", str(stats)]) == 0
    assert list(map(int, capsys.readouterr().out.split())) == OUTPUT
    assert {key: json.loads(stats.read_text())[key] for key in figures} == pytest.approx(figures)


def test_the_python_names_of_its_manual():
    image = load_image(HERE / "ga144-0.1.0.json")
    result = simulate(image, WORDS, seed=1, profile=True)
    assert (result.output, result.profile.lines[0].place) == (OUTPUT, "cubic.cl:7")
    assert simulate(assemble((HERE / "ga144-0.1.0.ga").read_text()), WORDS).output == OUTPUT
    changes = [PinChange(5, 708, 17, 1)]
    assert parse_pins(show_pins(changes), image.chip) == changes
    assert simulate(image, WORDS, pins=changes, until_ns=1).pins == []


@pytest.mark.parametrize("suffix", [".txt", ".hex", ".csv", ".tsv"])
@pytest.mark.parametrize(
    "text",
    [
        "10 0x10 -3\n",
        "10, 16 -3",
        "10,16\n-3,\n",
        "10,16,\r\n-3,\r\n",
        "10\t16 -3\n",
        "10\n\n16\n-3",
        "10,,16,,-3",
    ],
)
def test_lists_of_integers_mean_the_same_under_any_name(suffix, text, tmp_path):
    path = (tmp_path / "words").with_suffix(suffix)
    path.write_bytes(text.encode())
    assert read_stream(path) == [10, 16, -3]
