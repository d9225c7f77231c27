"""Writes a mapping's choices into the user's own text, as annotations.

An operator or an array gets a partition number if all that is left of it is on one core, and each
partition gets a pin. Annotations bind the optimiser too, so the mapping may not be found again. The text
is therefore compiled before it is given out, and says less if it has to.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from chlorophyll.front import syntax
from chlorophyll.front.lexer import Token
from chlorophyll.ir import PIN_KINDS, Kind, Op, Program
from chlorophyll.ir.meaning import PURE
from chlorophyll.mapping.result import Mapping
from chlorophyll.mapping.site import place_of
from chlorophyll.source import CompileError, Place, Sharing, Span

Position = tuple[str, int, int]


def annotate(
    text: str,
    file: str,
    unit: list[syntax.Node],
    program: Program,
    mapping: Mapping,
    compile_text: Callable[[str], object],
) -> str:
    """`unit` and `program` are what the front end made of the text. `compile_text` may raise CompileError."""
    work = [
        (node, op) for node, core in sorted(mapping.cores.items()) if core.body for op in core.body.walk()
    ]
    numbers = _Numbers(unit, program, work)
    where = _whereabouts(work)
    arrays, operators = (
        {token: nodes.pop() for token, spans in sites if len(nodes := _nodes(spans, where)) == 1}
        for sites in (_declarations(unit), _operators(unit))
    )
    tried = [text]
    for chosen, pinned in ((arrays | operators, True), (arrays | operators, False), (arrays, False)):
        usable = {
            token: node for token, node in chosen.items() if _is_written(token, file) and numbers.has(node)
        }
        body = _with_numbers(text, {token: numbers.of(node) for token, node in usable.items()})
        candidate = (numbers.pins(set(usable.values())) if pinned else "") + body
        if candidate not in tried and _compiles(candidate, compile_text):
            return candidate
        tried.append(candidate)
    return text


def _compiles(text: str, compile_text: Callable[[str], object]) -> bool:
    try:
        compile_text(text)
    except CompileError:
        return False
    return True


class _Numbers:
    """The partition of each node: the user's own, or one that the program does not use."""

    def __init__(self, unit: list[syntax.Node], program: Program, work: list[tuple[int, Op]]) -> None:
        lines = [item for item in unit if isinstance(item, syntax.Pin | syntax.NoRoute | syntax.Actor)]
        self.taken = {str(node.value) for node in syntax.walk(lines) if isinstance(node, syntax.Integer)}
        self.taken |= {place.written for op in program.walk() if (place := place_of(op))}
        self.own: dict[int, Place] = {
            node: place for node, op in work if (place := place_of(op)) and place.sharing is Sharing.NUMBERED
        }
        self.timed = {node for node, op in work if op.kind in PIN_KINDS}
        self.given = {node: place.written for node, place in self.own.items()}

    def has(self, node: int) -> bool:
        """A module's partitions have no name outside it, and pin built-ins say where they run already."""
        return bool(self.own[node].written) if node in self.own else node not in self.timed

    def of(self, node: int) -> str:
        if node not in self.given:
            self.given[node] = next(str(n) for n in range(len(self.taken) + 1) if str(n) not in self.taken)
            self.taken.add(self.given[node])
        return self.given[node]

    def pins(self, used: set[int]) -> str:
        loose = {node for node, place in self.own.items() if place.written and not place.limits}
        nodes = sorted(loose | used.difference(self.own))
        return "".join(f"# {self.of(node)} --> {node:03}\n" for node in nodes)


def _position(span: Span) -> Position:
    return span.file, span.line, span.column


def _whereabouts(work: list[tuple[int, Op]]) -> dict[Position, set[int]]:
    """The nodes that have what was written at each position, unless an annotation has placed it."""
    found: defaultdict[Position, set[int]] = defaultdict(set)
    placed = set()
    for node, op in work:
        if op.kind in PURE or op.kind in (Kind.LOAD, Kind.STORE):
            span = op.array.span if op.array else op.span
            found[_position(span)].add(node)
            if span.place:
                placed.add(_position(span))
    return {position: nodes for position, nodes in found.items() if position not in placed}


def _nodes(spans: list[Span], where: dict[Position, set[int]]) -> set[int]:
    """Empty unless every span has some."""
    each = [where.get(_position(span), set()) for span in spans]
    return set().union(*each) if all(each) else set()


def _outside_modules(unit: list[syntax.Node]) -> Iterator[syntax.Node]:
    """The text of a module serves all its instances."""
    return syntax.walk(item for item in unit if not isinstance(item, syntax.Module))


def _operators(unit: list[syntax.Node]) -> Iterator[tuple[Token, list[Span]]]:
    """The token that an annotation would follow, and the spans of what it would place."""
    found = [node for node in _outside_modules(unit) if isinstance(node, syntax.Unary | syntax.Binary)]
    mentions = Counter(node.span for node in found)  # a macro may repeat its argument
    for node in found:
        if not node.where and node.operator != "," and mentions[node.span] == 1:
            yield Token("SYMBOL", node.operator, node.span), [node.span]


def _declarations(unit: list[syntax.Node]) -> Iterator[tuple[Token, list[Span]]]:
    for node in _outside_modules(unit):
        if isinstance(node, syntax.Declaration):
            words = [word for word in node.specifiers if isinstance(word, Token) and word.kind == "NAME"]
            if len(words) == len(node.specifiers):
                yield words[-1], [declarator.span for declarator in node.declarators]


def _is_written(token: Token, file: str) -> bool:
    """Whether the token stands in this file as it is, rather than coming from a macro."""
    span = token.span
    is_there = span.file == file and span.text.startswith(token.text, span.column - 1)
    return is_there and not span.text.lstrip().startswith("#")


def _with_numbers(text: str, numbers: dict[Token, str]) -> str:
    lines = text.removeprefix("\ufeff").split("\n")
    for token in sorted(numbers, key=lambda token: token.span.column, reverse=True):
        line, end = lines[token.span.line - 1], token.span.column - 1 + len(token.text)
        gap = " " if line[end : end + 1].strip() not in ("", ")", ";", ",") else ""
        lines[token.span.line - 1] = f"{line[:end]}@{numbers[token]}{gap}{line[end:]}"
    return "\n".join(lines)
