"""The strategies, on a made-up landscape that needs no compiling."""

import math
from random import Random
from types import SimpleNamespace

import pytest

from chlorophyll.front import parse_program
from chlorophyll.opt.forms import to_words
from chlorophyll.tune.plots import front
from chlorophyll.tune.schedule import MapperSettings, Schedule
from chlorophyll.tune.search.bench import Outcome, Sketch
from chlorophyll.tune.search.features import COLUMNS, NAMES, describe, table_row
from chlorophyll.tune.search.model import Belief, load_ranker
from chlorophyll.tune.search.scout import Scout, Trial
from chlorophyll.tune.search.session import STRATEGIES, Plan, run_trials, search
from simulator.chip import load_chip
from tests.tune.tuning import space_of
from tools.tuning.pools import kendall_tau, regret


class Landscape:
    """Time is least at banks = 20 and tile = 5. `fuse` changes nothing, and banks = 3 does not fit."""

    task = SimpleNamespace(options=SimpleNamespace(goal="time"))

    def sketches(self, recipes):
        forms = [(dict(it.passes).get("banks", 0), dict(it.passes).get("tile", 0)) for it in recipes]
        return [
            Sketch(str(form), dict.fromkeys(NAMES, 1.0) | {"ops": form[0] / 8, "words": form[1] / 8})
            for form in forms
        ]

    def trials(self, recipes, fallback, done):
        return self.builds(recipes)

    def builds(self, recipes):
        forms = [(dict(it.passes).get("banks", 0), dict(it.passes).get("tile", 0)) for it in recipes]
        return [
            Outcome(failure="no room") if a == 3 else Outcome(100 + 4 * abs(a - 20) + 4 * abs(b - 5), 1, 1, 1)
            for a, b in forms
        ]


def tried(text, strategy, trials, seed=0):
    scout = Scout(space_of(text), Landscape(), fallback=False)
    return list(run_trials(scout, [], Plan(strategy, trials, seed), lambda _: None))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_small_space_is_tried_once_through(strategy):
    trials = tried("set banks = 2..4; set tile = {1, 2}; set fuse = {false, true};", strategy, 40)
    assert sorted(it.candidate.form for it in trials) == [str((a, b)) for a in (2, 3, 4) for b in (1, 2)]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_longer_search_begins_as_a_shorter_one(strategy):
    runs = [tried("set banks = 0..40; set tile = 0..40;", strategy, *it) for it in ((6, 0), (14, 0), (6, 1))]
    short, long, other = ([it.candidate.form for it in run] for run in runs)
    assert len(long) == 14 and short == long[:6] != other


@pytest.mark.parametrize("strategy", ["guided", "annealing", "evolution"])
def test_a_strategy_beats_chance(strategy):
    def excess(name):
        runs = (tried("set banks = 0..64; set tile = 0..64;", name, 48, seed) for seed in range(6))
        return sum(min(it.cost for it in run) - 100 for run in runs)

    assert excess(strategy) < excess("random")


def test_a_tight_requirement_is_met_by_going_through_the_space():
    trials = tried(
        "let a = 0..64; let b = 0..64; require a == 64 && b == 63; set banks = a; set tile = b;", "random", 1
    )
    assert [it.candidate.form for it in trials] == ["(64, 63)"]


def test_the_default_stays_unless_it_is_beaten():
    worse = search(space_of("set banks = 41..45;"), Landscape(), Plan("random", 4), lambda _: None)
    assert (str(worse.recipe), worse.outcome.ns) == ("", 200)
    better = search(space_of("set banks = 2..5;"), Landscape(), Plan("random", 4), lambda _: None)
    assert (str(better.recipe), better.outcome.ns) == ("set banks = 5;", 180)


def test_a_finalist_without_a_proof_is_passed_over():
    class Doubting(Landscape):
        def builds(self, recipes):
            outcomes = super().builds(recipes)
            return [Outcome(it.ns, 1, 1, 1, in_doubt=it.ns < 135) for it in outcomes]

    found = search(space_of("set banks = 15..20;"), Doubting(), Plan("random", 6), lambda _: None)
    assert str(found.recipe) == "set banks = 16;"


def test_the_model_learns_from_the_trials_of_a_run():
    space, ranker = space_of("set banks = {4, 5, 19, 20};"), load_ranker()
    four, five, nineteen, twenty = Scout(space, Landscape(), False).find(space.points(), 4)
    assert all(trees.feature_name() == list(COLUMNS) for trees in ranker)
    for costs, wanted in ((100, 200), five), ((200, 100), nineteen), ((math.inf, 100), nineteen):
        trials = [Trial(it, Outcome(), cost) for it, cost in zip((four, twenty), costs, strict=True)]
        assert Belief(ranker, "time", trials, [five, nineteen]).most_promising(1) == [wanted]


def test_the_model_shuns_a_form_with_more_for_one_core_than_fits():
    risks = []
    for accesses in 1, 20:
        source = f"int a[24]; void main() {{ while (1) {{ {'a[in() & 15] += 3;' * accesses} out(a[3]); }} }}"
        form = to_words(parse_program(source), Schedule())
        row = table_row(describe([form], load_chip(), "time"), MapperSettings())
        risks += list(load_ranker().risk.predict([row], num_threads=1))
    assert risks[0] < 0.02 and risks[1] > 0.2


def test_the_front_is_what_nothing_beats():
    random = Random(0)
    figures = {tuple(random.randint(1, 6) for _ in range(3)) for _ in range(40)}
    beaten = {a for a in figures for b in figures if a != b and all(map(int.__le__, b, a))}
    found = front([Outcome(*it) for it in figures] + [Outcome(failure="no room")])
    assert [(it.ns, it.pj, it.cores) for it in found] == sorted(figures - beaten)


def test_the_measures_of_a_ranking():
    assert kendall_tau([1, 2, 3, 4], [1, 3, 2, 4]) == pytest.approx(2 / 3)
    assert kendall_tau([1, 1, 2], [5, math.inf, math.inf]) == pytest.approx(0.5)
    assert regret([1, 2, 3], [15, 12, 10], top=2) == pytest.approx(0.2)
