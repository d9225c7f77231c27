from dataclasses import replace

import pytest

from chlorophyll.f18a import compile_core, core
from tests.f18a.bench import expected, node_of, run
from tests.f18a.random_cores import random_core, random_input


def check(seeds, goal, most_ops):
    fitted = 0
    for seed in seeds:
        block, words = random_core(seed, 2 + seed % most_ops), random_input(seed)
        code = compile_core(block, "right", goal)
        if len(code.ram) <= 64:
            fitted += 1
            node = replace(node_of(code), rest=None)  # the input may run out anywhere
            assert list(run(node, words, seed).output) == expected(block, words), seed
    assert fitted > len(seeds) * 2 / 3


@pytest.mark.parametrize(("goal", "seeds"), [("time", range(70)), ("size", range(70, 140))])
def test_random_cores_do_what_their_programs_say(goal, seeds):
    check(seeds, goal, 20)


@pytest.mark.parametrize("stack_values", [0, 1, 3])
def test_random_cores_with_values_in_ram(stack_values, monkeypatch):
    monkeypatch.setattr(core, "QUICK", replace(core.QUICK, stack_values=stack_values))
    check(range(100 * stack_values, 100 * stack_values + 40), "time", 10)
