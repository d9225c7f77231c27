import random
from itertools import product

import pytest
import z3

from chlorophyll.f18a.description import F18A, MACHINES
from chlorophyll.superopt.attempt import SEARCHES, Attempt, Coverage, run_attempt
from chlorophyll.superopt.lens.backward import losses_of
from chlorophyll.superopt.machine import Fragment, Step
from chlorophyll.superopt.workers import MIB
from tests.superopt import accumulator
from tests.superopt.tasks import from_code, from_file, search

ACCUMULATOR = "tests.superopt.accumulator:ISA"


def outcome(machine, fragment, code, cells):
    """The effects and the live words. Each unknown operand is a function of the first cell."""
    state, effects = machine.run(code, cells, lambda n: n if n >= 0 else cells[0] * 77 * n + n & machine.mask)
    shown = [(kind, operand, words) for kind, operand, words in effects]
    return shown, [word for cell, word in enumerate(state) if fragment.live >> cell & 1]


def assert_same(machine, fragment, code):
    rng = random.Random(0)
    for _ in range(100):
        cells = [
            rng.choice([0, machine.mask, *[rng.randint(0, machine.mask)] * 4]) for _ in range(machine.cells)
        ]
        for cell, low, high in fragment.facts:
            cells[cell] = low + rng.randint(0, high - low & machine.mask) & machine.mask
        assert outcome(machine, fragment, code, cells) == outcome(machine, fragment, fragment.code, cells)


@pytest.mark.parametrize(
    ("name", "slots"),
    [("md5_f", 6), ("md5_i", 13), ("sha_maj", 8), ("rotr1", 7), ("pow2_up", 29), ("interp_diff", 8)],
)
def test_together_they_reach_the_best_published_length(name, slots):
    task = from_file(f"f18a/{name}")
    team = search(task, slots)
    assert team.cost <= slots
    assert_same(task.machine, task.fragment, team.fragment.code)


@pytest.mark.parametrize("name", SEARCHES)
def test_each_search_works_alone(name):
    task = from_code("dup push a! a pop and or", inputs=2)
    assert task.show(search(task, 1, (name,)).fragment.code) == "or"


@pytest.mark.parametrize("name", ["lens", "symbolic"])
def test_a_constant_that_appears_nowhere_is_solved_for(name):
    task = from_code("1234 + 2* 4321 + 999 +")
    code = search(task, 8, (name,)).fragment.code
    assert task.machine.cost(code) == 8
    assert_same(task.machine, task.fragment, code)


def test_z3_solves_for_two_constants_at_once():
    task = from_code("add#3 add#4 xor#16 xor#5", ACCUMULATOR)
    attempt = Attempt("symbolic", task.fragment, 0, 4, 10**9)
    [rewrite] = run_attempt(task.machine, None, attempt).rewrites
    assert len(rewrite.steps) == 2
    assert_same(task.machine, task.fragment, rewrite.steps)


@pytest.mark.parametrize(
    ("code", "given", "best"),
    [
        ("255 and", {"max_input": 255}, ""),
        ("2* 2/", {"assume": {"t": [-65536, 65535]}}, ""),
        ("12345 or", {"assume": {"a": 12345}}, "a or"),
        ("7 b! @b or", {"assume": {"b": 7}}, "@b or"),
    ],
)
def test_uses_what_may_be_assumed(code, given, best):
    task = from_code(code, **given)
    assert task.show(search(task, len(best.split())).fragment.code) == best


@pytest.mark.parametrize(
    ("code", "given"), [("255 and", {"max_input": 256}), ("2* 2/", {"assume": {"t": [0, 65536]}})]
)
def test_assumes_no_more_than_it_is_told(code, given):
    task = from_code(code, **given)
    team = search(task, work=1e8)
    assert team.cost > 0
    assert_same(task.machine, task.fragment, team.fragment.code)


def test_says_shortest_only_when_every_cheaper_program_is_ruled_out():
    assert search(from_file("f18a/sha_ch")).is_cheapest
    assert search(from_file("f18a/const_minus")).is_cheapest
    assert not search(from_file("f18a/md5_i"), work=2e8).is_cheapest
    assert not search(from_file("f18a/rotr1"), work=2e8, memory=MIB // 8).is_cheapest


@pytest.mark.parametrize("seed", range(25))
def test_what_is_called_shortest_is_as_short_as_brute_force_finds(seed):
    rng, machine = random.Random(seed), accumulator.MACHINE
    code = tuple(
        Step(n, rng.randrange(256) * (n > 3)) for n in rng.choices(range(6), [3, 3, 3, 3, 1, 1], k=4)
    )
    fragment, tests = Fragment(code, 1), [[rng.randrange(256), rng.randrange(256)] for _ in range(24)]
    task = from_code("", ACCUMULATOR)._replace(fragment=fragment)
    team = search(task, searches=("lens",), work=2e8)
    assert_same(machine, fragment, team.fragment.code)
    assert team.is_cheapest or team.cost > 4
    plain, literals = [Step(n) for n in range(4)], [Step(n, word) for n in (4, 5) for word in range(256)]
    cheaper = [other for length in range(min(team.cost, 4)) for other in product(plain, repeat=length)]
    cheaper += [
        (*it[:at], step, *it[at:]) for it in cheaper[:5] for at in range(len(it) + 1) for step in literals
    ]
    for other in (other for other in cheaper if machine.cost(other) < team.cost):
        assert any(machine.run(other, it, int)[0][0] != machine.run(code, it, int)[0][0] for it in tests)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("cost", MACHINES)
def test_a_window_of_random_code_keeps_its_meaning_and_costs_no_more(name, cost):
    machine, found = MACHINES[cost], 0
    for seed in range(4 if name == "symbolic" else 15):
        rng = random.Random(seed)
        numbers = rng.choices(range(len(machine.operations)), [6] * 16 + [1] * 8, k=12)
        code = tuple(
            Step(n, ~place if machine.operations[n].effect else rng.choice([1, 255, -20]) * (n == 15))
            for place, n in enumerate(numbers)
        )
        fragment = Fragment(code, rng.getrandbits(21) & rng.getrandbits(21) & rng.getrandbits(21) | 1)
        setting, work = {"lens": MIB, "edits": 12}.get(name, seed), 10**8 if name == "symbolic" else 5 * 10**6
        for rewrite in run_attempt(machine, None, Attempt(name, fragment, 3, 9, work, setting)).rewrites:
            assert machine.cost(rewrite.apply(code)) <= machine.cost(code)
            code, found = rewrite.apply(code), found + 1
        assert_same(machine, fragment, code)
    assert found


def test_an_outcome_does_not_depend_on_earlier_attempts():
    task = from_file("f18a/avg_ceil")
    attempts = [Attempt(name, task.fragment, 0, 14, 10**7, {"lens": MIB}.get(name, 12)) for name in SEARCHES]
    first = [run_attempt(task.machine, None, attempt) for attempt in attempts]
    assert [run_attempt(task.machine, None, attempt) for attempt in reversed(attempts)] == first[::-1]
    assert first[0].coverage is Coverage.PARTIAL


def test_the_sampled_losses_hold_for_all_words():
    bits = F18A.bits
    for formula, losses in losses_of(F18A).items():
        words, other = z3.BitVecs("x y z", bits), z3.BitVec("other", bits)
        for argument, loss in enumerate(losses):
            changed = [other if place == argument else word for place, word in enumerate(words)]
            difference = F18A.compute(formula, *words) ^ F18A.compute(formula, *changed)
            solver, agreed = z3.SolverFor("QF_FD"), z3.BitVec("agreed", bits)
            solver.add(agreed & agreed + 1 == 0, (other ^ words[argument]) & agreed == 0)
            solver.add(difference & z3.LShR(agreed, loss) != 0)
            assert solver.check() == z3.unsat


def test_a_third_isa_needs_only_its_description():
    task = from_code("xor#255 add#1 xor#255 add#3 tax add swap swap", ACCUMULATOR)
    team = search(task)
    assert (team.cost, team.is_cheapest) == (4, True)
    assert_same(task.machine, task.fragment, team.fragment.code)
