"""What names stand for, and the scopes that hold them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import INT, STANDARD_TYPES, Declared, Scalar
from chlorophyll.front.errors import suggest
from chlorophyll.front.operators import Typed
from chlorophyll.ir import Array, Operand
from chlorophyll.source import CompileError, Span


@dataclass(frozen=True)
class Storage:
    """A variable, an array, or a row or element of one: what lies in `array` from `offset` on."""

    name: str
    type: Declared
    array: Array
    offset: Operand = 0
    borrowed: bool = False  # an array parameter, whose length differs from one call to the next


@dataclass(eq=False)
class Function:
    name: str
    span: Span
    result: Scalar
    parameters: list[Declared] | None  # None until some declaration lists them
    definition: syntax.Definition | None = None
    calls: dict[Function, Span] = field(default_factory=dict)


Symbol = Typed | Storage | Function | Declared  # a constant, storage, a function, or a type


class Scope:
    """The names in sight. An enum's tag is filed under `enum TAG`."""

    def __init__(self) -> None:
        standard: dict[str, Symbol] = {name: Declared(type) for name, type in STANDARD_TYPES.items()}
        standard |= {"false": Typed(0, INT, literal=True), "true": Typed(1, INT, literal=True)}
        self.file: dict[str, Symbol] = {}
        self.symbols = ChainMap(self.file, standard)

    @contextmanager
    def block(self) -> Iterator[None]:
        self.symbols.maps.insert(0, {})
        yield
        del self.symbols.maps[0]

    @property
    def at_file_level(self) -> bool:
        return self.symbols.maps[0] is self.file

    def declare(self, name: str, symbol: Symbol, span: Span) -> None:
        old = self.symbols.maps[0].get(name)
        repeats = isinstance(symbol, Declared | Function) and old == symbol
        if old is not None and not repeats:
            raise CompileError(f"`{name}` is already declared in this scope", span)
        self.symbols[name] = symbol

    def find(self, name: str, span: Span) -> Symbol:
        symbol = self.symbols.get(name)
        if symbol is None:
            raise CompileError(f"`{name}` is not declared", span, suggest(name, self.symbols))
        return symbol
