from pathlib import Path

import pytest

from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.ir.printer import show
from chlorophyll.opt import optimise
from chlorophyll.opt.simplify import simplify
from chlorophyll.opt.words import lower_to_words
from chlorophyll.tune.schedule import Schedule
from tests.opt.compiling import EVERYTHING, optimised, parse
from tests.opt.guards import guarded
from tools.fuzzing.programs import random_input, random_program

PROGRAMS = sorted((Path(__file__).parents[2] / "programs").glob("*.cl"))


@pytest.mark.parametrize("seed", range(36))
def test_every_step_keeps_the_output(seed):
    words = random_input(seed)
    choices = {"unroll_words": (0, 600, 2500)[seed % 3], "inline_ops": 6000 if seed % 4 else 0}
    choices |= EVERYTHING if seed % 2 else {}
    program = optimised(random_program(seed), words, words[:7], **choices)
    lowered = simplify(lower_to_words(program))
    check(lowered, word_level=True)
    assert interpret(guarded(lowered), words) == interpret(program, words)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_the_examples(path):
    words = [int(word, 0) for word in path.with_suffix(".1.in").read_text().split()]
    assert not optimised(path.read_text(), words, unroll_words=2500).functions


@pytest.mark.parametrize("seed", range(5))
def test_the_result_does_not_depend_on_where_objects_lie(seed):
    programs = [parse(random_program(seed)) for _ in range(3)]
    assert (
        len({show(optimise(program, Schedule(unroll_words=900, **EVERYTHING))) for program in programs}) == 1
    )
