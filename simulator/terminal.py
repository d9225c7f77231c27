"""Messages, colour and progress on standard error. Files and pipes get plain text and no progress."""

import os
import re
import sys
import threading
import time
from contextlib import suppress
from typing import Self, TextIO

STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
LABEL_STYLES = {"error": "red", "warning": "yellow", "hint": "cyan", "note": "cyan"}
QUIET_SECONDS, REDRAW_SECONDS = 1.0, 0.2
_LABEL = re.compile(r"^(?P<place>\S.*?: )??(?P<label>error|warning|hint|note):", re.MULTILINE)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def is_quiet() -> bool:
    """Whether the user wants no progress and no notes on slow steps."""
    return bool(os.environ.get("CHLORC_QUIET"))


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    """The text in one of STYLES, if it is bound for a terminal. The default stream is standard output."""
    if not text or not is_terminal(stream or sys.stdout) or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{STYLES[style]}m{text}\x1b[0m"


def print_message(text: str) -> None:
    """A line on standard error, with `error:`, `warning:`, `hint:` and `note:` in colour."""

    def painted(match: re.Match[str]) -> str:
        label = paint(f"{match['label']}:", LABEL_STYLES[match["label"]], sys.stderr)
        return paint(match["place"] or "", "bold", sys.stderr) + label

    if sys.stderr is None:
        return
    try:
        print(_LABEL.sub(painted, text), file=sys.stderr, flush=True)
    except OSError:  # there is nowhere left to say so
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Drops all further output, which Python would otherwise fail to flush at exit."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class Progress:
    """One line that says what is going on and for how long: `with Progress("mapping") as progress`.

    Calling it changes the text, and costs no more than an assignment. A thread draws the line, so it
    keeps counting inside a solver. It shows nothing for a short job, or outside its `with`.
    """

    def __init__(self, text: str = "") -> None:
        self._text, self._width = text, 0
        self._started = self._cleared = time.monotonic()
        self._ended, self._drawing = threading.Event(), threading.Lock()

    def __call__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> Self:
        if is_terminal(sys.stderr) and not is_quiet():
            threading.Thread(target=self._keep_drawing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.clear()

    def clear(self) -> None:
        """Call this before printing. The line stays away until nothing has been printed for a while."""
        with self._drawing:
            self._cleared = time.monotonic()
            self._draw("")

    def _keep_drawing(self) -> None:
        while not self._ended.wait(REDRAW_SECONDS):
            with self._drawing:
                now = time.monotonic()
                if self._text and now - self._cleared >= QUIET_SECONDS and not self._ended.is_set():
                    self._draw(f"[{now - self._started:.0f} s] {self._text}")

    def _draw(self, line: str) -> None:
        if not line and not self._width:
            return
        with suppress(OSError):  # the terminal may have gone
            descriptor = sys.stderr.fileno()
            line = line[: (os.get_terminal_size(descriptor).columns or 80) - 1]
            # Past Python's buffer, whose lock a forked worker could inherit while this thread holds it.
            os.write(descriptor, f"\r{line:{self._width}}\r".encode(errors="replace"))
            self._width = len(line)
