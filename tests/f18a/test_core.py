import subprocess
import sys

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.code import Instruction
from chlorophyll.ir.builder import Builder
from chlorophyll.ir.nodes import WORD, Array, Block, Kind, Test
from chlorophyll.source import Span
from simulator.isa import PORTS, Opcode, decode
from tests.f18a.bench import endless, expected, node_of, run
from tests.f18a.random_cores import STREAM, random_core, random_input


def read(builder):
    return builder.value(Kind.RECV, port=STREAM)


def write(builder, value):
    builder.emit(Kind.SEND, [value], port=STREAM)


def once(body):
    builder = Builder()
    return builder.block(lambda: body(builder))


def text(core):
    words = (decode(word) for address, word in enumerate(core.ram) if address not in core.data)
    return " | ".join(" ".join(opcode.mnemonic for opcode in word) for word in words)


def outputs(block, words, goal="time"):
    core = compile_core(block, "right", goal)
    assert len(core.ram) <= 64
    return list(run(node_of(core), words).output)


def test_a_wire_is_one_word():
    wire = endless(lambda b: b.emit(Kind.SEND, [read(b)], port="up"))
    core = compile_core(wire, "right", "time")
    assert text(core) == "@b ! jump"
    assert (core.p, core.a, core.b, core.rest) == (0, PORTS["up"], PORTS[STREAM], ())


def test_a_core_that_ends_rests_at_its_halt_port():
    assert text(core := compile_core(Block(), "up", "time")) == "jump"
    assert core.rest == (PORTS["up"],)


def test_starting_values_and_constants_come_from_the_boot_stream():
    def total(b, so_far):
        write(b, so_far := b.value(Kind.AND, b.value(Kind.ADD, so_far, read(b)), 255))
        return [so_far]

    block = endless(total, [7])
    core = compile_core(block, "right", "size")
    assert not core.data
    assert len(core.ram) <= 3
    assert outputs(block, [1, 250, 10]) == [8, 2, 12]


def test_a_table_is_sent_by_a_loop_within_one_word():
    table = Array("table", WORD, 5, (3, -1, 4))

    def send_table(b):
        def send(index):
            write(b, b.value(Kind.LOAD, index, array=table))
            return [b.value(Kind.ADD, index, 1)]

        b.repeat(4, [0], send, [WORD])

    assert "@+ !b unext" in text(compile_core(once(send_table), "right", "time"))
    assert outputs(once(send_table), []) == [3, -1, 4, 0, 0]


@pytest.mark.parametrize("goal", ["time", "size"])
@pytest.mark.parametrize("kind", [Kind.SHL, Kind.SHR])
def test_every_shift(kind, goal):
    def shifted(x, places):
        return WORD.wrap(x << places) if kind is Kind.SHL else x >> places

    numbers = [WORD.low, -12345, -1, 0, 1, 0x15A5B, WORD.high]
    for places in range(18):
        fixed = endless(lambda b, places=places: write(b, b.value(kind, read(b), places)))
        assert outputs(fixed, numbers, goal) == [shifted(x, places) for x in numbers]
    pairs = [(x, places) for x in numbers for places in range(18)]
    variable = endless(lambda b: write(b, b.value(kind, read(b), read(b))))
    assert outputs(variable, [word for pair in pairs for word in pair], goal) == [shifted(*p) for p in pairs]


@pytest.mark.parametrize("depth", [9, 12])
def test_loops_nest_deeper_than_the_return_stack(depth):
    def nest(b, levels, count):
        if not levels:
            return [b.value(Kind.ADD, count, 1)]
        return b.repeat(1, [count], lambda inner: nest(b, levels - 1, inner), [WORD])

    assert outputs(once(lambda b: write(b, nest(b, depth, 0)[0])), []) == [2**depth]


def test_more_values_are_live_than_the_data_stack_holds():
    def interleave(b):
        values = [read(b) for _ in range(14)]
        for value in values[::2] + values[1::2]:
            write(b, value)

    assert outputs(once(interleave), list(range(14))) == [*range(0, 14, 2), *range(1, 14, 2)]


def test_values_that_a_loop_rotates_are_assigned_all_at_once():
    def rotate(b, *values):
        write(b, b.value(Kind.XOR, read(b), values[0]))
        return [*values[1:], values[0]]

    assert outputs(endless(rotate, range(1, 14)), [0] * 30) == [1 + turn % 13 for turn in range(30)]


def test_a_core_that_is_too_large_reports_its_size():
    def copy_back(b):
        for value in [read(b) for _ in range(200)]:
            write(b, value)

    core = compile_core(once(copy_back), "right", "time")
    assert 200 < len(core.ram) == len(core.spans) < 1000


def test_what_repeats_becomes_a_subroutine():
    def cubes(b):
        x = read(b)
        for _ in range(8):
            x = b.value(Kind.XOR, b.emit(Kind.MULSTEP, [x, 0, x, 18], [WORD] * 2)[1], 12345)
        write(b, x)

    block, words = endless(cubes), random_input(1)
    small = compile_core(block, "right", "size")
    assert "call" in text(small)
    assert len(small.ram) < 20 < len(compile_core(block, "right", "time").ram)
    assert outputs(block, words, "size") == outputs(block, words, "time") == expected(block, words)


def test_a_port_is_chosen_while_waiting_for_the_word_to_send_there():
    def deal(b):
        for port in ("up", "down"):
            b.emit(Kind.SEND, [read(b)], port=port)
        b.branch(Test.ZERO, read(b), lambda: write(b, 1), lambda: None)

    assert "a! @b" in text(compile_core(once(deal), "right", "time")).replace(" . ", " ").replace("| ", "")


def test_each_word_has_the_span_of_its_op():
    spans = [Span("a.cl", line, 1) for line in (1, 2)]

    def two_lines(b):
        for b.span in spans:
            for number in (11, 12, 13):
                write(b, number * b.span.line)

    core = compile_core(once(two_lines), "right", "time")
    assert {core.spans[core.ram.index(number)] for number in (12, 13)} == {spans[0]}
    assert {core.spans[core.ram.index(number)] for number in (22, 24, 26)} == {spans[1]}


def test_polish_is_kept_only_if_it_is_no_worse():
    block = once(lambda b: write(b, b.value(Kind.SHL, read(b), 3)))
    plain = compile_core(block, "right", "time", lambda code, *_, **__: code)

    def pad(code, *_, **__):
        return [*code[:-1], *[Instruction(Opcode.DUP)] * 8, code[-1]]

    def skip_shifts(code, *_, **__):
        return [item for item in code if getattr(item, "opcode", None) is not Opcode.SHIFT_LEFT]

    assert compile_core(block, "right", "time", pad) == plain
    assert "2*" not in text(compile_core(block, "right", "time", skip_shifts))


def test_the_words_do_not_depend_on_the_process():
    script = (
        "from chlorophyll.f18a import compile_core; from tests.f18a.random_cores import random_core;"
        "print([compile_core(random_core(seed, 20), 'up', 'size').ram for seed in range(6)])"
    )
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert other.strip() == str([compile_core(random_core(seed, 20), "up", "size").ram for seed in range(6)])
