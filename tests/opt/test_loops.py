import random

import pytest

from chlorophyll.ir import Kind
from tests.opt.compiling import kinds, main, optimised
from tools.fuzzing.programs import COMPARISONS, TYPES

PAIRS = [[a, b, *range(300)] for a in (-3, 0, 1, 4, 9) for b in (-3, 0, 1, 5, 9)]
EDGES = [[131069, 131071], [-131072, -131070], [131071, -131072], [131071, 131071], [-131072, -131072]]


@pytest.mark.parametrize(
    ("head", "turns"),
    [
        ("int i = 0; i < 100; i++", 100),
        ("int i = 100; i >= 0; i -= 7", 15),
        ("int i = 0; i != 90; i += 3", 30),
        ("uint8_t i = 250; i != 30; i++", 36),
        ("int8_t i = 100; i > 0; i++", 28),
        ("uint32_t i = 0x40000000; i; i >>= 2", 16),
        ("int i = 1; i < 4096; i <<= 1", 12),
        ("int i = 0; i * i < 200; i++", 15),
        ("int32_t i = 0; i < 262144; i++", 262144),
    ],
)
def test_constant_counts(head, turns):
    program = optimised(main(f"for ({head}) out(i + in());"))
    assert [op.args[0] for op in program.walk() if op.blocks] == [turns - 1]


@pytest.mark.parametrize(
    ("loop", "inputs"),
    [
        ("for (int i = a; i < b; i++) out(i);", PAIRS + EDGES),
        ("for (int i = b; i > a; i--) out(i);", PAIRS + EDGES),
        ("for (int i = a & 15; i <= (b & 15); i += 4) out(i);", PAIRS),
        ("while (a-- > 0) out(a); out(a);", PAIRS),
        ("for (uint8_t i = a; i != (uint8_t)b; i++) out(i);", PAIRS + EDGES),
        ("a &= 31; while (a--) out(a);", PAIRS),
        ("a &= 31; do out(a); while (++a < b); out(a);", PAIRS),
        ("do out(in()); while (--a > 0);", PAIRS),
        ("for (int i = 0; i < a + b; i++) out(in());", PAIRS),
    ],
)
def test_counts_known_at_run_time(loop, inputs):
    found = kinds(optimised(main(f"int a = in(), b = in(); {loop}"), *inputs))
    assert (found["loop"], found["repeat"]) == (0, 1)


@pytest.mark.parametrize(
    "head",
    [
        "int i = 0; i <= n; i++",  # never ends for the largest n
        "int i = 0; i < n; i += 2",
        "uint8_t i = 0; i < n; i++",
        "int32_t i = 0; i < n * 8L; i++",  # the count may not fit a word
        "int32_t i = 0; i < 262145; i++",
    ],
)
def test_loops_that_cannot_be_counted(head):
    assert kinds(optimised(main(f"int n = in(); for ({head}) out(in());"), [9, *range(99)]))["repeat"] == 0


def random_loop(dice):
    """It may wrap round or never end, so every turn reads a word."""
    pick, numbers = dice.choice, [0, 1, -1, 5, 100, 127, 250, 255, -128, 65530, 131068, 131071, -131070]
    start, limit = (pick([pick(numbers), "in()", "in()", "in() & 15", "(int8_t)in()"]) for _ in range(2))
    runner = pick(["i", "i", "i", "i + 2", "i++", "--i", "(uint8_t)i", "(unsigned)i"])
    sides = dice.sample([runner, pick(["n", "n", "n - 1", "0"])], 2)
    test = f" {pick(COMPARISONS)} ".join(sides)
    step = pick(["i++;", "i++;", "i--;", "i--;", "i += 2;", "i -= 4;", "i += 3;", "i <<= 1;", ""])
    body = f"{{ s += in() & 1; out({pick(['i', 'i * 7 + n', 's', '9 - i'])}); {step} }}"
    loop = pick([f"while ({test}) {body}", f"do {body} while ({test});"])
    declarations = f"{pick(TYPES[:-1])} i = {start}; {pick(TYPES[:-1])} n = {limit}; int s = 0;"
    inputs = [
        [a := pick(numbers), pick([pick(numbers), a + dice.randint(-3, 3)]), *range(280)] for _ in range(6)
    ]
    return main(f"{declarations} {loop} out(s); {pick(['out(i);', ''])}"), *inputs


def test_random_loops_at_the_edges_of_their_types():
    dice = random.Random(0)
    assert sum(kinds(optimised(*random_loop(dice)))["repeat"] for _ in range(50)) >= 5


FILTER = main(
    """while (1) {
      for (int i = 11; i > 0; i--) line[i] = line[i - 1];
      line[0] = in();
      int sum = 0;
      for (int i = 0; i < 12; i++) sum += taps[i] * line[i];
      out(sum);
    }""",
    "int line[12]; const int taps[12] = {3, 5, 7, 9, 11, 13, 14, 15, 17, 18, 19, 20};",
)


def test_a_delay_line_becomes_values_if_the_budget_allows():
    assert kinds(optimised(FILTER, unroll_words=0))["repeat"] == 2
    program = optimised(FILTER, unroll_words=200)
    assert kinds(program) == {"loop": 1, "in": 1, "mul": 12, "add": 11, "out": 1}
    assert len(program.main.ops[0].args) == 11


def test_the_budget_goes_to_the_loop_that_gains_most():
    mix = "for (int i = 0; i < 30; i++) x = x * x + i;"
    program = optimised(main(f"int x = in(); {mix} while (in()) {{ {mix} out(x); }}"), unroll_words=250)
    assert [op.kind for op in program.walk() if op.blocks] == [Kind.REPEAT, Kind.LOOP]


def test_loops_that_move_data_stay_loops():
    body = "for (int i = 0; i < 100; i++) a[i] = in(); for (int i = 0; i < 100; i++) out(a[99 - i]);"
    assert kinds(optimised(main(body, "int a[100];"), unroll_words=5000))["repeat"] == 2


def test_counts_that_unrolling_makes_constant():
    body = "int x = in(); for (int i = 1; i < 5; i++) for (int j = 0; j < i; j++) x = x * x + j; out(x);"
    assert kinds(optimised(main(body), unroll_words=500))["mul"] == 10


def test_a_huge_loop_is_not_evaluated():
    body = "int s = 1; for (int i = 0; i < 99999; i++) for (int j = 0; j < 99999; j++) s = s * s + j;"
    assert kinds(optimised(main(f"if (in()) {{ {body} out(s); }}"), [0], unroll_words=2500))["repeat"] == 2


def test_a_delay_line_of_any_length_becomes_values():
    source = """int history[100];
    void main() { while (1) {
      for (int i = 99; i > 0; i--) history[i] = history[i - 1];
      history[0] = in();
      out(history[99] + history[40]);
    } }"""
    assert optimised(source, unroll_words=600).arrays() == []
