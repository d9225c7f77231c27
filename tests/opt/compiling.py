"""Optimises C text, checking the program after every step."""

from collections import Counter

from chlorophyll.front import parse_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt import STEPS
from chlorophyll.tune.schedule import Schedule
from tests.opt.guards import guarded
from tools.fuzzing.programs import random_input

EVERYTHING = {
    "reassociate": True,
    "tabulate": True,
    "fuse": True,
    "reuse": True,
    "tile": 2,
    "banks": 4,
    "specialise_ops": 200,
    "replicate_words": 200,
    "widen": True,
}


def parse(text):
    return parse_program(text, "test.cl", {})


def optimised(text, *inputs, **choices):
    program = parse(text)
    inputs = inputs or [random_input(0)]
    expected = [interpret(program, words) for words in inputs]
    for step in STEPS:
        before, program = program, step(program, Schedule(**choices))
        if program is not before:
            check(program)
            assert [interpret(program, words) for words in inputs] == expected, step.name
    assert [interpret(guarded(program), words) for words in inputs] == expected
    return program


def main(body, declarations=""):
    return f"{declarations}\nvoid main() {{ {body} }}"


def kinds(code):
    """How many ops of each kind, by lower-case name."""
    return Counter(op.kind.name.lower() for op in code.walk())
