"""The F18A as the superoptimizer sees it: every opcode that does not branch.

The cells are the ten of the data stack from T down, the nine of the return stack from R down, A and B.
B is taken to hold a whole word, which can only make two addresses look different when they are not.
"""

from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT, Machine, Operation, Word
from simulator import meaning
from simulator.isa import ALU_PS, FETCH_PS, MEMORY_PS, PORT_BIT, Opcode

DATA, RETURNS = tuple(range(10)), tuple(range(10, 19))
T, S, R, A, B = DATA[0], DATA[1], RETURNS[0], 19, 20
ALL_CELLS = (1 << B + 1) - 1

SHIFT_LEFT, SHIFT_RIGHT, NOT, ADD, AND, XOR, STEP_T, STEP_A, INCREMENT = range(9)  # formulas
READ, WRITE, READ_VARIABLE, WRITE_VARIABLE = range(1, 5)  # effects

# A cost is slots plus time, the time in units of one ALU opcode with its share of a fetch.
SLOT_PS = ALU_PS + FETCH_PS[0] // 4
ALU_COST = 1 + 1
SUM_COST = 2 * ALU_COST  # with the `.` that settles it
ACCESS_COST = 1 + round((MEMORY_PS + sum(FETCH_PS) / 4 - FETCH_PS[0] * 3 / 4) / SLOT_PS)
LITERAL_COST = ACCESS_COST + 4


def increment(a: Word) -> Word:
    """`simulator.isa.increment` without its branch, which Z3 could not follow."""
    in_memory = (a & PORT_BIT ^ PORT_BIT) >> 8
    return a ^ (a ^ a + in_memory) & 0x7F


def compute(formula: int, x: Word, y: Word, z: Word) -> Word:
    if formula == SHIFT_LEFT:
        return meaning.shift_left(x)
    if formula == SHIFT_RIGHT:
        return meaning.shift_right(x)
    if formula == NOT:
        return meaning.invert(x)
    if formula == ADD:
        return meaning.add(x, y)
    if formula == AND:
        return meaning.bitwise_and(x, y)
    if formula == XOR:
        return meaning.exclusive_or(x, y)
    if formula == STEP_T:
        return meaning.multiply_step(x, y, z)[0]
    if formula == STEP_A:
        return meaning.multiply_step(x, y, z)[1]
    return increment(x)


def sources(
    data: tuple[int, ...] = DATA, returns: tuple[int, ...] = RETURNS, a: int = A, b: int = B
) -> tuple[int, ...]:
    return (*data, *returns, a, b)


def pushed(value: int, stack: tuple[int, ...] = DATA) -> tuple[int, ...]:
    return (value, *stack[:-1])


def popped(stack: tuple[int, ...] = DATA) -> tuple[int, ...]:
    """The ring of eight turns, so the cell that leaves it is also its new bottom."""
    return (*stack[1:], stack[-8])


def _move(opcode: Opcode, new: tuple[int, ...]) -> Operation:
    return Operation(opcode.mnemonic, ALU_COST, new)


def _unary(opcode: Opcode, formula: int) -> Operation:
    return Operation(opcode.mnemonic, ALU_COST, sources((FIRST_RESULT, *DATA[1:])), (formula,), (T,))


def _binary(opcode: Opcode, formula: int, cost: int = ALU_COST) -> Operation:
    new = sources((FIRST_RESULT, *popped()[1:]))
    return Operation(opcode.mnemonic, cost, new, (formula,), (S, T), cancels=formula == XOR)


def _access(opcode: Opcode, effect: int, address: int, steps_a: bool = False) -> Operation:
    data, shows = (pushed(OPERAND), (address,)) if effect == READ else (popped(), (address, T))
    new, formulas = (sources(data, a=FIRST_RESULT), (INCREMENT,)) if steps_a else (sources(data), ())
    return Operation(opcode.mnemonic, ACCESS_COST, new, formulas, (A,), effect, shows)


VARIABLE = "@p variable"  # the name of the `@p` whose word is a variable; the others are named by mnemonic

F18A = Machine(
    "f18a",
    18,
    (
        _move(Opcode.DUP, sources(pushed(T))),
        _move(Opcode.DROP, sources(popped())),
        _move(Opcode.OVER, sources(pushed(S))),
        _move(Opcode.PUSH, sources(popped(), pushed(T, RETURNS))),
        _move(Opcode.POP, sources(pushed(R), popped(RETURNS))),
        _move(Opcode.A, sources(pushed(A))),
        _move(Opcode.SET_A, sources(popped(), a=T)),
        _move(Opcode.SET_B, sources(popped(), b=T)),
        _unary(Opcode.SHIFT_LEFT, SHIFT_LEFT),
        _unary(Opcode.SHIFT_RIGHT, SHIFT_RIGHT),
        _unary(Opcode.NOT, NOT),
        _binary(Opcode.AND, AND),
        _binary(Opcode.XOR, XOR),
        _binary(Opcode.ADD, ADD, SUM_COST),
        Operation(
            "+*", SUM_COST, sources((FIRST_RESULT, *DATA[1:]), a=SECOND_RESULT), (STEP_T, STEP_A), (S, T, A)
        ),
        Operation("@p", LITERAL_COST, sources(pushed(OPERAND))),
        Operation(VARIABLE, LITERAL_COST, sources(pushed(OPERAND)), effect=READ_VARIABLE),
        Operation("!p", LITERAL_COST, sources(popped()), effect=WRITE_VARIABLE, shows=(T,)),
        _access(Opcode.FETCH_B, READ, B),
        _access(Opcode.FETCH, READ, A),
        _access(Opcode.FETCH_PLUS, READ, A, steps_a=True),
        _access(Opcode.STORE_B, WRITE, B),
        _access(Opcode.STORE, WRITE, A),
        _access(Opcode.STORE_PLUS, WRITE, A, steps_a=True),
    ),
    compute,
    (*meaning.UNARY.values(), *meaning.BINARY.values(), meaning.multiply_step, increment),
)
