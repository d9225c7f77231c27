"""Decorators for Numba code."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from simulator.jit_cache import open_cache


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a compiled loop. It cannot allocate, so arrays reach it with no reference counting."""
    return register_jitable(_nrt=False, forceinline=True)(function)


def allow_calls(*functions: Callable[..., Any]) -> None:
    """Lets compiled code call plain functions from modules that must not import Numba."""
    for function in functions:
        inline(function)


def compiled(function: Callable[..., Any], **options: bool) -> Any:
    """Use this for `njit(cache=True)`, which fails if its cache is damaged or cannot be written."""
    dispatcher = njit(**options)(function)
    dispatcher._cache = open_cache(function)
    return dispatcher


def cached(*sources: Path) -> Callable[[Callable[..., Any]], Any]:
    """An entry to compiled code, kept on disk until its own file or one of `sources` changes.

    Numba watches only the function's own file. It names the cache file after the function, so a
    digest of the other files goes into that name.
    """
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{digest}"
        return compiled(function, _nrt=False, nogil=True)

    return decorate
