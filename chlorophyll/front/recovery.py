"""Lets lowering go on after an error, with the next statement or declaration."""

from collections.abc import Iterator
from contextlib import contextmanager

from chlorophyll.front import syntax
from chlorophyll.front.expressions import Expressions
from chlorophyll.source import CompileError


@contextmanager
def skipping_errors(lower: Expressions, node: syntax.Node | None = None) -> Iterator[None]:
    """Notes an error, and undoes what it left half done. The IR is of no use after that."""
    emit, scope = lower.emit, lower.scope
    before = lower.home, lower.lane, emit.depth, emit.live, emit.guarded, emit.indices.demands
    blocks = len(scope.symbols.maps)
    try:
        yield
    except CompileError as error:
        lower.problems.add(error)
        home, lower.lane, emit.depth, emit.live, emit.guarded, emit.indices.demands = before
        while lower.scope is not scope and not lower.scope.at_file_level:  # a function of a module
            del lower.scope.symbols.maps[0]
        del scope.symbols.maps[:-blocks]
        lower.enter(scope, home)
        lower.held.clear()
        emit.take()
        _lose_names(lower, node)


def _lose_names(lower: Expressions, node: syntax.Node | None) -> None:
    lost = lower.problems.lost
    match node:
        case syntax.Definition():
            _lose_names(lower, node.head)
        case syntax.Instance():
            lost.add(node.name)
        case syntax.Declaration():
            for enum in (word for word in node.specifiers if isinstance(word, syntax.Enum)):
                lost.update([f"enum {enum.tag}", *(name.text for name, _ in enum.members or ())])
            for declarator in node.declarators:
                lost.add(declarator.name)
                if node.has("const"):  # it would pass for a variable
                    lower.scope.symbols.pop(declarator.name, None)
