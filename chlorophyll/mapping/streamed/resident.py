"""Moves code into what is left of the executor's RAM, where a branch costs no more than on any core.

A region is a loop or a conditional that nothing branches into or out of. The stream jumps to it, and
it jumps back to the port. Regions that are alike share one copy.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.flow import target_of
from chlorophyll.f18a.pack import pack
from chlorophyll.mapping.handwritten import most_words
from chlorophyll.mapping.streamed.runs import branch_target, count_references
from simulator.isa import Opcode


class Extra(NamedTuple):
    """What streamed code costs beyond its resident form."""

    instruction: float
    branch_forward: float
    branch_back: float


EXTRA_NS, EXTRA_WORDS = Extra(2.0, 40.0, 170.0), Extra(0.5, 1.5, 4.0)


def move_regions(
    code: Code, entries: Sequence[Label], heats: Sequence[float], extra: Extra, room: int, port: int
) -> tuple[Code, Code]:
    """The code that is still streamed, and at most `room` words of resident code."""

    def body(region: range) -> Code:
        return [*code[region.start : region.stop], Instruction(Opcode.JUMP, port)]

    def worth(regions: list[range]) -> float:
        return sum(_gain(code, region, heats, extra) for region in regions) / pack(body(regions[0])).end

    alike: dict[Hashable, list[range]] = defaultdict(list)
    for region in dict.fromkeys(_regions(code, entries, 4 * room)):
        alike[_shape(code[region.start : region.stop])].append(region)
    resident: Code = []
    moved: dict[range, Label] = {}
    taken: set[int] = set()
    for regions in sorted(alike.values(), key=worth, reverse=True):
        free = [region for region in regions if taken.isdisjoint(region)]
        if free and (size := most_words(body(free[0]))) <= room:
            entry, room = Label("resident"), room - size
            resident += [entry, *body(free[0])]
            for region in free:
                if taken.isdisjoint(region):
                    moved[region] = entry
                    taken.update(region)
    streamed = list(code)
    for region in sorted(moved, key=lambda region: -region.start):
        span = next(item.span for item in body(region) if isinstance(item, Instruction))
        streamed[region.start : region.stop] = [Instruction(Opcode.JUMP, Address(moved[region]), span=span)]
    return streamed, resident


def _regions(code: Code, entries: Sequence[Label], longest: int) -> Iterator[range]:
    """For each label, the least region that holds it."""
    mentions: dict[Label, list[int]] = defaultdict(list)
    for index, item in enumerate(code):
        if label := _named(item):
            mentions[label].append(index)
    links = (item.operand for item in code if isinstance(item, Instruction))
    pinned = {*entries, *(link.label for link in links if isinstance(link, Address))}
    for label in count_references(code):
        if label not in pinned and (region := _close(code, mentions, pinned, mentions[label][0], longest)):
            yield region


def _named(item: Instruction | Label) -> Label | None:
    return item if isinstance(item, Label) else target_of(item)


def _close(
    code: Code, mentions: Mapping[Label, list[int]], pinned: set[Label], seed: int, longest: int
) -> range | None:
    start, stop, unseen = seed, seed + 1, [seed]
    while unseen:
        item = code[unseen.pop()]
        label = _named(item)
        if label in pinned or (not label and isinstance(item, Instruction) and _is_far(item)):
            return None
        if label:
            first, last = min(start, mentions[label][0]), max(stop, mentions[label][-1] + 1)
            if last - first > longest:
                return None
            unseen += [*range(first, start), *range(stop, last)]
            start, stop = first, last
    return range(start, stop) if stop < len(code) and _can_leave(code[start:stop]) else None


def _is_far(item: Instruction) -> bool:
    return item.opcode.ends_word or isinstance(item.operand, Address)


def _can_leave(region: Code) -> bool:
    return isinstance(region[-1], Label) or region[-1].opcode is not Opcode.JUMP


def _shape(region: Code) -> Hashable:
    places = {item: index for index, item in enumerate(region)}
    return tuple(
        None
        if isinstance(item, Label)
        else (item.opcode, places[label] if (label := target_of(item)) else item.operand)
        for item in region
    )


def _gain(code: Code, region: range, heats: Sequence[float], extra: Extra) -> float:
    gain, seen = 0.0, set()
    for index in region:
        item = code[index]
        if isinstance(item, Label):
            seen.add(item)
        elif target := branch_target(item):
            gain += heats[index] * (extra.branch_back if target in seen else extra.branch_forward)
        else:
            gain += heats[index] * extra.instruction
    return gain
