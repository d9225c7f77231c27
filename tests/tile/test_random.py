"""Random commands that crowd a tiny tile, against a reference that does them one at a time."""

import random
from collections import deque

import pytest

from simulator import run as running
from simulator.errors import Fault
from simulator.isa import MASK
from simulator.tile.commands import decode
from simulator.tile.model import TileModel
from tests.tile.bench import (
    LOAD,
    chip,
    fed,
    random_commands,
    reference_times,
    reference_values,
    run,
    turns,
    words,
)


def case(seed):
    chance = random.Random(seed)
    queue, cycle = chance.choice((1, 2, 3, 6, 64)), chance.choice((500, 2000, 30000))
    on = chip(rows=2, columns=3, scratchpad=24, accumulators=12, lanes=2, queue=queue, cycle_ps=cycle)
    return on, random_commands(chance, on.tiles[0], 40)


@pytest.mark.parametrize("seed", range(25))
def test_values_are_those_of_one_command_at_a_time_at_any_speed(seed):
    on, commands = case(seed)
    sent = reference_values(commands)
    for speeds in None, seed:
        result = run(commands, on, seed=speeds)
        assert result.output == sent[3]
        assert result.nodes[4].state.t == sum(sent[4]) & MASK


@pytest.mark.parametrize("seed", range(25))
def test_each_command_starts_as_soon_as_its_cells_its_unit_and_the_queue_allow(seed, monkeypatch):
    on, commands = case(seed)
    expected = reference_times(commands, on.tiles[0])
    log = run(commands, on, profile=True).tiles[0].log
    assert [tuple(round(ns * 1000) for ns in (c.issued_ns, c.start_ns, c.end_ns)) for c in log] == expected
    for stretch in 3, 1 << 16:
        monkeypatch.setattr(running, "LONGEST_STRETCH", stretch if seed % 5 == 0 else 1 << 16)
        assert run(commands, on).ns == (expected[-1][2] + 5000) / 1000


@pytest.mark.parametrize("seed", range(25))
def test_a_run_that_is_cut_short_has_the_output_so_far(seed):
    on, commands = case(seed)
    whole, chance = run(commands, on), random.Random(seed)
    for until in (chance.uniform(0, whole.end_ns) for _ in range(4)):
        cut = run(commands, on, until_ns=until)
        assert cut.output == whole.output[: len(cut.output)]
        assert cut.end_ns == pytest.approx(until)


@pytest.mark.parametrize("seed", range(12))
def test_the_untimed_model_agrees_in_any_order_that_does_not_block(seed):
    on, commands = case(seed)
    chance, model, sent = random.Random(seed), TileModel(on.tiles[0], seed), reference_values(commands)
    left = {0: deque(words(commands)), 3: deque(sent[3]), 4: deque(sent[4])}
    for port in 1, 2:
        count = sum(len(list(turns(each))) for each in commands if each.action == LOAD and each.port == port)
        left[port] = deque(word for _, word in zip(range(count), fed(port), strict=False))

    def moves(port):
        try:
            if port < 3:
                model.write(port, left[port][0])
            else:
                assert model.read(port) == left[port][0]
        except Fault as fault:
            assert "would block for ever" in str(fault)
            return False
        left[port].popleft()
        return True

    while ports := [port for port in left if left[port]]:
        assert any(moves(port) for port in chance.sample(ports, len(ports)))


def test_commands_decode_from_their_words():
    for each in case(0)[1]:
        assert decode(each.words) == decode([word & MASK for word in each.words]) == each
