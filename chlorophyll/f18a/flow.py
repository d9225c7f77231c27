"""Removes branches that the plain shapes of conditionals and loops do not need."""

from collections.abc import Collection
from dataclasses import replace

from chlorophyll.f18a.code import Code, Instruction, Label
from simulator.isa import Opcode

_TESTS = (Opcode.IF, Opcode.MINUS_IF)


def straighten(code: Code, entries: Collection[Label] = ()) -> Code:
    """Labels that nothing names are dropped, unless they are among `entries`."""
    code = _rotate_loops(_drop_unused(code, entries))
    while True:
        shorter = _drop_unused(_thread_jumps(code), entries)
        if len(shorter) == len(code):
            return shorter
        code = shorter


def is_jump(item: Instruction | Label) -> bool:
    return isinstance(item, Instruction) and item.opcode is Opcode.JUMP


def _is_return(item: Instruction | Label) -> bool:
    return isinstance(item, Instruction) and item.opcode is Opcode.RETURN


def target_of(item: Instruction | Label) -> Label | None:
    return item.operand if isinstance(item, Instruction) and isinstance(item.operand, Label) else None


def falls_through(item: Instruction | Label) -> bool:
    return isinstance(item, Label) or item.opcode not in (Opcode.JUMP, Opcode.RETURN)


def weights(code: Code) -> list[float]:
    """A guess at how often each item runs, from the loops around it."""
    seen: dict[Label, int] = {}
    loops: dict[Label, int] = {}  # the index of the last branch back to each
    for index, item in enumerate(code):
        if isinstance(item, Label):
            seen[item] = index
        elif item.opcode is not Opcode.CALL and (target := target_of(item)) and target in seen:
            loops[target] = index
    runs = [1.0] * len(code)
    for label, last in loops.items():
        inside = slice(seen[label], last + 1)
        runs[inside] = [count * label.turns for count in runs[inside]]
    for index, item in enumerate(code):
        if isinstance(item, Instruction) and item.opcode is Opcode.CALL and (target := target_of(item)):
            end = next(at for at in range(seen[target], len(code)) if not falls_through(code[at]))
            runs[seen[target] : end + 1] = [count + runs[index] for count in runs[seen[target] : end + 1]]
    return runs


def _rotate_loops(code: Code) -> Code:
    """Makes a loop's last test its branch back.

    before:  head: x  if stay  jump out  stay: y  jump head
    after:   jump head  stay: y  head: x  if stay  jump out
    """
    code = list(code)
    labels: set[Label] = set()
    for end, item in enumerate(code):
        if isinstance(item, Label):
            labels.add(item)
        elif is_jump(item) and (head := target_of(item)) in labels:
            assert head
            start = code.index(head)
            stay = next((at for at in range(end - 1, start + 2, -1) if _skips_a_jump(code, at)), None)
            if stay is not None:
                code[start : end + 1] = [item, *code[stay:end], *code[start:stay]]
    return code


def _skips_a_jump(code: Code, at: int) -> bool:
    test = code[at - 2]
    return (
        target_of(test) is code[at]
        and is_jump(code[at - 1])
        and isinstance(test, Instruction)
        and test.opcode in _TESTS
    )


def _thread_jumps(code: Code) -> Code:
    """Sends a branch straight to where a jump would take it, and drops a jump to the next word."""
    following: dict[Label, int] = {}  # the index of the first instruction after each label
    first = [len(code)] * (len(code) + 1)
    for index in reversed(range(len(code))):
        item = code[index]
        first[index] = first[index + 1] if isinstance(item, Label) else index
        if isinstance(item, Label):
            following[item] = first[index]
    threaded: Code = []
    for index, item in enumerate(code):
        if (target := target_of(item)) and isinstance(item, Instruction) and item.opcode is not Opcode.UNEXT:
            if item.opcode in (Opcode.JUMP, *_TESTS) and following[target] == first[index + 1]:
                continue
            landing = code[following[target]] if following[target] < len(code) else target
            if is_jump(landing) and target_of(landing):
                item = replace(item, operand=target_of(landing))
            if item.opcode is Opcode.CALL and _is_return(code[index + 1]):
                item = replace(item, opcode=Opcode.JUMP)
        threaded.append(item)
    return threaded


def _drop_unused(code: Code, entries: Collection[Label]) -> Code:
    """Drops labels that nothing names, and jumps that nothing reaches."""
    named = {*entries, *map(target_of, code)}
    kept: Code = []
    for item in code:
        unreached = not falls_through(item) and kept and not falls_through(kept[-1])
        if item in named if isinstance(item, Label) else not unreached:
            kept.append(item)
    return kept
