"""Finds moves that perform a step from a given state, or that reach a given layout.

Shuffles and the tape only propose moves. Each proposal is run here, and is dropped if it loses a value.
"""

from collections.abc import Iterator, Sequence, Set

from chlorophyll.f18a.forms import Form
from chlorophyll.f18a.shuffles import layout_shuffle, operand_shuffles
from chlorophyll.f18a.state import (
    DUP,
    OVER,
    POP,
    PUSH,
    RETURN_CELLS,
    SET_A,
    SET_B,
    Moves,
    State,
    literal,
    run,
    satisfies,
    tidy,
)
from chlorophyll.f18a.steps import JUNK, ZERO
from chlorophyll.f18a.tape import layout_moves, operand_moves

Outcome = tuple[Moves, State]


def outcomes(
    state: State, forms: Sequence[Form], live: frozenset[int], useful: frozenset[int], cells: int
) -> list[Outcome]:
    """Ways to perform one of `forms` and still hold all of `live`. Any value not `useful` becomes junk."""
    forms = _worth_trying(state, forms)
    for deep in (False, True):
        found = []
        for form in forms:
            keep = live.difference(form.gives, (form.a_after,))
            for moves in _operand_moves(state, form, keep, deep):
                after = _perform(run(state, moves, cells), form, cells)
                if after and live <= {*after.data, *after.returns, after.a}:
                    found.append((moves + form.code, tidy(after, useful)))
        if found:
            break
    return found


def _worth_trying(state: State, forms: Sequence[Form]) -> Sequence[Form]:
    """An address that is already in a register is not loaded again."""
    if not forms[0].b:
        return forms
    if forms[0].b == state.b:
        return forms[:1]
    return forms[2:] if forms[0].b == state.a else forms[1:]


def _operand_moves(state: State, form: Form, keep: Set[int], deep: bool) -> Iterator[Moves]:
    for top, a, last in _literal_choices(state, form, deep):
        loses_a = form.a_after is not None or a != form.a
        kept = keep - set(top) if OVER in last else keep
        if deep:
            yield from (moves + last for moves in _deep_moves(state, top, a, loses_a, kept))
            continue
        first = literal(top[0]) if top and top[0] < 0 and not state.holds(top[0]) else ()
        for moves in operand_shuffles(run(state, first) if first else state, top, a, loses_a, kept):
            moves = first + moves + last
            if moves[:3] == literal(ZERO) and state.data[-1:] in ((), (JUNK,)):
                moves = moves[1:]  # junk will do to make a zero from
            yield moves


def _deep_moves(state: State, top: tuple[int, ...], a: int, loses_a: bool, keep: Set[int]) -> Iterator[Moves]:
    """The tape does all the work, or else fetches one operand and leaves the rest to a shuffle."""
    yield operand_moves(state, top, a, loses_a, keep)
    operands = {value for value in (*top, a) if value > 0}
    for value in sorted(operands) if len(operands) > 1 else ():
        others = {*keep, *operands - {value}}
        into_a = value if value == a else JUNK
        first = operand_moves(state, () if into_a else (value,), into_a, False, others)
        yield from (first + moves for moves in operand_shuffles(run(state, first), top, a, loses_a, keep)[:1])


def _literal_choices(state: State, form: Form, deep: bool) -> Iterator[tuple[tuple[int, ...], int, Moves]]:
    """What a shuffle must put on top and in A, and the literals that then supply the rest."""
    loads: list[tuple[int, Moves]] = []
    if form.a >= 0 or (not deep and state.holds(form.a)):
        loads.append((form.a, ()))
    if form.a < 0 and (deep or form.a != state.a):
        loads.append((JUNK, (*literal(form.a), SET_A)))
    for a, last in loads:
        top = form.takes
        while top and top[-1] < 0:
            if not deep and state.holds(top[-1]):
                yield top, a, last
            top, last = top[:-1], literal(top[-1]) + last
        yield top, a, last
        if len(top) == 2 and top[0] < 0 and form.a:
            yield top[1:], a, (*literal(top[0]), OVER, *last)
            yield top[1:], a, (PUSH, *literal(top[0]), POP, *last)


def _perform(state: State, form: Form, cells: int) -> State | None:
    data, returns, a, b = state
    rest = len(data) - len(form.takes)
    if rest < 0 or data[rest:] != form.takes or (form.a and form.a != a):
        return None
    return State(
        (data[max(0, len(data) + form.room - cells) : rest] + form.gives)[-cells:],
        returns[form.return_room - RETURN_CELLS :],
        a if form.a_after is None else form.a_after,
        b if form.b_after is None else form.b_after,
    )


def conform(state: State, layout: State) -> Moves | None:
    """Short moves after which `state` satisfies `layout`, or None if the stacks are too full."""
    if satisfies(state, layout):
        return ()
    last: Moves = ()
    data, returns, a, b = layout
    if b and b != state.b:
        last = (*literal(b), SET_B)
    if a < 0 and a != state.a:
        last, a = (*literal(a), SET_A, *last), JUNK
    while returns and returns[-1] < 0 and not state.holds(returns[-1]):
        last, returns = (*literal(returns[-1]), PUSH, *last), returns[:-1]
    while (top := next(filter(None, reversed(data)), JUNK)) < 0 and not state.holds(top):
        last, data = (literal(top) if data[-1] else (DUP,)) + last, data[:-1]
    rest = tidy(State(data, returns, a), {*data, *returns, a} - {JUNK})
    missing = [
        value for value in dict.fromkeys(rest.data + rest.returns) if value < 0 and not state.holds(value)
    ]
    first = tuple(move for value in missing for move in literal(value))
    short = layout_shuffle(run(state, first), rest)
    if short is not None and satisfies(run(state, first + short + last), layout):
        return first + short + last
    proposals = (moves + last for moves in layout_moves(state, rest))
    return next((moves for moves in proposals if satisfies(run(state, moves), layout)), None)
