"""Turns control flow with jumps into the IR's IF, LOOP and EXIT, without duplicating any code.

Whoever emits an item puts questions to it, each a set of labels: "did you jump to one of these?" The answer
is a Flag, which is a constant, a condition that is already there, or failing those a result of an IF or a
LOOP. What follows an item that may jump is placed in the first of these ways that applies:

- directly in a loop's body, after an EXIT on the flag;
- at the end of one arm of a branch, if the other arm never falls through, which needs no flag;
- in an IF on the flag.

The last two nest deeper with each jump. Past `_DEEP` levels a sequence is halved instead, so the depth grows
only with the logarithm of its length. The cut comes just after an item that may jump, so a value that is
used across such an item must be defined before the first of them: see `flow.unbroken`.
"""

from typing import NamedTuple

from chlorophyll.front import flow, limits
from chlorophyll.front.errors import too_deep
from chlorophyll.front.flow import Branch, Control, Item, Labels, Loop, Region
from chlorophyll.ir import BOOL, Block, Kind, Op, Operand, Test, Value
from chlorophyll.source import Span

_DEEP = 32


class Flag(NamedTuple):
    operand: Operand
    test: Test = Test.NONZERO


NO, YES = Flag(0), Flag(1)
Answers = list[Flag]
Arm = tuple[list[Op], Answers]


def remove_jumps(items: list[Item]) -> list[Op]:
    """Every jump must land within `items`."""
    return _sequence(items, [], 0)[0]


def _sequence(items: list[Item], questions: list[Labels], depth: int) -> Arm:
    ops: list[Op] = []
    for index, item in enumerate(items):
        if isinstance(item, Op):
            ops.append(item)
        elif not item.escapes:
            _control(ops, item, [], depth)
        elif index == len(items) - 1:
            return ops, _control(ops, item, questions, depth)
        else:
            return ops, _with_rest(ops, item, items[index + 1 :], questions, depth)
    return ops, [NO] * len(questions)


def _with_rest(
    ops: list[Op], item: Control, rest: list[Item], questions: list[Labels], depth: int
) -> Answers:
    """Emits an item that may jump, and `rest` for when it does not."""
    if isinstance(item, Branch) and depth + item.height < _DEEP:
        then, otherwise = flow.sequence([item.then, rest]), flow.sequence([item.otherwise, rest])
        if not (flow.falls(item.then) and flow.falls(item.otherwise)):
            return _control(ops, Branch(item.span, item.condition, then, otherwise), questions, depth)
    jumps = [index for index, other in enumerate(rest) if flow.escapes(other)]
    if depth >= _DEEP and len(jumps) > 1:
        middle = jumps[len(jumps) // 2 - 1] + 1
        item, rest = Region(item.span, flow.Label(), [item, *rest[:middle]]), rest[middle:]
    jumped, *answers = _control(ops, item, [item.escapes, *questions], depth)
    skipped = [YES if item.escapes <= asked else flag for asked, flag in zip(questions, answers, strict=True)]
    return _join(ops, item.span, jumped, ([], skipped), _sequence(rest, questions, depth + 1))


def _control(ops: list[Op], item: Control, questions: list[Labels], depth: int) -> Answers:
    """Emits one item, asking it only what is not known already, and each thing once."""
    if depth > limits.NESTING:
        raise too_deep(item.span)
    known = {frozenset[flow.Label](): NO}
    if not item.falls and item.escapes:
        known[item.escapes] = YES
    narrowed = [labels & item.escapes for labels in questions]
    asked = [labels for labels in dict.fromkeys(narrowed) if labels not in known]
    answers: Answers = []
    if isinstance(item, Branch):
        then, otherwise = _sequence(item.then, asked, depth + 1), _sequence(item.otherwise, asked, depth + 1)
        answers = _join(ops, item.span, Flag(item.condition), then, otherwise)
    elif isinstance(item, Region):
        body, answers = _sequence(item.body, asked, depth + 1)
        ops += body
    elif isinstance(item, Loop):
        answers = _loop(ops, item, asked, depth + 1)
    known.update(zip(asked, answers, strict=True))
    return [known[labels] for labels in narrowed]


def _join(ops: list[Op], span: Span, condition: Flag, then: Arm, otherwise: Arm) -> Answers:
    """Emits an IF, with a result for each answer that cannot be had without one."""
    pairs = list(zip(then[1], otherwise[1], strict=True))
    merged = {
        (NO, NO): NO,
        (YES, YES): YES,
        (YES, NO): condition,
        (NO, YES): Flag(condition.operand, condition.test.opposite),
    }
    results = {pair: Value(BOOL) for pair in pairs if pair not in merged}
    blocks = []
    for side, (body, _) in enumerate((then, otherwise)):
        yields = tuple(_as_bool(body, span, pair[side]) for pair in results)
        blocks.append(Block((), tuple(body), yields))
    if results or then[0] or otherwise[0]:
        ops.append(
            Op(
                Kind.IF,
                (condition.operand,),
                tuple(results.values()),
                tuple(blocks),
                span,
                test=condition.test,
            )
        )
    return [merged[pair] if pair in merged else Flag(results[pair]) for pair in pairs]


def _loop(ops: list[Op], loop: Loop, questions: list[Labels], depth: int) -> Answers:
    body: list[Op] = []
    waiting = loop.body[::-1]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Op):
            body.append(item)
            continue
        if isinstance(item, Branch) and not flow.falls(item.then):  # the other arm can follow the EXIT
            waiting += reversed(item.otherwise)
            item = Branch(item.span, item.condition, item.then, [])
        elif isinstance(item, Branch) and not flow.falls(item.otherwise):
            waiting += reversed(item.then)
            item = Branch(item.span, item.condition, [], item.otherwise)
        leaves, *answers = _control(body, item, [item.escapes, *questions], depth)
        if item.escapes:
            given = [
                1 if item.escapes <= asked else _as_bool(body, item.span, flag)
                for asked, flag in zip(questions, answers, strict=True)
            ]
            body.append(Op(Kind.EXIT, (leaves.operand, *given), span=item.span, test=leaves.test))
    results = tuple(Value(BOOL) for _ in questions)
    ops.append(Op(Kind.LOOP, (), results, (Block(ops=tuple(body)),), loop.span))
    return [Flag(result) for result in results]


def _as_bool(ops: list[Op], span: Span, flag: Flag) -> Operand:
    if isinstance(flag.operand, int) or (flag.test is Test.NONZERO and flag.operand.type == BOOL):
        return flag.operand
    kind = Kind.NE if flag.test is Test.NONZERO else Kind.EQ
    ops.append(Op(kind, (flag.operand, 0), (Value(BOOL),), span=span))
    return ops[-1].results[0]
