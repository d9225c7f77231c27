"""Lowers tuples. A component is a variable of its own, with a name such as `p::0`.

An expression is lowered once for each component of its target, with `lower.lane` saying which. What must
run only once (calls, pair operators and side effects) runs first, and leaves its values in `lower.held`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from chlorophyll.front import calls, operators, syntax
from chlorophyll.front.datatypes import INT, Declared
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.errors import wrong_width
from chlorophyll.front.of2016 import placing
from chlorophyll.front.operators import DOUBLE_WORD, Typed
from chlorophyll.ir import BOOL, WORD, Kind, Operand
from chlorophyll.source import CompileError, Span

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions

PAIR_OPERATORS = ("/%", "*:2", ">>>")


class Lane(NamedTuple):
    component: int = 0
    width: int = 1


def lanes(lower: Expressions, width: int, nodes: Sequence[syntax.Expression] = ()) -> Iterator[int]:
    """Goes through the components, for each of which the caller may lower the `nodes`."""
    outer = lower.lane
    lower.lane = Lane()
    once = [found for node in nodes for found in _once(node)] if width > 1 else []
    for node, may_repeat in once:
        values = lower.held[node] = _values(lower, node)
        if len(values) == 1 and not may_repeat:
            raise wrong_width("this", 1, width, node.span, "assign it to a variable first")
    for component in range(width):
        lower.lane = Lane(component, width)
        yield component
    for node, _ in once:
        del lower.held[node]
    lower.lane = outer


def passed(lower: Expressions, node: syntax.Expression, type: Declared) -> list[Operand]:
    """The words of an argument or of a returned value."""
    return [lower.passed(node, type.element) for _ in lanes(lower, type.width, [node])]


def pick(lower: Expressions, values: list[Typed], span: Span) -> Typed:
    if len(values) not in (1, lower.lane.width):
        raise wrong_width("this", len(values), lower.lane.width, span)
    return values[lower.lane.component % len(values)]


def _once(root: syntax.Expression) -> Iterator[tuple[syntax.Expression, bool]]:
    """The parts that run once, in order, and whether a lone value of each may serve every component."""
    waiting = [(root, False, False)]
    while waiting:
        node, in_subscript, optional = waiting.pop()
        is_pair = isinstance(node, syntax.Binary) and node.operator in PAIR_OPERATORS
        if is_pair or isinstance(node, syntax.Call | syntax.Step | syntax.Assignment):
            if optional:
                hint = "use an `if` statement"
                raise CompileError(
                    "in a tuple's expression, this cannot depend on a condition", node.span, hint
                )
            yield node, in_subscript or not isinstance(node, syntax.Call)
        elif not isinstance(node, syntax.Sizeof):
            parts = [part for part in syntax.children(node) if isinstance(part, syntax.Expression)]
            chooses = isinstance(node, syntax.Conditional)
            chooses |= isinstance(node, syntax.Binary) and node.operator in ("&&", "||")
            in_subscript |= isinstance(node, syntax.Index)
            waiting += [(x, in_subscript, optional or (chooses and x is not parts[0])) for x in parts[::-1]]


def _values(lower: Expressions, node: syntax.Expression) -> list[Typed]:
    if not isinstance(node, syntax.Call | syntax.Binary):
        return [operators.typed(lower.emit, lower.value(node))]
    lower.emit.descend(node.span)
    values = calls.lower_call(lower, node) if isinstance(node, syntax.Call) else _pair(lower, node)
    lower.emit.depth -= 1
    return values


def _pair(lower: Expressions, node: syntax.Binary) -> list[Typed]:
    emit, role = lower.emit, f"an operand of `{node.operator}`"
    x, y = (emit.wrap(lower.integer(side, role).operand, WORD) for side in (node.left, node.right))
    emit.span = placing.placed(lower, node)
    if node.operator == "/%":
        words = emit.compute(Kind.REM, x, y), emit.compute(Kind.DIV, x, y)
    elif node.operator == "*:2":
        product = emit.compute(Kind.MUL, x, y, type=DOUBLE_WORD)
        high = emit.compute(Kind.SHR, product, WORD.bits, type=DOUBLE_WORD)
        words = emit.wrap(high, WORD), emit.wrap(product, WORD)
    else:
        words = _shift_out(emit, x, y)
    return [Typed(word, INT) for word in words]


def _shift_out(emit: Emitter, x: Operand, count: Operand) -> tuple[Operand, Operand]:
    """`x >>> count`. The count may be a whole word's, which is one more than SHR allows."""
    top = WORD.bits - 1
    count = emit.compute(Kind.BOUND, count, 0, WORD.bits)
    partial = emit.compute(Kind.LT, count, WORD.bits, type=BOOL)
    with emit.aside() as shorten, emit.arm(partial):
        kept = emit.compute(Kind.SHR, x, count)
    with emit.aside() as fill:
        sign = emit.compute(Kind.SHR, x, top)
    with emit.aside() as align, emit.arm(partial):
        lost = emit.compute(Kind.SHL, emit.compute(Kind.SHL, x, 1), emit.compute(Kind.SUB, top, count))
    high = emit.choose(partial, [(shorten, kept), (fill, sign)], WORD)
    return high, emit.choose(partial, [(align, lost), ([], x)], WORD)
