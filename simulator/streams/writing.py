"""The output stream, as bytes or on standard output."""

import csv
import io
import struct
from collections.abc import Callable, Sequence

from simulator.command import print_bytes, print_text
from simulator.errors import Fault
from simulator.isa import MASK
from simulator.streams.formats import RAW, Format
from simulator.streams.values import from_words, word_type

AT_ONCE = 1 << 16  # words


class Printer:
    """Writes words as they come, to standard output unless there is a `send`. Close it after the last."""

    def __init__(self, format: Format, send: Callable[[bytes], object] | None = None) -> None:
        self._format, self._send = format, send
        self._columns = format.columns or ("output",) * (format.layout == "csv")
        self._written, self._started = 0, False
        self.unread = False  # whether the reader of standard output has left

    def write(self, words: Sequence[int]) -> None:
        if self._columns and not self._started:
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(self._columns)
            self._put(header.getvalue())
        self._started = True
        for start in range(0, len(words), AT_ONCE):
            if self.unread:
                return
            part = words[start : start + AT_ONCE]
            if self._format.layout in RAW:
                self._write_raw(part, self._format.layout)
            else:
                self._put(self._join(self._show(part)))
            self._written += len(part)

    def close(self) -> None:
        """A last row of CSV that is not full gets empty cells."""
        self.write([])
        if missing := -self._written % (len(self._columns) or 1):
            self._put(self._join([""] * missing))

    def _show(self, words: Sequence[int]) -> list[str]:
        type = word_type(self._format.type)
        if self._format.layout == "hex":
            return [f"0x{word & MASK:05x}" for word in words]
        if type.fraction is None:
            return list(map(str, from_words(words, self._format.type)))
        return list(map(type.show, words))

    def _join(self, cells: list[str]) -> str:
        width = len(self._columns)
        if width < 2:
            return "\n".join(cells) + "\n"
        ends = enumerate(cells, self._written + 1)
        return "".join(cell + ("," if count % width else "\n") for count, cell in ends)

    def _put(self, text: str) -> None:
        if self._send:
            self._send(text.encode(errors="replace"))
        elif not print_text(text):
            self.unread = True

    def _write_raw(self, words: Sequence[int], layout: str) -> None:
        order, code = RAW[layout][0], RAW[layout][1]
        bits = 8 * struct.calcsize(RAW[layout])
        low = 0 if code.isupper() else -1 << bits - 1
        high = low + (1 << bits) - 1
        good = next((at for at, word in enumerate(words) if not low <= word <= high), len(words))
        data = struct.pack(f"{order}{good}{code}", *words[:good])
        if self._send:
            self._send(data)
        elif not print_bytes(data):
            self.unread = True
        if good < len(words):
            word = f"output word {self._written + good + 1} is {words[good]}"
            raise Fault(f"{word}, which does not fit the format {layout} ({low} to {high})")


def show_stream(words: Sequence[int], format: Format) -> bytes:
    parts: list[bytes] = []
    printer = Printer(format, parts.append)
    printer.write(words)
    printer.close()
    return b"".join(parts)
