"""Numba's cache of compiled code, made so that whatever goes wrong with it costs only time.

As it comes, Numba raises an error if it has no folder to write to, if the disk is full or if a file
is cut short, and it runs machine code with flipped bytes. It has no public way to change that.
"""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


def open_cache(function: Callable[..., Any]) -> Any:
    try:
        return _Forgiving(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return _Absent()


def _log_compiling() -> None:
    logging.getLogger(__name__).info("compiling")  # the commands turn this into a note


class _Absent(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _log_compiling()


class _Sealed(CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = dumps(super().reduce(compiled))
        return data, hashlib.sha256(data).digest()

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        data, seal = stored
        return super().rebuild(context, pickle.loads(data)) if hashlib.sha256(data).digest() == seal else None


class _Forgiving(FunctionCache):
    _impl_class = _Sealed

    def load_overload(self, signature: Any, context: Any) -> Any:
        loaded = None
        try:
            # Numba's own method first imports all that compiling needs, which was a third of a short run.
            # Compiled code needs only the runtime, as long as it hashes no strings.
            rtsys.initialize(context)
            loaded = self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()  # or saving would fail on the same index
        if loaded is None:
            _log_compiling()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
