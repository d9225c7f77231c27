import random

import pytest

from simulator import run
from simulator.assembler import assemble
from simulator.chip import Chip, load_chip
from simulator.errors import Fault
from simulator.image import Image
from simulator.pins import PinChange, parse_pins, show_pins
from simulator.result import RunFault
from simulator.run import simulate

HALT = "\n-d-- ;"
LOW, HIGH, WAKE_ON_LOW = 0x20000, 0x30000, 0x800
PIN_BITS = 0x2002A


def delay(passes):
    return f"@p push\n, {passes}\nunext\n"


def write(word):
    return f"@p !b\n, {word}\n"


def with_pins(text, pins="", **options):
    image = assemble(text)
    return simulate(image, pins=parse_pins(pins, image.chip), **options)


def blink(passes):
    return f"node 600\n: loop {write(HIGH)}{delay(passes)}{write(LOW)}{delay(passes)}loop ;\n"


@pytest.mark.parametrize(
    ("node", "io", "pins", "read"),
    [
        (705, 0x15555, "", 0),
        (705, 0x15555, "0 705 17 1\n0 705 3 1", 0x20008),
        (705, 0x30033, "", 0x20022),
        (705, 0x30002, "0 705 17 0\n0 705 1 1", 0x20000),  # the node's own drive wins
        (705, 0x15555, "0 705 5 1\n9 705 5 z", 0),  # pulled down
        (705, 0x00000, "0 705 5 1\n9 705 5 z", 0x20),  # floating
        (708, 0x15555, "", 0x28),  # it has no pins 5 and 3
        (708, 0x30028, "0 708 1 1", 0x20002),
        (404, 0x15555, "", PIN_BITS),
        (404, 0x20022, "", 0x8),
        (709, 0x15555, "", 0x2A),
        (709, 0x35555, "0 715 17 1", PIN_BITS),
    ],
)
def test_what_io_reads(node, io, pins, read):
    result = with_pins(f"node {node}\n{write(io)}{delay(9)}@b{HALT}", pins)
    assert result.nodes[node].state.t & PIN_BITS == read


@pytest.mark.parametrize("seed", range(10))
def test_each_read_sees_the_level_of_its_own_time(seed):
    chance = random.Random(seed)
    passes = chance.choice([0, 300, 70_000])
    text = f"node 600 /a 20\n: loop {delay(passes)}@b !+ loop ;"
    period = 10.4 + (passes + 1) * 2.4 + 5.4 + 3.5 + 5 + 5.2
    reads = [turn * period - 13.7 for turn in range(1, 31)]
    changes = [PinChange(chance.uniform(0, reads[-1]), 600, 17, chance.randint(0, 1)) for _ in range(40)]
    ram = (
        simulate(assemble(text), pins=changes, until_ns=reads[-1] + 14, max_steps=10**7).nodes[600].state.ram
    )
    changes = [PinChange(-1, 600, 17, 0), *sorted(changes, key=lambda change: change.ns)]
    assert [word >> 17 for word in ram[20:50]] == [
        [c.level for c in changes if c.ns <= ns][-1] for ns in reads
    ]


@pytest.mark.parametrize(
    ("node", "wait", "pin_node"),
    [
        (600, "/a --l-\n@", 600),
        (708, "/a ---u\n@", 708),
        (8, "/a rdlu\n@", 8),
        (717, "/a ---u\n!", 715),
        (117, "/a --l-\n!", 217),
    ],
)
@pytest.mark.parametrize(("io", "woken"), [(0, 2e9), (WAKE_ON_LOW, 1e9)])
def test_a_core_wakes_at_its_level(node, wait, pin_node, io, woken):
    start = 1 if io else 0
    pins = f"0 {pin_node} 17 {start}\n1e9 {pin_node} 17 0\n2e9 {pin_node} 17 1"
    result = with_pins(f"node {node} /io {io} {wait}{HALT}", pins)
    assert result.end_ns == pytest.approx(woken + 15.6, abs=0.001)
    assert result.nodes[node].busy_ns == 15.6


def test_a_pin_already_at_the_level_does_not_wait():
    assert with_pins(f"node 600 /io {WAKE_ON_LOW} /a --l-\n@{HALT}").end_ns == 15.6


def test_a_short_pulse_wakes():
    assert with_pins(f"node 600 /a --l-\n@{HALT}", "100 600 17 1\n100.5 600 17 0").end_ns == 115.6


@pytest.mark.parametrize("code", ["node 600 /a --l-\n!", "node 117 /a --l-\n@", "node 400 /a --l-\n@"])
def test_other_accesses_to_a_missing_port_never_wake(code):
    assert with_pins(f"{code}{HALT}", "0 600 17 1\n0 217 17 1").opcodes == 0


def test_one_node_wakes_those_that_see_its_pin():
    sleepers = "".join(f"node {node} /a ---u\n!{HALT}\n" for node in (709, 717))
    result = with_pins(f"{sleepers}node 715\n{delay(1000)}{write(HIGH)}{HALT}")
    assert [result.nodes[node].opcodes for node in (709, 717)] == [5, 5]
    assert result.pins == [PinChange(2423.2, 715, 17, 1)]


def test_a_stream_takes_the_place_of_the_pin():
    image = assemble(f"node 600 /io {WAKE_ON_LOW} /a --l-\n( /input left )\n@ @{HALT}")
    core = simulate(image, [7]).nodes[600]
    assert (core.state.t, core.opcodes) == (7, 1)


def test_waking_into_port_execution_is_a_fault():
    with pytest.raises(RunFault, match=r"core 600, fetching 0x175, at 50.0 ns: is woken .* would run junk"):
        with_pins("node 600\n--l- ;", "50 600 17 1")


def test_waiting_for_a_pin_is_an_end_but_halting_beside_one_is_not():
    def waits(code):
        image = assemble(f"node 600 /a --l-\n{code}\nnode 601 /a r---\n@").to_table()
        image["nodes"]["600"]["rest"], image["nodes"]["601"]["rest"] = [0x175], []
        return simulate(Image.from_table(image)).nodes[601].wait.ports

    assert waits("@") == ["right"]
    with pytest.raises(RunFault, match="stall: 1 core is"):
        waits("--l- ;")


def test_the_log_has_only_changes():
    text = f"node 708 /io {LOW}\n{write(LOW)}{write(HIGH + 1)}{HALT}\nnode 117\n{write(300 ^ 0x155)}{HALT}"
    assert show_pins(with_pins(f"{text}\nnode 404\n{write(HIGH)}{HALT}").pins) == (
        "0.000 708 17 0\n0.000 708 1 z\n5.000 117 dac 300\n18.500 708 17 1\n18.500 708 1 pull\n"
    )


@pytest.mark.parametrize(("passes", "until"), [(0, 1e6), (255, 1e5), (1000, 1e6), (262_143, 6e9)])
def test_a_blink_keeps_its_period_until_the_end(passes, until):
    result = with_pins(blink(passes), until_ns=until)
    high = 13.5 + 10.4 + (passes + 1) * 2.4 + 5.4
    times = [5 + edge * high + edge // 2 * 5.2 for edge in range(int(until / high) + 1)]
    assert [change.ns for change in result.pins] == pytest.approx(
        [ns for ns in times if ns < until], abs=0.01
    )
    assert [change.level for change in result.pins[:3]] == [1, 0, 1]
    assert result.end_ns == until


def test_until_hides_what_comes_later():
    text = f"node 0 ( /output up )\n/b ---u\nboot 1 2\n!b\n{delay(40)}!b\ndup +"
    assert with_pins(text, until_ns=100).output == [2]
    with pytest.raises(RunFault, match="settled"):
        with_pins(text, until_ns=200)


def test_until_stops_inside_a_delay():
    core = with_pins(f"node 0\n{delay(200_000)}{HALT}", until_ns=10.4 + 2400).nodes[0]
    assert (core.state.r, core.busy_ns, core.wait) == (199_000, 2410.4, None)


def test_an_endless_blink_is_cut_off(monkeypatch):
    monkeypatch.setattr(run, "MAX_PIN_WRITES", 100)
    with pytest.raises(RunFault, match=r"limit of 100 writes that change pins, .* --until"):
        with_pins(blink(1))


def test_the_text_form():
    changes = parse_pins("# a comment\r\n\r\n12.5 008 3 z  # another\r\n1e3 600 17 1", load_chip())
    assert changes == [PinChange(12.5, 8, 3, "z"), PinChange(1000, 600, 17, 1)]
    assert parse_pins(show_pins(changes), load_chip()) == changes


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("5 600 17", "expected the four fields NS NODE PIN LEVEL, but found 3"),
        *((f"{ns} 600 17 1", f"'{ns}' is not a time from 0 to") for ns in ("5us", "-1", "nan", "1e14")),
        ("5 618 17 1", "expected a node of ga144"),
        ("5 708 0 1", "node 708 has no pin '0'; its pins are 17, 1"),
        ("5 709 17 1", "node 709 has no pin '17'; it has no digital pins, but sees pin 17 of node 715"),
        ("5 600 17 high", "'high' is not a level: give 0, 1 or z"),
    ],
)
def test_bad_lines(line, cause):
    with pytest.raises(Fault, match=f"^f:2: {cause}"):
        parse_pins(f"0 600 17 1\n{line}", load_chip(), "f")


def test_a_chip_says_whose_pin_a_node_sees():
    table = {"name": "c", "rows": 2, "columns": 2, "nodes": {"0": {"pins": [17]}, "1": {"sees": 0}}}
    chip = Chip.from_table(table, "c")
    assert Chip.from_table(chip.to_table(), "c") == chip
    assert [chip.wake_port(node) for node in (0, 1, 100)] == ["up", "up", None]
    with pytest.raises(Fault, match=r"c: nodes\.1\.sees"):
        Chip.from_table(table | {"nodes": {"1": {"sees": 0}}}, "c")
