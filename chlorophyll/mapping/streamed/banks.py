"""The chain of code banks, and which runs each one holds.

A request is one word: the address of a header, less 64 for each bank that lies before it. A bank that
gets a negative request adds 64 and passes it on. Then it does just what it would do for a run of its
own, with its address register at the far port, which does not advance. Every bank but the first sends
the header on as well.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from chlorophyll.f18a import CoreCode
from chlorophyll.f18a.code import Code, Instruction, Label
from chlorophyll.mapping.handwritten import Ram, endless_pair, parse, room_before
from chlorophyll.mapping.streamed.runs import Run, goes_on, make_runs
from simulator.isa import PORTS, RAM_WORDS, SIGN, Opcode

MOST_BANKS = SIGN // RAM_WORDS  # that a request can name
LONGEST = 5 * RAM_WORDS  # more items of code than this never fit one bank
LOOKAHEAD = 24  # how many traces are tried for the space that a bank has left
WORTH_A_CUT = 8  # words

_SERVE, _WAIT, _FORWARD = Label("serve"), Label("wait"), Label("forward")


def _bank_code(is_first: bool, is_last: bool) -> Code:
    """The stack gives 64 and the far port in turn."""
    serve = f"serve: a! @+ {'' if is_first else 'dup !b'} push  word: @+ !b unext word"
    wait = "wait: @b jump serve" if is_last else "wait: @b -if serve  forward: + over a! ! jump serve"
    return parse(f"{serve} {wait}", serve=_SERVE, wait=_WAIT, forward=_FORWARD)


@cache
def room(is_first: bool, is_last: bool) -> int:
    return room_before(_bank_code(is_first, is_last))


@dataclass(frozen=True, slots=True)
class Chain:
    banks: list[list[Run]]

    @property
    def words(self) -> int:
        return sum(run.size for bank in self.banks for run in bank)

    def cores(self, ports: Sequence[str], start: Label, resident: Mapping[Label, int]) -> list[CoreCode]:
        """`ports` has, for each bank, the one that leads back towards the executor."""
        addresses = dict(resident)
        for depth, bank in enumerate(self.banks):
            at = -depth * RAM_WORDS
            for run in bank:
                addresses.update((label, at + header) for label, header in run.headers.items())
                at += run.size
        cores = []
        for depth, (bank, near, far) in enumerate(zip(self.banks, ports, [*ports[1:], ""], strict=True)):
            ram = Ram()
            for run in bank:
                run.write(ram, addresses)
            labels = ram.add_code(_bank_code(depth == 0, not far))
            entry, stack = _WAIT, endless_pair(RAM_WORDS, PORTS[far]) if far else []
            if depth == 0:  # as if it had just been asked for the start
                entry, stack = _SERVE if addresses[start] >= 0 else _FORWARD, [*stack[1:], addresses[start]]
            cores.append(ram.core(labels[entry], labels[_WAIT] + 1, near, stack))
        return cores


def fill_banks(traces: Sequence[Code], references: Mapping[Label, int], dense: bool) -> Chain:
    """Earlier traces go to nearer banks. Unless `dense`, a trace is cut only if no bank could hold it."""
    waiting = deque(_Trace(code, references) for code in traces)
    banks: list[list[Run]] = []
    while waiting:
        is_last = len(waiting) < RAM_WORDS and sum(trace.size for trace in waiting) <= room(not banks, True)
        banks.append(_fill(waiting, room(not banks, is_last), dense))
    return Chain(banks)


class _Trace:
    """Code that starts with a label and does not run off its end."""

    def __init__(self, code: Code, references: Mapping[Label, int]) -> None:
        self.code, self.references = code, references
        self.runs = make_runs(code, references) if len(code) <= LONGEST else []
        self.size = _size(self.runs) or RAM_WORDS

    def cut(self, space: int) -> tuple[list[Run], "_Trace"] | None:
        """As much as fits, and the rest."""
        code, rest = self.code, Label("rest")

        def before(at: int) -> list[Run]:
            onward = [Instruction(Opcode.JUMP, rest)] if goes_on(code[at - 1]) else []
            return make_runs([*code[:at], *onward], self.references)

        places = [at for at in range(1, min(len(code), LONGEST)) if _can_cut(code, at)]
        fitting = bisect_left(places, True, key=lambda at: _size(before(at)) > space)
        if not fitting:
            return None
        return before(at := places[fitting - 1]), _Trace([rest, *code[at:]], self.references)


def _size(runs: list[Run]) -> int:
    return sum(run.size for run in runs)


def _can_cut(code: Code, at: int) -> bool:
    """Not after a label, nor within the word of a `unext`."""
    for item in code[at : at + 3]:
        if isinstance(item, Label):
            break
        if item.opcode is Opcode.UNEXT:
            return False
    return not isinstance(code[at - 1], Label)


def _fill(waiting: deque[_Trace], room: int, dense: bool) -> list[Run]:
    """Takes from `waiting` what one bank holds."""
    runs: list[Run] = []
    passed_over: list[_Trace] = []
    space = room
    while waiting and len(passed_over) < LOOKAHEAD:
        trace = waiting.popleft()
        if trace.size <= space:
            runs, space = runs + trace.runs, space - trace.size
            continue
        passed_over.append(trace)
        if not dense and passed_over[0].size > room and space >= room // 2:
            break  # colder code must not crowd out a trace that has to be cut anyway
    may_cut = passed_over and (dense or passed_over[0].size > room)
    if may_cut and space >= (WORTH_A_CUT if dense else room // 2) and (parts := passed_over[0].cut(space)):
        runs, passed_over[0] = runs + parts[0], parts[1]
    waiting.extendleft(reversed(passed_over))
    return runs
