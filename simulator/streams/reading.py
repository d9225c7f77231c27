"""The input stream, from a file or standard input."""

import re
import struct
import sys
from itertools import islice
from pathlib import Path, PurePath

from simulator.errors import STANDARD_INPUT, Fault, decode, read_bytes
from simulator.isa import MASK, SIGN, signed
from simulator.streams.formats import COMMENT, RAW, Format
from simulator.streams.table import read_table, refuse_decimal_commas
from simulator.streams.values import ANY_WORD, BadValue, WordType, read_numbers, word_type

TABLE_SUFFIXES = (".csv", ".tsv")
PLAIN = Format()
_COMMENT = re.compile(rf"(?<![^\s,]){COMMENT}.*")
_LINE_END = re.compile(r"\r(?:\r?\n)?")  # Python's `csv` on Windows may double the CR
_PREFIXED_HEX = re.compile(r"0[xX][0-9a-fA-F]+")
_INTEGERS = re.compile(r"[-+0-9 \n,]*|[-+0-9 \n\t]*")  # beside tabs, a comma may part thousands
_EMPTY_CELL = re.compile(r"(?:^|[,\t]) *[,\t]|[,\t] *$", re.MULTILINE)
_BARE_HEX = re.compile(r"[0-9]*[a-fA-F][0-9a-fA-F]*")
_TOKEN = re.compile(r"[^\s,]+")


def read_stream(path: str | Path | None, format: Format = PLAIN) -> list[int]:
    """The signed words of a file, or of standard input if there is no path."""
    if path is None and sys.stdin is None:
        raise Fault("standard input is closed; give --input FILE")
    return parse_stream(read_bytes(path), format, STANDARD_INPUT if path is None else str(path))


def parse_stream(data: bytes, format: Format = PLAIN, place: str = "input") -> list[int]:
    """`place` is the file's name, for messages and for its suffix."""
    is_table = format.columns or PurePath(place).suffix.lower() in TABLE_SUFFIXES
    layout = format.layout or ("csv" if is_table else "text")
    if layout in RAW:
        return _read_raw(data, layout, place)
    # Files that were joined end to end keep their byte-order marks.
    text = _LINE_END.sub("\n", decode(data)).replace("\ufeff", " ")
    if "\0" in text:
        raise Fault(f"{place}: is not UTF-8 text; save it as that, or give --input-format for raw bytes")
    only_named_csv = layout == "csv" and not format.layout and not format.columns
    if only_named_csv and _INTEGERS.fullmatch(_PREFIXED_HEX.sub("0", text)):
        # A list of integers reads the same under any name, unless a value is missing from among them.
        text = text.rstrip(", \t\n")
        layout = "csv" if _EMPTY_CELL.search(text) else "text"
    if layout == "csv":
        return read_table(text, word_type(format.type), format.columns, place)
    return _read_text(text, word_type(format.type), layout == "hex", place)


def _read_text(text: str, type: WordType, bare_hex: bool, place: str) -> list[int]:
    if "#" in text or "//" in text:
        text = _COMMENT.sub("", text)
    if not bare_hex:
        refuse_decimal_commas(text, type, place)
    tokens = text.replace(",", " ").split()
    try:
        return read_numbers(tokens, type, bare_hex)
    except BadValue as bad:
        start = next(islice(_TOKEN.finditer(text), bad.index, None)).start()
        line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
        may_be_header = bad.index == 0 and tokens[0].lstrip('"')[:1].isalpha()
        may_be_hex = not bare_hex and bool(_BARE_HEX.fullmatch(tokens[bad.index]))
        hint = "\nhint: --input-format reads CSV with a header, hex without `0x`, and raw bytes"
        raise Fault(f"{place}:{line}:{column}: {bad}{hint * (may_be_header or may_be_hex)}") from None


def _read_raw(data: bytes, layout: str, place: str) -> list[int]:
    order, code = RAW[layout][0], RAW[layout][1]
    size = struct.calcsize(RAW[layout])
    if len(data) % size:
        raise Fault(f"{place}: has {len(data):,} bytes, but each {layout} value takes {size}")
    values = struct.unpack(f"{order}{len(data) // size}{code}", data)
    if min(values, default=0) >= -SIGN and max(values, default=0) < SIGN:
        return list(values)
    for index, value in enumerate(values):
        if not -SIGN <= value <= MASK:
            raise Fault(f"{place}: byte {index * size}: {value} does not fit {ANY_WORD.name}")
    return [signed(value & MASK) for value in values]
