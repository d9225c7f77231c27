"""The libraries that only a search needs."""

from importlib import import_module
from typing import Any

from simulator.errors import Fault


def need(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Fault(f"{purpose} needs {module.partition('.')[0]}: pip install 'chlorc[tune]'") from None
