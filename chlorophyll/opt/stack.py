"""Room on Python's stack for passes, which take several calls for each level of nesting."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

FRAMES = 50_000


@contextmanager
def deep_stack() -> Iterator[None]:
    """Also serves as a decorator."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
