"""The syntax tree. Nodes compare by identity, and an operator's span is that of its symbol."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar, dataclass_transform

from chlorophyll.front.datatypes import Scalar
from chlorophyll.front.lexer import Token
from chlorophyll.source import Span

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


@node
class Real(Expression):
    value: Fraction


@node
class String(Expression):
    data: bytes  # without the final zero


@node
class Name(Expression):
    text: str


@node
class Index(Expression):
    array: Expression
    index: Expression


@node
class Call(Expression):
    name: str
    arguments: list[Expression]


@node
class Unary(Expression):
    operator: str
    operand: Expression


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


@node
class Assignment(Expression):
    operator: str  # what stands before the `=`, if anything
    target: Expression
    value: Expression


@node
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@node
class TypeName(Expression):
    """Stands as an expression only in `sizeof` and as an argument of a built-in."""

    specifiers: list[Token | Enum]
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
    specifiers: list[Token | Enum]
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
