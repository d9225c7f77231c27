"""The syntax tree. Nodes compare by identity, and an operator's span is that of its symbol."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar, dataclass_transform

from chlorophyll.front.datatypes import Scalar
from chlorophyll.front.lexer import Token
from chlorophyll.source import Place, Span

_T = TypeVar("_T")


@dataclass_transform(eq_default=False)
def node(cls: type[_T]) -> type[_T]:
    return dataclass(eq=False, repr=False)(cls)


@node
class Node:
    span: Span


class Expression(Node):
    pass


@node
class Integer(Expression):
    value: int
    type: Scalar
    text: str = ""  # as written, if it was written as a number


@node
class Real(Expression):
    value: Fraction


@node
class String(Expression):
    data: bytes  # without the final zero


@node
class Name(Expression):
    text: str
    component: int | None = None  # as in `p::1`


@node
class Index(Expression):
    array: Expression
    index: Expression
    where: Annotation | None = None  # which copy of a ghost array to read


@node
class Call(Expression):
    name: str
    arguments: list[Expression]
    home: Place | None = None  # `map` and `reduce` call a private copy, which runs there


@node
class Unary(Expression):
    """Includes the postfix `**2`."""

    operator: str
    operand: Expression
    where: Annotation | None = None


@node
class Step(Expression):
    """`++` or `--`."""

    operator: str  # + or -
    target: Expression
    postfix: bool


@node
class Binary(Expression):
    """Includes `&&`, `||` and the comma."""

    operator: str
    left: Expression
    right: Expression
    where: Annotation | None = None


@node
class Assignment(Expression):
    operator: str  # what stands before the `=`, if anything
    target: Expression
    value: Expression
    bracketed: bool = False  # as a condition, that says that `==` was not meant


@node
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@node
class TypeName(Expression):
    """Stands as an expression only in `sizeof` and as an argument of a built-in."""

    specifiers: list[Specifier]
    lengths: list[Expression | None]


@node
class Cast(Expression):
    type: TypeName
    operand: Expression


@node
class Sizeof(Expression):
    operand: Expression


@node
class Enum(Node):
    tag: str
    members: list[tuple[Token, Expression | None]] | None  # None in a mere mention of the tag


@node
class Braces(Node):
    """An initialiser list. Each entry has its designators, as in `[1][2] = 3`, and its value."""

    entries: list[tuple[list[Expression], Expression | Braces]]


@node
class Declarator(Node):
    name: str  # empty for an unnamed parameter
    lengths: list[Expression | None]
    parameters: list[Declaration] | None = None  # a list if it declares a function
    initialiser: Expression | Braces | None = None


@node
class Declaration(Node):
    specifiers: list[Specifier]
    declarators: list[Declarator]

    def has(self, keyword: str) -> bool:
        return any(isinstance(word, Token) and word.text == keyword for word in self.specifiers)


@node
class Compound(Node):
    items: list[Node]


@node
class Definition(Node):
    head: Declaration  # with one declarator
    body: Compound


@node
class If(Node):
    condition: Expression
    then: Node
    otherwise: Node | None


@node
class Loop(Node):
    """`for`, `while` or `do`."""

    start: Node | None
    condition: Expression | None
    step: Expression | None
    body: Node
    tests_first: bool = True
    label: str = ""
    side: str = ""  # "mxu" or "grid"


@node
class Either(Node):
    size: Expression | None  # what a schedule may compare with a cut-off
    alternatives: list[Compound]
    label: str = ""


@node
class Switch(Node):
    selector: Expression
    body: Compound


@node
class Case(Node):
    value: Expression | None  # None for `default`


class Break(Node):
    pass


class Continue(Node):
    pass


@node
class Return(Node):
    value: Expression | None


# The 2016 language


@node
class Annotation(Node):
    """What follows an `@`: one choice, or one for each component. An expression names a partition."""

    choices: list[Expression | Anywhere | Beside | Ranges]


class Anywhere(Node):
    pass


@node
class Beside(Node):
    """`place(target)`."""

    target: Expression


@node
class Stretch(Node):
    bounds: tuple[Expression, Expression] | None  # None in a list of the places of blocks
    spot: Expression | Anywhere | Beside | None


@node
class Ranges(Node):
    entries: list[Stretch]
    counter: Expression | None


@node
class Width(Node):
    """The `::2` of a tuple's type."""

    count: int


@node
class Blocks(Node):
    """The `[4]` of `int[4] v[10]`."""

    length: Expression


Specifier = Token | Enum | Annotation | Width | Blocks


@node
class CountedLoop(Node):
    counter: Name
    first: Expression
    end: Expression
    body: Node
    where: Annotation | None = None
    label: str = ""
    side: str = ""


@node
class Module(Node):
    name: str
    parameters: list[Token]
    items: list[Node]


@node
class Region(Node):
    nodes: list[Expression]
    rectangle: bool  # the nodes are its corners


@node
class Instance(Node):
    name: str
    module: Token
    arguments: list[Expression | Braces]
    region: Region | None


@node
class Pin(Node):
    partition: Expression
    node: Expression


@node
class NoRoute(Node):
    partitions: list[Expression]


@node
class Actor(Node):
    function: str
    starred: bool
    roles: tuple[Expression, Expression] | None  # the requester and the actor


def children(parent: Node) -> Iterator[Node]:
    waiting = list(vars(parent).values())[::-1]
    while waiting:
        if isinstance(part := waiting.pop(), Node):
            yield part
        elif type(part) in (list, tuple):
            waiting += reversed(part)


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Every node at any depth, each before its children."""
    waiting = list(roots)[::-1]
    while waiting:
        yield (found := waiting.pop())
        waiting += reversed(list(children(found)))


def joined_by(operator: str, expression: Expression) -> list[Expression]:
    """The operands of a chain such as `a && (b && c)`, in order."""
    parts = []
    waiting = [expression]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Binary) and part.operator == operator:
            waiting += [part.right, part.left]
        else:
            parts.append(part)
    return parts
