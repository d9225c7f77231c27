"""The values of number, character and string tokens."""

import re
from fractions import Fraction

from chlorophyll.front.datatypes import CHAR, INT, LONG, UNSIGNED, UNSIGNED_LONG
from chlorophyll.front.errors import USE_32_BITS
from chlorophyll.front.lexer import Token
from chlorophyll.front.syntax import Integer, Real
from chlorophyll.source import CompileError

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|[0-9]+)(u?l{0,2}|l{1,2}u)")
_REAL = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?)f?")
_PIECE = re.compile(r"\\([0-7]{1,3})|\\x([0-9a-fA-F]+)|\\(.)|([^\\]+)")
_ESCAPES = dict(zip("abefnrtv\\'\"?", b"\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_LONGEST_NUMBER = 100


def read_literal(token: Token) -> Integer | Real:
    return _read_number(token) if token.kind == "NUMBER" else _read_character(token)


def _read_number(token: Token) -> Integer | Real:
    text = token.text.lower()
    if len(text) > _LONGEST_NUMBER:
        raise CompileError(f"this number has more than {_LONGEST_NUMBER} characters", token.span)
    if match := _INTEGER.fullmatch(text):
        return _integer(token, match[1], match[2])
    if match := _REAL.fullmatch(text):
        return Real(token.span, Fraction(match[1]))
    raise CompileError(f"`{token.text}` is not a number", token.span)


def _integer(token: Token, digits: str, suffix: str) -> Integer:
    decimal = digits.isdigit()
    if "ll" in suffix:
        raise CompileError("`long long` is not supported", token.span, USE_32_BITS)
    value = int(digits, 10 if decimal else 0)
    allowed = {
        INT: not suffix,
        UNSIGNED: suffix == "u" or not (suffix or decimal),
        LONG: "u" not in suffix,
        UNSIGNED_LONG: True,
    }
    for type, may_be in allowed.items():
        if may_be and value <= type.storage.high:
            return Integer(token.span, value, type, token.text)
    raise CompileError(f"`{token.text}` does not fit in 32 bits", token.span, USE_32_BITS)


def _read_character(token: Token) -> Integer:
    data = read_bytes(token)
    if len(data) != 1:
        raise CompileError("a character literal must hold exactly one byte", token.span)
    return Integer(token.span, CHAR.storage.wrap(data[0]), INT)


def read_bytes(token: Token) -> bytes:
    """What stands between the quotes, in UTF-8."""
    data = bytearray()
    for octal, hexadecimal, letter, plain in _PIECE.findall(token.text[1:-1]):
        if plain:
            data += plain.encode(errors="replace")
        elif letter in _ESCAPES:
            data.append(_ESCAPES[letter])
        elif letter:
            raise CompileError(f"unknown escape `\\{letter}`", token.span)
        elif (byte := int(octal, 8) if octal else int(hexadecimal, 16)) < 256:
            data.append(byte)
        else:
            raise CompileError("an escape here does not fit in a byte", token.span)
    return bytes(data)
