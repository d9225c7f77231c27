"""Lowers `for (i from A to B)`, cut into pieces so that each index stays in one range of its array."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chlorophyll.front import flow, storage, syntax
from chlorophyll.front.datatypes import INT, LONG, Declared, Scalar
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.flow import Item, Label
from chlorophyll.front.names import Storage
from chlorophyll.front.of2016 import allocation, placing
from chlorophyll.front.of2016.indices import Counter
from chlorophyll.front.operators import Typed
from chlorophyll.ir import WORD, Kind, Op, Value
from chlorophyll.source import CompileError

if TYPE_CHECKING:
    from chlorophyll.front.statements import Statements

_TURN, _END = "for.turn", "for.end"


def lower_counted(statements: Statements, node: syntax.CountedLoop) -> list[Item]:
    first, end = (statements.lower.whole_number(x, "a bound of this loop") for x in (node.first, node.end))
    if end <= first:
        raise CompileError(f"a loop from {first} to {end} never runs", node.span, "the end is not included")
    if first < WORD.low or end > LONG.storage.high:
        raise CompileError("this loop's bounds are too large", node.span)
    return _pieces(statements, node, Counter(first, end), None)


def cut_c_loop(statements: Statements, node: syntax.Loop, start: list[Item]) -> list[Item] | None:
    """Treats `for (i = A; i < B; i++)` as a counted loop, if it is one. `start` has set `i`."""
    lower = statements.lower
    match node.condition, node.step:
        case (
            syntax.Binary(operator="<" | "<=" as order, left=syntax.Name() as name, right=limit),
            syntax.Step(operator="+", target=syntax.Name() as stepped)
            | syntax.Assignment(operator="+", target=syntax.Name() as stepped, value=syntax.Integer(value=1)),
        ) if (stepped.text, stepped.component) == (name.text, name.component):
            slot, last = storage.find(lower, name), lower.known(limit)
        case _:
            return None
    match slot, start[-1:], last:
        case (
            Storage(array=array, type=Declared(element=Scalar(fraction=None))) as variable,
            [Op(kind=Kind.STORE, args=(_, int(first))) as store],
            Typed(operand=int(bound), type=Scalar(fraction=None)),
        ) if store.array is array and array.local and not _is_assigned(name, node.body):
            counter = Counter(first, bound + (order == "<="))
            if 0 <= counter.first < counter.end <= min(array.type.high, WORD.high):
                loop = syntax.CountedLoop(
                    node.span, name, limit, limit, node.body, None, node.label, node.side
                )
                return _pieces(statements, loop, counter, variable)
    return None


def _pieces(outer: Statements, node: syntax.CountedLoop, whole: Counter, slot: Storage | None) -> list[Item]:
    """`slot` is the counter's variable, unless each piece is to declare its own."""
    indices, done = outer.lower.emit.indices, Label()
    bounds = [(whole.first, whole.end)]
    if outer.lower.distributes and not indices.surveying:
        with indices.survey() as demands:
            _piece(outer, node, whole, slot, done)
        bounds = indices.pieces(whole, demands)
    if len(bounds) == 1:
        return _piece(outer, node, Counter(*bounds[0]), slot, None)
    pieces = [_piece(outer, node, Counter(*pair), slot, done) for pair in bounds]
    return flow.region(node.span, done, flow.sequence(pieces))


def _piece(
    outer: Statements, node: syntax.CountedLoop, counter: Counter, slot: Storage | None, done: Label | None
) -> list[Item]:
    lower, span, name = outer.lower, node.span, node.counter
    emit, type = lower.emit, INT if counter.end <= WORD.high else LONG
    with lower.scope.block():
        if slot is None:
            slot = _counter_variable(lower, node, counter)
            lower.scope.declare(name.text, slot, name.span)
        emit.span = span
        storage.store(emit, slot, WORD.wrap(counter.first))
        step: syntax.Expression = syntax.Step(span, "+", name, postfix=False)
        if type == INT and not _is_assigned(name, node.body):
            emit.indices.counters[slot.array] = counter
        else:  # the number of turns must not depend on the variable
            name = syntax.Name(span, _TURN)
            turn = allocation.variable(lower, _TURN, Declared(type), span, None)
            lower.scope.declare(_TURN, turn, span)
            storage.store(emit, turn, counter.first)
            step = syntax.Binary(span, ",", step, syntax.Step(span, "+", name, postfix=False))
        lower.scope.declare(_END, Typed(counter.end, type), span)
        test = syntax.Binary(span, "<", name, syntax.Name(span, _END))
        loop = syntax.Loop(span, None, test, step, node.body, label=node.label, side=node.side)
        items = [*emit.take(), *outer.turns(loop, done)]
        emit.indices.counters.pop(slot.array, None)
    return items


def _counter_variable(lower: Expressions, node: syntax.CountedLoop, counter: Counter) -> Storage:
    spot = placing.choose(lower, node.where)
    if isinstance(spot, syntax.Ranges) and not spot.counter:
        index = Value()
        lower.emit.indices.counters[index] = counter
        place = placing.place_by_counter(lower, spot, index)
    else:
        place = placing.place_of(lower, spot)
    return allocation.variable(lower, node.counter.text, Declared(INT), node.counter.span, place)


def _is_assigned(name: syntax.Name, body: syntax.Node) -> bool:
    targets = (
        node.target for node in syntax.walk([body]) if isinstance(node, syntax.Assignment | syntax.Step)
    )
    return any(isinstance(target, syntax.Name) and target.text == name.text for target in targets)
