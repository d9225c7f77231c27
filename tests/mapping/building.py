"""Compiles a program and holds the chip to the interpreter."""

from chlorophyll.driver import Options, build
from chlorophyll.front import parse_program
from chlorophyll.ir.interpreter import interpret
from simulator.run import simulate


def compiled(source, **options):
    return build(parse_program(source), Options(**{"effort": 0} | options))


def assert_agrees(source, built, words, cuts=()):
    """On the whole input and on each cut of it, with uneven core speeds and junk in all unset state."""
    program = parse_program(source)
    for seed, length in enumerate([len(words), *cuts]):
        assert simulate(built.image, words[:length], seed=seed).output == interpret(program, words[:length])


def roles(built):
    return sorted(core.role for core in built.mapping.cores.values())
