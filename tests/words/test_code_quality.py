"""Common expressions lower to the ops that a programmer of the chip would write."""

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir import Kind
from chlorophyll.opt import optimise
from chlorophyll.opt.simplify import simplify
from chlorophyll.opt.words import lower_to_words
from chlorophyll.tune.schedule import Schedule

COUNTED = (Kind.MULSTEP, Kind.SHL, Kind.SHR)
WIDE = "uint32_t x = (uint32_t)(uint16_t)a << 16 | (uint16_t)b;"


def lowered(statements):
    source = f"void main() {{ int a = in(), b = in(), c = in(); {statements} }}"
    return simplify(lower_to_words(optimise(parse_program(source, "test.cl", {}), Schedule())))


def ops(statements):
    """The names of the ops in alphabetical order, each shift and multiply with its count."""
    computing = (op for op in lowered(statements).walk() if op.kind not in (Kind.IN, Kind.OUT))
    return sorted(op.kind.name.lower() + (str(op.args[-1]) if op.kind in COUNTED else "") for op in computing)


@pytest.mark.parametrize(
    "statements, expected",
    [
        ("out((long)a + b - c);", "add sub"),
        ("out((uint8_t)((uint8_t)(a + b) + c));", "add add and"),
        ("out(a & b | ~a & c);", "and xor xor"),
        ("out(a & b ^ a & c ^ b & c);", "and and xor xor"),
        ("if (a < 0) out(b);", "if"),
        ("if (a == b) out(b);", "if xor"),
        ("if ((a & 255) < 100) out(b);", "add and if"),
        ("if (a >> 1 < b >> 1) out(b);", "add if not shr1 shr1"),
        ("out(a * 10);", "add shl1 shl2"),
        ("out(b + a * -4);", "shl2 sub"),
        ("out((a & 255) * (b & 15));", "and and mulstep4 shl4"),
        ("out((long)a * (b & 16383) >> 14);", "and mulstep14"),
        ("out(a / 8);", "add if shr3"),
        (f"{WIDE} out((x >> 2 ^ x >> 5) & 0xFFFF);", "and mulstep2 mulstep3 xor xor"),
        (f"{WIDE} x += (uint16_t)c; x += (uint8_t)a; out(x >> 16);", "add add add and and and and and shr16"),
    ],
)
def test_ops(statements, expected):
    assert ops(statements) == expected.split()


def test_a_constant_divisor_needs_no_loop():
    assert not {"loop", "repeat"} & {*ops(f"{WIDE} out(a / 10); out(a % 7); out(x / 1000); out(x % 65521);")}


def test_quotient_and_remainder_share_their_loop():
    assert ops("out(a / b); out(a % b);").count("repeat") == 1


def test_a_shift_register_moves_in_one_step():
    loop = "uint32_t x = 1; while (in()) x = x & 1 ? x >> 1 ^ 0xEDB88320 : x >> 1; out(x);"
    assert [op for op in ops(loop) if op.startswith(("mulstep", "sh"))] == ["mulstep1"]


def test_only_the_demanded_limbs_of_an_array_are_kept():
    program = lowered("static long t[50]; while (1) { t[in()] += 100000; out(t[in()]); }")
    assert [array.size for array in program.arrays()] == [50]


def test_every_op_keeps_its_line():
    program = lowered("\nout(a * b / c);")
    assert {op.span.line for op in program.walk() if op.kind is not Kind.IN} == {2}
