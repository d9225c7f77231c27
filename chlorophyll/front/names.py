"""What names stand for, and the scopes that hold them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import INT, STANDARD_TYPES, Declared
from chlorophyll.front.errors import suggest
from chlorophyll.front.of2016.partitions import Key, Partitions
from chlorophyll.front.of2016.spread import Spread
from chlorophyll.front.operators import Result, Typed
from chlorophyll.front.problems import UnknownName
from chlorophyll.ir import Array, Operand
from chlorophyll.source import CompileError, Place, Span

_CONSTANTS = {"false": 0, "true": 1, "WAKEUP_LOW": 0, "WAKEUP_HIGH": 1, "HIGH_IMPEDANCE": 0, "IMPED": 0}
_CONSTANTS |= {"WEAK_PULLDOWN": 1, "SINK": 2, "LOW": 2, "SOURCE": 3, "HIGH": 3}


@dataclass(frozen=True)
class Storage:
    """A variable, an array, or a row or element of one: what lies in `array` from `offset` on."""

    name: str
    type: Declared
    array: Array
    offset: Operand = 0
    borrowed: bool = False  # an array parameter, whose length differs from one call to the next
    spread: Spread | None = None  # where the elements really are, if the array is distributed
    near: Place | None = None  # which copy of a ghost array to read


@dataclass(frozen=True)
class Tuple:
    """Its components are declared beside it, as `p::0` and so on."""

    width: int


@dataclass(eq=False)
class Function:
    name: str
    span: Span
    scope: Scope
    result: Declared
    parameters: list[Declared] | None  # None until some declaration lists them
    definition: syntax.Definition | None = None
    calls: dict[Function, Span] = field(default_factory=dict)
    actors: dict[Key, Span] = field(default_factory=dict)
    requester: Key | None = None  # of an `actor*`: where an unannotated result goes
    master: Key | None = None  # and where the parameters go


class Scope:
    """The names in sight in the file, or in one instance of a module.

    An enum's tag is filed under `enum TAG`, and a function of an instance under `instance.function`.
    """

    def __init__(self, partitions: Partitions, name: str = "", outer: Scope | None = None) -> None:
        standard: dict[str, Symbol] = {name: Declared(type) for name, type in STANDARD_TYPES.items()}
        standard |= {name: Typed(value, INT, literal=True) for name, value in _CONSTANTS.items()}
        self.partitions, self.name = partitions, name
        self.file: dict[str, Symbol] = {}
        self.symbols: ChainMap[str, Symbol] = ChainMap(
            self.file, *(outer.symbols.maps if outer else [standard])
        )
        self.modules: ChainMap[str, tuple[syntax.Module, Scope]]
        self.modules = outer.modules.new_child() if outer else ChainMap()
        self.permanent: dict[tuple[syntax.Node, str], Storage] = {}  # shared by all copies of a function

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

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
            raise UnknownName(name, f"`{name}` is not declared", span, suggest(name, self.symbols))
        return symbol


# A constant, storage, a function, a type, an instance of a module, or a list that was passed to a module.
Symbol = Result | Storage | Tuple | Function | Declared | Scope | syntax.Braces
