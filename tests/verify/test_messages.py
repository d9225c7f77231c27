"""Networks written by hand, each core compiled as it stands, against the program that they should be."""

from dataclasses import replace

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.ir import Block, Kind, Op, Program, Value
from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.report.image import to_image
from chlorophyll.verify import label
from chlorophyll.verify.proofs import prove
from simulator.chip import load_chip
from simulator.image import Stream

X, Y, Z = Value(), Value(), Value()
HOST, ACROSS = "left", "down"  # the port between nodes 200 and 300


def receive(port, value):
    return Op(Kind.RECV, (), (value,), port=port)


def send(port, value):
    return Op(Kind.SEND, (value,), port=port)


def doubt(program, first, second, output=300):
    """Why the messages are not proved. Input arrives at the first core."""
    bodies = {200: Block(ops=tuple(first)), 300: Block(ops=tuple(second))}
    cores = {node: Core("work", compile_core(body, "right", "size"), body) for node, body in bodies.items()}
    mapping = Mapping("spread", cores, Stream(200, HOST), Stream(output, HOST), program)
    *own, messages = prove(mapping, to_image(mapping, load_chip()))
    assert not any(claim.doubt for claim in own)
    return messages.doubt


def straight(*ops):
    return Program(Block(ops=ops))


IN_X, IN_Y, DIFFERENCE = Op(Kind.IN, (), (X,)), Op(Kind.IN, (), (Y,)), Op(Kind.SUB, (X, Y), (Z,))
SUBTRACTING = straight(IN_X, IN_Y, DIFFERENCE, Op(Kind.OUT, (Z,)))
READING = [receive(HOST, X), receive(HOST, Y)]
WORKING = [receive(ACROSS, X), receive(ACROSS, Y), DIFFERENCE, send(HOST, Z)]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ([send(ACROSS, X), send(ACROSS, Y)], ""),
        ([send(ACROSS, Y), send(ACROSS, X)], "wrong value"),
        ([send(ACROSS, X), receive(ACROSS, Z)], "never get to the OUT"),
        ([send(ACROSS, X), send(ACROSS, Y), send(ACROSS, Y)], "work left"),
    ],
)
def test_each_receive_gets_the_value_meant(first, expected):
    found = doubt(SUBTRACTING, READING + first, WORKING)
    assert expected in found
    assert bool(found) == bool(expected)


def test_an_output_must_follow_the_input_before_it():
    program = straight(IN_X, Op(Kind.OUT, (7,)))
    assert not doubt(program, [receive(HOST, X), send(ACROSS, 0)], [receive(ACROSS, Y), send(HOST, 7)])
    assert "need not wait" in doubt(program, [receive(HOST, X)], [send(HOST, 7)])


def test_an_output_must_not_wait_for_a_later_input():
    program, second = straight(IN_X, Op(Kind.OUT, (X,)), IN_Y), [receive(ACROSS, X), send(HOST, X)]
    assert not doubt(program, [READING[0], send(ACROSS, X), READING[1]], second)
    assert "never get to the OUT" in doubt(program, [*READING, send(ACROSS, X)], second)


def copy_of(op, *ops, **changes):
    return replace(op, blocks=(Block(ops=ops), *op.blocks[1:]), **changes)


def test_cores_must_turn_as_often_as_the_program():
    program = label(straight(Op(Kind.REPEAT, (4,), blocks=(Block(ops=(IN_X, Op(Kind.OUT, (X,)))),))))
    loop, passing = program.main.ops[0], (receive(ACROSS, X), send(HOST, X))
    first = [copy_of(loop, receive(HOST, X), send(ACROSS, X))]
    assert not doubt(program, first, [copy_of(loop, *passing)])
    assert not doubt(program, first, [Op(Kind.LOOP, blocks=(Block(ops=passing),))])
    assert "wrong value" in doubt(program, first, [copy_of(loop, *passing, args=(3,))])
    assert "does not follow" in doubt(program, first, passing)


def test_nothing_is_printed_past_an_endless_loop():
    trap = Op(Kind.IF, (X,), blocks=(Block(ops=(Op(Kind.LOOP, blocks=(Block(),)),)), Block()))
    program = label(straight(IN_X, trap, Op(Kind.OUT, (X,))))
    choice, first = program.main.ops[1], [receive(HOST, X), send(ACROSS, X)]
    assert not doubt(program, first, [receive(ACROSS, X), choice, send(HOST, X)])
    assert "past the endless loop" in doubt(program, [*first, choice], [receive(ACROSS, X), send(HOST, X)])
    assert "past the endless loop" in doubt(
        program, first, [receive(ACROSS, X), copy_of(choice), send(HOST, X)]
    )
