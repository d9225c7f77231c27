"""Lowers a whole file: its declarations first, then every function once, then the copies that are called."""

from graphlib import CycleError, TopologicalSorter

from chlorophyll.front import declarations, flow, limits, storage, syntax
from chlorophyll.front.calls import Binding, Copy
from chlorophyll.front.datatypes import INT, VOID, Declared
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.names import Function, Storage
from chlorophyll.front.specifiers import base_type
from chlorophyll.front.statements import Statements
from chlorophyll.front.structure import remove_jumps
from chlorophyll.ir import WORD, Array, Block, Program, Value
from chlorophyll.source import CompileError, Span


def lower_unit(unit: list[syntax.Declaration | syntax.Definition], file: str) -> Program:
    lower = Expressions()
    functions = []
    for item in unit:
        if isinstance(item, syntax.Definition):
            functions.append(_define(lower, item))
        else:
            declarations.declare(lower, item)
    bodies = {copy: _body(lower, copy) for copy in map(_trial_copy, functions)}
    _check_calls(functions)
    main = bodies[Copy(_main(lower, file), ())]
    return Program(main, _called(lower, main, bodies))


def _define(lower: Expressions, definition: syntax.Definition) -> Function:
    declarator = definition.head.declarators[0]
    if declarator.parameters is None or definition.head.has("typedef"):
        raise CompileError("expected `=` or `;` before `{`", definition.body.span)
    function = declarations.declare_function(lower, base_type(lower, definition.head.specifiers), declarator)
    if function.definition:
        raise CompileError(
            f"`{function.name}` is already defined, at {function.definition.span}", definition.span
        )
    if function.parameters and not declarator.parameters:
        raise CompileError(
            f"`{function.name}` does not match its declaration at {function.span}", definition.span
        )
    function.definition = definition
    return function


def _main(lower: Expressions, file: str) -> Function:
    main = lower.scope.file.get("main")
    hint = "write `void main()` or `int main(void)`"
    if not isinstance(main, Function) or not main.definition:
        raise CompileError(f"{file} has no function `main`", hint=hint)
    if main.parameters or main.result not in (VOID, INT):
        raise CompileError(
            "`main` takes no parameters, and returns `int` or nothing", main.definition.span, hint
        )
    return main


def _trial_copy(function: Function) -> Copy:
    """A copy on made-up arrays, so that a function is checked even if nothing calls it."""
    types = [
        Declared(type.element, (1, *type.shape[1:]), type.const)
        for type in function.parameters or ()
        if type.shape
    ]
    return Copy(
        function, tuple(Binding(Array("array", type.element.storage, type.size), type) for type in types)
    )


def _body(lower: Expressions, copy: Copy) -> Block:
    function, emit = copy.function, lower.emit
    assert function.definition
    span, end = function.definition.span, flow.Label()
    lower.callees.recent = function.calls
    has_result = function.result != VOID and function.name != "main"
    result = _variable(f"{function.name}_result", Declared(function.result), span) if has_result else None
    with lower.scope.block(), emit.arm(1):
        parameters = _parameters(lower, copy, function.definition.head.declarators[0])
        entry = emit.take()
        items = Statements(lower, function, result, end).sequence(function.definition.body.items)
    emit.span = span
    if result and flow.falls(items):
        storage.store(emit, result, 0)
    ops = remove_jumps(flow.region(span, end, [*entry, *items, *emit.take()]))
    yields = (storage.load(emit, result).operand,) if result else ()
    return Block(tuple(parameters), (*ops, *emit.take()), yields)


def _variable(name: str, type: Declared, span: Span) -> Storage:
    return Storage(name, type, Array(name, type.element.storage, 1, local=True, span=span))


def _parameters(lower: Expressions, copy: Copy, head: syntax.Declarator) -> list[Value]:
    values = []
    bindings = iter(copy.bindings)
    for declaration, type in zip(head.parameters or (), copy.function.parameters or (), strict=False):
        name, span = declaration.declarators[0].name, declaration.declarators[0].span
        if type.shape:
            binding = next(bindings)
            offsets = [Value(WORD, name)] if binding.is_row else []
            values += offsets
            slot = Storage(name, binding.type, binding.array, offsets[0] if offsets else 0, borrowed=True)
        else:
            values.append(Value(type.element.storage, name))
            slot = _variable(name, type, span)
            lower.emit.span = span
            storage.store(lower.emit, slot, values[-1])
        if name:
            lower.scope.declare(name, slot, span)
    return values


def _check_calls(functions: list[Function]) -> None:
    try:
        order = list(TopologicalSorter({function: function.calls for function in functions}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " calls ".join(f"`{function.name}`" for function in cycle)
        hint = "use a loop, with an array as its stack if it needs one"
        raise CompileError(f"recursion is not supported: {path}", cycle[0].calls[cycle[1]], hint) from None
    depth: dict[Function, int] = {}
    for function in order:
        depth[function] = max((depth[callee] + 1 for callee in function.calls), default=0)
        if depth[function] > limits.CALL_DEPTH:
            raise CompileError(
                f"calls from here are nested more than {limits.CALL_DEPTH} deep", function.span
            )


def _called(lower: Expressions, main: Block, lowered: dict[Copy, Block]) -> dict[str, Block]:
    called: dict[str, Block] = {}
    copies = 0
    waiting = [main]
    while waiting:
        for op in waiting.pop().walk():
            if op.callee and op.callee not in called:
                copy = lower.callees.copies[op.callee]
                copies += bool(copy.bindings)
                if copies > limits.FUNCTION_COPIES:
                    message = f"functions are called with more than {limits.FUNCTION_COPIES} sets of arrays"
                    raise CompileError(
                        message, op.span, "each set needs a copy; pass rows of one array instead"
                    )
                called[op.callee] = lowered.get(copy) or _body(lower, copy)
                waiting.append(called[op.callee])
    return called
