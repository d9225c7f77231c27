"""Lowers `map` and `reduce` to one loop for each piece of their arrays.

Each loop calls its own copy of the function, at the place of its piece, and needs nothing from the other
loops, so they can run at once. `reduce` uses its start value once: the later pieces start from their
first items, and their results are then folded in order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from chlorophyll.front import calls, storage, syntax
from chlorophyll.front.datatypes import INT, VOID, Declared
from chlorophyll.front.errors import wrong_count
from chlorophyll.front.names import Storage, Tuple
from chlorophyll.front.of2016 import allocation, placing, tuples
from chlorophyll.front.of2016.indices import Counter
from chlorophyll.front.operators import Typed
from chlorophyll.ir import BOOL, WORD, Kind, Operand, Value
from chlorophyll.source import CompileError, Place, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions

_INDEX, _TOTAL, _PARTIAL, _ITEM = "map.index", "reduce.total", "reduce.piece", "reduce.item"


@dataclass(frozen=True)
class _Piece:
    first: int
    end: int
    home: Place | None


def lower_map(lower: Expressions, target: syntax.Expression, call: syntax.Call) -> None:
    for piece in _pieces(lower, [*_sources(call), target]):
        step = syntax.Assignment(call.span, "", _element(target), _item(call, piece))
        _each(lower, call.span, piece.first, piece.end, lambda _: lower.value(step))  # noqa: B023


def lower_reduce(lower: Expressions, call: syntax.Call) -> list[Typed]:
    if len(call.arguments) != 3:
        raise wrong_count("`reduce`", 3, len(call.arguments), call.span)
    folder, start, source = call.arguments
    mapped = source if isinstance(source, syntax.Call) and calls.is_built_in(lower, source, "map") else None
    function = calls.callee(lower, _call(folder, [], None))
    if function.result.element == VOID or len(function.parameters or ()) != 2:
        raise CompileError("`reduce` needs a function that takes two values and returns one", folder.span)
    apart = function.parameters == [function.result] * 2  # else a piece's result cannot be an item
    apart &= function.name not in lower.hindsight.in_order
    pieces = _pieces(lower, _sources(mapped) if mapped else [source])
    with lower.scope.block():
        total = _declare(lower, _TOTAL, function.result, call.span, None)
        _set(lower, total, start, function.result)
        for piece in pieces:
            item = _item(mapped, piece) if mapped else _element(source)
            if piece is pieces[0] or not apart:
                step = syntax.Assignment(call.span, "", total, _call(folder, [total, item], piece.home))
                _each(lower, call.span, piece.first, piece.end, lambda _: lower.value(step))  # noqa: B023
                continue
            lower.regrouped[lower.callees.name(calls.Copy(function, (), lower.home))] = function.name
            with lower.scope.block():
                partial = _fold_apart(lower, folder, item, piece, function.result)
                _set(lower, total, _call(folder, [total, partial], None), function.result)
        return [
            storage.load(lower.emit, storage.locate(lower, total))
            for _ in tuples.lanes(lower, function.result.width)
        ]


def _fold_apart(
    lower: Expressions, folder: syntax.Expression, item: syntax.Expression, piece: _Piece, type: Declared
) -> syntax.Name:
    """The first turn is told by a test, since a second copy of the item's code might not fit the core."""
    emit, span = lower.emit, folder.span
    partial, latest = (_declare(lower, name, type, span, piece.home) for name in (_PARTIAL, _ITEM))

    def turn(index: Operand) -> None:
        _set(lower, latest, item, type)
        arms = []
        for value in (_call(folder, [partial, latest], piece.home), latest):
            with emit.aside() as ops:
                _set(lower, partial, value, type)
            arms.append((ops, 0))
        emit.choose(emit.compute(Kind.NE, index, piece.first, type=BOOL), [*arms], None)

    if isinstance(item, syntax.Call):
        _each(lower, span, piece.first, piece.end, turn)
    else:
        step = _call(folder, [partial, item], piece.home)
        _each(lower, span, piece.first, piece.first + 1, lambda _: _set(lower, partial, item, type))
        _each(lower, span, piece.first + 1, piece.end, lambda _: _set(lower, partial, step, type))
    return partial


def _sources(call: syntax.Call) -> list[syntax.Expression]:
    if len(call.arguments) < 2:
        raise CompileError("`map` takes a function and one or more arrays", call.span)
    return call.arguments[1:]


def _call(function: syntax.Expression, arguments: list[syntax.Expression], home: Place | None) -> syntax.Call:
    if not isinstance(function, syntax.Name):
        raise CompileError("expected the name of a function", function.span)
    return syntax.Call(function.span, function.text, arguments, home)


def _element(array: syntax.Expression) -> syntax.Index:
    return syntax.Index(array.span, array, syntax.Name(array.span, _INDEX))


def _item(call: syntax.Call, piece: _Piece) -> syntax.Call:
    return _call(call.arguments[0], [_element(array) for array in _sources(call)], piece.home)


def _arrays(lower: Expressions, node: syntax.Expression) -> list[Storage]:
    """One for each component."""
    if isinstance(node, syntax.Name):
        found = [storage.find(lower, node) for _ in tuples.lanes(lower, storage.width(lower, node))]
        if arrays := [array for array in found if isinstance(array, Storage) and array.type.shape]:
            return arrays
    raise CompileError("expected the name of an array", node.span)


def _pieces(lower: Expressions, names: Sequence[syntax.Expression]) -> list[_Piece]:
    arrays = [(name, array) for name in names for array in _arrays(lower, name)]
    length = arrays[0][1].type.shape[0]
    cuts = {0, length}
    for name, array in arrays:
        if array.borrowed:
            raise CompileError(f"the length of the parameter `{array.name}` is not known", name.span)
        if array.type.shape[0] != length:
            raise CompileError(f"`{array.name}` has {array.type.shape[0]} elements, not {length}", name.span)
        if array.spread:
            cuts.update(part.start * length // array.type.size for part in array.spread.parts)
    leader = next((array for _, array in arrays if array.spread), None)
    if leader is None:
        return [_Piece(0, length, None)]
    return [
        _Piece(first, end, placing.place_of_storage(lower, storage.element(lower.emit, leader, first)))
        for first, end in pairwise(sorted(cuts))
    ]


def _each(lower: Expressions, span: Span, first: int, end: int, act: Callable[[Operand], object]) -> None:
    emit = lower.emit

    def turn(index: Value) -> list[Operand]:
        emit.indices.counters[index] = Counter(first, end)
        with lower.scope.block():
            lower.scope.declare(_INDEX, Typed(index, INT), span)
            act(index)
        emit.span = span
        return [emit.value(Kind.ADD, index, 1)]

    emit.span = span
    if first < end:
        emit.repeat(end - first - 1, [first], turn, [WORD])


def _declare(lower: Expressions, name: str, type: Declared, span: Span, place: Place | None) -> syntax.Name:
    if type.width > 1:
        lower.scope.declare(name, Tuple(type.width), span)
    for component in type.components(name):
        slot = allocation.variable(lower, component, Declared(type.element), span, place)
        lower.scope.declare(component, slot, span)
        storage.store(lower.emit, slot, 0)
    return syntax.Name(span, name)


def _set(lower: Expressions, name: syntax.Name, value: syntax.Expression, type: Declared) -> None:
    words = tuples.passed(lower, value, type)
    for component in tuples.lanes(lower, type.width):
        storage.store(lower.emit, storage.locate(lower, name), words[component])
