"""Runs source text through the interpreter, the optimiser or the whole compiler."""

from collections import defaultdict
from functools import cache

import pytest

from chlorophyll.driver import Options, build
from chlorophyll.front import Settings, parse_unit
from chlorophyll.front.problems import Problems
from chlorophyll.front.program import lower_unit
from chlorophyll.ir import Kind
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping.site import place_of
from chlorophyll.opt.forms import to_words
from chlorophyll.source import CompileError
from chlorophyll.tune.schedule import Schedule
from simulator.run import simulate

OLD, NEW = "test.cll", "test.cl"


@cache
def parsed(text, file):
    """Text without a `main` is the body of one."""
    return parse_unit(text if "main(" in text else f"void main() {{\n{text}\n}}", file, None, Settings())


def lower(text, file=NEW, **settings):
    with (problems := Problems()).reported():
        program = lower_unit(parsed(text, file), file, Settings(**settings), problems)
    check(program)
    return program


def optimised(text, file=NEW, unroll_words=0):
    program = to_words(lower(text, file), Schedule("time", unroll_words))
    check(program, word_level=True)
    return program


def run(text, words=(), file=NEW):
    """The output, which must be the same once optimised, and without the annotations."""
    output = interpret(lower(text, file), words)
    assert interpret(optimised(text, file), words) == output
    assert interpret(lower(text, file, ignore_places=True), words) == output
    return output


def warnings(text, file=NEW):
    found = []
    lower(text, file, warn=found.append)
    return found


def refusal(text, file=NEW):
    with pytest.raises(CompileError) as caught:
        lower(text, file)
    return caught.value


def kinds(program, kind):
    return [op for op in program.walk() if op.kind is kind]


def places(program, kind):
    """The name of the place of each op of this kind."""
    return [place.name if (place := place_of(op)) else None for op in kinds(program, kind)]


def has_dispatch(program):
    return bool(kinds(program, Kind.IF))


def on_chip(text, words, file=NEW):
    """Checks the output against the interpreter's. Gives the nodes of each place, and the result."""
    program = lower(text, file)
    built = build(program, Options(goal="cores", effort=0))
    result = simulate(built.image, words)
    assert result.output == interpret(program, words) != []
    nodes = defaultdict(set)
    for node, core in built.mapping.cores.items():
        for op in core.body.walk() if core.body else ():
            if op.kind not in (Kind.SEND, Kind.RECV) and (place := place_of(op)):
                nodes[place.name].add(node)
    return dict(nodes), result
