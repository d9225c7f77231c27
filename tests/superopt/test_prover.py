import pytest

from chlorophyll.f18a.description import ALL_CELLS, F18A, LABEL, NUMBERS, A, T
from chlorophyll.superopt.machine import Fragment, Rewrite, Step
from chlorophyll.superopt.optimizer import Optimizer, Question
from chlorophyll.superopt.prover import RESOURCE_LIMIT, Prover, Verdict
from simulator.isa import MASK

# T is 12345 -> all ones; any other T -> 0. No test vector shows the difference from a plain zero.
NEEDLE = f"12345 or dup {MASK} + over - and push drop pop" + " 2/" * 17


def steps(text):
    """`name?n` has the unknown number n as its operand."""

    def step(word):
        name, _, unknown = word.partition("?")
        return Step(NUMBERS["@p"], int(word)) if word.isdigit() else Step(NUMBERS[name], -int(unknown or 0))

    return tuple(map(step, text.split()))


def check(old, new, live=1 << T, prefix="", limit=RESOURCE_LIMIT):
    code = steps(f"{prefix} {old}")
    return Prover(F18A, limit).check(code, Rewrite(len(steps(prefix)), len(code), steps(new)), live)


def top_after(code, t):
    return F18A.run(code, [t] * F18A.cells, int)[0][T]


def test_proves_an_identity():
    assert check("- 1 + - 1 +", "").proved


def test_a_deeper_window_destroys_the_bottom_of_the_ring():
    assert check("2*", "dup +", ALL_CELLS & ~(1 << 9)).proved
    assert not check("2*", "dup +", ALL_CELLS).proved


def test_only_live_cells_have_to_agree():
    assert check("a!", "drop").proved
    assert not check("a!", "drop", 1 << T | 1 << A).proved


def test_uses_what_the_prefix_guarantees():
    assert check("255 and", "", prefix="15 and 2*").proved
    assert not check("255 and", "", prefix="255 and 2*").proved


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("@b?1 @b?2", "@b?2"),
        ("@b?1 @b?2 and", "@b?2 @b?1 and"),
        ("@b?1", "@?1"),
        ("dup !b?1", "dup - !b?1"),
        ("dup @b?1 and", "@p?1 @b?1 drop and"),
    ],
)
def test_effects_keep_their_order_addresses_and_data(old, new):
    assert not check(old, new).proved


def test_finds_the_one_input_that_refutes():
    verdict = check(NEEDLE, "0")
    assert not verdict.proved
    assert verdict.counterexample[T] == 12345


def test_out_of_resources_is_not_a_proof():
    assert check("- 1 + - 1 +", "", limit=50) == Verdict(False, None)


def test_a_wrong_candidate_that_passes_the_tests_is_not_applied(tmp_path):
    code = steps(NEEDLE)
    for rewrite in Optimizer(tmp_path).improve([Question(F18A, Fragment(code, 1 << T, LABEL), 10**8)])[0]:
        code = rewrite.apply(code)
    assert [top_after(code, t) for t in (12344, 12345, 12346)] == [0, MASK, 0]
