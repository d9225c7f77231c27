from dataclasses import replace

import pytest

from chlorophyll.f18a import compile_core
from tests.f18a.bench import expected, node_of, run
from tests.f18a.random_cores import random_core, random_input


@pytest.mark.parametrize("goal", ["time", "size"])
def test_random_cores_do_what_their_programs_say(goal):
    fitted = 0
    for seed in range(100):
        block, words = random_core(seed, 2 + seed % 22), random_input(seed)
        core = compile_core(block, "right", goal)
        if len(core.ram) <= 64:
            fitted += 1
            node = replace(node_of(core), rest=None)
            assert list(run(node, words, seed).output) == expected(block, words), seed
    assert fitted > 80
