"""Lowers calls of functions and of the built-ins.

The IR passes only scalars, so a function is copied for each distinct set of arrays that it is given. Where
it is given a row of a larger array, the row's offset is one more scalar.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from chlorophyll.front import operators, storage, syntax
from chlorophyll.front.datatypes import INT, VOID, Declared
from chlorophyll.front.errors import USE_STREAMS, suggest, wrong_count
from chlorophyll.front.names import Function, Storage
from chlorophyll.front.of2016 import collectives, pins, tuples
from chlorophyll.front.of2016.spread import Spread
from chlorophyll.front.operators import NOTHING, Typed
from chlorophyll.front.problems import UnknownName
from chlorophyll.front.specifiers import named_type
from chlorophyll.ir import BOOL, Array, Kind, Operand
from chlorophyll.source import CompileError, Place, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions

BUILT_INS = {"in": 0, "out": 1, "assume": 1, "reinterpret": 2}  # how many arguments each takes
_ALL_BUILT_INS = (*BUILT_INS, *pins.BUILT_INS, "map", "reduce")
_LIBRARY = {
    **dict.fromkeys(("printf", "fprintf", "puts", "putchar", "scanf", "getchar"), USE_STREAMS),
    **dict.fromkeys(("malloc", "calloc", "realloc", "free"), "declare an array of a constant size"),
    **dict.fromkeys(("memset", "memcpy", "memmove", "memcmp", "strlen", "strcpy", "strcmp"), "write a loop"),
    **dict.fromkeys(("abs", "labs", "sqrt", "sin", "cos", "exp", "log", "pow", "rand"), "define it yourself"),
    **dict.fromkeys(("exit", "abort"), "return from `main`"),
    "assert": "use `assume(e)`, which `chlorc eval` checks",
}


@dataclass(frozen=True)
class Binding:
    """What an array parameter stands for in one copy of a function."""

    array: Array
    type: Declared
    spread: Spread | None = None

    @property
    def is_row(self) -> bool:
        return self.type.size < self.array.size


@dataclass(frozen=True)
class Copy:
    function: Function
    bindings: tuple[Binding, ...]
    home: Place | None = None  # where it runs, if it is private to a piece of a `map` or `reduce`


class Callees:
    """Gives each copy that is asked for a name."""

    def __init__(self) -> None:
        self.copies: dict[str, Copy] = {}
        self.recent: dict[Function, Span] = {}  # whom the function being lowered calls, and where
        self._names: dict[Copy, str] = {}
        self._stems: Counter[str] = Counter()

    def name(self, copy: Copy) -> str:
        if copy not in self._names:
            stem = ".".join([copy.function.name, *(binding.array.name for binding in copy.bindings)])
            self._stems[stem] += 1
            self._names[copy] = stem if self._stems[stem] == 1 else f"{stem}.{self._stems[stem]}"
            self.copies[self._names[copy]] = copy
        return self._names[copy]


def is_built_in(lower: Expressions, node: syntax.Call, name: str) -> bool:
    """A variable called `in` or `out` does not hide the built-in, but a function's definition does."""
    symbol = lower.scope.symbols.get(name)
    return node.name == name and not (isinstance(symbol, Function) and symbol.definition)


def lower_call(lower: Expressions, node: syntax.Call) -> list[Typed]:
    """Gives each component of the result."""
    if node.name in _ALL_BUILT_INS and is_built_in(lower, node, node.name):
        return collectives.lower_reduce(lower, node) if node.name == "reduce" else [_built_in(lower, node)]
    function = callee(lower, node)
    parameters = function.parameters or []
    _check_count(node, len(parameters))
    operands: list[Operand] = []
    bindings = []
    for argument, type in zip(node.arguments, parameters, strict=True):
        if type.shape:
            slot = _array_argument(lower, argument, type)
            given = replace(slot.type, const=slot.type.const or type.const)
            bindings.append(Binding(slot.array, given, slot.spread))
            operands += [slot.offset] if bindings[-1].is_row else []
        else:
            operands += tuples.passed(lower, argument, type)
    lower.callees.recent.setdefault(function, node.span)
    name = lower.callees.name(Copy(function, tuple(bindings), node.home or lower.home))
    lower.emit.span = node.span
    result = function.result.element
    types = [] if result == VOID else [result.storage] * function.result.width
    return [Typed(x, result) for x in lower.emit.emit(Kind.CALL, operands, types, callee=name)] or [NOTHING]


def callee(lower: Expressions, node: syntax.Call) -> Function:
    name, symbol = node.name, lower.scope.symbols.get(node.name)
    if isinstance(symbol, Function) and symbol.definition:
        return symbol
    if lower.scope.at_file_level:
        raise CompileError("a call is not a constant, and cannot stand outside a function", node.span)
    if symbol is not None and not isinstance(symbol, Function):
        raise CompileError(f"`{name}` is not a function", node.span)
    if name in _LIBRARY:
        raise CompileError(f"the library function `{name}` is not available", node.span, _LIBRARY[name])
    if symbol is not None:
        raise UnknownName(name, f"`{name}` is declared but never defined", node.span)
    known = [other for other, meaning in lower.scope.file.items() if isinstance(meaning, Function)]
    hint = suggest(name, [*known, *_ALL_BUILT_INS]) or "there is no C library, so the program must define it"
    raise UnknownName(name, f"there is no function `{name}`", node.span, hint)


def _check_count(node: syntax.Call, wanted: int) -> None:
    if len(node.arguments) != wanted:
        raise wrong_count(f"`{node.name}`", wanted, len(node.arguments), node.span)


def _array_argument(lower: Expressions, node: syntax.Expression, wanted: Declared) -> Storage:
    if not storage.is_storage(lower, node):
        hint = "pass a whole array or a row of one, and any offset as another argument"
        raise CompileError(f"this argument must be an array, {wanted}", node.span, hint)
    lower.emit.descend(node.span)
    slot = storage.locate(lower, node)
    lower.emit.depth -= 1
    given = slot.type
    if not given.shape or (given.element, given.shape[1:]) != (wanted.element, wanted.shape[1:]):
        raise CompileError(f"this argument is {given}, but the parameter is {wanted}", node.span)
    return slot


def _built_in(lower: Expressions, node: syntax.Call) -> Typed:
    if node.name in pins.BUILT_INS:
        return pins.lower_pin_call(lower, node)
    if node.name == "map":
        raise CompileError(
            "`map` must be assigned to an array, or be the last argument of `reduce`", node.span
        )
    _check_count(node, BUILT_INS[node.name])
    emit = lower.emit
    if node.name == "in":
        emit.span = node.span
        return Typed(emit.value(Kind.IN), INT)
    if node.name == "reinterpret":
        return _reinterpret(lower, *node.arguments)
    if node.name == "assume":
        _assume(lower, node.arguments[0])
    else:
        word = operators.typed(emit, lower.value(node.arguments[0])).operand
        emit.span = node.span
        emit.emit(Kind.OUT, [word])
    return NOTHING


def _reinterpret(lower: Expressions, name: syntax.Expression, value: syntax.Expression) -> Typed:
    type = named_type(lower, name) if isinstance(name, syntax.TypeName) else None
    if type is None or type.shape or type.width > 1 or type.element == VOID:
        raise CompileError(
            "`reinterpret` takes a scalar type first", name.span, "as in `reinterpret(int, x)`"
        )
    word = operators.typed(lower.emit, lower.value(value)).operand
    return Typed(lower.emit.wrap(word, type.element.storage), type.element)


def _assume(lower: Expressions, node: syntax.Expression) -> None:
    emit = lower.emit
    for part in syntax.joined_by("&&", node):
        holds = _assumption(lower, part)
        if holds == 0 and emit.live and not emit.guarded:
            raise emit.error("this assumption is false")
        if holds == 0 or not isinstance(holds, int):
            emit.emit(Kind.ASSUME, [holds])


def _assumption(lower: Expressions, node: syntax.Expression) -> Operand:
    """In an old program, the N of `assume(p <= N)` is a raw word."""
    match node:
        case syntax.Binary(operator="<=", right=syntax.Integer(value=limit)) if node.span.is_2016:
            word = operators.typed(lower.emit, lower.value(node.left)).operand
            return lower.emit.compute(Kind.LE, word, limit, type=BOOL)
    return lower.condition(node)
