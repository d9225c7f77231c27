from pathlib import Path

import pytest

from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import WORD, Block, Builder, Kind, Program, Test
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.mapping.streamed.mapper import CAREFUL, CERTAIN, map_within
from chlorophyll.opt.stack import deep_stack
from chlorophyll.report.image import to_image
from simulator.chip import load_chip
from simulator.words import read_words
from tests.streamed.random_words import random_words_program
from tests.streamed.running import GA144, check, run, words_of
from tools.fuzzing.programs import random_input, random_program

PROGRAMS = Path(__file__).parents[2] / "programs"


def example(name, **schedule):
    words, output = (read_words(PROGRAMS / f"{name}.1.{end}") for end in ("in", "out"))
    return words_of((PROGRAMS / f"{name}.cl").read_text(), **schedule), words, output


def program_of(code, functions=None):
    return Program(Block(ops=tuple(code.ops)), functions or {})


@pytest.mark.parametrize("goal", ["time", "cores"])
@pytest.mark.parametrize("name", ["fft", "gesture", "md5", "sha256", "sort", "wide"])
def test_examples_give_their_golden_output(name, goal):
    program, words, output = example(name)
    assert run(map_streamed(program, GA144, goal), words) == output


def test_calls_that_were_not_inlined():
    program, words, output = example("control", inline_ops=0)
    assert any(op.kind is Kind.CALL for op in program.walk())
    assert run(map_streamed(program, GA144, "time"), words) == output


def test_polished_code(tmp_path):
    program, words, output = example("sobel")
    polisher = Polisher(tmp_path)
    assert run(map_streamed(program, GA144, "time", polisher), words) == output
    assert polisher.proved


def test_input_may_run_out_anywhere():
    program, words, _ = example("sobel")
    mapping = map_streamed(program, GA144, "cores")
    for length in range(0, len(words), 7):
        assert run(mapping, words[:length], seed=length) == interpret(program, words[:length])


@pytest.mark.parametrize("seed", range(4))
def test_random_c(seed):
    program = words_of(random_program(seed), inline_ops=0 if seed % 2 else 1000)
    check(program, random_input(seed), ["time", "time", "cores", "cores"][seed % 4], seed=seed)


@pytest.mark.parametrize("seed", range(16))
def test_random_words(seed):
    program = random_words_program(seed, statements=[20, 40, 70][seed % 3], width=[2, 4, 8, 30][seed % 4])
    check(program, random_input(seed, 300), "time" if seed % 8 < 4 else "cores", seed=seed)


@pytest.mark.parametrize("limits", [CAREFUL[-1], CERTAIN])
@pytest.mark.parametrize("seed", range(5))
def test_the_fallbacks_for_crowded_stacks(limits, seed):
    program, words = random_words_program(seed, statements=50), random_input(seed, 300)
    assert run(map_within(limits, program, GA144, bool(seed % 2), None), words) == interpret(program, words)


def test_more_live_values_than_the_executor_has_words():
    code = Builder()
    values = [code.value(Kind.IN) for _ in range(120)]
    rotated = code.repeat(4, values, lambda *now: [*now[1:], now[0]], [WORD] * len(values))
    for value in rotated:
        code.emit(Kind.OUT, [value])
    mapping = map_streamed(program_of(code), GA144, "time")
    assert run(mapping, list(range(120))) == [*range(5, 120), *range(5)]


def test_nesting_deeper_than_the_return_stack():
    code = Builder()

    def nest(depth, x):
        if not depth:
            return [code.value(Kind.ADD, x, 3)]
        if depth % 2:
            return code.branch(Test.NONNEGATIVE, x, lambda: nest(depth - 1, x), lambda: [0], [WORD])
        return code.repeat(int(depth % 20 == 0), [x], lambda y: nest(depth - 1, y), [WORD])

    with deep_stack():
        code.emit(Kind.OUT, nest(120, code.value(Kind.IN)))
    assert run(map_streamed(program_of(code), GA144, "time"), [5]) == [5 + 3 * 2**6]


def test_calls_deeper_than_the_return_stack():
    code, functions = Builder(), {}

    def function(depth, x):
        inner = code.value(Kind.CALL, x, callee=f"f{depth - 1}") if depth else x
        return [code.value(Kind.ADD, inner, x)]

    for depth in range(64):
        functions[f"f{depth}"] = code.block(lambda x, depth=depth: function(depth, x), [WORD])
    code.emit(Kind.OUT, [code.value(Kind.CALL, code.value(Kind.IN), callee="f63")])
    assert run(map_streamed(program_of(code, functions), GA144, "time"), [7]) == [7 * 65]


@pytest.mark.parametrize(("name", "most"), [("gcd", 1), ("md5", 11), ("sha256", 17)])
def test_cores_are_not_wasted(name, most):
    assert len(map_streamed(example(name)[0], GA144, "cores").cores) <= most


def test_the_same_program_gives_the_same_words():
    first, second = (map_streamed(random_words_program(3, 80), GA144, "time") for _ in range(2))
    assert to_image(first, load_chip()) == to_image(second, load_chip())
