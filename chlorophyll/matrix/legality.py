"""Whether a statement may run for all its turns ahead of its region, and the rest of the region after it.

That is loop distribution, and it is legal if every two accesses that conflict keep their order. Statements
are taken one by one, each against the accesses still behind it, so one can clear the way for the next.
"""

from collections.abc import Sequence

from chlorophyll.ir import Kind, Op, Value
from chlorophyll.matrix.conflicts import may_precede
from chlorophyll.matrix.move import Move
from chlorophyll.matrix.region import Refusal
from chlorophyll.matrix.statements import own_result
from chlorophyll.matrix.survey import Survey


def is_needed(survey: Survey, x: Value, moves: Sequence[Move]) -> bool:
    """Whether cores still compute x in its place, once these moves are made."""
    return survey.is_needed(x, {move.link for move in moves}, {it for move in moves for it in move.inputs})


def check_order(move: Move, earlier: Sequence[Move]) -> None:
    """Raises Refusal."""
    region, moves = move.region, [*earlier, move]
    if move.update and move.old and is_needed(region.survey, move.old.results[0], moves):
        raise Refusal("the sums on the way are used too")
    for access in move.accesses:
        assert access.array
        for other in filter(region.holds, region.survey.accesses[access.array]):
            own = _is_overtaken(move, other, access)
            if (own or _is_behind(other, move, moves)) and may_precede(region, other, access):
                raise own_result(access) if own else Refusal(_conflict(other, access))


def _is_overtaken(move: Move, other: Op, access: Op) -> bool:
    """Whether one of the statement's own accesses may come to follow another.

    Each piece of a job reads before it writes. A sum into an element is complete before any other is begun,
    so there a write may pass a read as well.
    """
    if other is move.link:
        return access.kind is Kind.LOAD and (access is not move.old or move.update is not None)
    return access is move.link and move.old not in (None, other) and other in move.loads


def _is_behind(access: Op, move: Move, moves: Sequence[Move]) -> bool:
    """Whether the access is still made after the start of the move's region."""
    for it in moves:
        if it.update and access in (it.link, it.old):
            return True
        if it.region.start > move.region.start and access in it.accesses:
            return True
    if access.kind is Kind.LOAD:
        return is_needed(move.region.survey, access.results[0], moves)
    return all(it.link is not access for it in moves)


def _conflict(first: Op, second: Op) -> str:
    did, does = (f"line {op.span.line} {'reads' if op.results else 'writes'}" for op in (first, second))
    return f"{did} elements of `{first.array and first.array.name}` before {does} them"
