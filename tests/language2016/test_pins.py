"""The ops that the pin and delay built-ins become."""

import pytest

from chlorophyll.ir import PIN_KINDS, WORD, Kind
from chlorophyll.source import CompileError
from simulator.chip import Chip, Role
from tests.language2016.running import OLD, kinds, lower, optimised


def actions(text, **options):
    ops = optimised(text, **options).walk()
    return [(op.kind, *op.args) for op in ops if op.kind in PIN_KINDS]


WRITES = {
    "715, SOURCE": (715, 0x30000),
    "715, IMPED, WAKEUP_LOW": (715, 0x800),
    "708, SINK, WEAK_PULLDOWN": (708, 0x20001),
    "008, 0, 1, 2, 3, WAKEUP_HIGH": (8, 0x39),
    "709, 3, WAKEUP_LOW": (709, 0x956),
}


@pytest.mark.parametrize("arguments", WRITES)
def test_set_io(arguments):
    node, word = WRITES[arguments]
    assert actions(f"set_io({arguments});") == [(Kind.PIN_WRITE, node, WORD.wrap(word))]


def test_times_become_turns():
    assert (
        actions("delay_ns(417, 1000, 1.8);") == actions("delay_us(417, 1, 1.8);") == [(Kind.DELAY, 417, 416)]
    )
    assert actions("delay_ns(417, 500000, 1.8);", file=OLD) == actions("delay_ms(417, 0.5, 1.8);")


def test_a_long_delay_is_a_loop():
    program = optimised("delay_unext(417, 1000000);")
    assert kinds(program, Kind.REPEAT)[0].args == (2,)
    assert [op.args[1] % 2**18 + 1 for op in kinds(program, Kind.DELAY)] == [2**18, 1000001 - 3 * 2**18]


def test_no_action_is_dropped_merged_or_unrolled():
    text = (
        "for (i from 0 to 2) { set_io(715, 3); set_io(715, 3); digital_read(715, 0); digital_wakeup(715); }"
    )
    found = [action[0] for action in actions(text, unroll_words=1000)]
    assert found == [Kind.PIN_WRITE, Kind.PIN_WRITE, Kind.PIN_READ, Kind.PIN_WAIT]


def test_pins_are_those_of_the_chip():
    chip = Chip("tiny", 2, 2, special={101: Role(pins=(17,))})
    assert kinds(lower("set_io(101, LOW);", chip=chip), Kind.PIN_WRITE)[0].args[0] == 101
    with pytest.raises(CompileError, match="tiny has no node 715"):
        lower("set_io(715, LOW);", chip=chip)
