"""Nothing that the mapper adds may stretch a delay."""

from itertools import pairwise

import pytest

from simulator.pins import PinChange
from simulator.run import simulate
from tests.mapping.building import compiled

WORK = "int work(int x) { for (int i = 0; i < 4; i++) x = x * x + i; return x; }\n"
BLINK = "set_io(417, HIGH); delay_unext(417, 999); set_io(417, LOW); delay_unext(417, 999);"
DELAY_NS = 1000 * 2.4
SERIAL = """void send(int byte) {
  int frame = (byte & 255) << 1 | 512;
  for (int i = 0; i < 10; i++) {
    if (frame & 1) set_io(600, HIGH); else set_io(600, LOW);
    frame >>= 1;
    delay_unext(600, 999);
  }
}
"""


def edges(source, words, goal, **options):
    built = compiled(source, goal=goal)
    return built, simulate(built.image, words, **options)


@pytest.mark.parametrize("goal", ["time", "cores"])
def test_a_blink_keeps_its_period_beside_other_work(goal):
    source = WORK + f"void main() {{ while (1) {{ {BLINK} out(work(in())); }} }}"
    built, result = edges(source, list(range(10)), goal)
    gaps = [b.ns - a.ns for a, b in pairwise(result.pins)]
    assert len(result.output) == 10 and len(gaps) == 21
    assert all(DELAY_NS <= gap <= DELAY_NS + 80 for gap in gaps)
    assert built.mapping.cores[417].role == "pins"
    assert not any(op.kind.name == "MULSTEP" for op in built.mapping.cores[417].body.walk())


@pytest.mark.parametrize("goal", ["time", "cores"])
def test_a_serial_line_keeps_its_bit_time_beside_other_work(goal):
    source = WORK + SERIAL + "void main() { while (1) { int x = in(); send(x); out(work(work(x))); } }"
    _, result = edges(source, [0x55] * 3, goal)
    assert [change.level for change in result.pins] == [0, 1] * 15
    for start in range(0, 30, 10):
        gaps = [b.ns - a.ns for a, b in pairwise(result.pins[start : start + 10])]
        assert all(DELAY_NS <= gap <= DELAY_NS + 80 for gap in gaps)


def test_a_program_sleeps_until_its_pin_rises():
    source = "void main() { set_io(417, IMPED); digital_wakeup(417); out(digital_read(417, 0) < 0); }"
    _, result = edges(source, [], "time", pins=[PinChange(0, 417, 17, 0), PinChange(9000, 417, 17, 1)])
    assert result.output == [1] and 9000 < result.ns < 9300
