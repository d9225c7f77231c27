"""Each vector is a small program and the state it must end in. The vendor file covers the cases in
which the open simulator that confirmed the others departs from GreenArrays' documents."""

import json
from pathlib import Path

import pytest

from simulator.image import Image
from simulator.run import simulate

FILES = sorted(Path(__file__).parent.glob("f18a*.jsonl"))
VECTORS = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]


def test_all_vectors_are_here():
    assert len(VECTORS) == 147 + 33


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_final_state(vector):
    cores = simulate(Image.from_table({"nodes": vector["nodes"]})).nodes
    for name, expected in vector["expect"].items():
        assert {key: getattr(cores[int(name)].state, key) for key in expected} == expected
