"""Works out the place that an annotation stands for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from chlorophyll.front import storage, syntax
from chlorophyll.front.names import Storage
from chlorophyll.front.of2016.partitions import Key, binding
from chlorophyll.front.operators import Typed
from chlorophyll.ir import Operand
from chlorophyll.source import CompileError, Place, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


class Stretch(NamedTuple):
    start: int
    end: int
    place: Place | None


def placed(lower: Expressions, node: syntax.Unary | syntax.Binary) -> Span:
    """The span for the ops that an operator becomes."""
    place = resolve(lower, node.where)
    return replace(node.span, place=place) if place else node.span


def resolve(lower: Expressions, annotation: syntax.Annotation | None) -> Place | None:
    return place_of(lower, choose(lower, annotation))


def choose(lower: Expressions, annotation: syntax.Annotation | None) -> syntax.Node | None:
    """What the annotation says of the component that is being lowered."""
    if annotation is None:
        return None
    choices, (component, width) = annotation.choices, lower.lane
    if len(choices) not in (1, width):
        wanted = "one" if width == 1 else f"one for each of {width} components"
        raise CompileError(f"this gives {len(choices)} places, where {wanted} is needed", annotation.span)
    return choices[component % len(choices)]


def place_of(lower: Expressions, spot: syntax.Node | None) -> Place | None:
    match spot:
        case syntax.Expression():
            return lower.partitions.numbered(partition_key(lower, spot))
        case syntax.Beside():
            return _beside(lower, spot.target)
        case syntax.Ranges(counter=None):
            hint = "for an operator, name the loop counter that picks the range: `@{[0:4]=1, [4:8]=2; i}`"
            raise CompileError("these ranges have nothing to divide", spot.span, hint)
        case syntax.Ranges(counter=syntax.Expression() as counter):
            with lower.emit.aside():
                index = lower.integer(counter, "a counter").operand
            return place_by_counter(lower, spot, index)
    return None


def partition_key(lower: Expressions, node: syntax.Expression) -> Key:
    """A name that is not a constant's is the partition's own."""
    if isinstance(node, syntax.Name) and not isinstance(lower.scope.symbols.get(node.text), Typed):
        return node.text
    number, chip = lower.whole_number(node, "a partition's number"), lower.settings.chip
    if not 0 <= number < len(chip.nodes):
        hint = f"{chip.name} has {len(chip.nodes)} cores; `# 1 --> {number}` is the way to name a node"
        raise CompileError(f"a partition's number must be below {len(chip.nodes)}", node.span, hint)
    return number


def place_by_counter(lower: Expressions, ranges: syntax.Ranges, index: Operand) -> Place | None:
    found = stretches(lower, ranges)
    picked = lower.emit.indices.stretches(index, [stretch.start for stretch in found[1:]])
    return found[picked[0]].place if len(picked) == 1 else None


def stretches(lower: Expressions, ranges: syntax.Ranges, overlapping: bool = False) -> list[Stretch]:
    found: list[Stretch] = []
    for entry in ranges.entries:
        if entry.bounds is None:
            hint = "write `[0:4]=1`, or give the type a block length, as in `int[4]@{1, 2}`"
            raise CompileError("this place has no range", entry.span, hint)
        start, end = (lower.whole_number(bound, "the bound of a range") for bound in entry.bounds)
        if end <= start:
            raise CompileError(f"the range [{start}:{end}] is empty", entry.span)
        if found and not overlapping and start != found[-1].end:
            raise CompileError(f"this range must start at {found[-1].end}, where the last ends", entry.span)
        found.append(Stretch(start, end, place_of(lower, entry.spot)))
    return found


def _beside(lower: Expressions, target: syntax.Expression) -> Place | None:
    if isinstance(target, syntax.Name) and isinstance(storage.find(lower, target), Typed):
        return None  # a constant is wherever it is needed
    if not storage.is_storage(lower, target):
        raise CompileError("`place` takes a variable or an array's element", target.span)
    span = lower.emit.span
    with lower.emit.aside(), lower.emit.arm(0):
        slot = storage.locate(lower, target)
    lower.emit.span = span
    if slot.spread and isinstance(target, syntax.Name):
        hint = f"name an element, as in `place({target.text}[i])`"
        raise CompileError(f"`{slot.name}` is distributed, so it has no one place", target.span, hint)
    return place_of_storage(lower, slot)


def place_of_storage(lower: Expressions, slot: Storage) -> Place | None:
    if slot.spread:
        owners = slot.spread.owners(lower.emit, slot.offset)
        return owners[0].array.span.place if len(owners) == 1 else None
    place = binding(slot.array.span.place)
    if place is None and slot.array not in lower.emit.indices.counters:
        lower.hindsight.placed.add(lower.hindsight.key(slot.array.name, slot.array.span))
    return place
