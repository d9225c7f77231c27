"""Every example gives its golden outputs, keeps its figures, and assembles the same with ga-tools.

After a change that is meant to move the figures, record them with `python -m tools.benchmark --update`.
"""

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
from tools.benchmark import measure, recorded

PROGRAMS = sorted((Path(__file__).parents[2] / "programs").glob("*.cl"))

TOLERANCE = 1.05  # another release of a solver may choose differently
BUILDS = [
    (path, goal) for goal, every in (("time", 1), ("cores", 2), ("energy", 4)) for path in PROGRAMS[::every]
]


@pytest.mark.parametrize("program, goal", BUILDS, ids=lambda value: getattr(value, "stem", value))
def test_example(program, goal, tmp_path, capsys):
    assert main([str(program), "-o", str(tmp_path), "--goal", goal]) == 0
    assert "proved: all" in capsys.readouterr().out
    image, inputs = load_image(tmp_path), sorted(program.parent.glob(f"{program.stem}.*.in"))
    assert inputs
    for seed, path in enumerate(inputs):
        assert simulate(image, read_words(path), seed=seed).output == read_words(path.with_suffix(".out"))

    figures, golden = measure(program.stem, image), recorded()[program.stem, goal]
    for name in {"time": ["ns"], "energy": ["busy_ns"], "cores": ["cores", "words"]}[goal]:
        assert figures[name] <= golden[name] * TOLERANCE, name

    command = [Path(sys.executable).with_name("ga"), tmp_path / f"{program.stem}.ga", "--json"]
    theirs = json.loads(subprocess.check_output(command))["nodes"]
    assert {int(name): (node["ram"], node["a"]) for name, node in theirs.items()} == {
        name: (list(node.ram), node.a) for name, node in image.nodes.items()
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_language_case(case):
    image = build(read_program(case.path), Options(effort=0)).image
    assert simulate(image, case.words, seed=1).output == case.output
