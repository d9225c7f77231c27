"""Lowering changes no output: each op over edge values, random programs, and the examples."""

import random
from itertools import product
from pathlib import Path

import pytest

from chlorophyll import ir
from chlorophyll.front import read_program
from chlorophyll.ir import BOOL, UNSIGNED_WORD, WORD, Array, Builder, Kind, Program, Type
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt import optimise
from chlorophyll.opt.words import lower_to_words
from chlorophyll.tune.schedule import Schedule
from tests.words.random_programs import I32, I36, U32, assert_same, check_seed, edgy, read, write

TYPES = [Type(8, True), Type(16, False), Type(17, False), WORD, UNSIGNED_WORD, I32, U32, I36]
COMPARISONS = [Kind.EQ, Kind.LT, Kind.LE]
EXAMPLES = sorted((Path(__file__).parents[2] / "programs").glob("*.cl"))


def edges(type):
    rng = random.Random(type.bits)
    numbers = [0, 1, -1, 3, 65535, 65536, -65536, 131071, 131072, type.low, type.low + 1, type.high]
    return sorted({type.wrap(x) for x in numbers} | {edgy(rng, type) for _ in range(5)})


def encoded(x, type):
    """The input from which `read` makes x."""
    if type.bits <= WORD.bits:
        return [x]
    low_bits = type.bits - WORD.bits
    return [x >> low_bits, x & (1 << low_bits) - 1]


def check_function(types, function, cases):
    b = Builder()

    def turn():
        for result in function(b, *[read(b, type) for type in types]):
            write(b, result)

    words = [w for case in cases for x, type in zip(case, types, strict=True) for w in encoded(x, type)]
    assert_same(Program(b.block(lambda: b.loop([], turn))), words)


@pytest.mark.parametrize("left, right", list(product(TYPES, TYPES)), ids=str)
def test_binary_ops(left, right):
    def everything(b, x, y):
        kinds = [Kind.ADD, Kind.SUB, Kind.MUL, Kind.OR, Kind.DIV, Kind.REM]
        yield from (b.value(kind, x, y, type=type) for kind in kinds for type in (left, I36))
        yield from (b.value(kind, *args, type=BOOL) for kind in COMPARISONS for args in ((x, y), (y, x)))

    check_function([left, right], everything, product(edges(left), filter(None, edges(right))))


@pytest.mark.parametrize("type", TYPES, ids=str)
def test_ops_with_a_constant(type):
    constants = [c for c in (*edges(type), 7, 8, 10, -10, 1000, 65521, 69069) if c]

    def everything(b, x):
        for c in constants:
            yield from (b.value(kind, x, c, type=type) for kind in (Kind.ADD, Kind.MUL, Kind.DIV, Kind.REM))
            yield from (b.value(kind, *args, type=BOOL) for kind in COMPARISONS for args in ((x, c), (c, x)))

    # A reciprocal errs, if at all, next to the largest multiple of the divisor.
    multiples = [end // c * c + step for end in (type.low, type.high) for c in constants for step in (-1, 0)]
    check_function([type], everything, [[x] for x in {*edges(type), *map(type.wrap, multiples)}])


@pytest.mark.parametrize("type", TYPES, ids=str)
def test_every_shift(type):
    def shifts(b, x, count):
        counts = [b.value(Kind.BOUND, count, 0, type.bits - 1), *range(type.bits)]
        return [b.value(kind, x, n, type=type) for kind in (Kind.SHL, Kind.SHR) for n in counts]

    check_function([type, WORD], shifts, product(edges(type), range(0, type.bits, 3)))


@pytest.mark.parametrize("left, right", list(product(TYPES[:5], TYPES[:5])), ids=str)
def test_fixed_point(left, right):
    def scaled(b, x, y):
        for k in (1, 7, 14, 15, 16, 17, 20):
            yield b.value(Kind.COPY, b.value(Kind.SHR, b.value(Kind.MUL, x, y, type=I36), k, type=I36))
        yield b.value(Kind.DIV, b.value(Kind.SHL, x, 14, type=I36), y)

    check_function([left, right], scaled, product(edges(left), filter(None, edges(right))))


@pytest.mark.parametrize("wrapped, shifted", list(product([WORD, I32, U32], repeat=2)), ids=str)
def test_a_product_wraps_before_it_is_shifted(wrapped, shifted):
    def scaled(b, x, y):
        return [b.value(Kind.SHR, b.value(Kind.MUL, x, y, type=wrapped), k, type=shifted) for k in (9, 15)]

    check_function([WORD, WORD], scaled, product(edges(WORD), repeat=2))


@pytest.mark.parametrize("bits", [18, 34])
def test_a_borrow_from_a_full_top_limb(bits):
    def borrow(b, x, y):
        difference = b.value(Kind.SUB, x, y, type=I36)
        return [difference, b.value(Kind.SHR, difference, 20, type=I36)]

    types = [Type(bits, False), Type(16, False)]
    check_function(types, borrow, product(*map(edges, types)))


@pytest.mark.parametrize("initial", [(), (5,), (7,) * 6, (1, 0, 2), tuple(range(70_000, 70_009))])
def test_reset(initial):
    b, array = Builder(), Array("a", I32, 9, initial)

    def turn():
        for i in range(array.size):
            write(b, b.value(Kind.LOAD, i, type=I32, array=array))
            b.emit(Kind.STORE, [i, b.value(Kind.IN)], array=array)
        b.emit(Kind.RESET, array=array)

    assert_same(Program(b.block(lambda: b.loop([], turn))), range(-20, 0))


@pytest.mark.parametrize("type", [WORD, U32], ids=str)
@pytest.mark.parametrize("kind, right", [(Kind.DIV, 0), (Kind.REM, 0), (Kind.SHL, 40), (Kind.SHR, -1)])
def test_an_error_that_is_never_reached_is_lowered(type, kind, right):
    def guarded(b, x):
        return b.branch(
            ir.Test.ZERO, x, lambda: [b.value(kind, read(b, type), right, type=type)], lambda: [x], [type]
        )

    check_function([type], guarded, [[1], [2]])


@pytest.mark.parametrize("type", [U32, I32], ids=str)
def test_a_shift_register_through_calls_and_arrays(type):
    b, table = Builder(), Array("table", type, 2, (0, type.wrap(0xEDB88320)))

    def step(x):
        taps = b.value(Kind.LOAD, b.value(Kind.AND, x, 1), type=type, array=table)
        return [b.value(Kind.XOR, b.value(Kind.SHR, x, 1, type=type), taps, type=type)]

    def turn(x):
        mixed = b.value(Kind.XOR, x, b.value(Kind.IN), type=type)
        b.emit(Kind.OUT, [b.value(Kind.SHR, b.value(Kind.CALL, 77, type=type, callee="step"), 16, type=type)])
        b.emit(Kind.OUT, [b.value(Kind.SHR, b.value(Kind.NOT, x, type=type), 16, type=type)])
        b.emit(Kind.OUT, [b.value(Kind.EQ, x, 0, type=BOOL)])
        return [b.value(Kind.CALL, mixed, type=type, callee="step")]

    main = b.block(lambda: b.loop([0], turn, [type]))
    assert_same(Program(main, {"step": b.block(step, [type])}), edges(WORD) * 3)


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_programs(first):
    for seed in range(first, first + 50):
        check_seed(seed)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples(path):
    def numbers(suffix):
        return [int(word) for word in path.with_suffix(suffix).read_text().split()]

    lowered = lower_to_words(optimise(read_program(path, {}), Schedule()))
    assert interpret(lowered, numbers(".1.in")) == numbers(".1.out")
