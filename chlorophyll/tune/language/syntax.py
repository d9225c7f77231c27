"""The tree of a schedule file. Nodes that read the same are equal, wherever they stand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields

from chlorophyll.source import Span

Value = bool | int | str | tuple["Value", ...]


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False)

    def children(self) -> Iterator[Node]:
        for part in (getattr(self, it.name) for it in fields(self)):
            yield from (it for it in (part if isinstance(part, tuple) else (part,)) if isinstance(it, Node))

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in the order of the text."""
        waiting: list[Node] = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(list(node.children()))

    @property
    def has_choice(self) -> bool:
        return any(isinstance(node, OneOf | Range | Either) for node in self.walk())


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Name(Node):
    """A variable, perhaps with a suffix such as `.part1`, or a fact of the chip. Any other name is itself."""

    text: str

    @property
    def stem(self) -> str:
        return self.text.partition(".")[0]


@dataclass(frozen=True)
class List(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class OneOf(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Range(Node):
    first: Node
    last: Node
    step: Node


@dataclass(frozen=True)
class Operation(Node):
    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Turns(Node):
    loop: Node


@dataclass(frozen=True)
class Block(Node):
    statements: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Let(Node):
    name: str
    value: Node


@dataclass(frozen=True)
class Set(Node):
    name: str
    value: Node


@dataclass(frozen=True)
class Require(Node):
    condition: Node


@dataclass(frozen=True)
class Argument(Node):
    name: str  # empty if it goes by its position
    value: Node


@dataclass(frozen=True)
class Use(Node):
    """Of a step or a sequence."""

    name: str
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Either(Node):
    """Also stands for `optional`, with an empty first block."""

    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class If(Node):
    condition: Node
    then: Block
    otherwise: Block


@dataclass(frozen=True)
class Sequence(Node):
    name: str
    parameters: tuple[str, ...]
    depth: int  # of its calls within one another; 0 if it may not recurse
    body: Block


@dataclass(frozen=True)
class File(Node):
    body: Block
    sequences: tuple[Sequence, ...]
