"""Files of plain integers, whatever their names: golden inputs and outputs, and ROM dumps."""

from pathlib import Path

from simulator.streams import Format, read_stream


def read_words(path: str | Path | None) -> list[int]:
    """The signed words of a file, or of standard input if there is no path."""
    return read_stream(path, Format("text"))
