"""Overlap, wiring and the figures of a run."""

from dataclasses import replace
from itertools import islice

import pytest

from simulator.assembler import assemble
from simulator.chip import Chip, load_chip
from simulator.engine.scheduler import advance
from simulator.engine.state import NEVER, ticks
from simulator.profile import show_profile
from simulator.run import simulate
from simulator.tile.description import Tile
from simulator.tile.explain import explain_queue
from tests.tile.bench import DRAIN, EMIT, FILL, LOAD, MULTIPLY, STORE, chip, command, fed, product, run, words


def first(port, count):
    return list(islice(fed(port), count))


def literals(commands):
    """Code that writes the commands to B."""
    return "".join(f"@p !b\n, {word}\n" for word in words(commands))


def test_a_multiply_starts_while_its_load_is_open_and_runs_beside_a_store():
    commands = [
        command(LOAD, (0,), (500, 1), port=1),
        product(8, 8, 8),
        command(STORE, (0,), (200, 1), port=3),
    ]
    load, multiply, store = run(commands, chip(cycle_ps=20_000), profile=True).tiles[0].log
    assert multiply.start_ns == pytest.approx(load.start_ns + 63 * 17 + 5)  # when word 63 is in
    assert store.start_ns < multiply.start_ns < multiply.end_ns < store.end_ns < load.end_ns


def test_a_store_and_a_load_stream_in_place():
    every = (0,), (300, 1)
    commands = [
        command(LOAD, *every, port=2),
        *[command(STORE, *every, port=3), command(LOAD, *every, port=1)] * 2,
    ]
    result = run(commands, profile=True)
    assert result.output == first(2, 300) + first(1, 300)
    _, store, load, _, _ = result.tiles[0].log
    assert store.start_ns < load.start_ns < store.start_ns + 200
    assert store.end_ns < load.end_ns < store.end_ns + 200


def test_a_transfer_that_repeats_holds_a_word_until_its_last_turn():
    commands = [command(LOAD, (0,), (3, 0), (2, 1), port=2), command(STORE, (0,), (2, 1), port=3)]
    assert run(commands).output == [5, 6]


def test_sums_wrap_at_36_bits_and_each_product_is_shifted_alone():
    feeder = {1: "node 1 /b ---u\nboot 3 -1 -131072\n!b !b !b\nr--- ;\n"}
    commands = [
        command(LOAD, (0,), (3, 1), port=1),
        command(MULTIPLY, (0, 0, 0), (2, 0, 0, 0)),  # 2 * 2**34 is the most negative sum
        command(MULTIPLY, (1, 1, 2), (5, 0, 0, 0), shift=1),  # five times -3 >> 1
        command(EMIT, (0,), (2, 1), port=3, wide=True),
        command(EMIT, (0,), port=3, shift=35, wide=True),
    ]
    assert run(commands, cores=feeder).output == [0, -131072, -10, -1, -1, -1]


def test_unset_cells_are_zero_or_junk():
    commands = [command(STORE, (0,), (20, 1), port=3), command(EMIT, (0,), (20, 1), port=3, shift=18)]
    assert run(commands).output == [0] * 40
    assert len(set(run(commands, seed=1).output)) == 40
    assert run(commands, seed=1).output == run(commands, seed=1).output != run(commands, seed=2).output


def test_two_tiles_of_different_sizes_work_apart():
    small = Tile(((0, "up"), (0, "down")), rows=1, columns=1, scratchpad=2, accumulators=1, queue=3)
    large = Tile(((1, "up"), (1, "down")), cycle_ps=1000)
    square = [command(LOAD, (1,), port=1), command(MULTIPLY, (0, 1, 1)), command(EMIT, (0,), port=1)]
    text = f"""node 0 /b ---u /a -d--\nboot 3\n{literals(square)}! @\n@p a! !\n, r---\n--l- ;
               node 1 ( /output left )\n/b ---u /a r---\n{literals(square)}@ @p a!\n, -d--
               ! @\n@p a! !\n, --l-\n--l- ;"""
    result = simulate(assemble(text, Chip("pair", 1, 2, tiles=(small, large))), profile=True)
    assert result.output == [81]
    assert [(tile.array_cycles, tile.array_ns, len(tile.log)) for tile in result.tiles] == [
        (1, 2, 3),
        (15, 15, 3),
    ]


@pytest.mark.parametrize(("passes", "writing"), [(10, False), (100_000, True)])
def test_io_shows_a_tile_only_once_its_word_is_ready(passes, writing):
    commands = [product(8, 8, 900), command(EMIT, (0,), port=4)]
    poller = {4: f"node 4\n@p push\n, {passes}\nunext\n@b\nr--- ;\n"}
    assert run(commands, cores=poller).nodes[4].state.t >> 9 & 1 == writing


@pytest.mark.parametrize(("passes", "order"), [(10, [7, 0]), (100_000, [0, 7])])
def test_a_multiport_read_takes_a_tile_and_a_core_in_time_order(passes, order):
    cores = {
        3: f"node 3 /b --l-\nboot 7\n@p push\n, {passes}\nunext\n!b\n-d-- ;\n",
        4: "node 4 /a 60 /b --lu\n@b !+\n@b !+\nr--- ;\n",
    }
    assert (
        run([product(8, 8, 900), command(EMIT, (0,), port=4)], cores=cores).nodes[4].state.ram[60:62] == order
    )


def test_the_shipped_chip_runs_commands():
    text = f"""node 317 /b --l-\n{literals([command(LOAD, (9,), port=6), command(STORE, (9,), port=7)])}r--- ;
               node 17 ( /input up )\n/a ---u /b --l-\n@ !b\nr--- ;
               node 717 ( /output up )\n/a ---u /b --l-\n@b !\nr--- ;"""
    assert simulate(assemble(text, load_chip("ga144-mx")), [-5]).output == [-5]


WORK = [
    command(LOAD, (0,), (64, 1), port=1),
    command(FILL, (0, 0), (20, 1, 1)),
    product(8, 8, 8),
    command(DRAIN, (0, 100), (64, 1, 1)),
    command(STORE, (100,), (10, 1), port=3),
]


def test_figures_and_energy():
    result = run(WORK)
    (tile,) = result.tiles
    assert (tile.commands, tile.products, tile.array_cycles, tile.array_ns, tile.mover_ns) == (
        5,
        512,
        22,
        44,
        22,
    )
    assert [(port.words, port.busy_ns) for port in tile.ports] == [
        (36, 180),
        (64, 320),
        (0, 0),
        (10, 50),
        (0, 0),
    ]
    assert tile.pj == pytest.approx(512 * 30 + 22 * 64 * 1.5 + (110 + 84) * 20 + result.end_ns * 0.02)
    assert result.pj == pytest.approx(tile.pj + sum(core.pj for core in result.nodes.values()))
    assert tile.log == []


def test_a_profile_shows_the_tile_and_changes_nothing():
    result = run(WORK, profile=True)
    plain = replace(result, profile=None, timeline=None, tiles=[replace(result.tiles[0], log=[])])
    assert plain == run(WORK)
    assert [each.unit for each in result.tiles[0].log] == ["port 1", "mover", "array", "mover", "port 3"]
    assert result.tiles[0].log[1].text == "fill sum[i] = word[i] for i<20"
    assert result.profile.cores[3].waits[0].on == "tile 0 port 3"
    assert "tile 0 array" in show_profile(result.profile, result.end_ns)
    for name, steps in result.timeline.units.items():
        assert sum(steps) == pytest.approx(result.profile.units[name])


@pytest.mark.parametrize(("loaded", "depth", "most"), [(2000, 8, 1), (64, 2000, "tile 0 port 3")])
def test_the_critical_path_leads_through_the_tile(loaded, depth, most):
    commands = [
        command(LOAD, (loaded - 1,), (loaded, -1), port=1),
        product(8, 8, depth),
        command(EMIT, (0,), port=3),
    ]
    result = run(commands, profile=True)
    shares = {
        name: core.critical_ns for name, core in result.profile.cores.items()
    } | result.profile.critical_units
    assert sum(shares.values()) == pytest.approx(result.end_ns)
    assert shares[most] > 0.6 * result.end_ns


def test_the_critical_path_survives_work_that_is_put_off():
    """The later products start in a later stretch than the word that they waited for."""
    load, emit = command(LOAD, (1999,), (2000, -1), port=1), command(EMIT, (0,), port=3)
    profile = run([load, *[product(8, 8, 200)] * 3, emit], profile=True).profile
    assert profile.cores[1].critical_ns > 0.6 * profile.critical_ns


def test_the_timeline_places_the_arrays_work():
    result = run([product(8, 8, 2000), command(DRAIN, (0, 0), (64, 1, 1), (99, 0, 0))] * 3, profile=True)
    step, busy = result.timeline.step_ns, result.timeline.units["tile 0 array"]
    spans = [(each.start_ns, each.end_ns) for each in result.tiles[0].log if each.unit == "array"]
    assert (len(busy) - 1) * step < result.end_ns <= len(busy) * step <= 256 * step
    for index, ns in enumerate(busy):
        overlaps = [min(end, (index + 1) * step) - max(start, index * step) for start, end in spans]
        assert ns == pytest.approx(sum(max(overlap, 0) for overlap in overlaps))


def test_a_run_ends_when_the_array_does_unless_it_is_cut_short():
    commands = [product(8, 8, 2000), product(8, 8, 2000)]
    assert run([*commands, command(EMIT, (0,), port=3)], until_ns=1000).tiles[0].ports[3].awaits == []
    whole, cut = run(commands, profile=True), run(commands, profile=True, until_ns=1000)
    assert whole.end_ns == whole.tiles[0].log[1].end_ns > 8000
    assert (cut.end_ns, cut.tiles[0].log[1].start_ns) == (1000, None)


def test_the_queue_as_a_debugger_sees_it():
    commands = [product(8, 8, 2000), command(EMIT, (3,), port=3), command(FILL, (0, 0))]
    seen = []

    def drive(machine, ledger, horizon, reach):
        advance(machine, ledger, ticks(1000), ticks(1000))
        seen.extend(explain_queue(machine.tiles, 0, ticks(1000)))
        return ticks(1000) if seen else NEVER

    assert run(commands, drive=drive).end_ns == 1000
    assert [line.split("`, ")[1] for line in seen] == ["runs until 4,266.0 ns", "is at sum[3]", "waits"]
