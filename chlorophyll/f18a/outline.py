"""Shortens code by sharing what repeats: as a subroutine, or as the common tail of ways that meet.

A rough count of slots picks a few candidates. Only real packing says whether one saves a word, and only
the depth checker whether its calls fit on the return stack.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from chlorophyll.f18a.code import Code, Instruction, Label
from chlorophyll.f18a.depth import needs_at_entry
from chlorophyll.f18a.flow import falls_through, straighten, target_of, weights
from chlorophyll.f18a.pack import pack
from simulator.isa import Opcode

LONGEST = 40  # instructions in a subroutine
TRIALS = 6  # candidates that are packed in each round
CALL_SLOTS = 2.3  # a call, and on average the rest of its word
RETURN_SLOTS = 2.5


class _Candidate(NamedTuple):
    slots_saved: float
    calls: float  # how often it would add a call at run time
    apply: Callable[[], Code]


def outline(code: Code, entry: Label, origin: int, enough: int) -> Code:
    """Stops once the code ends by address `enough`. If that is not 0, it prefers calls that seldom run."""
    end = pack(code, origin).end
    needs = needs_at_entry(code, entry) if end > enough else None
    while end > enough:
        found = sorted([*_subroutines(code), *_tails(code)], key=lambda candidate: -candidate.slots_saved)
        trials = []
        for candidate in found[:TRIALS]:
            shorter = straighten(candidate.apply(), [entry])
            if (saved := end - pack(shorter, origin).end) > 0:
                worth = min(saved, end - enough) / (1 + candidate.calls) if enough else saved
                trials.append((worth, saved, shorter))
        trials.sort(key=lambda trial: -trial[0])
        safe = next((trial for trial in trials if needs_at_entry(trial[2], entry) == needs), None)
        if safe is None:
            break
        end, code = end - safe[1], safe[2]
    return code


def _keys(code: Code) -> list[Hashable]:
    """Equal for items that can be shared, else None. A `unext` loop counts as straight code."""
    loops = {item.operand for item in code if isinstance(item, Instruction) and item.opcode is Opcode.UNEXT}
    branched_to = {
        target_of(item) for item in code if isinstance(item, Instruction) and item.opcode.ends_word
    }
    keys: list[Hashable] = []
    for item in code:
        if isinstance(item, Label):
            keys.append("begin" if item in loops and item not in branched_to else None)
        elif item.cell or (item.opcode.ends_word and item.opcode is not Opcode.CALL):
            keys.append(None)
        else:
            keys.append((item.opcode, None if item.opcode is Opcode.UNEXT else item.operand))
    return keys


def _slots(item: Instruction | Label) -> float:
    if isinstance(item, Label):
        return 1.5
    return 5 if item.opcode.advances_p else CALL_SLOTS if item.opcode is Opcode.CALL else 1.25


class _Repeat(NamedTuple):
    starts: list[int]
    length: int = 0
    slots: float = 0
    pushed: int = (
        0  # on the return stack; nothing beneath may be touched, as the return address will be there
    )
    in_loop: bool = False


def _subroutines(code: Code) -> Iterator[_Candidate]:
    runs = weights(code)
    for saved, starts, length in find_repeats(code):
        yield _Candidate(saved, sum(runs[start] for start in starts), partial(_call, code, starts, length))


def find_repeats(code: Code) -> Iterator[tuple[float, list[int], int]]:
    """Code that could be a subroutine: the slots that would be saved, where it starts, and its length."""
    keys = [*_keys(code), None]
    growing = [_Repeat(list(range(len(code))))]
    while growing:
        repeat = growing.pop()
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for start in repeat.starts:
            groups[keys[start + repeat.length]].append(start)
        for key, starts in groups.items():
            longer = (
                _grow(repeat, starts, code[starts[0] + repeat.length]) if key and len(starts) > 1 else None
            )
            if not longer:
                continue
            growing.append(longer)
            starts = _apart(starts, longer.length)
            saved = (len(starts) - 1) * longer.slots - len(starts) * CALL_SLOTS - RETURN_SLOTS
            if saved > 0 and not longer.pushed and not longer.in_loop and _outside_loops(keys, starts):
                yield saved, starts, longer.length


def _grow(repeat: _Repeat, starts: list[int], item: Instruction | Label) -> _Repeat | None:
    opcode = item.opcode if isinstance(item, Instruction) else None
    pushed = repeat.pushed + (opcode is Opcode.PUSH) - (opcode in (Opcode.POP, Opcode.UNEXT))
    if pushed < 0 or repeat.length == LONGEST or (opcode is Opcode.UNEXT and not repeat.in_loop):
        return None
    in_loop = opcode is None or (repeat.in_loop and opcode is not Opcode.UNEXT)
    return _Repeat(starts, repeat.length + 1, repeat.slots + _slots(item), pushed, in_loop)


def _outside_loops(keys: list[Hashable], starts: list[int]) -> bool:
    return not any(_in_loop(keys, start) for start in starts)


def _in_loop(keys: list[Hashable], index: int) -> bool:
    """Whether cutting the code before `index` would split the word of a `unext` loop."""
    for key in keys[index : index + 4]:
        if key in ("begin", None, (Opcode.UNEXT, None)):
            return key not in ("begin", None)
    return False


def _apart(starts: list[int], length: int) -> list[int]:
    kept = starts[:1]
    for start in starts:
        if start >= kept[-1] + length:
            kept.append(start)
    return kept


def _call(code: Code, starts: list[int], length: int) -> Code:
    name, shorter = Label("shared"), list(code)
    body = _shared(code[starts[0] : starts[0] + length])
    for start in reversed(starts):
        span = next(item.span for item in code[start:] if isinstance(item, Instruction))
        shorter[start : start + length] = [Instruction(Opcode.CALL, name, span=span)]
    return [*shorter, name, *body, Instruction(Opcode.RETURN, span=span)]


def _shared(code: Code) -> Code:
    """A read that serves several places stands for no one op."""
    return [item if isinstance(item, Label) else replace(item, source=None) for item in code]


def _tails(code: Code) -> Iterator[_Candidate]:
    """Where code before a jump equals other code that leads to the same place, the jump can come sooner."""
    keys = _keys(code)
    ways: dict[Hashable, list[int]] = defaultdict(list)  # the ends of the code that leads to each place
    for index, item in enumerate(code):
        if isinstance(item, Label):
            end = index
            while end and isinstance(code[end - 1], Label):
                end -= 1
            ways[item].append(end)
        elif not falls_through(item):
            ways[item.operand].append(index)
    for ends in ways.values():
        for cut in ends:
            for kept in ends if isinstance(code[cut], Instruction) else ():
                length = 0
                while (
                    length < min(cut, kept) and keys[cut - length - 1] == keys[kept - length - 1] is not None
                ):
                    length += 1
                while length and (_in_loop(keys, cut - length) or _in_loop(keys, kept - length)):
                    length -= 1
                if length and cut != kept:
                    saved = sum(map(_slots, code[cut - length : cut])) - 1
                    yield _Candidate(saved, 0, partial(_merge, code, cut, kept, length))


def _merge(code: Code, cut: int, kept: int, length: int) -> Code:
    name, merged = Label("tail"), list(code)
    last = code[cut]
    assert isinstance(last, Instruction)
    merged[kept - length : kept] = _shared(code[kept - length : kept])
    merged[cut - length : cut + 1] = [Instruction(Opcode.JUMP, name, span=last.span)]
    merged.insert(kept - length - (length if cut < kept else 0), name)
    return merged
