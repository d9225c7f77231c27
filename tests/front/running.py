"""Runs source text, through the interpreter or through gcc."""

import shutil

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def run(text, words=(), defines=None):
    program = parse_program(text, "test.cl", defines)
    check(program)
    return interpret(program, words)
