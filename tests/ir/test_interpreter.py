import pytest

from chlorophyll import ir
from chlorophyll.ir import WORD, Array, Builder, Kind, Program, Type
from chlorophyll.ir.interpreter import Deadlock, interpret, interpret_network, outputs
from chlorophyll.source import CompileError, Span


def build(body):
    b = Builder(Span("a.cl", 3, 1))
    return Program(b.block(lambda: body(b) and None))


def forever(body):
    return build(lambda b: b.loop([], lambda: body(b) and None))


def out(b, x):
    b.emit(Kind.OUT, [x])


def test_a_run_ends_with_its_input():
    program = forever(lambda b: out(b, b.value(Kind.ADD, b.value(Kind.IN), 1)))
    assert interpret(program, [1, 131071, 0x3FFFF]) == [2, -131072, 0]


def test_loops_carry_their_values_in_parallel():
    def fibonacci(b):
        out(b, b.repeat(9, [0, 1], lambda x, y: [y, b.value(Kind.ADD, x, y)], [WORD, WORD])[0])

    assert interpret(build(fibonacci), []) == [55]


def test_exit_gives_the_results():
    def count_down(b):
        def turn(x, total):
            b.emit(Kind.EXIT, [x, total], test=ir.Test.NEGATIVE)
            return [b.value(Kind.SUB, x, 1), b.value(Kind.ADD, total, x)]

        out(b, b.loop([4, 0], turn, [WORD, WORD], [WORD])[0])

    assert interpret(build(count_down), []) == [10]


def test_stores_wrap_and_reset_restores():
    array = Array("a", Type(8, True), 2, (7,))

    def body(b):
        b.emit(Kind.STORE, [0, 200], array=array)
        out(b, b.value(Kind.LOAD, 0, array=array))
        b.emit(Kind.RESET, array=array)
        out(b, b.value(Kind.LOAD, 0, array=array))

    assert interpret(build(body), []) == [-56, 7]


def test_calls_pass_arguments_and_do_io():
    b = Builder()
    add_input = b.block(lambda x: [b.value(Kind.ADD, x, b.value(Kind.IN))], [WORD])
    main = b.block(lambda: out(b, b.value(Kind.CALL, 5, callee="f")))
    assert interpret(Program(main, {"f": add_input}), [2]) == [7]


def test_nesting_is_deeper_than_python_allows():
    def nest(b, x, depth):
        if not depth:
            return [b.value(Kind.ADD, x, 1)]
        inner = lambda y: b.branch(ir.Test.NONZERO, x, lambda: nest(b, y, depth - 1), lambda: [0], [WORD])  # noqa: E731
        return b.repeat(0, [x], inner, [WORD])

    assert interpret(build(lambda b: out(b, *nest(b, b.value(Kind.IN), 55))), [41]) == [42]


def test_output_before_an_error_is_delivered():
    array = Array("table", WORD, 4)
    run = outputs(forever(lambda b: out(b, b.value(Kind.BOUND, b.value(Kind.IN), 0, 3, array=array))), [3, 4])
    assert next(run) == 3
    with pytest.raises(
        CompileError, match="a.cl:3:1: error: index 4 is out of bounds for `table`, whose size is 4"
    ):
        next(run)


def test_an_unguarded_negative_index_is_an_error():
    with pytest.raises(CompileError, match="index -1"):
        interpret(build(lambda b: b.value(Kind.LOAD, -1, array=Array("a", WORD, 4))), [])


def test_an_endless_run_is_stopped():
    with pytest.raises(CompileError, match="still running after 1,000 steps"):
        interpret(forever(lambda b: None), [], step_limit=1000)


def relay(source, target):
    return forever(
        lambda b: b.emit(Kind.SEND, [b.value(Kind.ADD, b.value(Kind.RECV, port=source), 1)], port=target)
    )


LINK = {(0, "right"): (1, "right")}


def test_a_pipeline_drains_and_rests():
    programs = {0: relay("up", "right"), 1: relay("right", "up")}
    assert interpret_network(programs, LINK, [1, 2, 3], (0, "up"), (1, "up")) == [3, 4, 5]


def test_two_senders_deadlock():
    programs = {0: relay("up", "right"), 1: build(lambda b: b.emit(Kind.SEND, [1], port="right"))}
    with pytest.raises(Deadlock, match="core 0 waits to send to core 1 through right"):
        interpret_network(programs, LINK, [1], (0, "up"), None)


def test_two_receivers_deadlock():
    with pytest.raises(Deadlock, match="core 1 waits to receive from core 0"):
        interpret_network({0: relay("right", "up"), 1: relay("right", "up")}, LINK, [], None, (1, "up"))
