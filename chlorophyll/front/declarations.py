"""Declares variables, types and functions, and emits the code that initialises automatic variables."""

from dataclasses import replace

from chlorophyll.front import limits, storage, syntax
from chlorophyll.front.datatypes import VOID, Declared, Scalar
from chlorophyll.front.errors import wrong_width
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.initialisers import Layout
from chlorophyll.front.names import Function, Storage, Tuple
from chlorophyll.front.of2016 import allocation, tuples
from chlorophyll.front.of2016.allocation import Wishes
from chlorophyll.front.operators import Typed
from chlorophyll.front.specifiers import base_type, with_lengths
from chlorophyll.ir import Block, Kind
from chlorophyll.source import CompileError, Span

Elements = dict[int, syntax.Expression]  # by flat index


def declare(lower: Expressions, declaration: syntax.Declaration) -> None:
    base = base_type(lower, declaration.specifiers)
    wishes = Wishes.among(declaration.specifiers)
    if declaration.has("typedef"):
        wishes.refuse("a type")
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
        else:
            _define(lower, declarator, type, wishes, lower.scope.at_file_level or declaration.has("static"))


def define_function(lower: Expressions, definition: syntax.Definition) -> Function:
    declarator = definition.head.declarators[0]
    if declarator.parameters is None or definition.head.has("typedef"):
        raise CompileError("expected `=` or `;` before `{`", definition.body.span)
    function = declare_function(lower, base_type(lower, definition.head.specifiers), declarator)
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


def declare_function(lower: Expressions, result: Declared, declarator: syntax.Declarator) -> Function:
    name, span = declarator.name, declarator.span
    if result.shape:
        raise CompileError("a function cannot return an array", span, "have it fill an array parameter")
    types = [_parameter_type(lower, parameter) for parameter in declarator.parameters or ()]
    if types == [Declared(VOID)]:
        types = []
    if any(type.element == VOID for type in types):
        raise CompileError("a parameter cannot be `void`", span)
    if any(type.shape and type.width > 1 for type in types):
        raise CompileError(
            "an array of tuples cannot be a parameter", span, "pass its components: `v::0, v::1`"
        )
    result = replace(result, const=False)
    function = lower.scope.file.get(name)
    if not isinstance(function, Function):
        function = Function(lower.scope.qualified(name), span, lower.scope, result, None)
    known = function.parameters
    if function.result != result or (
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


def _define(
    lower: Expressions, declarator: syntax.Declarator, type: Declared, wishes: Wishes, static: bool
) -> None:
    name, span, initialiser = declarator.name, declarator.span, declarator.initialiser
    if type.element == VOID:
        raise CompileError(f"the variable `{name}` cannot be `void`", span)
    layout = Layout(lower, type, initialiser)
    if not layout.type.size:
        raise CompileError(f"the array `{name}` needs a length or an initialiser", span)
    rows = {index: _components(value, type.width) for index, value in layout.elements.items()}
    names, before = type.components(name), len(lower.emit.ops)
    for k in tuples.lanes(lower, type.width, [row[0] for row in rows.values() if len(row) == 1]):
        if static and len(lower.emit.ops) > before:
            raise _not_constant(name, span)
        if kept := lower.scope.permanent.get((declarator, names[k])):
            lower.scope.declare(names[k], kept, span)
        else:
            blank = allocation.allocate(lower, names[k], replace(layout.type, width=1), span, wishes)
            _initialise(lower, declarator, blank, {i: row[k % len(row)] for i, row in rows.items()}, static)
    if type.width > 1:
        lower.scope.declare(name, Tuple(type.width), span)


def _components(value: syntax.Expression, width: int) -> list[syntax.Expression]:
    """In a tuple's initialiser, `(1, 2)` lists the components."""
    parts = syntax.joined_by(",", value) if width > 1 else [value]
    if len(parts) not in (1, width):
        raise wrong_width("this", len(parts), width, value.span)
    return parts


def _not_constant(name: str, span: Span) -> CompileError:
    return CompileError(f"`{name}` needs a constant initialiser", span, "assign the value inside a function")


def _initialise(
    lower: Expressions, declarator: syntax.Declarator, blank: Storage, elements: Elements, static: bool
) -> None:
    name, type, symbols = blank.name, blank.type, lower.scope.symbols
    lower.scope.declare(name, blank, declarator.span)  # a name is in sight in its own initialiser
    initial, computed = _sort_elements(lower, elements, type.element)
    lower.emit.charge(1 + len(initial) // limits.ELEMENTS_PER_OPERATION, declarator.span)
    if computed and static:
        raise _not_constant(name, next(iter(computed.values())).span)
    if type.const and not computed and not type.shape:
        symbols[name] = Typed(initial[0] if initial else 0, type.element)
    elif static or (type.const and not computed):
        symbols[name] = lower.scope.permanent[declarator, name] = allocation.starting_as(
            blank, initial, local=False
        )
    elif type.shape:
        slot = symbols[name] = allocation.starting_as(blank, initial, local=True)
        lower.emit.span = declarator.span
        clear(lower, slot)
        for index, expression in computed.items():
            storage.store(lower.emit, replace(slot, offset=index), lower.assigned(expression, type.element))
    else:
        _initialise_scalar(lower, blank, elements.get(0))


def _sort_elements(lower: Expressions, elements: Elements, type: Scalar) -> tuple[tuple[int, ...], Elements]:
    """The constant elements, up to the last that is not zero, and the expressions of the others."""
    constants, computed = {}, {}
    for index, expression in elements.items():
        with lower.emit.aside() as ops:
            value = lower.assigned(expression, type)
        if ops or not isinstance(value, int):
            computed[index] = expression
        elif value:
            constants[index] = value
    return tuple(constants.get(index, 0) for index in range(max(constants, default=-1) + 1)), computed


def _initialise_scalar(lower: Expressions, slot: Storage, expression: syntax.Expression | None) -> None:
    emit = lower.emit
    with emit.aside() as ops:
        value = lower.assigned(expression, slot.type.element) if expression else 0
    emit.span = replace(slot.array.span, place=None)
    if any(op.array is slot.array for op in Block(ops=tuple(ops)).walk()):  # as in `int x = x + 1`
        clear(lower, slot)
    emit.ops += ops
    storage.store(emit, slot, value)


def clear(lower: Expressions, slot: Storage) -> None:
    """Gives an automatic variable the contents that it starts from."""
    if slot.type.shape:
        for array in [part.array for part in slot.spread.parts] if slot.spread else [slot.array]:
            lower.emit.emit(Kind.RESET, array=array)
    else:
        storage.store(lower.emit, slot, 0)
