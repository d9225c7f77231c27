"""The sentence, on programs that are built to have a certain bottleneck."""

import random
import re

import pytest

from chlorophyll.report.bottleneck import bottleneck
from simulator.assembler import assemble
from simulator.pins import PinChange
from simulator.run import simulate
from tests.tile import bench

EAST = ("r---", "--l-")  # by the parity of the column


def delay(turns):
    return f"@p push . .\n, {turns - 1}\nunext\n"


def pipeline(turns):
    """Stage n takes `turns[n]` for each word."""
    text = ""
    for node, count in enumerate(turns):
        is_last = node == len(turns) - 1
        streams = "( /input left )\n" * (node == 0) + "( /output up )\n" * is_last
        ports = f"/a {EAST[1 - node % 2]} /b {'---u' if is_last else EAST[node % 2]}"
        text += f"node {node}\n{streams}{ports}\n: loop @\n{delay(count)}!b loop ;\n"
    return text


def sentence(text, words=(), chip=None, **options):
    image = assemble(text, chip) if chip else assemble(text)
    result = simulate(image, words, profile=True, **options)
    return bottleneck(image, result.profile, result.end_ns)


@pytest.mark.parametrize("seed", range(5))
def test_the_slowest_stage_of_a_pipeline(seed):
    chance = random.Random(seed)
    turns = [chance.randint(10, 400) for _ in range(6)]
    turns[slow := chance.randrange(6)] = 500
    said = sentence(pipeline(turns), range(200))
    assert re.fullmatch(rf"The bottleneck is core 00{slow}: it runs (9\d|100)% of the time\.", said)


def test_equal_stages_share_it():
    said = sentence(pipeline([20, 500, 20, 500, 500, 20]), range(200))
    assert said.startswith("The bottleneck is shared by 3 cores, each running at least 98% of the time")


def test_one_word_takes_the_stages_in_turn():
    said = sentence(pipeline([20_000, 45_000, 35_000]), [1])
    assert said == "The bottleneck is core 001: it takes 45% of the critical path."


def test_a_long_chain():
    said = sentence(pipeline([9000] * 4 + [19_000] + [9000] * 5), [1])
    assert "a chain of 10 cores" in said and "core 004 has the largest part, 19% of the critical path" in said


def test_the_busiest_core_is_not_it_if_nothing_waits_for_it():
    aside = f"node 300\n{delay(70_000)}r--- ;\n"
    said = sentence(pipeline([60_000, 40_000]) + aside, [1])
    assert said == "The bottleneck is core 000: it takes 60% of the critical path."


def test_nor_is_one_that_runs_on_after_the_output():
    aside = f"node 300\n{delay(170_000)}r--- ;\n"
    said = sentence(pipeline([60_000, 40_000]) + aside, [1])
    assert said == "The bottleneck is core 000: it takes 60% of the critical path."


def test_a_wait_for_a_pin():
    said = sentence("node 600 /b --l-\n@b\nr--- ;\n", pins=[PinChange(100_000, 600, 17, 1)])
    assert said.startswith("The bottleneck is outside the chip: core 600 waits for its pin for at least 99%")


def test_the_array_of_a_tile():
    commands = [bench.product(32, 32, 400), bench.command(bench.EMIT, (0,), (1, 1), port=3)]
    said = sentence(bench.CORES[0] + bench.CORES[3], bench.words(commands), bench.chip())
    assert re.match(r"The bottleneck is the matrix tile: it takes 9\d% .* tile 0 array, runs 9\d%", said)


def test_a_slow_core_that_feeds_a_tile():
    load = bench.command(bench.LOAD, (0,), (64, 1), port=1)
    commands = [load, bench.product(1, 1, 64), bench.command(bench.EMIT, (0,), (1, 1), port=3)]
    feeder = f"node 1 /b ---u\n: again\n{delay(1000)}dup !b again ;\n"
    said = sentence(bench.CORES[0] + feeder + bench.CORES[3], bench.words(commands), bench.chip())
    assert said.startswith("The bottleneck is core 001: it runs")


def test_nothing_ran():
    assert sentence("") == "Nothing ran."
