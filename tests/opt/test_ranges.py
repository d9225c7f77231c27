import random

import pytest

from chlorophyll.ir import WORD, Kind, Type, meaning
from chlorophyll.opt import intervals
from chlorophyll.opt.ranges import Range, analyse
from tests.opt.compiling import main, optimised


def sample(dice, type):
    """A few numbers of the type, which share some zero bits or lie close together."""
    mask, centre = dice.choice([-1, -4, 255, dice.getrandbits(20)]), dice.choice([0, type.low, type.high])
    spread = 1 << dice.randrange(type.bits)
    return [type.wrap(centre + dice.randint(-spread, spread) & mask) for _ in range(dice.randint(1, 4))]


@pytest.mark.parametrize("kind", intervals.EXACT, ids=lambda kind: kind.name)
def test_a_result_lies_in_its_range(kind):
    dice, types = random.Random(1), [WORD, Type(18, False), Type(8, True), Type(32, False), Type(3, True)]
    for _ in range(1500):
        xs, ys, type = sample(dice, dice.choice(types)), sample(dice, dice.choice(types)), dice.choice(types)
        if kind in (Kind.SHL, Kind.SHR):
            ys = [y % 18 for y in ys]
        arity = 1 if kind in (Kind.COPY, Kind.AT, Kind.NOT) else 2
        range_ = intervals.EXACT[kind](*map(intervals.spanning, (xs, ys)[:arity])).wrap(type)
        for args in ((x, y)[:arity] for x in xs for y in ys if y or kind not in (Kind.DIV, Kind.REM)):
            assert range_.holds(type.wrap(meaning.EXACT[kind](*args))), args


def test_multiply_steps_lie_in_their_ranges():
    dice = random.Random(2)
    for _ in range(2000):
        operands, steps = [sample(dice, WORD) for _ in range(3)], dice.randint(1, 19)
        ranges = intervals.multiply_steps(*map(intervals.spanning, operands), steps)
        results = meaning.multiply_steps(*map(dice.choice, operands), steps)
        assert all(map(Range.holds, ranges, results))


@pytest.mark.parametrize(
    ("body", "low", "high"),
    [
        ("out((in() & 15) * 3 - 7);", -7, 38),
        ("int x = (int8_t)in(); out(x < 0 ? -x : x);", 0, 128),
        ("int x = in(); x = x > 100 ? 100 : x; out(x < -5 ? -5 : x);", -5, 100),
        ("int x = in() & 255, y = in() & 255; out(x > y ? x - y : y - x);", 0, 255),
        ("int x = (int8_t)in(); out(x * x);", 0, 16384),
        ("int x = in(); assume(x >= 3); assume(x < 9); out(x + 1);", 4, 9),
        ("int s = 0; for (int i = 0; i < 100; i++) s += in() & 7; out(s);", 0, 700),
        ("int s = 0; for (int i = 0; i < 9; i++) for (int j = 0; j < 9; j++) s += in() & 1; out(s);", 0, 81),
        ("int n = 0; for (int i = 0; i < 50; i++) if (in() > 0) n++; out(n);", 0, 50),
        ("int best = 0; while (1) { int x = in() & 63; if (x > best) best = x; out(best); }", 0, 63),
        ("int i = 0; while (i < 40 && in()) i++; out(i);", 0, 40),
        ("int a[99]; while (1) { a[in() & 63] = in() & 31; out(a[in() & 63]); }", 0, 31),
        ("const int t[] = {5, 9, 7, 6, 900}; out(t[in() & 3]);", 5, 9),
        ("int a = 0, b = 0, c = 0; while (1) { out(c); c = b + 2; b = a + 2; a = in() & 3; }", 0, 7),
        ("int a = 0, b = 0, c = 0; while (1) { out(c); c = b; b = a; a = in() & 3; }", 0, 3),
    ],
)
def test_the_range_of_an_output(body, low, high):
    program = optimised(main(body), [4] * 100)
    ranges = analyse(program)
    (output,) = (op for op in program.walk() if op.kind is Kind.OUT)
    assert ranges[output.args[0]][:2] == (low, high)


def test_a_use_is_narrowed_by_the_tests_before_it():
    program = optimised(main("int x = in(); if (x >= 0 && x < 10) out(x);"))
    ranges = analyse(program)
    (output,) = (op for op in program.walk() if op.kind is Kind.OUT)
    assert ranges.at(output, output.args[0])[:2] == (0, 9)
    assert ranges[output.args[0]][:2] == (WORD.low, WORD.high)


def test_forty_nested_loops_are_analysed():
    heads = "".join(f"for (int i{k + 1} = i{k}; i{k + 1} < in(); i{k + 1} += s) " for k in range(40))
    assert optimised(main(f"int i0 = 0, s = 1; {heads} s++; out(s);"), [1] * 40 + [0] * 40)
