"""Finds the parts of flat code that could run from the executor's RAM, each with one way in and one out."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby

from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.flow import target_of
from chlorophyll.mapping.streamed.runs import count_references
from simulator.isa import Opcode


def branching_regions(code: Code, entries: Sequence[Label], longest: int) -> list[list[range]]:
    """Loops and conditionals that nothing branches into or out of, grouped with those that are alike."""
    alike: dict[Hashable, list[range]] = defaultdict(list)
    for region in dict.fromkeys(_regions(code, entries, longest)):
        alike[_shape(code[region.start : region.stop])].append(region)
    return list(alike.values())


def straight_regions(code: Code) -> Iterator[range]:
    """The longest with no label or branch, apart from the bodies of `unext` loops."""

    def is_straight(index: int) -> bool:
        item = code[index]
        return isinstance(item, Instruction) and not _is_far(item) and item.opcode is not Opcode.UNEXT

    for straight, group in groupby(range(len(code)), is_straight):
        indices = list(group)
        after = code[indices[-1] + 1] if straight else None
        if after and (isinstance(after, Label) or after.opcode is not Opcode.UNEXT):
            yield range(indices[0], indices[-1] + 1)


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
