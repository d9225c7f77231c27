"""CSV, as programs and spreadsheets write it. The chosen cells are read row by row.

Nothing is dropped on a guess. A row is a header if it holds the names that the user asked for, or
if it is the first and cannot be numbers with a slip of the finger in them.
"""

import csv
import io
import re
import reprlib
from collections.abc import Sequence
from itertools import chain, islice

from simulator.errors import Fault
from simulator.streams.formats import COMMENT
from simulator.streams.values import THOUSANDS, BadValue, WordType, read_numbers

DELIMITERS = "\t;|,"  # the comma is last, since it may also be a decimal point
HINT = "\nhint: --columns NAME,... picks columns, and finds the header by those names"
SAMPLE = 50  # lines in which to look for the delimiter, and rows for the header
_DECLARED = re.compile(r'"?sep=(.)"?\n')  # as Excel allows on the first line
_COMMENT = re.compile(rf"\s*{COMMENT}")
_NAME = re.compile(r"(?!(?:nan|inf|infinity|n/?a|null|none|true|false)$)[^\W\d]", re.IGNORECASE)
_LIKE_A_NUMBER = re.compile(r".*\d|[OoIl]+$")
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")  # and not a date or a time
_TOTAL = re.compile(r"\s*(?:grand )?(?:totals?|sum|average|mean)\s*:?\s*", re.IGNORECASE)
_PAIR = re.compile(r"(?<![^\s])[-+]?[0-9]+,[0-9]+(?![^\s])")

Row = list[str]


class _Table:
    """The rows that are not blank. Their line numbers are worked out only for a message."""

    def __init__(self, text: str, place: str) -> None:
        declared = _DECLARED.match(text)
        self.text, self.place = text[declared.end() - 1 :] if declared else text, place
        self.delimiter = declared[1] if declared else _find_delimiter(text)
        reader = self._reader()
        try:
            self.rows = [row for row in reader if "".join(row).strip()]
        except csv.Error as error:
            raise Fault(f"{place}:{reader.line_num}: not CSV: {error}") from None

    def _reader(self) -> "csv._reader":  # type: ignore[name-defined]
        text = io.StringIO(self.text)
        return csv.reader(text, delimiter=self.delimiter, skipinitialspace=True, strict=True)

    def at(self, row: Row) -> str:
        return f"{self.place}:{self.line(row)}"

    def line(self, row: Row) -> int:
        index = next(index for index, other in enumerate(self.rows) if other is row)
        reader = self._reader()
        next(islice((other for other in reader if "".join(other).strip()), index, None))
        return reader.line_num


def read_table(text: str, type: WordType, columns: Sequence[str], place: str) -> list[int]:
    table = _Table(text, place)
    header, rows = _split_header(table, columns)
    if not header and table.delimiter == ",":
        refuse_decimal_commas(text, type, place)
    if not rows:
        return []
    width = _width(table, header, rows, same=bool(header or columns))
    chosen = [_find_column(table, header, width, name) for name in columns] or _all(
        table, header, rows, width
    )
    if width == 1 and header:
        _refuse_gaps(table, rows)
    if any(_TOTAL.fullmatch(cell) for cell in rows[-1]):
        raise Fault(f"{table.at(rows[-1])}: the last row looks like a total; delete it, or put `#` before it")
    cells = [row[column] for row in rows for column in chosen if column < len(row)]
    try:
        return read_numbers(_with_points(cells, type, table.delimiter), type)
    except BadValue as bad:
        places = ((row, column) for row in rows for column in chosen if column < len(row))
        row, column = next(islice(places, bad.index, None))
        name = f" ({reprlib.repr(header[column])})" if column < len(header) else ""
        cause = str(bad) if row[column].strip() else "the cell is empty"
        hint = HINT if row is rows[0] and not columns and not _NUMBER.fullmatch(row[column]) else ""
        raise Fault(f"{table.at(row)}: column {column + 1}{name}: {cause}{hint}") from None


def _all(table: _Table, header: Row, rows: list[Row], width: int) -> list[int]:
    """The columns that are not blank from top to bottom."""
    used = [
        at for at in range(width) if any("".join(row[at : at + 1]).strip() for row in chain([header], rows))
    ]
    if unnamed := [at + 1 for at in used if header and not header[at]]:
        cause = f"column {unnamed[0]} has no name, and may only number the rows"
        raise Fault(f"{table.place}: {cause}; choose with --columns")
    return used


def _refuse_gaps(table: _Table, rows: list[Row]) -> None:
    """In a table of one column, an empty line is how a spreadsheet saves a missing value."""
    start = table.line(rows[0]) - 2  # the line above, counting from 0
    lines = table.text.rstrip(f'\n \t"{table.delimiter}').split("\n")[max(start, 0) :]
    for number, line in enumerate(lines, max(start, 0) + 1):
        if not line.strip(f' \t"{table.delimiter}'):
            raise Fault(f"{table.place}:{number}: the row is empty; fill it in, or delete it")


def refuse_decimal_commas(text: str, type: WordType, place: str) -> None:
    """Where commas part values, and no point shows how fractions are written, `0,5` has two readings."""
    if type.fraction is not None and "," in text and "." not in text and (pair := _PAIR.search(text)):
        line = text.count("\n", 0, pair.start()) + 1
        raise Fault(
            f"{place}:{line}: {reprlib.repr(pair[0])} may be one number or two; "
            "write a fraction with a point, or put a space after the comma"
        )


def _find_delimiter(text: str) -> str:
    """The one that is on the most lines."""
    sample = (line for line in text.split("\n", SAMPLE)[:SAMPLE] if not _COMMENT.match(line))
    lines = [re.sub(r'"[^"]*"', "", line).strip() for line in sample]
    counts = {delimiter: sum(delimiter in line for line in lines) for delimiter in DELIMITERS}
    return max(DELIMITERS, key=counts.__getitem__) if any(counts.values()) else ","


def _key(name: str) -> str:
    return " ".join(name.lstrip("# ").split()).casefold()


def _split_header(table: _Table, columns: Sequence[str]) -> tuple[Row, list[Row]]:
    """The names, if there are any, and the rows of data."""
    names, rows = {_key(name) for name in columns if not name.isdecimal()}, table.rows
    if names:
        start = next((at for at, row in enumerate(rows[:SAMPLE]) if names <= set(map(_key, row))), None)
        if start is not None:
            return [cell.strip() for cell in rows[start]], _without_comments(table, rows[start + 1 :])
    rows = _without_comments(table, rows)
    if rows and _is_header(first := [cell.strip() for cell in rows[0]]):
        for name in columns:
            _find_column(table, first, len(first), name)
        return first, rows[1:]
    return [], rows


def _without_comments(table: _Table, rows: list[Row]) -> list[Row]:
    if "#" not in table.text and "//" not in table.text:
        return rows
    # Beside a full row of numbers, `#3` is a label.
    return [row for row in rows if not _COMMENT.match(row[0]) or (row[1:] and row[0][1:].isdecimal())]


def _is_header(row: Row) -> bool:
    names = [cell for cell in row if cell]
    return all(map(_NAME.match, names)) and (len(names) > 1 or not _LIKE_A_NUMBER.match(names[0]))


def _used(row: Row) -> int:
    """The number of cells, without the empty ones that a spreadsheet leaves at the end."""
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _width(table: _Table, header: Row, rows: list[Row], same: bool) -> int:
    """How many columns hold data. With `same`, a row of another length is refused: its cells have shifted."""
    lengths = set(map(len, rows))
    width = _used(header or rows[0]) if same else max(lengths)
    if not same and any(not row[-1].strip() for row in rows):
        width = max(map(_used, rows))
    if same and lengths != {width}:
        for row in rows:
            if len(row) < width or _used(row) > width:
                model = "the header" if header else "the first row"
                cause = f"the number of cells is {_used(row)} here, but {width} in {model}"
                raise Fault(f"{table.at(row)}: {cause}{HINT * (row is rows[0] and width == 1)}")
    return width


def _find_column(table: _Table, header: Row, width: int, name: str) -> int:
    found = [at for at, cell in enumerate(header) if cell == name]
    found = found or [at for at, cell in enumerate(header) if _key(cell) == _key(name)]
    if len(found) > 1:
        raise Fault(f"{table.place}: {len(found)} columns are named {reprlib.repr(name)}; give a position")
    if found:
        return found[0]
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= width:
        return int(name) - 1
    names = ", ".join(map(reprlib.repr, header[:SAMPLE]))
    has = f"its columns are {names}" if header else f"it has no header, and columns 1 to {width}"
    raise Fault(f"{table.place}: has no column {reprlib.repr(name)}; {has}")


def _with_points(cells: list[str], type: WordType, delimiter: str) -> list[str]:
    """Decimal commas made points. `1,234` is refused where it could as well be a thousand and more."""
    joined = "".join(cells)
    commas = type.fraction is not None and "," in joined
    holds_thousands = type.high >> (type.fraction or 0) >= 1000
    # A point is in doubt only if it may belong to a whole number, or to a locale that writes decimal commas.
    doubtful = commas or ("." in joined and (type.fraction is None or delimiter == ";"))
    if holds_thousands and doubtful:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        if ("," in joined and "." in joined) or all(map(THOUSANDS.fullmatch, marked)):
            for cell in filter(THOUSANDS.fullmatch, marked):
                cause = "may have a decimal mark or a thousands separator; save it without the latter"
                raise BadValue(f"{reprlib.repr(cell)} {cause}", cells.index(cell))
    return [cell.replace(",", ".") for cell in cells] if commas else cells
