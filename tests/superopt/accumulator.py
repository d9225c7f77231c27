"""A third ISA, described from outside the package: an 8-bit accumulator and one other register."""

from chlorophyll.superopt.isa import Isa, Reading
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, Fragment, Machine, Operation, Step

A, X = 0, 1
ADD, XOR, HALVE = range(3)


def compute(formula, x, y, z):
    if formula == ADD:
        return x + y & 255
    return x ^ y if formula == XOR else x >> 1 & 127


OPERATIONS = (
    Operation("tax", (A, A)),
    Operation("swap", (X, A)),
    Operation("add", (FIRST_RESULT, X), (ADD,), (A, X)),
    Operation("lsr", (FIRST_RESULT, X), (HALVE,), (A,)),
    Operation("add#", (FIRST_RESULT, X), (ADD,), (A, OPERAND)),
    Operation("xor#", (FIRST_RESULT, X), (XOR,), (A, OPERAND)),
)
NAMES = [operation.name for operation in OPERATIONS]
BYTES = tuple((1 + operation.takes_literal, 0) for operation in OPERATIONS)
MACHINE = Machine(8, OPERATIONS, costs=(BYTES,), endings=((0,),), compute=compute)


def show(code):
    return " ".join(NAMES[n] + (str(word) if OPERATIONS[n].takes_literal else "") for n, word in code)


def read(text, inputs, outputs, cost):
    words = (word.partition("#") for word in text.split())
    code = tuple(Step(NAMES.index(name + mark), int(number or 0) & 255) for name, mark, number in words)
    return Reading(MACHINE, Fragment(code, live=(1 << outputs) - 1), (A, X)[:inputs], {"a": A, "x": X}, show)


ISA = Isa(("bytes",), read)
