"""The F18A as the superoptimizer sees it: every opcode that does not branch.

The cells are the ten of the data stack from T down, the nine of the return stack from R down, A and B.
B is taken to hold a whole word, which can only make two addresses look different when they are not.
"""

from collections.abc import Callable

from chlorophyll.f18a.cost import NEW_WORD, Pen, price
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT, Machine, Operation, Word
from simulator import meaning
from simulator.isa import OPCODES, PORT_BIT, WORD_BITS, Opcode

DATA, RETURNS = tuple(range(10)), tuple(range(10, 19))
T, S, R, A, B = DATA[0], DATA[1], RETURNS[0], 19, 20
ALL_CELLS = (1 << B + 1) - 1

SHIFT_LEFT, SHIFT_RIGHT, NOT, ADD, AND, XOR, STEP_T, STEP_A, INCREMENT = range(9)  # formulas
READ, WRITE, READ_VARIABLE, WRITE_VARIABLE = range(1, 5)  # effects

LABEL, BRANCH, CUT = range(3)  # what follows a fragment; a CUT is in the middle of a long block

# A cost is time in tenths of a nanosecond, plus so much for each slot. Energy is in proportion to time.
SLOT_FOR_TIME = 17  # as much as the quickest slot takes
SLOT_FOR_WORDS = 170
URGENCY = 1.25  # between a read and a write, a neighbour is likely to be waiting
OPCODE_COST = 1  # prefers padding to an opcode, since a later rewrite may then save the whole word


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


MEANINGS: tuple[Callable[..., Word], ...] = (
    *meaning.UNARY.values(),
    *meaning.BINARY.values(),
    meaning.multiply_step,
    increment,
)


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
    return Operation(opcode.mnemonic, new)


def _unary(opcode: Opcode, formula: int) -> Operation:
    return Operation(opcode.mnemonic, sources((FIRST_RESULT, *DATA[1:])), (formula,), (T,))


def _binary(opcode: Opcode, formula: int) -> Operation:
    new = sources((FIRST_RESULT, *popped()[1:]))
    return Operation(opcode.mnemonic, new, (formula,), (S, T), cancels=formula == XOR)


def _access(opcode: Opcode, effect: int, address: int, steps_a: bool = False) -> Operation:
    data, shows = (pushed(OPERAND), (address,)) if effect == READ else (popped(), (address, T))
    new, formulas = (sources(data, a=FIRST_RESULT), (INCREMENT,)) if steps_a else (sources(data), ())
    return Operation(opcode.mnemonic, new, formulas, (A,), effect, shows)


VARIABLE = "@v"  # the name of the `@p` whose word is a variable; the others are named by mnemonic

OPERATIONS = (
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
    _binary(Opcode.ADD, ADD),
    Operation("+*", sources((FIRST_RESULT, *DATA[1:]), a=SECOND_RESULT), (STEP_T, STEP_A), (S, T, A)),
    Operation("@p", sources(pushed(OPERAND))),
    Operation(VARIABLE, sources(pushed(OPERAND)), effect=READ_VARIABLE),
    Operation("!p", sources(popped()), effect=WRITE_VARIABLE, shows=(T,)),
    _access(Opcode.FETCH_B, READ, B),
    _access(Opcode.FETCH, READ, A),
    _access(Opcode.FETCH_PLUS, READ, A, steps_a=True),
    _access(Opcode.STORE_B, WRITE, B),
    _access(Opcode.STORE, WRITE, A),
    _access(Opcode.STORE_PLUS, WRITE, A, steps_a=True),
)
NUMBERS = {operation.name: number for number, operation in enumerate(OPERATIONS)}


def opcode_of(operation: Operation) -> Opcode:
    return Opcode.FETCH_P if operation.name == VARIABLE else OPCODES[operation.name]


def _cost(move: int, pen: Pen, slot_cost: int) -> tuple[int, Pen]:
    slots, time, after = price((move,), pen)
    return slots * slot_cost + round(time * 10) + OPCODE_COST, after


def _ending_costs(pen: Pen, slot_cost: int) -> tuple[int, int, int]:
    """For LABEL, BRANCH and CUT."""
    padding, branch = _cost(NEW_WORD, pen, slot_cost)[0], _cost(Opcode.JUMP, pen, slot_cost)[0]
    if pen.slot == 2:  # about half of these fall short of their targets, and move to the next word
        branch = (branch + padding + _cost(Opcode.JUMP, Pen(), slot_cost)[0]) // 2
    return padding, branch, 0


def _packed(slot_cost: int, urgency: float) -> Machine:
    """A phase is one of the packer's pens and a weight, which is `urgency` from a read to the next write."""
    phases, costs, endings = [(Pen(), 1.0)], [], []
    for pen, weight in phases:
        row = []
        for operation in OPERATIONS:
            cost, after = _cost(opcode_of(operation), pen, slot_cost)
            phase = after, {READ: urgency, WRITE: 1.0}.get(operation.effect, weight)
            if phase not in phases:
                phases.append(phase)
            row.append((round(cost * weight), phases.index(phase)))
        costs.append(tuple(row))
        endings.append([round(cost * weight) for cost in _ending_costs(pen, slot_cost)])
    return Machine(WORD_BITS, OPERATIONS, tuple(costs), tuple(zip(*endings, strict=True)), compute, MEANINGS)


def _unpacked() -> Machine:
    """GreenThumb's cost: a literal is a word and a slot, and `+` has its `.`, wherever they fall."""
    slots = {Opcode.FETCH_P: 5, Opcode.STORE_P: 5, Opcode.ADD: 2}
    costs = tuple((slots.get(opcode_of(operation), 1), 0) for operation in OPERATIONS)
    return Machine(WORD_BITS, OPERATIONS, (costs,), ((0,),), compute, MEANINGS)


MACHINES = {
    "slots": _unpacked(),
    "time": _packed(SLOT_FOR_TIME, URGENCY),
    "words": _packed(SLOT_FOR_WORDS, 1.0),
}
F18A = MACHINES["time"]
