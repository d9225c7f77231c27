from random import Random

import pytest

from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.forms import TO_WORDS
from chlorophyll.tune.schedule import Schedule
from tests.opt.compiling import EVERYTHING, parse
from tests.opt.guards import guarded
from tests.opt.random_loops import FAMILIES, random_loops

SEEDS = 10


def steps_that_act(family, seed):
    """Checks the output after every step, on a whole input and on one that is cut short."""
    random = Random(seed)
    words = [random.choice([random.randrange(-(1 << 17), 1 << 17), random.randrange(9)]) for _ in range(300)]
    program, acting = parse(random_loops(family, seed)), set()
    inputs = words, words[: random.randrange(70)]
    expected = [interpret(program, words) for words in inputs]
    for step in TO_WORDS:
        before, program = program, step(program, Schedule(**EVERYTHING))
        if program is not before and (step.name in FAMILIES or step.name == "words"):
            check(program)
            assert [interpret(guarded(program), words) for words in inputs] == expected, (step.name, seed)
            acting.add(step.name)
    assert [interpret(program, words) for words in inputs] == expected, seed
    return acting


@pytest.mark.parametrize("family", FAMILIES)
def test_a_transformation_acts_and_keeps_the_output(family):
    assert sum(family in steps_that_act(family, seed) for seed in range(SEEDS)) >= 2
