"""Works out the type that a declaration spells."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from chlorophyll.front import limits, syntax
from chlorophyll.front.datatypes import INT, VOID, Declared, type_of_keywords
from chlorophyll.front.errors import USE_32_BITS
from chlorophyll.front.lexer import Token
from chlorophyll.front.operators import Typed
from chlorophyll.front.terminals import TERMINAL_OF
from chlorophyll.source import CompileError, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions


def base_type(lower: Expressions, specifiers: list[syntax.Specifier]) -> Declared:
    """Also declares the members of an enum that is defined among the specifiers."""
    span = specifiers[0].span
    words = [word.text for word in specifiers if isinstance(word, Token) and word.kind == "NAME"]
    keywords = [word for word in words if TERMINAL_OF.get(word) == "TYPE"]
    named = [_enum(lower, word) for word in specifiers if isinstance(word, syntax.Enum)]
    named += [_alias(lower, word, span) for word in words if word not in TERMINAL_OF]
    if sum(word in ("static", "extern", "typedef") for word in words) > 1:
        raise CompileError("only one of `static`, `extern` and `typedef` may be given", span)
    if keywords.count("long") > 1:
        raise CompileError("`long long` is not supported", span, USE_32_BITS)
    if keywords:
        element = type_of_keywords(keywords)
        if element is None:
            raise CompileError(f"`{' '.join(keywords)}` is not a type", span)
        named.append(Declared(element))
    if len(named) != 1:
        raise CompileError(f"this declaration has {'more than one' if named else 'no'} type", span)
    type = replace(named[0], const=named[0].const or "const" in words)
    for word in specifiers:
        if isinstance(word, syntax.Width):
            if not 1 <= word.count <= limits.TUPLE_WIDTH or type.width > 1 or type.element == VOID:
                raise CompileError(f"a tuple holds from 1 to {limits.TUPLE_WIDTH} numbers", word.span)
            type = replace(type, width=word.count)
    return type


def _alias(lower: Expressions, name: str, span: Span) -> Declared:
    symbol = lower.scope.find(name, span)
    if not isinstance(symbol, Declared):
        raise CompileError(f"`{name}` is not a type here", span)
    return symbol


def _enum(lower: Expressions, enum: syntax.Enum) -> Declared:
    if enum.members is None:
        return _alias(lower, f"enum {enum.tag}", enum.span)
    value = -1
    for name, given in enum.members:
        value = lower.constant(given, "an enum's value") if given else value + 1
        if INT.storage.wrap(value) != value:
            raise CompileError(f"the value of `{name.text}`, {value}, does not fit `int`", name.span)
        lower.scope.declare(name.text, Typed(value, INT), name.span)
    if enum.tag:
        lower.scope.declare(f"enum {enum.tag}", Declared(INT), enum.span)
    return Declared(INT)


def with_lengths(
    lower: Expressions, base: Declared, lengths: list[syntax.Expression | None], span: Span
) -> Declared:
    shape = (*(_length(lower, length) if length else 0 for length in lengths), *base.shape)
    if 0 in shape[1:]:
        raise CompileError("only an array's first length may be left out", span)
    if shape and base.element == VOID:
        raise CompileError("an array cannot hold `void`", span)
    if len(shape) > limits.ARRAY_RANK:
        raise CompileError(f"an array may have at most {limits.ARRAY_RANK} dimensions", span)
    check_size(prod(length or 1 for length in shape), span)
    return replace(base, shape=shape)


def check_size(elements: int, span: Span) -> None:
    if elements > limits.ARRAY_ELEMENTS:
        raise CompileError(f"an array may have at most {limits.ARRAY_ELEMENTS:,} elements", span)


def _length(lower: Expressions, expression: syntax.Expression) -> int:
    length = lower.constant(expression, "an array's length")
    if length < 1:
        raise CompileError(f"an array's length must be at least 1, not {length}", expression.span)
    return length


def named_type(lower: Expressions, name: syntax.TypeName) -> Declared:
    lower.emit.descend(name.span)
    type = with_lengths(lower, base_type(lower, name.specifiers), name.lengths, name.span)
    lower.emit.depth -= 1
    if any(isinstance(word, syntax.Annotation | syntax.Blocks) for word in name.specifiers):
        raise CompileError("only a declaration or an operator can be given a place", name.span)
    return type
