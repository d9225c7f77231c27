"""Finds, reads and writes the storage that names and subscripts stand for."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import CHAR, Declared, Scalar
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.errors import wrong_width
from chlorophyll.front.names import Function, Scope, Storage, Symbol, Tuple
from chlorophyll.front.of2016.partitions import binding
from chlorophyll.front.operators import Result, Typed
from chlorophyll.front.specifiers import check_size
from chlorophyll.ir import Array, Kind, Op, Operand, Value
from chlorophyll.source import CompileError

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


def find(lower: Expressions, name: syntax.Name) -> Symbol:
    """What a name stands for. For a tuple, that is the component named, or else the one being lowered."""
    symbol, component = lower.scope.find(name.text, name.span), name.component
    count = symbol.width if isinstance(symbol, Tuple) else 1
    if component is not None and component >= count:
        raise CompileError(f"`{name.text}` has no component {component}", name.span)
    if count == 1:
        return symbol
    if component is None and count != lower.lane.width:
        hint = f"`{name.text}::0` is its first component"
        raise wrong_width(f"`{name.text}`", count, lower.lane.width, name.span, hint)
    return lower.scope.symbols[f"{name.text}::{lower.lane.component if component is None else component}"]


def width(lower: Expressions, node: syntax.Expression) -> int:
    """How many components a variable or an element has."""
    root = _split(node)[0]
    whole = isinstance(root, syntax.Name) and root.component is None and lower.scope.symbols.get(root.text)
    return whole.width if isinstance(whole, Tuple) else 1


def is_storage(lower: Expressions, node: syntax.Expression) -> bool:
    if isinstance(node, syntax.Name):
        return isinstance(find(lower, node), Storage)
    return isinstance(node, syntax.Index | syntax.String)


def read(lower: Expressions, node: syntax.Expression) -> Result:
    if isinstance(node, syntax.Name):
        symbol = find(lower, node)
        if isinstance(symbol, Typed | Fraction):
            return symbol
        if isinstance(symbol, Scope | syntax.Braces):
            what = "an instance of a module" if isinstance(symbol, Scope) else "a list, for an initialiser"
            raise CompileError(f"`{node.text}` is {what}", node.span)
        if isinstance(symbol, Function):
            raise CompileError(f"`{node.text}` is a function", node.span, f"call it: `{node.text}(...)`")
    slot = locate(lower, node)
    if slot.type.shape:
        hint = "give it a subscript, or pass it to an array parameter; pointers are not supported"
        raise CompileError(f"`{slot.name}` is an array here, where a number is needed", node.span, hint)
    return load(lower.emit, slot)


def load(emit: Emitter, slot: Storage) -> Typed:
    type = slot.type.element
    if slot.spread:
        return Typed(slot.spread.load(emit, slot.offset, slot.near), type)
    value = emit.value(Kind.LOAD, slot.offset, type=type.storage, array=slot.array)
    if counter := emit.indices.counters.get(slot.array):
        emit.indices.counters[value] = counter
    return Typed(value, type)


def store(emit: Emitter, slot: Storage, x: Operand) -> None:
    if slot.spread:
        slot.spread.store(emit, slot.offset, x)
        return
    place = binding(slot.array.span.place)
    if place and slot.array.size == 1 and isinstance(x, Value):  # so that the place outlives the variable
        emit.ops.append(Op(Kind.AT, (x,), (Value(x.type),), span=replace(emit.span, place=place)))
        x = emit.ops[-1].results[0]
    emit.emit(Kind.STORE, [slot.offset, x], array=slot.array)


def target_type(lower: Expressions, node: syntax.Expression) -> Scalar:
    """Checks that `node` can be assigned to, without evaluating its subscripts."""
    root, subscripts = _split(node)
    if not isinstance(root, syntax.Name):
        raise CompileError("only a variable or an array's element can be assigned to", node.span)
    symbol = find(lower, root)
    if not isinstance(symbol, Typed | Fraction | Storage):
        raise CompileError(f"`{root.text}` is not a variable", root.span)
    if not isinstance(symbol, Storage) or symbol.type.const:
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
        slot = element(lower.emit, slot, lower.integer(subscript, "a subscript").operand)
    if isinstance(node, syntax.Index) and node.where:
        slot = replace(slot, near=lower.place_of(node.where))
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
        permanent, key = lower.scope.permanent, (node, "")
        if key not in permanent:
            size = len(node.data) + 1
            check_size(size, node.span)
            array = Array(
                "string", CHAR.storage, size, tuple(map(CHAR.storage.wrap, node.data)), span=node.span
            )
            permanent[key] = Storage(array.name, Declared(CHAR, (size,), const=True), array)
        return permanent[key]
    if not isinstance(node, syntax.Name):
        raise CompileError("only an array can take a subscript", node.span)
    symbol = find(lower, node)
    if not isinstance(symbol, Storage):
        raise CompileError(f"`{node.text}` is not an array", node.span)
    return symbol


def element(emit: Emitter, slot: Storage, index: Operand) -> Storage:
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
    return Storage(slot.name, type, slot.array, index, spread=slot.spread)
