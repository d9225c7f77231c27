"""Proves that code never needs a value that has fallen off the bottom of a stack.

It works backwards over the finished code and shares nothing with the scheduler. A set of needed cells
is a mask, with bit 0 for the top. Abandoned junk is never needed, so it may pile up without limit.
A subroutine is followed once for each chain of calls that reaches it.
"""

from typing import NamedTuple

from chlorophyll.f18a.code import Code, Instruction, Label
from simulator.isa import DATA_DEPTH, RETURN_DEPTH, Opcode

Place = tuple[int, ...]  # indices in the code: those of the calls in progress, then the current one


class Needs(NamedTuple):
    data: int = 0
    returns: int = 0
    a: int = 0
    b: int = 0


def needs_at_entry(code: Code, entry: Label) -> Needs | None:
    """What the code reads before it has written it, or None if a stack would have to be too deep."""
    labels = {item: index for index, item in enumerate(code) if isinstance(item, Label)}
    start: Place = (labels[entry],)
    edges: dict[Place, list[tuple[Place, bool]]] = {}
    pending = [start]
    while pending:
        if (place := pending.pop()) not in edges:
            edges[place] = _successors(code, labels, place)
            pending += [after for after, _ in edges[place]]
    needs = dict.fromkeys(edges, Needs())
    backwards = sorted(edges, reverse=True)
    revisited = {after for place in edges for after, _ in edges[place] if after <= place}
    changed = True
    while changed:
        changed = False
        for place in backwards:
            data, returns, a, b = needs[place]
            for after, taken in edges[place]:
                more = _before(code, place[-1], needs[after], taken)
                data, returns, a, b = data | more[0], returns | more[1], a | more[2], b | more[3]
            if data >> DATA_DEPTH or returns >> RETURN_DEPTH:
                return None
            if (data, returns, a, b) != needs[place]:
                needs[place], changed = Needs(data, returns, a, b), changed or place in revisited
    return needs[start]


def _successors(code: Code, labels: dict[Label, int], place: Place) -> list[tuple[Place, bool]]:
    """Each next place, and whether a branch is taken to reach it."""
    calls, index = place[:-1], place[-1]
    item = code[index] if index < len(code) else None
    onward = ((*calls, index + 1), False)
    if item is None or isinstance(item, Label) or item.opcode > Opcode.MINUS_IF:
        return [onward] if item else []
    if item.opcode is Opcode.RETURN:
        return [((*calls[:-1], calls[-1] + 1), True)]
    if not isinstance(item.operand, Label):
        return []
    if item.opcode is Opcode.CALL:
        return [((*place, labels[item.operand]), True)]
    return [((*calls, labels[item.operand]), True), *([] if item.opcode is Opcode.JUMP else [onward])]


def _before(code: Code, index: int, needs: Needs, taken: bool) -> tuple[int, int, int, int]:
    item = code[index]
    data, returns, a, b = needs
    top = data & 1
    match item.opcode.mnemonic if isinstance(item, Instruction) else ".":
        case "." | "jump" | "2*" | "2/" | "-":
            pass
        case "@p":
            data >>= 1
        case "@" | "@+":
            data, a = data >> 1, 1
        case "@b":
            data, b = data >> 1, 1
        case "!p":
            data = data << 1 | 1
        case "!" | "!+":
            data, a = data << 1 | 1, 1
        case "!b":
            data, b = data << 1 | 1, 1
        case "or" if isinstance(last := code[index - 1], Instruction) and last.opcode is Opcode.DUP:
            data = data >> 1 << 2  # zero, whatever T was
        case "+" | "and" | "or":
            data = data << 1 | top
        case "+*":
            data, a = (data | 3, 1) if top or a else (data, a)
        case "dup":
            data = data >> 1 | top
        case "over":
            data = data >> 1 | top << 1
        case "drop":
            data <<= 1
        case "a":
            data, a = data >> 1, a | top
        case "a!":
            data, a = data << 1 | a, 0
        case "b!":
            data, b = data << 1 | b, 0
        case "push":
            data, returns = data << 1 | returns & 1, returns >> 1
        case "pop":
            data, returns = data >> 1, returns << 1 | top
        case "if" | "-if":
            data |= 1
        case "next" | "unext":
            returns = (returns if taken else returns << 1) | 1
        case ";":
            returns = returns << 1 | 1
        case "call":
            returns >>= 1
        case other:
            raise ValueError(f"the back end never emits `{other}`")
    return data, returns, a, b
