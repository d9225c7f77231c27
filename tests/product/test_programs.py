"""Every example gives its golden outputs, and ga-tools assembles its listing to the same image."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from chlorophyll.cli import main
from chlorophyll.driver import Options, build
from chlorophyll.front import read_program
from simulator.image import load_image
from simulator.run import simulate
from simulator.words import read_words
from tests.front.cases import CASES

PROGRAMS = sorted((Path(__file__).parents[2] / "programs").glob("*.cl"))


@pytest.mark.parametrize("goal", ["time", "cores"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_example(program, goal, tmp_path):
    assert main([str(program), "-o", str(tmp_path), "--goal", goal]) == 0
    image, inputs = load_image(tmp_path), sorted(program.parent.glob(f"{program.stem}.*.in"))
    assert inputs
    for seed, path in enumerate(inputs):
        assert simulate(image, read_words(path), seed=seed).output == read_words(path.with_suffix(".out"))

    command = [Path(sys.executable).with_name("ga"), tmp_path / f"{program.stem}.ga", "--json"]
    theirs = json.loads(subprocess.check_output(command))["nodes"]
    assert {int(name): (node["ram"], node["a"]) for name, node in theirs.items()} == {
        name: (list(node.ram), node.a) for name, node in image.nodes.items()
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_language_case(case):
    image = build(read_program(case.path), Options(effort=0)).image
    assert simulate(image, case.words, seed=1).output == case.output
