"""The one error that the simulator shows to its user, and reading the user's files."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from simulator.limits import MAX_STREAM_MIB

STANDARD_INPUT = "<stdin>"


class Fault(Exception):
    """A fault in the user's program or files. The text names the place and the cause."""


def read_text(path: str | Path | None, most_mib: int = MAX_STREAM_MIB) -> str:
    return decode(read_bytes(path, most_mib))


def read_toml(path: str | Path, most_mib: int) -> dict[str, Any]:
    import tomllib  # `--help` is quicker without it

    try:
        return tomllib.loads(read_text(path, most_mib))
    except (ValueError, RecursionError) as error:
        raise Fault(f"{path}: not TOML: {error}") from None


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 become U+FFFD, which parsers report."""
    return data.decode("utf-8-sig", errors="replace")


def read_bytes(path: str | Path | None, most_mib: int = MAX_STREAM_MIB) -> bytes:
    """With no path, reads standard input."""
    place = STANDARD_INPUT if path is None else path
    try:
        with nullcontext(sys.stdin.buffer) if path is None else open(path, "rb") as file:
            data = file.read((most_mib << 20) + 1)
    except OSError as error:
        raise Fault(f"{place}: {error.strerror}") from None
    if len(data) > most_mib << 20:
        raise Fault(f"{place}: is larger than the limit of {most_mib} MiB")
    return data
