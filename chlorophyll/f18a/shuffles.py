"""The shortest ways to rearrange the cells near the tops of the stacks.

Every distinct effect of a few moves on a window (the top cells of both stacks, and A) is listed once.
A question is put in terms of which cells are equal and which matter, so that answers can be remembered.
"""

from collections.abc import Set
from functools import cache, lru_cache
from typing import NamedTuple

from chlorophyll.f18a.state import DROP, DUP, OVER, POP, PUSH, SET_A, A, Moves, State, run, satisfies, tidy
from chlorophyll.f18a.steps import JUNK

DATA_WINDOW, RETURN_WINDOW = 4, 3
LONGEST = 6
SLACK = 1  # a shuffle this much longer than the best may leave things better placed
CHOICES = 6
_WINDOW = State((1, 2, 3, 4), (5, 6, 7), 8)


class _Shuffle(NamedTuple):
    moves: Moves
    effect: State  # in terms of the cells of _WINDOW


@cache
def _table() -> dict[int, list[_Shuffle]]:
    """Shuffles, shortest first, by the cell that ends on top; all of them under JUNK."""
    found: dict[State, Moves] = {_WINDOW: ()}
    frontier = [_WINDOW]
    for _ in range(LONGEST):
        reached = []
        for state in frontier:
            for move in (DROP, DUP, OVER, POP, PUSH, A, SET_A):
                if (move == POP and not state.returns) or len(state.data) < (move not in (POP, A)) + (
                    move == OVER
                ):
                    continue
                if (after := run(state, (move,))) not in found:
                    found[after] = (*found[state], move)
                    reached.append(after)
        frontier = reached
    table: dict[int, list[_Shuffle]] = {cell: [] for cell in range(_WINDOW.a + 1)}
    for effect, moves in found.items():
        for key in (JUNK, *effect.data[-1:]):
            table[key].append(_Shuffle(moves, effect))
    return table


def _window(state: State) -> tuple[int, ...]:
    """Indexed by the cells of _WINDOW."""
    padding = (JUNK,) * DATA_WINDOW
    return (
        JUNK,
        *(padding + state.data)[-DATA_WINDOW:],
        *(padding + state.returns)[-RETURN_WINDOW:],
        state.a,
    )


def _ending_in(cells: tuple[int, ...], top: int) -> list[_Shuffle]:
    if top == JUNK:
        return _table()[JUNK]
    lists = [_table()[cell] for cell, value in enumerate(cells) if value == top]
    return lists[0] if len(lists) == 1 else sorted(sum(lists, []), key=lambda shuffle: len(shuffle.moves))


def operand_shuffles(
    state: State, top: tuple[int, ...], a: int, loses_a: bool, keep: Set[int]
) -> tuple[Moves, ...]:
    """Ways to have `top` on the data stack and `a` in A, with each of `keep` still held elsewhere."""
    cells = _window(state)
    if a not in cells or not all(value in cells for value in top):
        return ()
    if len(state.data) > DATA_WINDOW or len(state.returns) > RETURN_WINDOW:
        keep = keep - {*state.data[:-DATA_WINDOW], *state.returns[:-RETURN_WINDOW]}
    name = cells.index
    pattern = tuple([name(cell) if cell in keep or cell in top or cell == a else JUNK for cell in cells])
    kept = frozenset([name(cell) for cell in cells if cell in keep])
    return _operand_shuffles(pattern, tuple(map(name, top)), name(a), loses_a, kept)


@lru_cache(maxsize=1 << 16)
def _operand_shuffles(
    cells: tuple[int, ...], top: tuple[int, ...], a: int, loses_a: bool, keep: frozenset[int]
) -> tuple[Moves, ...]:
    found: dict[State, Moves] = {}
    longest, value = LONGEST, cells.__getitem__
    for moves, (data, returns, in_a, _) in _ending_in(cells, top[-1] if top else JUNK):
        if len(moves) > longest or len(found) == CHOICES:
            break
        rest = len(data) - len(top)
        if (a and cells[in_a] != a) or rest < 0 or (len(top) > 1 and tuple(map(value, data[rest:])) != top):
            continue
        left = State(
            tuple(map(value, data[:rest])), tuple(map(value, returns)), JUNK if loses_a else cells[in_a]
        )
        if keep <= {*left.data, *left.returns, left.a}:
            longest = min(longest, len(moves) + SLACK)
            found.setdefault(tidy(left, keep), moves)
    return tuple(found.values())


def layout_shuffle(state: State, layout: State) -> Moves | None:
    """The shortest way to satisfy `layout`, B aside, if there is a short one."""
    names = {JUNK: JUNK}
    for value in (*layout.data, *layout.returns, layout.a):
        names.setdefault(value, len(names))

    def rename(of: State) -> State:
        data, returns = (tuple([names.get(value, JUNK) for value in stack]) for stack in of[:2])
        return State(data, returns, names.get(of.a, JUNK))

    return _layout_shuffle(rename(state), rename(layout))


@lru_cache(maxsize=1 << 16)
def _layout_shuffle(state: State, layout: State) -> Moves | None:
    cells, wanted = _window(state), _window(layout)
    top, second, in_r = wanted[DATA_WINDOW], wanted[DATA_WINDOW - 1], wanted[-2]
    for moves, (data, returns, a, _) in _ending_in(cells, top if top in cells else JUNK):
        if (
            (not layout.a or cells[a] == layout.a)
            and (not second or len(data) < 2 or cells[data[-2]] == second)
            and (not in_r or not returns or cells[returns[-1]] == in_r)
            and satisfies(run(state, moves), layout)
        ):
            return moves
    return None
