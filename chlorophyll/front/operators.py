"""Conversions and arithmetic on values that are already evaluated. Errors point at the emitter's span.

A literal with a point is kept as an exact Fraction, also through arithmetic with other constants, until it
meets a type.
"""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from chlorophyll.front.datatypes import BOOLEAN, INT, VOID, Scalar, common_type, promote
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.syntax import Integer
from chlorophyll.ir import BOOL, WORD, Kind, Operand, Type
from chlorophyll.ir.meaning import EXACT

DOUBLE_WORD = Type(2 * WORD.bits, signed=True)
ARITHMETIC = {"+": Kind.ADD, "-": Kind.SUB, "*": Kind.MUL, "/": Kind.DIV, "%": Kind.REM}
ARITHMETIC |= {"&": Kind.AND, "|": Kind.OR, "^": Kind.XOR}
SHIFTS = {"<<": Kind.SHL, ">>": Kind.SHR}
COMPARISONS = {"==": Kind.EQ, "!=": Kind.NE, "<": Kind.LT, "<=": Kind.LE, ">": Kind.LT, ">=": Kind.LE}
_SCALED_PRODUCTS = {"*/16": 16, "*/17": 17}  # and how far each shifts
_ON_FRACTIONS: dict[str, Callable[[Any, Any], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_FRACTION_BITS = 4096  # keeps exact arithmetic quick


class Typed(NamedTuple):
    operand: Operand
    type: Scalar
    literal: bool = False  # made of integer literals alone, so it may take a fixed-point type


Result = Typed | Fraction
NOTHING = Typed(0, VOID)


def typed(emit: Emitter, x: Result) -> Typed:
    """For a place that gives a literal no type."""
    if isinstance(x, Fraction) and emit.span.is_2016:
        return Typed(_from_fraction(emit, x, INT), INT)
    if isinstance(x, Fraction):
        raise emit.error("nothing gives this fraction a fixed-point type", "cast it, as in `(fix4_t)0.5`")
    if x.type == VOID:
        raise emit.error("a value is needed here, but the expression is `void`")
    return x


def integer(emit: Emitter, x: Result, role: str) -> Typed:
    if not emit.span.is_2016 if isinstance(x, Fraction) else x.type.fixed:
        raise emit.error(f"{role} must be an integer", "a cast such as `(int)x` drops the fraction")
    return typed(emit, x)


def condition(emit: Emitter, x: Result) -> Operand:
    """An operand that is zero when `x` is."""
    return int(x != 0) if isinstance(x, Fraction) else typed(emit, x).operand


def convert(emit: Emitter, x: Result, type: Scalar) -> Typed:
    """The conversion that assignment makes."""
    if isinstance(x, Typed):
        source = typed(emit, x).type
        if type.fixed and x.literal and isinstance(x.operand, int):
            x = Fraction(x.operand)
        elif source != type and (source.fixed or type.fixed) and type != BOOLEAN:
            hint = f"`({type.name})x` converts the value; `reinterpret({type.name}, x)` keeps the word"
            raise emit.error(f"{source} does not become {type} without a cast", hint)
    return cast(emit, x, type)


def cast(emit: Emitter, x: Result, type: Scalar) -> Typed:
    if type == VOID:
        return NOTHING
    if type == BOOLEAN:
        return Typed(emit.truth(condition(emit, x)), type)
    if isinstance(x, Fraction):
        return Typed(_from_fraction(emit, x, type), type)
    word = typed(emit, x).operand
    shift = (type.fraction or 0) - (x.type.fraction or 0)
    if shift > 0:
        word = emit.compute(Kind.SHL, word, shift) if shift < WORD.bits else 0
    elif shift < 0 and type.fixed:
        word = emit.compute(Kind.SHR, word, min(-shift, WORD.bits - 1))
    elif shift < 0:  # toward zero, as C converts a float
        word = emit.compute(Kind.DIV, word, 1 << -shift)
    return Typed(emit.wrap(word, type.storage), type)


def _from_fraction(emit: Emitter, x: Fraction, type: Scalar) -> int:
    scale = 1 << (type.fraction or 0)
    word = round(x * scale) if type.fixed else int(x)
    low, high = type.storage.low, type.storage.high
    if emit.span.is_2016:
        return _leniently(emit, x, word, type)
    if not low <= word <= high:
        hint = f"{type} holds {low / scale:.10g} up to, but not including, {(high + 1) / scale:.10g}"
        raise emit.error(f"the literal does not fit {type}", hint)
    return word


def _leniently(emit: Emitter, x: Fraction, word: int, type: Scalar) -> int:
    wrapped = type.storage.wrap(word)
    if wrapped != word or (x != word and not type.fixed):
        shown = wrapped / (1 << (type.fraction or 0))
        emit.warn(f"this literal does not fit {type}, and becomes {shown:.10g}")
    return wrapped


def written(emit: Emitter, node: Integer, sign: int = 1) -> Typed:
    """In an old program, any number in decimal is a word."""
    emit.span = node.span
    if node.span.is_2016 and node.text.isdecimal():
        return Typed(_from_fraction(emit, Fraction(sign * node.value), INT), INT, literal=True)
    if node.text[:1] == "0" and node.text[1:2].isdecimal():
        hint = "drop the leading zero for decimal, or use `0x` or `0b`"
        raise emit.error(f"`{node.text}` is ambiguous: C would read it as octal", hint)
    return Typed(node.type.storage.wrap(sign * node.value), node.type, literal=True)


def unary(emit: Emitter, symbol: str, x: Result) -> Result:
    if symbol == "!":
        return Typed(emit.compute(Kind.EQ, condition(emit, x), 0, type=BOOL), INT)
    if symbol == "**2":
        return binary(emit, "*", x, x)
    if isinstance(x, Fraction) and symbol != "~":
        return -x if symbol == "-" else x
    operand, type, literal = typed(emit, x)
    type = promote(type)
    if symbol == "-":
        operand = emit.compute(Kind.SUB, 0, operand, type=type.storage)
    elif symbol == "~":
        operand = emit.compute(Kind.NOT, operand, type=type.storage)
    return Typed(operand, type, literal)


def binary(emit: Emitter, symbol: str, x: Result, y: Result) -> Result:
    if symbol in SHIFTS:
        x, y = typed(emit, x), integer(emit, y, "a shift count")
        type = promote(x.type)
        shifted = emit.compute(SHIFTS[symbol], x.operand, y.operand, type=type.storage)
        return Typed(shifted, type, x.literal and y.literal)
    if symbol in _SCALED_PRODUCTS:
        a, b = (emit.wrap(integer(emit, side, f"an operand of `{symbol}`").operand, WORD) for side in (x, y))
        return Typed(_scaled(emit, "*", a, b, _SCALED_PRODUCTS[symbol]), INT)
    if symbol in (">", ">="):
        x, y = y, x
    if isinstance(x, Fraction) or isinstance(y, Fraction):
        exact_x, exact_y = _exact(x), _exact(y)
        if exact_x is not None and exact_y is not None:
            return _on_fractions(emit, symbol, exact_x, exact_y)
    type = shared_type(emit, x, y)
    a, b = convert(emit, x, type).operand, convert(emit, y, type).operand
    if symbol in COMPARISONS:
        return Typed(emit.compute(COMPARISONS[symbol], a, b, type=BOOL), INT)
    if type.fraction is not None and symbol in "*/%":
        return Typed(_scaled(emit, symbol, a, b, type.fraction), type)
    literal = is_literal(x) and is_literal(y)
    return Typed(emit.compute(ARITHMETIC[symbol], a, b, type=type.storage), type, literal)


def is_literal(x: Result) -> bool:
    return isinstance(x, Fraction) or x.literal


def shared_type(emit: Emitter, x: Result, y: Result) -> Scalar:
    """The type to which both operands of an operator are converted."""
    for side in (x, y):
        if isinstance(side, Typed) and side.type.fixed:
            return side.type
    return common_type(typed(emit, x).type, typed(emit, y).type)


def _scaled(emit: Emitter, symbol: str, a: Operand, b: Operand, fraction: int) -> Operand:
    if symbol == "*":
        product = emit.compute(Kind.MUL, a, b, type=DOUBLE_WORD)
        return emit.wrap(emit.compute(Kind.SHR, product, fraction, type=DOUBLE_WORD), WORD)
    if symbol == "/":
        return emit.compute(Kind.DIV, emit.compute(Kind.SHL, a, fraction, type=DOUBLE_WORD), b)
    raise emit.error("`%` needs integer operands")


def _exact(x: Result) -> Fraction | None:
    if isinstance(x, Fraction):
        return x
    return Fraction(x.operand) if isinstance(x.operand, int) and not x.type.fixed and x.type != VOID else None


def _on_fractions(emit: Emitter, symbol: str, x: Fraction, y: Fraction) -> Result:
    if symbol in COMPARISONS:
        return Typed(int(EXACT[COMPARISONS[symbol]](x, y)), INT)
    if symbol not in _ON_FRACTIONS:
        raise emit.error(f"`{symbol}` cannot be applied to a fraction")
    if symbol == "/" and y == 0:
        if emit.live:
            raise emit.error("division by zero")
        return y
    result = _ON_FRACTIONS[symbol](x, y)
    if max(abs(result.numerator), result.denominator).bit_length() > _FRACTION_BITS:
        raise emit.error(f"this constant needs more than {_FRACTION_BITS} bits to hold exactly")
    return result
