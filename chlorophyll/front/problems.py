"""Gathers a program's errors, so that one run reports several, and leaves out those that follow from others.

A statement or declaration with an error is skipped. The names that it may have declared are then lost,
and it is no further error to use them. An unknown name is lost too, so it is reported once.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from chlorophyll.source import CompileError, CompileErrors, Span

MOST_SHOWN = 20
MOST_FOUND = 200  # with those left out


class PastLimit(CompileError):
    """Ends the run at once."""


class UnknownName(CompileError):
    def __init__(self, name: str, message: str, span: Span, hint: str = "") -> None:
        super().__init__(message, span, hint)
        self.name = name


class _Enough(Exception):
    """Leaves the front end, with the errors found so far."""


class Problems:
    def __init__(self) -> None:
        self.lost: set[str] = set()
        self._errors: dict[tuple[str, int, int], CompileError] = {}  # code may be lowered many times
        self._found = 0

    def __bool__(self) -> bool:
        return bool(self._errors)

    def add(self, error: CompileError) -> None:
        """Returns only if it is worth going on."""
        self._keep(error)
        self._found += 1
        if isinstance(error, PastLimit) or self._found >= MOST_FOUND or len(self._errors) >= MOST_SHOWN:
            raise _Enough

    def check(self) -> None:
        """Stops here if there have been errors."""
        if self._errors:
            raise _Enough

    @contextmanager
    def reported(self) -> Iterator[None]:
        """Raises all the errors together, at the end or with the first that cannot be skipped."""
        try:
            yield
        except CompileError as error:
            self._keep(error)
        except _Enough:
            pass
        files = list(dict.fromkeys(file for file, _, _ in self._errors))
        errors = [self._errors[at] for at in sorted(self._errors, key=lambda at: (files.index(at[0]), at))]
        if errors:
            raise errors[0] if len(errors) == 1 else CompileErrors(errors)

    def _keep(self, error: CompileError) -> None:
        if isinstance(error, UnknownName):
            if self._errors and not self.lost.isdisjoint([error.name, error.name.split(".")[0]]):
                return
            self.lost.add(error.name)
        self._errors.setdefault((error.span.file, error.span.line, error.span.column), error)
