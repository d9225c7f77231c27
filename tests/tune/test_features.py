"""What the cost model is told about a form."""

import math

import pytest

from chlorophyll.driver import Options
from chlorophyll.front import parse_program
from chlorophyll.ir import Kind
from chlorophyll.mapping import costs
from chlorophyll.opt.forms import to_words
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.schedule import Schedule
from chlorophyll.tune.search.bench import Bench
from chlorophyll.tune.search.features import NAMES
from chlorophyll.tune.search.task import make_task
from chlorophyll.tune.search.turns import count_turns, with_turns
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


COUNTED = parse_program(
    "void main() { int n = in(); a: for (int i = 0; i < n; i++) out(in() * i * 7 >> 3); }"
)


def assumed_turns(program, **choices):
    form = to_words(program, Schedule(**choices))
    hinted = with_turns(form, count_turns(program, [[1003] * 1004]))
    return [round(costs.turns(op)) for op in hinted.walk() if op.kind in (Kind.LOOP, Kind.REPEAT)]


def test_the_loops_that_are_made_of_one_share_its_turns():
    assert assumed_turns(COUNTED) == [1003]
    assert assumed_turns(apply_steps(COUNTED, [Call("unroll", "a", {"factor": 4})])) == [250]
    assert assumed_turns(apply_steps(COUNTED, [Call("tile", "a", {"sizes": (4,)})])) == [251, 4]
    assert assumed_turns(COUNTED, replicate_words=200, widen=True) == [251, 2]


@pytest.mark.parametrize("words", [[1] * 10, [100_000] * 10, [100_000] * 300])
def test_the_estimate_follows_the_tuning_input(words):
    bench = Bench(make_task(PROGRAM, Options(effort=0), {"words": words}))
    recipe = Recipe.of([], {"replicate_words": 0, "annealing": 10})
    features = bench.sketch(recipe).features
    assert set(features) == set(NAMES)
    assert 0.4 < math.exp(features["ns"]) / bench.trial(recipe).ns < 2.5
