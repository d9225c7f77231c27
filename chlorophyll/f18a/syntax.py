"""F18A code as text, for `chlorc superopt`: mnemonics and numbers, with the inputs on the data stack.

Live at the end are the outputs, the word that lay under the inputs, and R.
"""

from chlorophyll.f18a.description import DATA, MACHINES, NUMBERS, OPERATIONS, A, B, R, S, T
from chlorophyll.superopt.isa import Isa, Reading
from chlorophyll.superopt.machine import Fragment, Step, Steps
from simulator.isa import MASK, OPCODES, SIGN, Opcode

LITERAL = NUMBERS[Opcode.FETCH_P.mnemonic]


def parse(text: str) -> Steps:
    steps: list[Step] = []
    for word in text.split():
        if word not in OPCODES:
            steps.append(Step(LITERAL, _number(word)))
        elif word in NUMBERS and not OPCODES[word].advances_p:
            effects = sum(step.operand < 0 for step in steps)
            steps.append(Step(NUMBERS[word], ~effects if OPERATIONS[NUMBERS[word]].effect else 0))
        elif OPCODES[word] is not Opcode.NOP:
            raise ValueError(f"`{word}` uses P, so it has no place in straight-line code")
    return tuple(steps)


def _number(word: str) -> int:
    try:
        number = int(word, 0)
    except ValueError:
        raise ValueError(f"`{word[:40]}` is neither an opcode nor a number") from None
    if not -SIGN <= number <= MASK:
        raise ValueError(f"{word[:40]} does not fit in a word")
    return number & MASK


def show(code: Steps) -> str:
    return " ".join(
        str(operand) if number == LITERAL else OPERATIONS[number].name for number, operand in code
    )


def read(text: str, inputs: int, outputs: int, cost: str) -> Reading:
    fragment = Fragment(parse(text), sum(1 << cell for cell in (*DATA[: outputs + 1], R)))
    cells = {"t": T, "s": S, **{f"d{cell}": cell for cell in DATA[2:]}, "r": R, "a": A, "b": B}
    return Reading(MACHINES[cost], fragment, DATA[:inputs], cells, show)


ISA = Isa(tuple(MACHINES), read)
