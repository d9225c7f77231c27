"""Programs that drive a tile: right on any prefix of the input, proved, and near the ports' rate."""

import random
from dataclasses import replace

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir import WORD, Kind, Op, Test
from chlorophyll.ir.checker import InvalidProgram, check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping import costs
from chlorophyll.mapping.counts import with_likely_counts
from chlorophyll.opt.forms import to_words
from chlorophyll.opt.precompute import precompute
from chlorophyll.source import CompileError
from chlorophyll.tune.schedule import Schedule
from chlorophyll.verify.proofs import prove
from simulator.run import simulate
from simulator.tile.commands import Action
from tests.mapping.tile_programs import MX, OUT_OF, assert_runs, built, program

WORDS = random.Random(0).choices(range(-99, 100), k=256)


def reverse(code, count=256):
    code.load(0, count - 1)
    code.store_backwards(count - 1, count - 1)


def relu(code, word):
    return code.branch(Test.NEGATIVE, word, lambda: [0], lambda: [word], [WORD])[0]


def ns_a_word(image, words):
    result = simulate(image, words)
    return result.ns / (len(words) + len(result.output))


def test_the_interpreter_runs_the_tile():
    assert interpret(program(lambda code: reverse(code, 3)), [1, 2, 3], tiles=MX.tiles) == [3, 2, 1]
    with pytest.raises(CompileError, match="would block for ever"):
        interpret(program(lambda code: code.get()), [], tiles=MX.tiles)
    with pytest.raises(CompileError, match=r"the chip has no tile0\.2"):
        interpret(program(lambda code: code.get()), [])


def test_a_channel_goes_one_way():
    with pytest.raises(InvalidProgram, match="both read and written"):
        check(program(lambda code: code.put(code.get(1), 1)))


def test_the_passes_keep_a_read_that_nothing_uses():
    def skip_one(code):
        code.command(Action.LOAD, (0,), (1, (1,)), port=1)
        code.put(5)
        code.put(6)
        code.command(Action.STORE, (0,), (1, (1,)), port=OUT_OF)
        code.get()
        code.print(code.get())

    form = to_words(precompute(program(skip_one)), Schedule(unroll_words=500, fuse=True))
    assert interpret(form, [], tiles=MX.tiles) == [6]


def test_words_cross_at_the_rate_of_a_port():
    written = program(reverse)
    _, image = built(written)
    assert_runs(written, image, WORDS, [0, 100, 255])
    assert ns_a_word(image, WORDS) < 13


def test_lanes_keep_a_little_work_near_that_rate():
    def rectify(code):
        code.load(0, 249)
        code.command(Action.STORE, (0,), (249, (1,)), port=OUT_OF)
        code.times(249, lambda: code.print(relu(code, code.get())))

    _, image = built(program(rectify), replicate_words=200)
    assert simulate(image, WORDS[:250]).output == [max(word, 0) for word in WORDS[:250]]
    assert ns_a_word(image, WORDS[:250]) < 17


def test_commands_are_sent_while_the_input_arrives():
    def many_commands(code):
        code.load(0, 255, port=7)
        for index in range(50):
            code.command(Action.FILL, (index, 49 - index))
        code.command(Action.EMIT, (0,), (49, (1,)), port=OUT_OF)
        code.times(49, lambda: code.print(code.get()))

    _, image = built(program(many_commands))
    result = simulate(image, WORDS)
    assert result.output == WORDS[49::-1]
    assert result.ns < 14 * (256 + 50)


def test_hundreds_of_constants_fit():
    def constants(code):
        code.command(Action.LOAD, (0,), (299, (1,)), port=1)
        for index in range(300):
            code.put(index * index)
        code.store_backwards(299, 299)

    result = simulate(built(program(constants))[1], [])
    assert result.output == [index * index for index in reversed(range(300))]
    assert result.ns < 14 * 600


def test_commands_stop_when_the_input_does():
    """Nothing that is read reaches the tile here, so its queue would never fill."""

    def turn(code):
        code.print(code.read())
        code.command(Action.FILL, (0, 0))

    written = program(lambda code: code.loop([], lambda: turn(code)))
    assert_runs(written, built(written)[1], [1, 2, 3], [0])


def test_validation_notices_a_wrong_word_or_channel():
    mapping, image = built(program(lambda code: reverse(code, 4)))
    first, *rest = mapping.program.main.ops
    for wrong in replace(first, args=(first.args[0] + 1,)), Op(Kind.OUT, first.args, port="tile0.3"):
        meant = replace(mapping.program, main=replace(mapping.program.main, ops=(wrong, *rest)))
        assert [it.subject for it in prove(replace(mapping, program=meant), image) if it.doubt] == [
            "messages"
        ]


def random_steps(code, chance, depth=0):
    for _ in range(chance.randint(1, 3)):
        last = chance.choice([0, 3, 17]) if chance.random() < 0.6 else code.value(Kind.AND, code.read(), 3)
        match chance.randrange(7 if depth < 2 else 5):
            case 0:
                code.load(chance.randrange(8), last, chance.choice([1, 7]))
            case 1:
                code.store_backwards(17, last)
            case 2:
                for _ in range(chance.choice([1, 12])):
                    code.command(Action.FILL, (chance.randrange(4), chance.choice([last, 5, 9])))
                code.command(Action.EMIT, (0,), port=4)
                code.print(relu(code, code.get(4)))
            case 3:
                code.command(Action.STORE, (last,), port=OUT_OF)
                code.get()
            case 4:
                code.command(Action.LOAD, (last,), port=3)
                code.put(chance.randrange(99), 3)
            case 5:
                code.times(chance.choice([1, last]), lambda: random_steps(code, chance, depth + 1))
            case 6:
                arm = lambda: random_steps(code, chance, depth + 1)  # noqa: E731
                code.branch(Test.NEGATIVE, code.read(), arm, chance.choice([arm, lambda: None]))


def random_program(seed):
    def whole(code):
        chance = random.Random(seed)
        code.load(0, 31)
        code.command(Action.FILL, (0, 0), (3, (1, 1)))
        if seed % 2:
            code.loop([], lambda: code.print(code.read()) or random_steps(code, chance))
        else:
            random_steps(code, chance)

    return program(whole)


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_on_cut_off_input(seed):
    written = random_program(seed)
    _, image = built(written, goal=["time", "time", "energy", "cores"][seed // 2 % 4])
    assert_runs(written, image, WORDS if seed % 2 else WORDS * 9, [0, 31, 32, 33, 35, 50])


def test_the_forecast_knows_how_small_a_count_must_be():
    source = """void main() {
      int n = in(); assume(n >= 1 && n <= 11);
      if (n < 2) { for (int i = 0; i < n; i++) out(in()); } else for (int i = 0; i < n; i++) out(-in());
    }"""
    form = with_likely_counts(to_words(parse_program(source), Schedule()))
    assert [costs.turns(op) for op in form.walk() if op.kind is Kind.REPEAT][-1] == pytest.approx(
        6.5, abs=0.5
    )
