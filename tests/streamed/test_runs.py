"""Flat code through the banks alone, with branches and labels falling in every slot."""

import pytest

from chlorophyll.f18a.code import Instruction
from chlorophyll.mapping.handwritten import Ram, parse
from chlorophyll.mapping.result import Core, Mapping, port_to
from chlorophyll.mapping.streamed.banks import fill_banks
from chlorophyll.mapping.streamed.runs import count_references, routines
from chlorophyll.mapping.streamed.traces import find_heats, split
from simulator.image import Stream
from simulator.isa import PORTS, Opcode
from tests.streamed.running import GA144, run

STREAM = Stream(0, "up")


def stream(text, words, by_heat=False):
    code = [*parse(f"start: @p io b! {text}", io=PORTS[STREAM.port], one=1, two=2), Instruction(Opcode.JUMP)]
    traces = split(code, find_heats(code, {}), by_heat)
    chain = fill_banks(traces, count_references(code), dense=not by_heat)
    ports = [port_to(GA144, node + 1, node) for node in range(len(chain.banks))]
    ram, port = Ram(), PORTS[ports[0]]
    banks = chain.cores(ports, code[0], ram.add_code(routines(port)))
    cores = [Core("executor", ram.core(p=port, rest=port)), *(Core("code bank", bank) for bank in banks)]
    return run(Mapping("streamed", dict(enumerate(cores)), STREAM, STREAM), words)


@pytest.mark.parametrize("before", range(4))
@pytest.mark.parametrize("inside", [0, 1, 2, 3, 7, 230, 500])
def test_a_branch_forward_passes_over_any_length(before, inside):
    text = f"again: @b {'. ' * before} -if past {'- ' * (2 * inside + 1)} past: !b jump again"
    assert stream(text, [5, -5, 0]) == [5, 4, 0]


@pytest.mark.parametrize("by_heat", [False, True])
@pytest.mark.parametrize("before", range(4))
@pytest.mark.parametrize("inside", range(4))
def test_a_loop_is_entered_and_left_in_any_slot(before, inside, by_heat):
    text = f"@p two push @b dup {'. ' * before} loop: + dup {'. ' * inside} next loop !b"
    assert stream(text, [3], by_heat) == [24]


@pytest.mark.parametrize("before", range(4))
def test_a_sum_settles_after_a_jump(before):
    text = f"@b @p one again: + dup !b @p one {'. ' * before} @b drop jump again"
    assert stream(text, [7, 0, 0]) == [8, 9, 10]


def test_a_branch_keeps_both_registers_and_eight_values():
    start = f"@b a! {'@b ' * 8} if past . past: again: -if far"
    text = f"{start} {'!b ' * 8} a !b stop: @b jump stop far: - jump again"
    assert stream(text, [99, 1, 2, 3, 4, 5, 6, 7, 0]) == [-1, 7, 6, 5, 4, 3, 2, 1, 99]
