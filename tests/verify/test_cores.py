"""One core's words against its IR."""

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.core import CoreCode
from chlorophyll.ir import WORD, Array, Builder, Kind
from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.report.image import to_image
from chlorophyll.verify.outcome import Broken, Unproved
from chlorophyll.verify.proofs import prove_core
from simulator.chip import load_chip
from simulator.isa import MASK, OPCODES, PORTS, Opcode, encode
from tests.f18a.random_cores import random_core

TABLE = Array("table", WORD, 2, (5, 6))


def check(code, body):
    core = Core("work", code, body)
    prove_core(100, core, to_image(Mapping("spread", {100: core}), load_chip()))


def written(text, bases=(), rest=()):
    """A word for each token: a label, an opcode, opcodes joined by commas, a literal, `=data` or a jump."""
    ram, labels = [], dict(PORTS)
    for token in text.split():
        if token.endswith(":"):
            labels[token[:-1]] = len(ram)
        elif token.startswith("="):
            ram.append(int(token[1:]))
        elif token in labels:
            ram.append(encode([Opcode.JUMP], labels[token]))
        elif token[-1].isdigit():
            ram += [encode([Opcode.FETCH_P]), int(token) & MASK]
        else:
            ram.append(encode([OPCODES[name] for name in token.split(",")]))
    return CoreCode(tuple(ram), labels["start"], None, PORTS["left"], (), rest, frozenset(), (), bases)


def program(work, starts=None):
    """With `starts`, the work is the body of an endless loop."""
    code = Builder()

    def receive():
        return code.value(Kind.RECV, port="left")

    def send(word):
        code.emit(Kind.SEND, [word], port="left")

    if starts is None:
        return code.block(lambda: work(code, receive, send))
    types = [WORD] * len(starts)
    return code.block(lambda: code.loop(starts, lambda *it: work(code, receive, send, *it), types))


def adding(code, receive, send):
    send(code.value(Kind.ADD, receive(), receive()))


def running_total(code, receive, send, total):
    send(total := code.value(Kind.ADD, total, receive()))
    return [total]


def looking_up(code, receive, send, index):
    receive()
    send(code.value(Kind.LOAD, index, array=TABLE))
    return [code.value(Kind.ADD, index, 1)]


def test_right_words_are_proved():
    check(written("start: @b @b + !b start"), program(adding, []))
    check(written("start: @b - @b - + - -1 + !b start"), program(adding, []))


@pytest.mark.parametrize("text", ["@b @b or !b", "@b + !b", "@b @b + !", "@b @b + dup !b !b"])
def test_wrong_words_are_not(text):
    with pytest.raises(Unproved):
        check(written(f"start: {text} start"), program(adding, []))


@pytest.mark.parametrize(("depth", "is_lost"), [(9, False), (10, True)])
def test_a_value_lost_from_the_stack_is_missed(depth, is_lost):
    text = f"start: 0 again: @b + dup !b {'a ' * depth} {'drop ' * depth} again"
    if is_lost:
        with pytest.raises(Unproved, match="wrong value"):
            check(written(text), program(running_total, [0]))
    else:
        check(written(text), program(running_total, [0]))


def test_a_fault_in_a_late_turn_is_found():
    with pytest.raises(Unproved):
        check(written("start: 0 again: 1 + 65535 and @b drop dup !b again"), program(counting, [0]))
    check(written("start: 0 again: 1 + @b drop dup !b again"), program(counting, [0]))


def counting(code, receive, send, count):
    receive()
    send(count := code.value(Kind.ADD, count, 1))
    return [count]


def test_an_unsettled_sum_breaks_a_rule():
    code = written("start: @b @b + !b start")
    hasty = written("start: @b @b,+ !b start")
    check(code, program(adding, []))
    with pytest.raises(Broken, match="settle"):
        check(hasty, program(adding, []))


def test_running_off_the_end_breaks_a_rule():
    with pytest.raises(Broken, match="nothing is loaded"):
        check(written("start: @b @b + !b"), program(adding))


def test_a_core_must_halt_where_it_may_rest():
    check(written("start: @b @b + !b right", rest=(0x1D5,)), program(adding))
    with pytest.raises(Unproved, match="place of rest"):
        check(written("start: @b @b + !b down", rest=(0x1D5,)), program(adding))


@pytest.mark.parametrize(
    ("text", "base", "doubt"),
    [
        ("@b drop @+ !b", 0, None),
        ("@b drop @+ !b", 1, "wrong value|address"),
        ("@+ @b drop !b", 0, "an address that its program does not"),
    ],
)
def test_an_access_follows_its_array_and_the_receive_before_it(text, base, doubt):
    code = written(f"=5 =6 start: 0 a! again: {text} again", ((TABLE, base),))
    if doubt:
        with pytest.raises(Unproved, match=doubt):
            check(code, program(looking_up, [0]))
    else:
        check(code, program(looking_up, [0]))


@pytest.mark.parametrize("goal", ["time", "size"])
def test_random_cores_are_proved(goal):
    cores = [
        (compile_core(body := random_core(seed, 2 + seed % 14), "right", goal), body) for seed in range(40)
    ]
    fitting, doubts = [core for core in cores if len(core[0].ram) <= 64], []
    for code, body in fitting:
        try:
            check(code, body)
        except Unproved as doubt:
            doubts.append(doubt)
    assert len(fitting) > 25
    assert len(doubts) <= 1
