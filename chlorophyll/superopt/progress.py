"""Tells the user how a long search is going, on standard error."""

import sys
import time

SECONDS_APART = 5.0


class Progress:
    """Prints a line now and then, and so nothing at all for a short search."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, text: str) -> None:
        if time.monotonic() - self._last >= SECONDS_APART:
            self._last = time.monotonic()
            print(text, file=sys.stderr, flush=True)
