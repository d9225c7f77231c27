"""Straight-line RV32IM as the superoptimizer sees it: every instruction that only computes.

Inputs arrive in a0, a1 and so on, and outputs leave in the same. Other registers are scratch. The machine
has only the registers that the task names, and one operation for each way to choose among them.
"""

import re
from functools import cache, partial
from itertools import product

from chlorophyll.superopt.isa import Isa, Reading
from chlorophyll.superopt.machine import (
    FIRST_RESULT,
    OPERAND,
    Fact,
    Fragment,
    Machine,
    Operation,
    Step,
    Steps,
    Word,
    fit,
    quotient,
)

MASK, SIGN = 0xFFFFFFFF, 0x80000000
MOST_REGISTERS = 12
REGISTERS = (  # noqa: SIM905
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
).split()
ARGUMENTS = REGISTERS[10:18]

FORMULAS = "add sub and or xor sll srl sra slt sltu mul mulh mulhsu mulhu div divu rem remu".split()  # noqa: SIM905
ADD, SUB, AND, OR, XOR, SLL, SRL, SRA, SLT, SLTU, MUL, MULH, MULHSU, MULHU, DIV, DIVU, REM, REMU = range(18)
WITH_IMMEDIATE = {"addi": ADD, "andi": AND, "ori": OR, "xori": XOR, "slti": SLT, "sltiu": SLTU}
WITH_COUNT = {"slli": SLL, "srli": SRL, "srai": SRA}
UPPER = 12  # `lui` leaves so many bits clear

SHORT_FORMS = {
    "li": "addi {0}, zero, {1}",
    "mv": "addi {0}, {1}, 0",
    "not": "xori {0}, {1}, -1",
    "neg": "sub {0}, zero, {1}",
    "seqz": "sltiu {0}, {1}, 1",
    "snez": "sltu {0}, zero, {1}",
}
CYCLES = {**dict.fromkeys(range(MUL, DIV), 3), **dict.fromkeys(range(DIV, REMU + 1), 32)}  # others take 1


def signed(word: Word) -> Word:
    return (word ^ SIGN) - SIGN


def divide(x: Word, y: Word) -> tuple[Word, Word]:
    """Rounds toward zero. Dividing by zero gives all ones, and leaves `x`."""
    x_sign, y_sign, is_zero = x >> 63, y >> 63, (y & MASK) - 1 >> 63
    size = quotient((x ^ x_sign) - x_sign, (y ^ y_sign) - y_sign - is_zero)
    result = (size ^ x_sign ^ y_sign) - (x_sign ^ y_sign) | is_zero
    return result & MASK, x - result * y & MASK


def compute(formula: int, x: Word, y: Word, _: Word) -> Word:
    if formula == ADD:
        return x + y & MASK
    if formula == SUB:
        return x - y & MASK
    if formula == AND:
        return x & y
    if formula == OR:
        return x | y
    if formula == XOR:
        return x ^ y
    if formula == SLL:
        return x << (y & 31) & MASK
    if formula in (SRL, SRA):
        return (signed(x) if formula == SRA else x) >> (y & 31) & MASK
    if formula in (SLT, SLTU):
        return (signed(x) - signed(y) if formula == SLT else x - y) >> 63 & 1
    if formula == MUL:
        return x * y & MASK
    x = signed(x) if formula in (MULH, MULHSU, DIV, REM) else x
    y = signed(y) if formula in (MULH, DIV, REM) else y
    if formula < DIV:
        return x * y >> 32 & MASK
    return divide(x, y)[0] if formula < REM else divide(x, y)[1]


@cache
def describe(registers: tuple[str, ...], cost: str) -> Machine:
    """The first register is `zero`. An operation's name is its text, with `{}` for a literal."""
    operations, cells = [], range(len(registers))
    for target in cells[1:]:
        result = tuple(FIRST_RESULT if cell == target else cell for cell in cells)
        for (formula, name), x, y in product(enumerate(FORMULAS), cells, cells):
            text = f"{name} {registers[target]}, {registers[x]}, {registers[y]}"
            operations.append(Operation(text, result, (formula,), (x, y)))
        for (name, formula), x in product((WITH_IMMEDIATE | WITH_COUNT).items(), cells):
            text = f"{name} {registers[target]}, {registers[x]}, {{}}"
            field, sign = (31, 0) if name in WITH_COUNT else (0xFFF, 0x800)
            operations.append(Operation(text, result, (formula,), (x, OPERAND), field=field, sign=sign))
        loaded = tuple(OPERAND if cell == target else cell for cell in cells)
        operations.append(Operation(f"lui {registers[target]}, {{}}", loaded, field=MASK >> UPPER << UPPER))
    cycles = CYCLES if cost == "cycles" else {}
    costs = tuple((cycles.get((*operation.formulas, ADD)[0], 1), 0) for operation in operations)
    return Machine(32, tuple(operations), (costs,), ((0,),), compute, (signed, divide), headroom=32)


def read(text: str, inputs: int, outputs: int, cost: str) -> Reading:
    lines = [_words(line) for line in re.split("[;\n]", re.sub("#.*", "", text)) if line.strip()]
    named = {"zero", *ARGUMENTS[: max(inputs, outputs, 1)], *(word for line in lines for word in line)}
    registers = tuple(register for register in REGISTERS if register in named)
    if len(registers) - 1 > MOST_REGISTERS:
        raise ValueError(f"uses {len(registers) - 1} registers; the limit is {MOST_REGISTERS}")
    machine, cells = describe(registers, cost), {name: cell for cell, name in enumerate(registers) if cell}
    numbers = {operation.name: number for number, operation in enumerate(machine.operations)}
    code = tuple(_step(line, machine, numbers) for line in lines)
    live = 1 | sum(1 << cells[name] for name in ARGUMENTS[:outputs])
    given = tuple(cells[name] for name in ARGUMENTS[:inputs])
    return Reading(
        machine, Fragment(code, live, facts=(Fact(0, 0, 0),)), given, cells, partial(show, machine)
    )


def _words(line: str) -> list[str]:
    name, *operands = re.split(r"[\s,]+", line.strip())
    if name in SHORT_FORMS and len(operands) == 2:
        return _words(SHORT_FORMS[name].format(*operands))
    numbered = {f"x{number}": register for number, register in enumerate(REGISTERS)}
    return [name, *(numbered.get(operand, operand) for operand in operands)]


def _step(words: list[str], machine: Machine, numbers: dict[str, int]) -> Step:
    name, *operands = words
    text = f"{name} {', '.join(operands)}"
    if text in numbers and "{" not in text:
        return Step(numbers[text])
    number = numbers.get(f"{name} {', '.join([*operands[:-1], '{}'])}")
    if number is None or not re.fullmatch("-?(0x[0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,9})", operands[-1]):
        raise ValueError(f"`{text[:60]}` is not an RV32IM instruction that computes into a register")
    operation, word = machine.operations[number], int(operands[-1], 0) << (UPPER if name == "lui" else 0)
    if not -SIGN <= word <= MASK or fit(word, operation.field, operation.sign, MASK) != word & MASK:
        raise ValueError(f"`{text}`: the immediate does not fit")
    return Step(number, word & MASK)


def show(machine: Machine, code: Steps) -> str:
    texts = ((machine.operations[number].name, word) for number, word in code)
    return "; ".join(
        text.format(hex(word >> UPPER) if "lui" in text else signed(word)) for text, word in texts
    )


ISA = Isa(("instructions", "cycles"), read)
