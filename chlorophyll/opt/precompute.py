"""Runs a program that depends on nothing outside itself, and keeps only what it prints."""

from itertools import islice

from chlorophyll.ir import PIN_KINDS, Block, Kind, Op, Program
from chlorophyll.ir.interpreter import outputs
from chlorophyll.opt.unroll_plan import OP_WORDS, WORDS
from chlorophyll.source import NOWHERE, CompileError

STEPS = 500_000  # of the interpreter
MOST_OUTPUTS = 32  # what one core has room to print
OUTPUT_WORDS = 1.5  # a literal, and its share of an instruction word


def precompute(program: Program) -> Program:
    """Returns the very same program unless it soon ends, and printing its outputs takes less code."""
    ops = list(program.walk())
    if any(op.reads_input or op.uses_tile or op.kind in PIN_KINDS or op.is_endless for op in ops):
        return program
    most = min(int(_words(program) / OUTPUT_WORDS), MOST_OUTPUTS)
    try:
        printed = list(islice(outputs(program, [], STEPS), most + 1))
    except CompileError:  # it runs on, or has a fault, which later passes report if it is certain
        return program
    if len(printed) > most:
        return program
    span = next((op.span for op in ops if op.kind is Kind.OUT), NOWHERE)
    return Program(Block(ops=tuple(Op(Kind.OUT, (word,), span=span) for word in printed)))


def _words(program: Program) -> float:
    """Roughly the size of the compiled code. Reading or writing a variable usually leaves none."""
    tables = sum(array.size for array in program.arrays() if array.size > 1)
    work = [op for op in program.walk() if not op.array or op.array.size > 1]
    return tables + sum(WORDS.get(op.kind, OP_WORDS) for op in work)
