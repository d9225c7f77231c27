"""The chlorc compiler: plain C in, a GA144 image out. The names below are the Python API, from `api.py`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chlorophyll.api import (
        Build,
        CompileError,
        Costs,
        Program,
        Run,
        RunError,
        compile_file,
        compile_text,
        parse_file,
        parse_text,
    )
else:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        """Every command imports this package, so the compiler is imported only when a name is used."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from chlorophyll import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Build",
    "CompileError",
    "Costs",
    "Program",
    "Run",
    "RunError",
    "compile_file",
    "compile_text",
    "parse_file",
    "parse_text",
]
