"""The one error that the simulator shows to its user, and reading the user's files."""

from pathlib import Path


class Fault(Exception):
    """A fault in the user's program or files. The text names the place and the cause."""


def decode_text(data: bytes) -> str:
    """Bytes that are not UTF-8 become U+FFFD, so the parser reports them where they matter."""
    return data.decode("utf-8-sig", errors="replace")


def read_text(path: str | Path) -> str:
    try:
        return decode_text(Path(path).read_bytes())
    except OSError as error:
        raise Fault(f"{path}: {error.strerror}") from None
