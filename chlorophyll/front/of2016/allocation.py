"""Makes the storage that a declaration's annotations ask for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from chlorophyll.front import limits, syntax
from chlorophyll.front.datatypes import Declared
from chlorophyll.front.lexer import Token
from chlorophyll.front.names import Storage
from chlorophyll.front.of2016 import placing
from chlorophyll.front.of2016.placing import Stretch
from chlorophyll.front.of2016.spread import Part, Spread
from chlorophyll.ir import Array
from chlorophyll.source import CompileError, Place, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


@dataclass
class Wishes:
    """What a declaration's specifiers say of where it lives. `cluster` needs nothing: any index works."""

    where: syntax.Annotation | None = None
    blocks: syntax.Blocks | None = None
    ghost: Token | None = None
    copies: syntax.Annotation | None = None  # the ranges after `ghost`

    @staticmethod
    def among(specifiers: list[syntax.Specifier]) -> Wishes:
        wishes = Wishes()
        for before, word in zip([specifiers[0], *specifiers], specifiers, strict=False):
            if isinstance(word, syntax.Annotation) and before is wishes.ghost:
                wishes.copies = word
            elif isinstance(word, syntax.Annotation) and not wishes.where:
                wishes.where = word
            elif isinstance(word, syntax.Blocks) and not wishes.blocks:
                wishes.blocks = word
            elif isinstance(word, syntax.Annotation | syntax.Blocks):
                raise CompileError("this declaration already says where it lives", word.span)
            elif isinstance(word, Token) and word.kind == "GHOST":
                wishes.ghost = word
        return wishes

    def refuse(self, what: str) -> None:
        if given := self.where or self.blocks or self.ghost:
            raise CompileError(f"{what} cannot be given a place", given.span)


def variable(lower: Expressions, name: str, type: Declared, span: Span, place: Place | None) -> Storage:
    """Automatic storage in one piece."""
    if not place and lower.hindsight.key(name, span) in lower.hindsight.placed:
        place = lower.partitions.unnumbered(f"`{name}`")
    span = replace(span, place=place or lower.partitions.default)
    array = Array(name, type.element.storage, type.size, local=True, span=span, shape=type.shape)
    return Storage(name, type, array)


def allocate(lower: Expressions, name: str, type: Declared, span: Span, wishes: Wishes) -> Storage:
    """Automatic storage for the component that is being lowered."""
    spot = placing.choose(lower, wishes.where)
    divided = isinstance(spot, syntax.Ranges) and not spot.counter
    if not type.shape and (mistake := wishes.blocks or wishes.ghost or (spot if divided else None)):
        raise CompileError(f"`{name}` is not an array, so it cannot be divided", mistake.span)
    if wishes.blocks:
        owned = _blocks(lower, wishes.blocks, spot, type.shape[0])
    elif divided and isinstance(spot, syntax.Ranges):
        owned = placing.stretches(lower, spot)
        if (owned[0].start, owned[-1].end) != (0, type.shape[0]):
            raise CompileError(f"the ranges must cover `{name}` from 0 to {type.shape[0]}", spot.span)
    else:
        return variable(lower, name, type, span, placing.place_of(lower, spot))
    if divided and wishes.where and len(wishes.where.choices) == 1 and lower.lane.component:
        owned = [stretch._replace(place=None) for stretch in owned]  # the places are the first component's
    if len(owned) == 1 or lower.partitions.ignored:
        return variable(lower, name, type, span, owned[0].place if len(owned) == 1 else None)
    whole = variable(lower, name, type, span, None)
    return replace(whole, spread=_spread(lower, whole, owned, wishes))


def _blocks(lower: Expressions, blocks: syntax.Blocks, spot: syntax.Node | None, size: int) -> list[Stretch]:
    length = lower.whole_number(blocks.length, "a block's length")
    if length < 1:
        raise CompileError(f"a block's length must be at least 1, not {length}", blocks.span)
    starts = range(0, size, length)
    if len(starts) > limits.ARRAY_RANGES:
        raise CompileError(f"an array may have at most {limits.ARRAY_RANGES} blocks", blocks.span)
    spots = [spot] * len(starts)
    if isinstance(spot, syntax.Ranges):
        if len(spot.entries) != len(starts) or any(entry.bounds for entry in spot.entries):
            raise CompileError(f"expected one place for each of the {len(starts)} blocks", spot.span)
        spots = [entry.spot for entry in spot.entries]
    return [
        Stretch(start, min(start + length, size), placing.place_of(lower, each))
        for start, each in zip(starts, spots, strict=True)
    ]


def _spread(lower: Expressions, whole: Storage, owned: list[Stretch], wishes: Wishes) -> Spread:
    """Ranges count rows, and parts count elements."""
    name, span, row = whole.name, whole.array.span, whole.type.size // whole.type.shape[0]
    key = lower.hindsight.key(lower.scope.qualified(name), span)
    reach = lower.hindsight.reach.setdefault(key, {}) if wishes.ghost and not wishes.copies else None
    parts = []
    for stretch, copy in zip(owned, _copies(lower, owned, wishes.copies), strict=True):
        first, end = copy.start * row, copy.end * row
        low, high = (reach or {}).get(stretch.start * row, (first, end))
        first, end = min(first, low), max(end, high)
        label = f"{name}[{stretch.start}:{stretch.end}]"
        place = stretch.place or copy.place or lower.partitions.unnumbered(f"`{label}`")
        array = replace(whole.array, name=label, size=end - first, span=replace(span, place=place))
        parts.append(Part(stretch.start * row, first, array))
    return Spread(tuple(parts), reach)


def _copies(lower: Expressions, owned: list[Stretch], annotation: syntax.Annotation | None) -> list[Stretch]:
    """What is held along with each owned range."""
    ranges = placing.choose(lower, annotation)
    if ranges is None or annotation is None:
        return owned
    if not isinstance(ranges, syntax.Ranges) or len(ranges.entries) != len(owned):
        raise CompileError(f"`ghost` needs a range for each of the array's {len(owned)}", ranges.span)
    copies = placing.stretches(lower, ranges, overlapping=True)
    if len(annotation.choices) == 1 and lower.lane.component:
        copies = [copy._replace(place=None) for copy in copies]
    for copy, own, entry in zip(copies, owned, ranges.entries, strict=True):
        if not 0 <= copy.start <= own.start < own.end <= copy.end <= owned[-1].end:
            message = f"this copy must cover [{own.start}:{own.end}] and lie within the array"
            raise CompileError(message, entry.span)
        if copy.place and own.place and copy.place is not own.place:
            raise CompileError(f"this copy must be with its range, at {own.place.name}", entry.span)
    return copies


def starting_as(slot: Storage, initial: tuple[int, ...], local: bool) -> Storage:
    """The same layout, with starting contents."""
    spread = slot.spread
    if spread:
        parts = [
            replace(part, array=replace(part.array, initial=initial[part.first : part.end], local=local))
            for part in spread.parts
        ]
        spread = replace(spread, parts=tuple(parts))
    return replace(slot, array=replace(slot.array, initial=initial, local=local), spread=spread)
