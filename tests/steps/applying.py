"""Applies steps to C text, checking that the result is valid and gives the same output."""

import pytest

from chlorophyll.ir import Kind
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.loops import turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.source import CompileError, Span
from chlorophyll.tune.steps import Call, apply_steps
from simulator.chip import load_chip
from tests.opt.compiling import parse

CHIP = load_chip()
WORDS = [5, 3, *((n * 37 + 11) % 50 for n in range(200))]
CALL_SITE = Span("app.tune", 7, 1, "a step")


def call(step, target, **arguments):
    return Call(step, target, arguments, CALL_SITE)


def applied(text, *calls):
    program = parse(text)
    result = apply_steps(program, calls)
    check(result)
    assert interpret(program, WORDS)
    for words in (WORDS, WORDS[:9], [0, 0, *WORDS]):
        assert interpret(result, words) == interpret(program, words)
    return result


def refusal(text, *calls):
    with pytest.raises(CompileError) as caught:
        apply_steps(parse(text), calls)
    assert caught.value.span == CALL_SITE
    return caught.value


def outline(code):
    """The loops, as in `rows:4(cols:?)`."""
    parts = []
    for op in getattr(code, "main", code).ops:
        inner = " ".join(filter(None, map(outline, op.blocks)))
        if op.kind in (Kind.LOOP, Kind.REPEAT):
            inner = f"{op.span.label}:{turns_of(op) if is_fixed(op) else '?'}" + f"({inner})" * bool(inner)
        parts.append(inner)
    return " ".join(filter(None, parts))


def sizes(program):
    return {array.name: array.size for array in program.arrays()}
