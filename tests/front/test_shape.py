"""The form of the IR, on which the size of the generated code depends."""

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir import Kind


def outline(block):
    """The control ops and outputs. A number after an IF or a LOOP counts its flags."""
    words = []
    for op in block.ops:
        if op.blocks:
            words.append(f"{op.kind.name}{len(op.results) or ''}({'|'.join(map(outline, op.blocks))})")
        elif op.kind in (Kind.EXIT, Kind.OUT, Kind.ASSUME):
            words.append(op.kind.name)
    return " ".join(words)


SHAPES = {
    "while (a && b) out(1);": "LOOP(EXIT EXIT OUT)",
    "for (;;) { if (a || b) break; out(1); }": "LOOP(EXIT EXIT OUT)",
    "for (;;) { if (a) { out(1); break; } else out(2); }": "LOOP(IF(OUT|) EXIT OUT)",
    "for (;;) { if (a) break; if (b) continue; out(1); }": "LOOP(EXIT IF(|OUT))",
    "if (a) return; out(1); if (b) return; out(2);": "IF(|OUT IF(|OUT))",
    "while (a) if (b) return; out(1);": "LOOP1(EXIT EXIT) IF(|OUT)",
    "while (a) if (b) return;": "LOOP(EXIT EXIT)",
    "do { out(1); } while (0);": "OUT",
    "switch (a) { default: out(0); break; case 1: out(1); break; case 2: out(2); }": "IF(OUT|IF(OUT|OUT))",
    "assume(a && b);": "ASSUME ASSUME",
}


@pytest.mark.parametrize("body", SHAPES)
def test_shape(body):
    assert outline(parse_program(f"int a, b; void main() {{ {body} }}").main) == SHAPES[body]


def test_one_copy_for_each_set_of_arrays_and_none_for_unused_functions():
    program = parse_program(
        "int a[2], m[2][2]; void f(int x[]) {} void unused() { f(a); }"
        "void main() { f(a); f(a); f(m[0]); f(m[1]); }"
    )
    assert {name: len(body.params) for name, body in program.functions.items()} == {"f.a": 0, "f.m": 1}


def test_constant_tables_are_not_reset():
    program = parse_program(
        "void main() { const int n = 2, t[n] = {1, 2}; int u[n] = {3}; out(t[1] + u[0]); }"
    )
    assert [(a.name, a.local, a.initial) for a in program.arrays()] == [
        ("u", True, (3,)),
        ("t", False, (1, 2)),
    ]
    assert [op.array.name for op in program.walk() if op.kind is Kind.RESET] == ["u"]
