"""What the cost model is told about a form."""

import math

import pytest

from chlorophyll.driver import Options
from chlorophyll.front import parse_program
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.bench import Bench
from chlorophyll.tune.search.features import NAMES
from chlorophyll.tune.search.task import make_task
from chlorophyll.tune.search.turns import count_turns
from chlorophyll.tune.steps import Call, apply_steps

PROGRAM = parse_program(
    """int halvings(int x) { int n = 0;
    while (x) { x >>= 1; n++; }
    return n; }
    void main() { items:
    while (1) { int x = in();
    if (x < 0) for (int i = 0; i < 3; i++) out(i); else out(halvings(x)); } }"""
)


def by_line(program, *inputs):
    return {int(place.split(":")[1]): turns for place, turns in count_turns(program, inputs).items()}


def test_turns_are_the_mean_over_the_runs_of_each_loop_that_is_reached():
    assert by_line(PROGRAM, [1, 7, 255], [0]) == {2: 3, 5: 2}
    assert by_line(PROGRAM, [-1]) == {5: 1, 6: 3}


def test_a_turn_of_an_unrolled_loop_counts_for_all_its_copies():
    unrolled = apply_steps(PROGRAM, [Call("unroll", "items", {"factor": 4})])
    assert by_line(unrolled, [3] * 12) == {2: 2, 5: 12}


@pytest.mark.parametrize("words", [[1] * 10, [100_000] * 10, [100_000] * 300])
def test_the_estimate_follows_the_tuning_input(words):
    bench = Bench(make_task(PROGRAM, Options(effort=0), {"words": words}))
    recipe = Recipe.of([], {"replicate_words": 0, "annealing": 10})
    features = bench.sketch(recipe).features
    assert set(features) == set(NAMES)
    assert 0.4 < math.exp(features["ns"]) / bench.trial(recipe).ns < 2.5
