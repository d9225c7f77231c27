"""Numbers to words and back. A number that is not exactly what its type can take is refused."""

import math
import re
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from simulator.errors import Fault
from simulator.isa import MASK, SIGN, WORD_BITS, signed

LONGEST_NUMBER = 400  # characters
THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")  # or else three decimals
_INTEGER = re.compile(r"[-+]?[0-9]+")
_HEX = re.compile(r"[-+]?(?P<prefix>0[xX])?[0-9a-fA-F]+")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")
_NEEDS_A_TYPE = "is not an integer; for fractions name a type, as in --input-type fix4_t"
# Of strings made only of these characters, `int` and `float` take just the forms above.
_PLAIN_INTEGERS, _PLAIN_DECIMALS, _PLAIN_HEX = (
    re.compile(f"[-+0-9{more}]*") for more in ("", ".eE", "a-fA-FxX")
)


@dataclass(frozen=True, slots=True)
class WordType:
    name: str
    low: int  # the range of its words
    high: int
    fraction: int | None = None  # bits after the point, if it is a fixed-point type

    def show(self, word: int) -> str:
        """The exact value of a word that is in range."""
        if not self.fraction:
            return str(word)
        digits = f"{word / (1 << self.fraction):.{self.fraction}f}".rstrip("0")
        return digits + "0" * digits.endswith(".")


ANY_WORD = WordType("an 18-bit word", -SIGN, MASK)
TYPES = {
    "int": WordType("int", -SIGN, SIGN - 1),
    "unsigned": WordType("unsigned", 0, MASK),
    **{f"fix{k}_t": WordType(f"fix{k}_t", -SIGN, SIGN - 1, WORD_BITS - k) for k in range(WORD_BITS + 1)},
}


class BadValue(Exception):
    """Why a value cannot be a word. The reader that knows where it stood makes a Fault of it."""

    def __init__(self, cause: str, index: int = 0) -> None:
        super().__init__(cause)
        self.index = index


def word_type(name: str | None) -> WordType:
    if name is not None and name not in TYPES:
        raise Fault(f"unknown type {reprlib.repr(name)}: give int, unsigned, or fix0_t to fix{WORD_BITS}_t")
    return ANY_WORD if name is None else TYPES[name]


def read_numbers(tokens: Sequence[str], type: WordType, bare_hex: bool = False) -> list[int]:
    """Signed words, or BadValue with the index of the first token that is not one."""
    try:
        words = _read_plain(tokens, type, bare_hex)
    except (ValueError, OverflowError):
        words = None
    if words is not None and type.low <= min(words, default=0) and max(words, default=0) <= type.high:
        return words if max(words, default=0) < SIGN else [signed(word & MASK) for word in words]
    known = {}
    for token in dict.fromkeys(tokens):
        try:
            known[token] = _read_number(token.strip().replace("\u2212", "-"), type, bare_hex)
        except BadValue as bad:
            raise BadValue(f"{reprlib.repr(token)} {bad}", tokens.index(token)) from None
    return [known[token] for token in tokens]


def _read_plain(tokens: Sequence[str], type: WordType, bare_hex: bool) -> list[int] | None:
    """The usual cases in bulk, with no check of range. None or an error leaves it to `_read_number`."""
    text = "".join(tokens)
    if bare_hex or (type is ANY_WORD and text.count("0x") == len(tokens)):
        return [int(token, 16) for token in tokens] if _PLAIN_HEX.fullmatch(text) else None
    if type.fraction is None:
        return list(map(int, tokens)) if _PLAIN_INTEGERS.fullmatch(text) else None
    if not _PLAIN_DECIMALS.fullmatch(text):
        return None
    scale = 1 << type.fraction
    scaled = (float(token) * scale for token in tokens)
    # Only at a tie can rounding to a float first have changed the answer.
    return [
        round(value) if value % 1 != 0.5 else round(Fraction(token) * scale)
        for value, token in zip(scaled, tokens, strict=True)
    ]


def _read_number(token: str, type: WordType, bare_hex: bool) -> int:
    if len(token) > LONGEST_NUMBER:
        raise BadValue("is too long to be a number")
    if (hexadecimal := _HEX.fullmatch(token)) and (bare_hex or hexadecimal["prefix"]):
        return _to_word(int(token, 16), ANY_WORD)  # a pattern of bits, whatever the type
    if bare_hex:
        raise BadValue("is not a hexadecimal number")
    if _INTEGER.fullmatch(token):
        return _to_word(int(token), type)
    if type is ANY_WORD and _DECIMAL_COMMA.fullmatch(token):
        raise BadValue(_NEEDS_A_TYPE)
    if not _DECIMAL.fullmatch(token):
        raise BadValue("is not an integer" if type.fraction is None else "is not a number")
    value = Fraction(token)
    if type is ANY_WORD and (value.denominator > 1 or THOUSANDS.fullmatch(token)):
        raise BadValue(_NEEDS_A_TYPE)
    return _to_word(value, type)


def _to_word(value: int | float | Fraction, type: WordType) -> int:
    """Rounds as the language does a literal: to nearest, and ties to even."""
    scaled = value * (1 << (type.fraction or 0))
    if not -math.inf < scaled < math.inf or not type.low <= (word := round(scaled)) <= type.high:
        raise BadValue(f"does not fit {type.name} ({type.show(type.low)} to {type.show(type.high)})")
    if type.fraction is None and word != value:
        raise BadValue("is not an integer")
    return signed(word & MASK)


def to_words(values: Iterable[Any], type: str | None = None) -> list[int]:
    """Signed words of Python numbers, or of a NumPy array row by row. Floats need a type."""
    wanted = word_type(type)
    numbers = values.ravel().tolist() if hasattr(values, "ravel") else list(values)
    kinds = {number.__class__ for number in numbers}
    if kinds == {int} and not wanted.fraction and wanted.low <= min(numbers) and max(numbers) < SIGN:
        return numbers
    words: list[int] = []
    try:
        for number in numbers:
            words.append(_to_word(_exact(number, wanted), wanted))
    except BadValue as bad:
        number = numbers[len(words)]
        huge = isinstance(number, int) and number.bit_length() > 64
        shown = "a huge integer" if huge else reprlib.repr(number)
        raise Fault(f"input[{len(words)}]: {shown} {bad}") from None
    return words


def _exact(number: object, type: WordType) -> int | float | Fraction:
    if isinstance(number, float) and type is not ANY_WORD:
        return number
    if isinstance(number, int | Integral):
        return int(number)
    if not isinstance(number, Real | Decimal):
        raise BadValue("is not a number")
    if type is ANY_WORD:
        raise BadValue("is not an integer; for fractions name a type, such as 'fix4_t'")
    exact = isinstance(number, Fraction) or (isinstance(number, Decimal) and number.is_finite())
    return Fraction(str(number)) if exact else float(number)


def from_words(words: Sequence[int], type: str | None = None) -> list[int] | list[float]:
    """The values of signed words: floats, which are exact, for a fixed-point type."""
    wanted = word_type(type)
    if wanted.fraction is not None:
        scale = 1 << wanted.fraction
        return [word / scale for word in words]
    return list(words) if wanted.low < 0 else [word & MASK for word in words]
