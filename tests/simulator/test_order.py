"""Cores are simulated out of time order, which a multiport access or a read of `io` must not show."""

import random

import pytest

from simulator.assembler import assemble
from simulator.run import simulate

DELAYS = [0, 1, 5, 200, 70_000, 200_000]  # the longest span several of the scheduler's stretches


def delay(passes):
    return f"@p push\n, {passes}\nunext\n"


@pytest.mark.parametrize("seed", range(20))
def test_a_multiport_read_takes_words_in_time_order(seed):
    ports = {100: "r---", 102: "--l-", 1: "-d--", 201: "---u"}  # the way to 101
    delays = dict(zip(ports, random.Random(seed).sample([0, 30, 200, 500, 70_000, 200_000], 4), strict=True))
    text = "node 101 /a 60 /b rdlu\n@b !+\n@b !+\n@b !+\n@b !+\nr--- ;\n"
    for name, port in ports.items():
        text += f"node {name} /b {port}\nboot {name}\n{delay(delays[name])}!b\n{port} ;\n"
    assert simulate(assemble(text)).nodes[101].state.ram[60:] == sorted(delays, key=delays.get)


@pytest.mark.parametrize("mine", DELAYS)
@pytest.mark.parametrize("theirs", DELAYS)
def test_io_shows_who_is_waiting_at_that_moment(mine, theirs):
    def status(me, writer):
        text = f"node {me}\n{delay(mine)}@b\n---u ;\nnode {writer} /b r---\n{delay(theirs)}!b"
        return simulate(assemble(text)).nodes[me].state.t

    quiet, right_is_writing = 0x354AA, 1 << 15
    assert status(0, 1) == quiet | right_is_writing * (theirs < mine)
    assert status(1, 0) == quiet | right_is_writing * (theirs <= mine)  # a tie goes to the lower node


@pytest.mark.parametrize(
    ("writer", "east", "north", "reached"),
    [
        (50, 0, 9, [1, 100]),
        (50, 0, 99, [1]),
        (50, 99, 0, [100]),
        (0, 50, 99, [1]),
        (0, 200_000, 70_000, [100]),
    ],
)
def test_a_multiport_write_reaches_only_those_reading_by_then(writer, east, north, reached):
    text = f"""node 0 /b rd--\nboot 7\n{delay(writer)}!b\n---u ;
               node 1 /b r---\n{delay(east)}@b\nr--- ;
               node 100 /b -d--\n{delay(north)}@b\n-d-- ;"""
    cores = simulate(assemble(text)).nodes
    assert [name for name in (1, 100) if cores[name].state.t == 7] == reached


def test_polling_ends_when_the_neighbour_arrives():
    text = f"""node 0 ( /output left )\n/a r---\n: poll @b 2* 2* .\n-if: poll\n@ @p a! .\n, --l-\n!\n---u ;
               node 1 /b r---\nboot 42\n{delay(100_000)}!b\n---u ;"""
    result = simulate(assemble(text))
    assert result.output == [42]
    assert 240_000 < result.ns < 240_100
