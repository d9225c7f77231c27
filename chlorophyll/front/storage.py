"""Finds, reads and writes the storage that names and subscripts stand for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import CHAR, Declared, Scalar
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.names import Function, Storage
from chlorophyll.front.operators import Typed
from chlorophyll.front.specifiers import check_size
from chlorophyll.ir import Array, Kind, Operand
from chlorophyll.source import CompileError

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


def is_storage(lower: Expressions, node: syntax.Expression) -> bool:
    if isinstance(node, syntax.Name):
        return isinstance(lower.scope.find(node.text, node.span), Storage)
    return isinstance(node, syntax.Index | syntax.String)


def read(lower: Expressions, node: syntax.Expression) -> Typed:
    if isinstance(node, syntax.Name):
        symbol = lower.scope.find(node.text, node.span)
        if isinstance(symbol, Typed):
            return symbol
        if isinstance(symbol, Function):
            raise CompileError(f"`{node.text}` is a function", node.span, f"call it: `{node.text}(...)`")
    slot = locate(lower, node)
    if slot.type.shape:
        hint = "give it a subscript, or pass it to an array parameter; pointers are not supported"
        raise CompileError(f"`{slot.name}` is an array here, where a number is needed", node.span, hint)
    return load(lower.emit, slot)


def load(emit: Emitter, slot: Storage) -> Typed:
    element = slot.type.element
    return Typed(emit.value(Kind.LOAD, slot.offset, type=element.storage, array=slot.array), element)


def store(emit: Emitter, slot: Storage, x: Operand) -> None:
    emit.emit(Kind.STORE, [slot.offset, x], array=slot.array)


def target_type(lower: Expressions, node: syntax.Expression) -> Scalar:
    """Checks that `node` can be assigned to, without evaluating its subscripts."""
    root, subscripts = _split(node)
    if not isinstance(root, syntax.Name):
        raise CompileError("only a variable or an array's element can be assigned to", node.span)
    symbol = lower.scope.find(root.text, root.span)
    if isinstance(symbol, Function | Declared):
        raise CompileError(f"`{root.text}` is not a variable", root.span)
    if isinstance(symbol, Typed) or symbol.type.const:
        lent = isinstance(symbol, Storage) and symbol.borrowed
        hint = "either the parameter is `const`, or an array that is passed to it is" if lent else ""
        raise CompileError(f"`{root.text}` is constant and cannot be changed", root.span, hint)
    if len(subscripts) < len(symbol.type.shape):
        raise CompileError("an array cannot be assigned to", root.span, "assign its elements in a loop")
    return symbol.type.element


def locate(lower: Expressions, node: syntax.Expression) -> Storage:
    """Evaluates the subscripts. Leaves the emitter's span at `node`."""
    root, subscripts = _split(node)
    slot = _whole(lower, root)
    for subscript in subscripts:
        if not slot.type.shape:
            fault = "is not an array" if subscript is subscripts[0] else "has too many subscripts"
            raise CompileError(f"`{slot.name}` {fault}", root.span)
        slot = _element(lower.emit, slot, lower.integer(subscript, "a subscript").operand)
    lower.emit.span = node.span
    return slot


def _split(node: syntax.Expression) -> tuple[syntax.Expression, list[syntax.Expression]]:
    subscripts = []
    while isinstance(node, syntax.Index):
        subscripts.append(node.index)
        node = node.array
    return node, subscripts[::-1]


def _whole(lower: Expressions, node: syntax.Expression) -> Storage:
    if isinstance(node, syntax.String):
        if node not in lower.permanent:
            size = len(node.data) + 1
            check_size(size, node.span)
            array = Array(
                "string", CHAR.storage, size, tuple(map(CHAR.storage.wrap, node.data)), span=node.span
            )
            lower.permanent[node] = Storage(array.name, Declared(CHAR, (size,), const=True), array)
        return lower.permanent[node]
    if not isinstance(node, syntax.Name):
        raise CompileError("only an array can take a subscript", node.span)
    symbol = lower.scope.find(node.text, node.span)
    if not isinstance(symbol, Storage):
        raise CompileError(f"`{node.text}` is not an array", node.span)
    return symbol


def _element(emit: Emitter, slot: Storage, index: Operand) -> Storage:
    last = slot.type.shape[0] - 1
    if slot.borrowed and isinstance(index, int) and index > last:
        # Not certain: the function may come here only when it is given a longer array.
        index = emit.value(Kind.BOUND, index, 0, last, array=slot.array)
    else:
        index = emit.compute(Kind.BOUND, index, 0, last, array=slot.array)
    type = replace(slot.type, shape=slot.type.shape[1:])
    if type.size > 1 and last:
        index = emit.compute(Kind.MUL, index, type.size)
    if slot.offset != 0:
        index = slot.offset if index == 0 else emit.compute(Kind.ADD, slot.offset, index)
    return Storage(slot.name, type, slot.array, index)
