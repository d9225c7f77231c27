"""The libraries that only a search needs."""

from importlib import import_module
from typing import Any

from simulator.errors import Fault


def need(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Fault(f"{purpose} needs {module.partition('.')[0]}: pip install 'chlorc[tune]'") from None
    except OSError as error:  # LightGBM's wheel leaves OpenMP to the system
        advice = "install the library that it names (libgomp1 on Debian), or give --search evolution"
        raise Fault(f"{purpose} cannot load {module}: {error}; {advice}") from None
