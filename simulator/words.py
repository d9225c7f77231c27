"""The input stream, read from text."""

import re
import reprlib
import sys
from pathlib import Path

from simulator.errors import STANDARD_INPUT, Fault, read_text
from simulator.isa import MASK, SIGN, signed

_TOKEN = re.compile(r"[^\s,\ufeff]+")
_INTEGER = re.compile(r"[-+]?(?:(?P<hex>0[xX][0-9a-fA-F]{1,99})|[0-9]{1,99})")


def parse_words(text: str, place: str = "input") -> list[int]:
    """Signed words. The text may give each as signed or unsigned, in decimal or with `0x`."""

    def fault(token: re.Match[str], cause: str) -> Fault:
        line = text.count("\n", 0, token.start()) + 1
        return Fault(f"{place}:{line}: {reprlib.repr(token[0])} {cause}")

    words = []
    for token in _TOKEN.finditer(text):
        number = _INTEGER.fullmatch(token[0])
        if not number:
            raise fault(token, "is not an integer")
        value = int(token[0], 16 if number["hex"] else 10)
        if not -SIGN <= value <= MASK:
            raise fault(token, f"does not fit an 18-bit word ({-SIGN} to {MASK})")
        words.append(signed(value & MASK))
    return words


def read_words(path: str | Path | None) -> list[int]:
    """The words of a file, or of standard input if there is no path."""
    if path is None and sys.stdin is None:
        raise Fault("standard input is closed; give --input FILE")
    return parse_words(read_text(path), STANDARD_INPUT if path is None else str(path))
