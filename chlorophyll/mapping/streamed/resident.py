"""Fills what is left of the executor's RAM with the code that gains most from being there.

First come loops and conditionals, whose branches then cost no more than on any core, and sequences
that repeat. Any words still free take straight code, which at least need not be sent.
The stream calls a sequence. It jumps to anything else, which may use the return stack and so
jumps back to the port.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.outline import find_repeats
from chlorophyll.f18a.pack import pack
from chlorophyll.mapping.handwritten import most_words
from chlorophyll.mapping.streamed.regions import branching_regions, straight_regions
from chlorophyll.mapping.streamed.runs import branch_target
from simulator.isa import Opcode

REPEATS_TRIED = 200
SLOT_WORDS = 0.3


class Prices(NamedTuple):
    """What streamed code costs beyond its resident form, and what it costs to go there and back."""

    word: float
    branch_forward: float
    branch_back: float
    visit: float


NANOSECONDS, WORDS = Prices(4.0, 40.0, 170.0, 14.0), Prices(1.0, 1.5, 4.0, 1.2)


def move_to_ram(
    code: Code, entries: Sequence[Label], heats: Sequence[float], prices: Prices, room: int, port: int
) -> tuple[Code, Code]:
    """The code that is still streamed, and at most `room` words of resident code."""
    mover = _Mover(code, heats, prices, room)
    back, ret = Instruction(Opcode.JUMP, port), Instruction(Opcode.RETURN)
    repeats = heapq.nlargest(REPEATS_TRIED, find_repeats(code), key=lambda repeat: repeat[0]) if room else []
    mover.move_best(
        [_Choice(regions, back) for regions in branching_regions(code, entries, 4 * room)]
        + [_Choice([range(at, at + length) for at in starts], ret) for _, starts, length in repeats]
    )
    for region in sorted(straight_regions(code), key=lambda region: -mover.gain(region)):
        if part := mover.longest_part(region, back):
            mover.move_best([_Choice([part], back)])
    return mover.streamed(), mover.resident


class _Choice(NamedTuple):
    copies: list[range]
    ending: Instruction


class _Mover:
    def __init__(self, code: Code, heats: Sequence[float], prices: Prices, room: int) -> None:
        self.code, self.heats, self.prices, self.room = code, heats, prices, room
        self.resident: Code = []
        self.visits: dict[range, Instruction] = {}
        self.taken: set[int] = set()

    def body(self, region: range, ending: Instruction) -> Code:
        return [*self.code[region.start : region.stop], ending]

    def gain(self, region: range) -> float:
        prices, seen = self.prices, set()
        gain = -prices.visit * min(self.heats[max(0, region.start - 1)], self.heats[region.start])
        for index in region:
            item = self.code[index]
            if isinstance(item, Label):
                seen.add(item)
            elif target := branch_target(item):
                gain += self.heats[index] * (prices.branch_back if target in seen else prices.branch_forward)
            else:
                gain += self.heats[index] * prices.word * (SLOT_WORDS + item.opcode.advances_p)
        return gain

    def move_best(self, choices: list[_Choice]) -> None:
        """Greedy by gain for each word. A move only lowers other gains, so they are judged again lazily."""
        queue = [(-float("inf"), number) for number in range(len(choices))]
        while queue:
            _, number = heapq.heappop(queue)
            copies, ending = choices[number]
            free = [region for region in copies if self.taken.isdisjoint(region)]
            if not free or (size := pack(self.body(free[0], ending)).end) > self.room:
                continue
            rank = -sum(map(self.gain, free)) / size, number
            if queue and rank > queue[0]:
                heapq.heappush(queue, rank)
            elif rank[0] < 0:
                self.move(free, ending)

    def move(self, copies: list[range], ending: Instruction) -> None:
        entry, body = Label("resident"), self.body(copies[0], ending)
        if (size := most_words(body)) > self.room:
            return
        self.room -= size
        self.resident += [entry, *body]
        opcode = Opcode.CALL if ending.opcode is Opcode.RETURN else Opcode.JUMP
        for region in copies:
            span = next(item.span for item in self.body(region, ending) if isinstance(item, Instruction))
            self.visits[region] = Instruction(opcode, Address(entry), span=span)
            self.taken.update(region)

    def longest_part(self, region: range, ending: Instruction) -> range:
        """From the start of a straight region, as much as is free and fits."""
        stop = region.start
        while stop < region.stop and stop not in self.taken:
            if pack(self.body(range(region.start, stop + 1), ending)).end > self.room:
                break
            stop += 1
        return range(region.start, stop)

    def streamed(self) -> Code:
        code = list(self.code)
        for region in sorted(self.visits, key=lambda region: -region.start):
            code[region.start : region.stop] = [self.visits[region]]
        return code
