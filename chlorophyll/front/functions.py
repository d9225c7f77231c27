"""Lowers the body of one copy of a function."""

from chlorophyll.front import flow, storage, syntax
from chlorophyll.front.calls import Copy
from chlorophyll.front.datatypes import VOID, Declared
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.names import Function, Storage, Tuple
from chlorophyll.front.of2016 import allocation, tuples
from chlorophyll.front.of2016.allocation import Wishes
from chlorophyll.front.statements import Statements
from chlorophyll.front.structure import remove_jumps
from chlorophyll.ir import WORD, Block, Value
from chlorophyll.source import CompileError


def lower_body(lower: Expressions, copy: Copy) -> Block:
    function, emit = copy.function, lower.emit
    assert function.definition
    span, end = function.definition.span, flow.Label()
    lower.enter(function.scope, copy.home)
    lower.callees.recent = function.calls
    with lower.scope.block(), emit.arm(1):
        parameters = _parameters(lower, copy, function.definition.head.declarators[0])
        results = _results(lower, function, function.definition)
        entry = emit.take()
        items = Statements(lower, function, results, end).sequence(function.definition.body.items)
    emit.span = span
    for result in results if flow.falls(items) else ():
        storage.store(emit, result, 0)
    ops = remove_jumps(flow.region(span, end, [*entry, *items, *emit.take()]))
    yields = tuple(storage.load(emit, result).operand for result in results)
    return Block(tuple(parameters), (*ops, *emit.take()), yields)


def _parameters(lower: Expressions, copy: Copy, head: syntax.Declarator) -> list[Value]:
    values = []
    bindings = iter(copy.bindings)
    for declaration, type in zip(head.parameters or (), copy.function.parameters or (), strict=False):
        name, span = declaration.declarators[0].name, declaration.declarators[0].span
        if type.shape:
            Wishes.among(declaration.specifiers).refuse("an array parameter")
            binding = next(bindings)
            offsets = [Value(WORD, name)] if binding.is_row else []
            values += offsets
            offset = offsets[0] if offsets else 0
            slots = [Storage(name, binding.type, binding.array, offset, True, binding.spread)]
        else:
            slots = _scalar_parameter(lower, copy.function, declaration, type)
            lower.emit.span = span
            for slot in slots:
                values.append(Value(type.element.storage, slot.name))
                storage.store(lower.emit, slot, values[-1])
        if name and type.width > 1:
            lower.scope.declare(name, Tuple(type.width), span)
        for slot in slots if name else ():
            lower.scope.declare(slot.name, slot, span)
    return values


def _scalar_parameter(
    lower: Expressions, function: Function, declaration: syntax.Declaration, type: Declared
) -> list[Storage]:
    declarator, wishes = declaration.declarators[0], Wishes.among(declaration.specifiers)
    names, scalar, span = (
        type.components(declarator.name),
        Declared(type.element, (), type.const),
        declarator.span,
    )
    if function.master is not None:
        master = lower.partitions.numbered(function.master)
        return [allocation.variable(lower, name, scalar, span, master) for name in names]
    return [
        allocation.allocate(lower, names[k], scalar, span, wishes) for k in tuples.lanes(lower, type.width)
    ]


def _results(lower: Expressions, function: Function, definition: syntax.Definition) -> list[Storage]:
    """Where `return` leaves its value."""
    if function.result.element == VOID or function.name == "main":
        return []
    names, span = function.result.components(f"{function.name}_result"), definition.span
    scalar, wishes = Declared(function.result.element), Wishes.among(definition.head.specifiers)
    if function.requester is not None and not wishes.where:
        requester = lower.partitions.numbered(function.requester)
        return [allocation.variable(lower, name, scalar, span, requester) for name in names]
    slots = [
        allocation.allocate(lower, names[k], scalar, span, wishes) for k in tuples.lanes(lower, len(names))
    ]
    for key, actor in function.actors.items():
        if (place := lower.partitions.numbered(key)) and any(
            slot.array.span.place is place for slot in slots
        ):
            message = f"partition {key} holds the result of `{function.name}`, so it cannot be its actor"
            raise CompileError(message, actor)
    return slots
