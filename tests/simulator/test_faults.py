from dataclasses import replace

import pytest

from simulator import run
from simulator.assembler import assemble
from simulator.image import Stream
from simulator.isa import OPCODES, Opcode, encode
from simulator.result import RunFault
from simulator.run import simulate


def fault(text, words=(), **options):
    with pytest.raises(RunFault) as caught:
        simulate(assemble(text), words, **options)
    return caught.value


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("dup +", "core 0, word 0x000 slot 1, at 1.4 ns: runs `+` or `+*` before the carry has settled"),
        (". +* +*", "word 0x000 slot 2, at 2.8 ns: runs `+` or `+*` before"),
        (". . . dup\n+", "word 0x001 slot 0, at 6.8 ns: runs `+` or `+*` before"),
        ("jump 0x201\n+", "word 0x201 slot 0, at 5.2 ns: runs `+` or `+*` before"),
        ("jump 0x201\n. +*", "runs `+*` in extended arithmetic mode"),
        ("call 0xb0", "core 0, fetching 0x0b0, at 5.2 ns: reads ROM address 0x0b0; give this node's ROM"),
        ("/a 0x80\n@", "reads ROM address 0x080"),
        ("/a 0xc1\n!", "writes to ROM address 0x0c1"),
        ("/a 0x141\n@", "uses address 0x141, which is neither a port nor `io`"),
        ("/a 0x155\n!", "uses address 0x155"),
        (
            "/a r---\n. !",
            "slot 1, at 1.4 ns: writes to unprogrammed core 1, which would run the word as code",
        ),
        ("/a rd--\n!", "writes to unprogrammed core 1 and 100"),
        ("/a rd--\n. @\nnode 1 /a r---\n!\nnode 100 /a -d--\n!", "more than one neighbour is writing"),
    ],
)
def test_fault_names_the_place_and_the_cause(code, message):
    assert message in str(fault(f"node 0\n{code}"))


@pytest.mark.parametrize(
    "code",
    ["+", "dup . +", "dup dup dup +", "dup\n+", "dup unext +", "dup jump 1\n+", "boot 3\npush\n+* unext"],
)
def test_settled_adds_pass(code):
    assert simulate(assemble(f"node 0\n{code}\nr--- ;")).nodes[0].state.p == 0x1D5


def test_code_from_a_port_must_settle_too():
    text = "node 0 /b r---\n@p !b @p .\n. . . dup\n+\n!b\nr--- ;\nnode 1 /p r---"
    assert "core 1, word 0x1d5 slot 0" in str(fault(text))


def test_the_earliest_fault_is_reported_with_the_output_before_it():
    text = """node 0 ( /output left )\n/b --l-\n: loop dup !b loop ;
              node 5\nboot 200\npush\nunext\ndup +
              node 9\nboot 100\npush\nunext\ndup +
              node 11\nboot 300\npush\nunext\ndup +"""
    found = fault(text)
    assert "core 9, word 0x002 slot 1, at 256.0 ns" in str(found)
    assert len(found.result.output) == 22  # one is offered at 1.4 ns, then one every 11.6


def test_rom():
    rom = {0: [encode([OPCODES["2*"], Opcode.RETURN])] * 64}
    assert simulate(assemble("node 0\nboot 4\ncall 0xff\nr--- ;"), rom=rom).nodes[0].state.t == 8
    assert "core 1, fetching 0x080" in str(fault("node 1\ncall 0x80", rom=rom))
    assert "writes to ROM" in str(fault("node 0 /a 0x80\n!", rom=rom))


@pytest.mark.parametrize(
    "spin", [": loop loop ;", ".\n" * 64, ": loop @b loop ;", ": loop @p push\n, -1\nunext\nloop ;"]
)
def test_step_limit_keeps_the_output_of_other_cores(spin):
    text = f"node 0 ( /output left )\n/b --l-\nboot 5\n!b\nr--- ;\nnode 9\n{spin}"
    found = fault(text, max_steps=100_000)
    assert "passed its limit of 100,000 opcodes; the busiest core is 9" in str(found)
    assert found.result.output == [5]
    assert found.result.opcodes < 101_000


def test_step_limit_is_exact():
    assert simulate(assemble("node 0\n.\nr--- ;"), max_steps=5).opcodes == 5
    assert "limit of 4 opcodes" in str(fault("node 0\n.\nr--- ;", max_steps=4))


def test_endless_output_is_cut_off(monkeypatch):
    monkeypatch.setattr(run, "MAX_OUTPUT", 1000)
    assert "limit of 1,000 output words" in str(fault("node 0 ( /output left )\n/b --l-\n: loop !b loop ;"))


def test_stall_with_a_cycle():
    text = """node 0 /b r--- ( /rest )\n@b
              node 1 /b -d-- ( /rest )\n!b
              node 2 /b --l- ( /rest )\n@b
              node 100 /b -d-- ( /rest )\n@b
              node 101 /b r---\n@b"""
    assert str(fault(text)).splitlines() == [
        "stall: 4 cores are asleep with work left to do",
        "  core 0 at P=0x001 waits to read `right` (core 1)",
        "  core 1 at P=0x001 waits to write `down` (core 101, at rest)",
        "  core 101 at P=0x001 waits to read `right` (core 100)",
        "  core 100 at P=0x001 waits to read `down` (core 0)",
        "  core 2 at P=0x001 waits to read `left` (core 1)",
        "  cycle: 0 waits on 1 waits on 101 waits on 100 waits on 0",
    ]


@pytest.mark.parametrize(
    ("setup", "waits"),
    [
        ("/b r---\n@b", "read `right` (core 1, unprogrammed)"),
        ("/b ---u\n!b", "write `up` (not connected)"),
        ("/b --l- ( /input left )\n!b", "write `left` (the input stream)"),
        ("/b --lu ( /output up )\n@b", "read `left` (not connected) or `up` (the output stream)"),
    ],
)
def test_stall_with_no_cycle(setup, waits):
    assert str(fault(f"node 0 ( /rest r--- )\n{setup}")).splitlines()[1:] == [
        f"  core 0 at P=0x001 waits to {waits}"
    ]


def test_a_long_stall_report_is_shortened():
    text = "".join(
        f"node {row * 100 + column} /p r--- ( /rest )\n" for row in range(2) for column in range(18)
    )
    assert "  and 16 more" in str(fault(text))


CHAIN = """node 0 ( /input left ) ( /rest ---u )\n/b --l-\n@b\n---u ;
           node 1 /b r---\n@b
           node 2 /b --l- ( /rest )\n!b"""


def test_waiting_for_input_that_has_run_out_is_an_end():
    assert simulate(assemble(CHAIN)).nodes[2].wait.ports == ["left"]


def test_waiting_on_a_core_that_has_finished_is_a_stall():
    assert "core 2 at P=0x001 waits to write `left` (core 1, at rest)" in str(fault(CHAIN, [1]))


def test_running_out_of_input_does_not_excuse_other_cores():
    assert "1 core is asleep" in str(fault(f"{CHAIN}\nnode 9 /p r--- ( /rest -d-- )"))


def test_resting_is_an_end():
    text = "node 0 ( /rest r--- )\njump 0x3d5\nnode 1 /p r--- ( /rest r--- )\nnode 2 /b r---\n@b"
    assert simulate(assemble(text), [1, 2]).output == []
    assert simulate(assemble("")).opcodes == 0


def test_a_stream_may_stand_in_for_an_unprogrammed_serial_node():
    image = assemble("node 608 /b -d--\nboot 7\n!b\nr--- ;")
    assert simulate(replace(image, output=Stream(608, "down"))).output == [7]
