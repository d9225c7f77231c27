import pytest

from chlorophyll.ir import BOOL, UNSIGNED_WORD, WORD, Kind, Op, Type, Value
from chlorophyll.ir.meaning import evaluate, multiply_steps
from chlorophyll.source import CompileError


def run(kind, type, *args):
    return evaluate(Op(kind, args, (Value(type),)), args)[0]


@pytest.mark.parametrize(
    "kind, type, args, expected",
    [
        (Kind.COPY, Type(8, True), (200,), -56),
        (Kind.NOT, UNSIGNED_WORD, (0,), 0x3FFFF),
        (Kind.ADD, WORD, (131071, 1), -131072),
        (Kind.DIV, WORD, (-7, 2), -3),
        (Kind.DIV, WORD, (-131072, -1), -131072),
        (Kind.REM, WORD, (-7, 2), -1),
        (Kind.REM, WORD, (7, -2), 1),
        (Kind.SHR, WORD, (-7, 1), -4),
        (Kind.LT, BOOL, (-1, 0x3FFFF), 1),
    ],
)
def test_exact_then_wrapped(kind, type, args, expected):
    assert run(kind, type, *args) == expected


@pytest.mark.parametrize(
    "kind, args, message",
    [
        (Kind.REM, (1, 0), "division by zero"),
        (Kind.SHL, (1, 18), "shift count 18 is outside 0..17"),
        (Kind.SHR, (1, -1), "shift count -1 is outside 0..17"),
        (Kind.BOUND, (5, 1, 4), "the value 5 is outside 1..4"),
        (Kind.ASSUME, (0,), "this assumption is false"),
    ],
)
def test_errors(kind, args, message):
    with pytest.raises(CompileError, match=message):
        run(kind, WORD, *args)


def test_eighteen_steps_multiply_signed_by_unsigned():
    high, low = multiply_steps(-12345, 0, 200_000, 18)
    assert (high << 18) + UNSIGNED_WORD.wrap(low) == -12345 * 200_000
