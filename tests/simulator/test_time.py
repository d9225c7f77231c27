from dataclasses import replace

import pytest

from simulator.assembler import assemble
from simulator.chip import Chip, Power
from simulator.isa import OPCODES, Timing
from simulator.run import simulate

HALT = "r--- ;"
PIPELINE = """
node 0 ( /input left )
/a --l- /b r---
: loop @ !b loop ;
node 1 ( /output up )
/a r--- /b ---u
: loop @ 2* !b .
loop ;
"""


def busy_ns(code, chip=None):
    """Running time, less the final jump to a quiet port."""
    core = simulate(assemble(f"node 404 /a 63\n{code}\n{HALT}", chip)).nodes[404]
    return round(core.busy_ns - 5.2, 3)


@pytest.mark.parametrize(
    ("word", "ns"),
    [
        ("dup dup dup dup", 6.8),
        ("@ . . .", 10.4),
        (". @", 11.4),
        (". . !", 12.4),
        ("@ @ @ .", 19.6),
        (". . unext", 9.8),
    ],
)
def test_one_word(word, ns):
    assert busy_ns(word) == ns
    assert Timing().of_word([OPCODES[name] for name in word.split()]) == round(ns * 1000)


@pytest.mark.parametrize(
    ("code", "ns"),
    [
        (". . . @p\n, 1", 13.5),
        ("dup if: end\n: end", 6.6),
        ("boot 1\ndup if: end\n: end", 6.6),
        ("@b", 3.5 + 3 * 1.4 + 1.2),
        ("boot 17\npush\n+* unext", 6.8 + 18 * 3.8 + 2 * 1.4 + 2.2),
        ("boot 999\npush\n+* unext", 6.8 + 1000 * 3.8 + 2 * 1.4 + 2.2),
        ("boot 99999\npush\n: again next: again", 6.8 + 100_000 * 5.2),
    ],
)
def test_longer_code(code, ns):
    assert busy_ns(code) == pytest.approx(ns)


def test_a_transfer_starts_when_both_sides_are_ready():
    image = assemble(PIPELINE)
    first = simulate(image, [3])
    assert (first.output, first.ns) == ([6], 5 + 5 + 1.4 + 5)
    period = 5 + 1.4 + 5 + 1.4 + 3.2 + 5.2  # of the slower core
    many = simulate(image, range(-25_000, 25_000))
    assert many.output == list(range(-50_000, 50_000, 2))
    assert many.ns == pytest.approx(first.ns + 49_999 * period, abs=1e-6)
    assert many.opcodes == 50_000 * (3 + 5)


def test_a_fetch_from_a_port_costs_a_transfer():
    result = simulate(assemble(f"node 0 /b r---\n@p !b\ndup\n{HALT}\nnode 1 /p r---"))
    assert result.nodes[1].busy_ns == 5 + 6.8
    assert result.nodes[1].opcodes == 4


def test_energy():
    result = simulate(assemble(f"node 0\nboot 9\npush\nunext\n{HALT}\nnode 1 /p r---"))
    running = 6.8 + 3 * 1.4 + 1.2 + 5.2
    assert result.end_ns == pytest.approx(running + 10 * 2.4)
    asleep = result.end_ns * 90e-6
    assert result.nodes[0].pj == pytest.approx(running * 4.5 + 10 * 6.1)
    assert result.nodes[1].pj == pytest.approx(asleep)
    assert result.pj == pytest.approx(result.nodes[0].pj + 143 * asleep)


def test_times_and_power_come_from_the_chip():
    timing = Timing(alu=1000, memory=3000, branch=4000, io=2000, port=7000, fetch=(100, 200, 300, 400))
    chip = Chip("small", 1, 2, timing, Power(running_mw=2, asleep_nw=0))
    result = simulate(assemble(f"node 0 ( /output down )\n/a -d--\n@b @p !\n, 5\n{HALT}", chip))
    assert (result.output, result.ns, result.end_ns) == ([5], 12, 17.3)
    assert result.pj == pytest.approx(2 * 17.3)


def test_a_seed_changes_speeds_and_unset_state_only():
    image = assemble(PIPELINE)
    runs = [simulate(image, range(50), seed=seed) for seed in range(8)]
    assert all(run.output == list(range(0, 100, 2)) for run in runs)
    assert len({run.ns for run in runs}) > 4
    assert simulate(image, range(50), seed=3) == runs[3]

    image = assemble("node 0 /p r---\nboot 7\n, 9")
    state = simulate(image, seed=1).nodes[0].state
    assert (state.t, state.ram[0], state.b) == (7, 9, 0x15D)
    assert all([state.s, state.r, state.a, *state.data_stack, *state.return_stack, *state.ram])
    assert {simulate(image, seed=seed).nodes[0].state.carry for seed in range(8)} == {0, 1}
    preset = replace(image, nodes={0: replace(image.nodes[0], a=0)})
    assert simulate(preset, seed=1).nodes[0].state.a == 0
