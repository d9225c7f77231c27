"""Finds, reads and writes the storage that names and subscripts stand for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import CHAR, Declared, Scalar
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.names import Function, Place
from chlorophyll.front.operators import Typed
from chlorophyll.front.specifiers import check_size
from chlorophyll.ir import Array, Kind, Operand
from chlorophyll.source import CompileError

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


def is_place(lower: Expressions, node: syntax.Expression) -> bool:
    if isinstance(node, syntax.Name):
        return isinstance(lower.scope.find(node.text, node.span), Place)
    return isinstance(node, syntax.Index | syntax.String)


def read(lower: Expressions, node: syntax.Expression) -> Typed:
    if isinstance(node, syntax.Name):
        symbol = lower.scope.find(node.text, node.span)
        if isinstance(symbol, Typed):
            return symbol
        if isinstance(symbol, Function):
            raise CompileError(f"`{node.text}` is a function", node.span, f"call it: `{node.text}(...)`")
    place = locate(lower, node)
    if place.type.shape:
        hint = "give it a subscript, or pass it to an array parameter; pointers are not supported"
        raise CompileError(f"`{place.name}` is an array here, where a number is needed", node.span, hint)
    return load(lower.emit, place)


def load(emit: Emitter, place: Place) -> Typed:
    element = place.type.element
    return Typed(emit.value(Kind.LOAD, place.offset, type=element.storage, array=place.array), element)


def store(emit: Emitter, place: Place, x: Operand) -> None:
    emit.emit(Kind.STORE, [place.offset, x], array=place.array)


def target_type(lower: Expressions, node: syntax.Expression) -> Scalar:
    """Checks that `node` can be assigned to, without evaluating its subscripts."""
    root, subscripts = _split(node)
    if not isinstance(root, syntax.Name):
        raise CompileError("only a variable or an array's element can be assigned to", node.span)
    symbol = lower.scope.find(root.text, root.span)
    if isinstance(symbol, Function | Declared):
        raise CompileError(f"`{root.text}` is not a variable", root.span)
    if isinstance(symbol, Typed) or symbol.type.const:
        lent = isinstance(symbol, Place) and symbol.borrowed
        hint = "either the parameter is `const`, or an array that is passed to it is" if lent else ""
        raise CompileError(f"`{root.text}` is constant and cannot be changed", root.span, hint)
    if len(subscripts) < len(symbol.type.shape):
        raise CompileError("an array cannot be assigned to", root.span, "assign its elements in a loop")
    return symbol.type.element


def locate(lower: Expressions, node: syntax.Expression) -> Place:
    """Evaluates the subscripts. Leaves the emitter's span at `node`."""
    root, subscripts = _split(node)
    place = _whole(lower, root)
    for subscript in subscripts:
        if not place.type.shape:
            fault = "is not an array" if subscript is subscripts[0] else "has too many subscripts"
            raise CompileError(f"`{place.name}` {fault}", root.span)
        place = _element(lower.emit, place, lower.integer(subscript, "a subscript").operand)
    lower.emit.span = node.span
    return place


def _split(node: syntax.Expression) -> tuple[syntax.Expression, list[syntax.Expression]]:
    subscripts = []
    while isinstance(node, syntax.Index):
        subscripts.append(node.index)
        node = node.array
    return node, subscripts[::-1]


def _whole(lower: Expressions, node: syntax.Expression) -> Place:
    if isinstance(node, syntax.String):
        if node not in lower.permanent:
            size = len(node.data) + 1
            check_size(size, node.span)
            array = Array(
                "string", CHAR.storage, size, tuple(map(CHAR.storage.wrap, node.data)), span=node.span
            )
            lower.permanent[node] = Place(array.name, Declared(CHAR, (size,), const=True), array)
        return lower.permanent[node]
    if not isinstance(node, syntax.Name):
        raise CompileError("only an array can take a subscript", node.span)
    symbol = lower.scope.find(node.text, node.span)
    if not isinstance(symbol, Place):
        raise CompileError(f"`{node.text}` is not an array", node.span)
    return symbol


def _element(emit: Emitter, place: Place, index: Operand) -> Place:
    last = place.type.shape[0] - 1
    if place.borrowed and isinstance(index, int) and index > last:
        # Not certain: the function may come here only when it is given a longer array.
        index = emit.value(Kind.BOUND, index, 0, last, array=place.array)
    else:
        index = emit.compute(Kind.BOUND, index, 0, last, array=place.array)
    type = replace(place.type, shape=place.type.shape[1:])
    if type.size > 1 and last:
        index = emit.compute(Kind.MUL, index, type.size)
    if place.offset != 0:
        index = place.offset if index == 0 else emit.compute(Kind.ADD, place.offset, index)
    return Place(place.name, type, place.array, index)
