"""Input words for a running board, which must not wait for more of them than it needs."""

import sys
from collections.abc import Iterable, Iterator
from struct import calcsize

from simulator.errors import STANDARD_INPUT, Fault
from simulator.limits import MAX_STREAM_MIB
from simulator.streams import Format, parse_stream, read_stream
from simulator.streams.formats import RAW
from simulator.terminal import print_message

BYTES_AT_ONCE = 1 << 16


class Feed:
    """Takes words in lots, and looks at the next lot only when it has none left."""

    def __init__(self, lots: Iterable[list[int]]) -> None:
        self._lots = filter(None, lots)
        self._words: list[int] = []
        self._taken = 0

    def take(self, most: int) -> list[int]:
        """At least one word, unless the input has ended."""
        if self._taken == len(self._words):
            self._words, self._taken = next(self._lots, []), 0
        words = self._words[self._taken : self._taken + most]
        self._taken += len(words)
        return words


def standard_input(format: Format) -> Iterator[list[int]]:
    """The words of each line, or of each raw value, as soon as it has come. CSV is read to its end first."""
    if sys.stdin is None or format.layout == "csv" or format.columns:
        yield read_stream(None, format)
        return
    lines = 0
    for part in _whole_parts(calcsize(RAW[format.layout]) if format.layout in RAW else None):
        try:
            yield _parse(part, lines, format)
        except Fault as fault:
            if not sys.stdin.isatty():
                raise
            print_message(f"error: {fault}")  # a slip of the fingers should not cost the run
        lines += 0 if format.layout in RAW else part.count(b"\n")


def _parse(part: bytes, lines_before: int, format: Format) -> list[int]:
    try:
        return parse_stream(part, format, STANDARD_INPUT)
    except Fault:  # the same again, but now the message has the right line
        return parse_stream(b"\n" * lines_before + part, format, STANDARD_INPUT)


def _whole_parts(value_size: int | None) -> Iterator[bytes]:
    """Standard input, cut only between values of this size, or else after the end of a line."""
    rest = b""
    while data := _read_some():
        rest += data
        end = len(rest) - len(rest) % value_size if value_size else rest.rfind(b"\n") + 1
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > MAX_STREAM_MIB << 20:
            raise Fault(f"{STANDARD_INPUT}: has a line longer than the limit of {MAX_STREAM_MIB} MiB")
    yield rest


def _read_some() -> bytes:
    try:
        return sys.stdin.buffer.read1(BYTES_AT_ONCE)  # type: ignore[union-attr]
    except OSError as error:
        raise Fault(f"{STANDARD_INPUT}: {error.strerror}") from None
