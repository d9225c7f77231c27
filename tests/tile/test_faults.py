"""Bad commands and stalls, in a run and in the untimed model."""

from dataclasses import replace

import pytest

from simulator.assembler import assemble
from simulator.errors import Fault
from simulator.result import RunFault
from simulator.run import simulate
from simulator.tile.commands import Command, Loop
from simulator.tile.listing import show_command
from simulator.tile.model import TileModel
from tests.tile.bench import (
    CORES,
    DRAIN,
    EMIT,
    FILL,
    LOAD,
    MULTIPLY,
    STORE,
    chip,
    command,
    product,
    run,
    words,
)

HUGE = 1 << 18
BAD = [
    ([0], "`0x00000`, has the unknown action 0"),
    ([-1], "`0x3ffff`, has the unknown action 7"),
    (
        command(LOAD, (0,), port=1, shift=3),
        "has bits set that its action does not use; the header is 0x0810c",
    ),
    (command(FILL, (0, 0), wide=True), "`fill sum[0] = word[0], wide`, has bits set"),
    (command(MULTIPLY, (0, 0, 0), port=1), "has bits set"),
    (command(DRAIN, (0, 0), weight_stationary=True), "has bits set"),
    (command(LOAD, (0,)), "`load word[0] from port 0`, needs a data port, and those are 1 to 4"),
    (command(EMIT, (0,), port=5), "`emit sum[0] to port 5`, needs a data port"),
    (command(DRAIN, (0, 0), shift=36), "`drain word[0] = sum[0] >> 36`, shifts by more than 35"),
    (
        product(1, 1, 1, weight_stationary=True),
        "needs the other dataflow: the tile is only output-stationary",
    ),
    (
        command(STORE, (16380,), (5, 1), port=3),
        "`store word[16380 + i] to port 3 for i<5`, overruns the scratchpad: it reaches word[16384]",
    ),
    (command(LOAD, (3,), (2, 9), (5, -1), port=1), "overruns the scratchpad: it reaches word[-1]"),
    (command(DRAIN, (0, 16383), wide=True), "overruns the scratchpad: it reaches word[16384]"),
    (command(MULTIPLY, (0, 0, -1)), "overruns the scratchpad: it reaches word[262143]"),
    (product(33, 32, 1), "overruns the accumulators: it reaches sum[1055], outside 0 to 1023"),
    (command(MULTIPLY, (0, 0, 0), *[(HUGE, 0, 0, 0)] * 15), "past its limit of 2,000,000,000 steps"),
    (command(LOAD, (0,), *[(1000, 1)] * 15, port=1), "past its limit of 2,000,000,000 steps"),
]


def fault(commands, **options):
    with pytest.raises(RunFault) as caught:
        run(commands, **options)
    return caught.value


@pytest.mark.parametrize(("bad", "message"), BAD)
def test_a_bad_command_is_named_with_its_cause(bad, message):
    on, sent = chip(dataflows=("output",)), [*command(FILL, (0, 0)).words, *getattr(bad, "words", bad)]
    with pytest.raises(RunFault) as timed:
        simulate(assemble(CORES[0], on), [*sent, 0, 0], until_ns=1e6)
    model = TileModel(on.tiles[0])
    for word in sent[:-1]:
        model.write(0, word)
    with pytest.raises(Fault) as untimed:
        model.write(0, sent[-1])
    assert str(timed.value).startswith(f"tile 0, at {15.2 * len(sent) - 5.2:.1f} ns: command 2, ")
    assert message in str(timed.value)
    assert message in str(untimed.value)


def test_output_from_before_a_fault_is_kept():
    caught = fault([command(STORE, (0,), (99, 1), port=3), product(99, 99, 1)])
    assert caught.result.output == [0] * 16


def test_the_step_limit_bounds_a_tiles_work_in_all():
    assert run([product(8, 8, 100)] * 3, max_steps=19_200).tiles[0].products == 19_200
    assert "command 4, " in str(fault([product(8, 8, 100)] * 4, max_steps=19_200))


def restless(commands, cores, on=None, fed=()):
    """Core 0 sends the commands from its RAM. No core may rest but there, unless it is starved."""
    sender = "".join(f"@p !b\n, {word}\n" for word in words(commands))
    image = assemble(f"node 0 /b ---u\n{sender}-d-- ;\n" + "".join(cores), on or chip())
    nodes = {name: replace(node, rest=[0x115]) for name, node in image.nodes.items()}
    return simulate(replace(image, nodes=nodes), fed)


RELAY = "node 1 ( /input down )\n/a -d-- /b ---u\n: again @ !b again ;\n"
SQUARES = [command(LOAD, (0,), (9, 1), port=1), command(MULTIPLY, (0, 5, 5)), command(EMIT, (0,), port=3)]


def test_input_that_ends_within_a_load_is_an_end():
    assert restless(SQUARES, [RELAY, CORES[3]], fed=[1, 2, 3]).output == []
    endless = [command(LOAD, (0,), *[(HUGE, 0)] * 4, port=1), *SQUARES]
    assert restless(endless, [RELAY, CORES[3]], chip(queue=2), fed=[1, 2, 3]).tiles[0].commands == 2


@pytest.mark.parametrize(
    ("commands", "cores", "queue", "lines"),
    [
        (
            [],
            [CORES[3]],
            64,
            ["read `up` (tile 0 port 3, which has no open transfer; it waits for core 0, at rest)"],
        ),
        (
            SQUARES,
            [CORES[3]],
            64,
            [
                "(tile 0 port 3, which is at sum[0] of `emit sum[0] to port 3`, behind `multiply sum[0] += "
                "word[5] * word[5]`; it waits for core 1, unprogrammed)"
            ],
        ),
        (
            [command(LOAD, (4,), port=3)],
            [CORES[3]],
            64,
            ["waits to read `up` (tile 0 port 3, which is at word[4] of `load word[4] from port 3`)"],
        ),
        (
            SQUARES,
            [],
            1,
            ["(tile 0 port 0, which is held up by a full queue; it waits for core 1, unprogrammed)"],
        ),
        (
            [command(LOAD, (0,), port=2), command(STORE, (0,), port=3)],
            ["node 2 /a r--- /b ---u\n@ !b\n", "node 3 /a r--- /b ---u\n@b !\n"],
            64,
            ["stall: 2 cores", "cycle: 2 waits on 3 waits on 2"],
        ),
    ],
)
def test_a_stall_is_traced_through_the_tile(commands, cores, queue, lines):
    with pytest.raises(RunFault) as caught:
        restless(commands, cores, chip(queue=queue))
    for line in lines:
        assert line in str(caught.value)


@pytest.mark.parametrize(
    ("sent", "access", "message"),
    [
        ([], ("write", 1, 5), "a write would block for ever: the tile's port 1 has no open transfer"),
        ([], ("read", 0), "a read would block for ever: the tile's port 0 takes commands"),
        ([], ("read", 5), "the tile has no port 5"),
        (words(SQUARES)[:2], ("read", 0), "port 0 has 2 of a command's 4 words"),
        (words(SQUARES), ("read", 1), "port 1 is at word[0] of `load"),
        (words(SQUARES), ("read", 3), "behind `multiply"),
        (words(SQUARES), ("write", 0, 0), "port 0 is held up by a full queue"),
    ],
)
def test_the_untimed_model_refuses_what_would_block(sent, access, message):
    model = TileModel(chip(queue=3).tiles[0])
    for word in sent:
        model.write(0, word)
    with pytest.raises(Fault) as caught:
        getattr(model, access[0])(*access[1:])
    assert message in str(caught.value)


def test_assembly_names_run_time_values():
    loops = Loop("rows - 1", (8, "width", 0)), Loop("v3", (0, -1, -2))
    assert show_command(Command(MULTIPLY, (0, "v7", 64), loops, shift=4, clear=True)) == (
        "multiply sum[8*i] += word[v7 + width*i - j] * word[64 - 2*j] >> 4, clear for i<(rows - 1)+1, j<v3+1"
    )
