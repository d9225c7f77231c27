"""Declares variables, types and functions, and emits the code that initialises automatic variables."""

from dataclasses import replace

from chlorophyll.front import storage, syntax
from chlorophyll.front.datatypes import VOID, Declared
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.initialisers import Layout
from chlorophyll.front.names import Function, Storage
from chlorophyll.front.operators import Typed
from chlorophyll.front.specifiers import base_type, with_lengths
from chlorophyll.ir import Array, Block, Kind
from chlorophyll.source import CompileError


def declare(lower: Expressions, declaration: syntax.Declaration) -> None:
    base = base_type(lower, declaration.specifiers)
    for declarator in declaration.declarators:
        defines_variable = declarator.parameters is None and not declaration.has("typedef")
        if declarator.initialiser and not defines_variable:
            raise CompileError("only a variable can have an initialiser", declarator.span)
        if declarator.parameters is not None:
            if declaration.has("typedef"):
                raise CompileError(
                    "function types are not supported", declarator.span, "call the function by name"
                )
            declare_function(lower, base, declarator)
            continue
        type = with_lengths(lower, base, declarator.lengths, declarator.span)
        if not defines_variable:
            lower.scope.declare(declarator.name, type, declarator.span)
        elif declaration.has("extern") and not declarator.initialiser:
            _mention(lower, declarator)
        elif declarator in lower.permanent:
            lower.scope.declare(declarator.name, lower.permanent[declarator], declarator.span)
        else:
            _define(lower, declarator, type, lower.scope.at_file_level or declaration.has("static"))


def declare_function(lower: Expressions, result: Declared, declarator: syntax.Declarator) -> Function:
    name, span = declarator.name, declarator.span
    if result.shape:
        raise CompileError("a function cannot return an array", span, "have it fill an array parameter")
    types = [_parameter_type(lower, parameter) for parameter in declarator.parameters or ()]
    if types == [Declared(VOID)]:
        types = []
    if any(type.element == VOID for type in types):
        raise CompileError("a parameter cannot be `void`", span)
    function = lower.scope.file.get(name)
    if not isinstance(function, Function):
        function = Function(name, span, result.element, None)
    known = function.parameters
    if function.result != result.element or (
        declarator.parameters and known is not None and _loosely(known) != _loosely(types)
    ):
        raise CompileError(f"`{name}` does not match its declaration at {function.span}", span)
    if declarator.parameters and not function.definition:  # `f()` says nothing of the parameters
        function.parameters = types
    lower.scope.declare(name, function, span)
    return function


def _loosely(types: list[Declared]) -> list[Declared]:
    return [replace(type, const=False) for type in types]


def _parameter_type(lower: Expressions, parameter: syntax.Declaration) -> Declared:
    """As in C, an array's first length means nothing here, so it may name another parameter."""
    declarator = parameter.declarators[0]
    lengths = [None, *declarator.lengths[1:]] if declarator.lengths else []
    type = with_lengths(lower, base_type(lower, parameter.specifiers), lengths, declarator.span)
    return replace(type, shape=(0, *type.shape[1:])) if type.shape else type


def _mention(lower: Expressions, declarator: syntax.Declarator) -> None:
    """`extern`. Functions see every variable of the file, so at file level it has nothing to do."""
    if not lower.scope.at_file_level:
        if declarator.name not in lower.scope.file:
            raise CompileError(f"`{declarator.name}` is declared `extern` but never defined", declarator.span)
        lower.scope.declare(declarator.name, lower.scope.file[declarator.name], declarator.span)


def _define(lower: Expressions, declarator: syntax.Declarator, type: Declared, static: bool) -> None:
    name, span = declarator.name, declarator.span
    if type.element == VOID:
        raise CompileError(f"the variable `{name}` cannot be `void`", span)
    layout = Layout(lower, type, declarator.initialiser)
    type = layout.type
    if not type.size:
        raise CompileError(f"the array `{name}` needs a length or an initialiser", span)
    blank = Storage(name, type, Array(name, type.element.storage, type.size, local=True, span=span))
    lower.scope.declare(name, blank, span)  # a name is in sight in its own initialiser
    initial, computed = _sort_elements(lower, layout)
    if computed and static:
        hint = "assign the value inside a function"
        raise CompileError(f"`{name}` needs a constant initialiser", next(iter(computed.values())).span, hint)
    if type.const and not computed and not type.shape:
        lower.scope.symbols[name] = Typed(initial[0] if initial else 0, type.element)
    elif static or (type.const and not computed):
        slot = replace(blank, array=replace(blank.array, initial=initial, local=False))
        lower.scope.symbols[name] = lower.permanent[declarator] = slot
    elif type.shape:
        slot = lower.scope.symbols[name] = replace(blank, array=replace(blank.array, initial=initial))
        lower.emit.span = span
        clear(lower, slot)
        for index, expression in computed.items():
            storage.store(lower.emit, replace(slot, offset=index), lower.assigned(expression, type.element))
    else:
        _initialise_scalar(lower, blank, layout.elements.get(0))


def _sort_elements(
    lower: Expressions, layout: Layout
) -> tuple[tuple[int, ...], dict[int, syntax.Expression]]:
    """The constant elements, up to the last that is not zero, and the expressions of the others."""
    constants, computed = {}, {}
    for index, expression in layout.elements.items():
        with lower.emit.aside() as ops:
            value = lower.assigned(expression, layout.type.element)
        if ops or not isinstance(value, int):
            computed[index] = expression
        elif value:
            constants[index] = value
    return tuple(constants.get(index, 0) for index in range(max(constants, default=-1) + 1)), computed


def _initialise_scalar(lower: Expressions, slot: Storage, expression: syntax.Expression | None) -> None:
    emit = lower.emit
    with emit.aside() as ops:
        value = lower.assigned(expression, slot.type.element) if expression else 0
    emit.span = slot.array.span
    if any(op.array is slot.array for op in Block(ops=tuple(ops)).walk()):  # as in `int x = x + 1`
        clear(lower, slot)
    emit.ops += ops
    storage.store(emit, slot, value)


def clear(lower: Expressions, slot: Storage) -> None:
    """Gives an automatic variable the contents that it starts from."""
    if slot.type.shape:
        lower.emit.emit(Kind.RESET, array=slot.array)
    else:
        storage.store(lower.emit, slot, 0)
