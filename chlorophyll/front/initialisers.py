"""Matches an initialiser's expressions to the elements of a flat array."""

from dataclasses import replace
from math import prod

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import INT, Declared
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.specifiers import check_size
from chlorophyll.source import CompileError

Initialiser = syntax.Expression | syntax.Braces


class Layout:
    """`elements` maps flat indices to expressions, in source order. `type` has any open length filled in."""

    def __init__(self, lower: Expressions, type: Declared, initialiser: Initialiser | None) -> None:
        self.lower, self.type = lower, type
        self.elements: dict[int, syntax.Expression] = {}
        self.end = 0
        if isinstance(initialiser, syntax.Name):
            given = lower.scope.symbols.get(initialiser.text)  # a module's parameter may be a list
            initialiser = given if isinstance(given, syntax.Braces) else initialiser
        if initialiser:
            if type.shape and not isinstance(initialiser, syntax.Braces | syntax.String):
                raise CompileError("an array's initialiser must be in braces, or a string", initialiser.span)
            self._fill(initialiser, type.shape, 0)
        if type.shape and not type.shape[0]:
            rows = -(-self.end // prod(type.shape[1:]))
            self.type = replace(type, shape=(rows, *type.shape[1:]))

    def _fill(self, initialiser: Initialiser, shape: tuple[int, ...], start: int) -> None:
        for index in range(start, min(start + prod(shape), self.end)):  # a designator may come back to a row
            self.elements.pop(index, None)
        self.end = max(self.end, start + prod(shape))
        check_size(self.end, initialiser.span)
        if isinstance(initialiser, syntax.Braces):
            self._list(initialiser, shape, start)
        elif isinstance(initialiser, syntax.String) and shape:
            self._string(initialiser, shape, start)
        else:
            self.elements[start] = initialiser

    def _list(self, braces: syntax.Braces, shape: tuple[int, ...], start: int) -> None:
        position = 0
        for designators, value in braces.entries:
            if designators:
                position = self._designated(designators, shape)
            if 0 < prod(shape) <= position:
                raise CompileError(f"too many initialisers for {self.type}", value.span)
            part = _part_filled(value, shape, position, len(designators))
            self._fill(value, part, start + position)
            position += prod(part) or self.end

    def _designated(self, designators: list[syntax.Expression], shape: tuple[int, ...]) -> int:
        if len(designators) > len(shape):
            raise CompileError(f"too many designators for {self.type}", designators[-1].span)
        position = 0
        for level, designator in enumerate(designators):
            index = self.lower.constant(designator, "a designator")
            if index < 0 or 0 < shape[level] <= index:
                raise CompileError(f"index {index} is out of bounds for {self.type}", designator.span)
            position += index * prod(shape[level + 1 :])
        return position

    def _string(self, string: syntax.String, shape: tuple[int, ...], start: int) -> None:
        if len(shape) > 1 or self.type.element.fixed:
            raise CompileError(f"a string cannot initialise {self.type}", string.span)
        if 0 < shape[0] < len(string.data):
            raise CompileError(
                f"a string of {len(string.data)} bytes is too long for {self.type}", string.span
            )
        self.end = max(self.end, start + (shape[0] or len(string.data) + 1))
        check_size(self.end, string.span)
        for index, byte in enumerate(string.data, start):
            self.elements[index] = syntax.Integer(string.span, byte, INT)


def _part_filled(value: Initialiser, shape: tuple[int, ...], position: int, named: int) -> tuple[int, ...]:
    """The shape of what `value` initialises, given that inner braces may be left out."""
    if isinstance(value, syntax.String):
        return shape[-1:] if named < len(shape) and position % (shape[-1] or position + 1) == 0 else ()
    if isinstance(value, syntax.Braces):
        for level in range(max(named, 1), len(shape)):
            if position % prod(shape[level:]) == 0:
                return shape[level:]
    return ()
