"""The shortest ways to rearrange the cells near the tops of the stacks.

Every distinct effect of a few moves on a window (the top cells of both stacks, and A) is listed once,
shortest first. A set of such shuffles is the bits of an int. The table has a set for each fact of the
form "this cell ends in that place", so a question is answered by a few unions and intersections.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache, lru_cache

from chlorophyll.f18a.state import DROP, DUP, OVER, POP, PUSH, SET_A, A, Moves, State, run, tidy
from chlorophyll.f18a.steps import JUNK

DATA_WINDOW, RETURN_WINDOW = 4, 3
LONGEST = 6
SLACK = 1  # a shuffle this much longer than the best may leave things better placed
CHOICES = 4
_WINDOW = State((1, 2, 3, 4), (5, 6, 7), 8)
_DATA, _RETURNS, _A = range(3)  # as in a State
_DEPTH = -1  # stands for a place in the fact "this stack ends with so many cells"


class _Table:
    def __init__(self) -> None:
        found = _enumerate()
        self.effects, self.moves = list(found), list(found.values())
        self.everything = (1 << len(found)) - 1
        bits: dict[tuple[int, int, int], bytearray] = defaultdict(lambda: bytearray(b"0" * len(found)))
        for number, (data, returns, a, _) in enumerate(found):
            for part, cells in enumerate((data, returns, (a,))):
                for fact in (*enumerate(reversed(cells)), (_DEPTH, len(cells))):
                    bits[part, *fact][~number] = ord("1")
        self.facts = {fact: int(digits, 2) for fact, digits in bits.items()}

    def placing(self, cells: tuple[int, ...], value: int, part: int, place: int) -> int:
        """The shuffles that leave `value` at this distance from the top of a stack, or in A."""
        found = 0
        for cell, held in enumerate(cells):
            if held == value:
                found |= self.facts.get((part, place, cell), 0)
        return found

    def keeping(self, cells: tuple[int, ...], value: int, used: int, loses_a: bool) -> int:
        """The shuffles that leave `value` anywhere but in the top `used` data cells."""
        found = 0
        for cell, held in enumerate(cells):
            if held == value:
                found |= _keeping(cell, used, loses_a)
        return found


_table = cache(_Table)


@cache
def _keeping(cell: int, used: int, loses_a: bool) -> int:
    found = 0
    for (part, place, held), shuffles in _table().facts.items():
        if held == cell and place >= (used, 0, loses_a)[part]:
            found |= shuffles
    return found


def _enumerate() -> dict[State, Moves]:
    found: dict[State, Moves] = {_WINDOW: ()}
    frontier = [_WINDOW]
    for _ in range(LONGEST):
        reached = []
        for state in frontier:
            for move in (DROP, DUP, OVER, POP, PUSH, A, SET_A):
                cells_read = (move not in (POP, A)) + (move == OVER)
                stays_within = len(state.data) >= cells_read and (move != POP or state.returns)
                if stays_within and (after := run(state, (move,))) not in found:
                    found[after] = (*found[state], move)
                    reached.append(after)
        frontier = reached
    return found


def _members(shuffles: int) -> Iterator[int]:
    while shuffles:
        lowest = shuffles & -shuffles
        yield lowest.bit_length() - 1
        shuffles ^= lowest


def _window(state: State) -> tuple[int, ...]:
    """Indexed by the cells of _WINDOW."""
    padding = (JUNK,) * DATA_WINDOW
    data, returns = padding + state.data, padding + state.returns
    return (JUNK, *data[-DATA_WINDOW:], *returns[-RETURN_WINDOW:], state.a)


def operand_shuffles(
    state: State, top: tuple[int, ...], a: int, loses_a: bool, keep: Set[int]
) -> tuple[Moves, ...]:
    """Ways to have `top` on the data stack and `a` in A, with each of `keep` still held elsewhere."""
    cells = _window(state)
    if a not in cells or not all(value in cells for value in top):
        return ()
    if len(state.data) > DATA_WINDOW or len(state.returns) > RETURN_WINDOW:
        keep = keep - {*state.data[:-DATA_WINDOW], *state.returns[:-RETURN_WINDOW]}
    # Answers are remembered by which cells are equal and which matter.
    name = cells.index
    pattern = tuple([name(cell) if cell in keep or cell in top or cell == a else JUNK for cell in cells])
    kept = frozenset([name(cell) for cell in cells if cell in keep])
    return _operand_shuffles(pattern, tuple(map(name, top)), name(a), loses_a, kept)


@lru_cache(maxsize=1 << 16)
def _operand_shuffles(
    cells: tuple[int, ...], top: tuple[int, ...], a: int, loses_a: bool, keep: frozenset[int]
) -> tuple[Moves, ...]:
    table = _table()
    fitting = table.placing(cells, a, _A, 0) if a else table.everything
    for place, value in enumerate(reversed(top)):
        fitting &= table.placing(cells, value, _DATA, place)
    for value in keep:
        fitting &= table.keeping(cells, value, len(top), loses_a)
    found: dict[State, Moves] = {}
    longest, held = LONGEST, cells.__getitem__
    for number in _members(fitting):
        moves, (data, returns, in_a, _) = table.moves[number], table.effects[number]
        if len(moves) > longest or len(found) == CHOICES:
            break
        longest = min(longest, len(moves) + SLACK)
        left = State(
            tuple(map(held, data[: len(data) - len(top)])),
            tuple(map(held, returns)),
            JUNK if loses_a else held(in_a),
        )
        found.setdefault(tidy(left, keep), moves)
    return tuple(found.values())


def layout_shuffle(state: State, layout: State) -> Moves | None:
    """The shortest way to satisfy `layout`, B aside, if there is a short one."""
    table, cells = _table(), _window(state)
    fitting = table.placing(cells, layout.a, _A, 0) if layout.a else table.everything
    stacks = (
        (_DATA, state.data[:-DATA_WINDOW], layout.data),
        (_RETURNS, state.returns[:-RETURN_WINDOW], layout.returns),
    )
    for part, beneath, wanted in stacks:
        for place, value in enumerate(reversed(wanted)):
            if value:
                placing = table.placing(cells, value, part, place)
                for depth, held in enumerate(reversed(beneath)):
                    if held == value:
                        placing |= table.facts.get((part, _DEPTH, place - depth), 0)
                fitting &= placing
    return next((table.moves[number] for number in _members(fitting)), None)
