"""Rearrangements of any depth, for when no short shuffle will do.

The data stack followed by the return stack, top first, is a tape whose head `push` and `pop` move.
A carries one value along it. Nothing here minds the depth of the stacks: callers run the moves
and see whether a value was lost.
"""

from collections.abc import Set

from chlorophyll.f18a.state import DROP, DUP, OVER, POP, PUSH, SET_A, A, Moves, State, literal
from chlorophyll.f18a.steps import JUNK


class _Tape:
    def __init__(self, state: State) -> None:
        self.cells = [*state.data, *reversed(state.returns)]
        self.head = len(state.data)  # T is the cell before it
        self.a = state.a
        self.moves: list[int] = []

    def go(self, head: int) -> None:
        self.moves += [PUSH] * (self.head - head) + [POP] * (head - self.head)
        self.head = head

    def insert(self, value: int, moves: Moves) -> None:
        self.moves += moves
        self.cells.insert(self.head, value)
        self.head += 1

    def remove(self, move: int) -> None:
        self.moves.append(move)
        self.head -= 1
        value = self.cells.pop(self.head)
        if move == SET_A:
            self.a = value

    def nearest(self, value: int, start: int = 0) -> int:
        """The copy of `value` that is closest to the head, from `start` on if there is one."""
        places = [index for index, cell in enumerate(self.cells) if cell == value]
        return min(places, key=lambda index: (index < start, abs(index + 1 - self.head)))

    def bring(self, value: int, keep: Set[int]) -> None:
        """Puts a copy of `value` that may be used up on top, dropping the junk on the way."""
        if value not in self.cells:
            self.insert(value, (A,) if value == self.a else literal(value))
            return
        index = self.nearest(value)
        copy = value in keep and self.cells.count(value) == 1
        while self.head > index + 1:
            if self.cells[self.head - 1] == JUNK:
                self.remove(DROP)
            elif copy and self.head == index + 2:
                self.insert(value, (OVER,))
                return
            else:
                self.go(self.head - 1)
        self.go(index + 1)
        if copy:
            self.insert(value, (DUP,))

    def carry(self, value: int, start: int, copy: bool) -> None:
        """Loads A, leaving the cells before `start` as they are."""
        index = self.nearest(value, start)
        copy = copy or index < start
        if copy and self.head >= index + 2:
            self.go(index + 2)
            self.insert(value, (OVER,))
        else:
            self.go(index + 1)
            if copy:
                self.insert(value, (DUP,))
        self.remove(SET_A)

    def save_a(self, keep: Set[int]) -> None:
        if self.a in keep and self.a not in self.cells:
            self.insert(self.a, (A,))


def operand_moves(state: State, top: tuple[int, ...], a: int, loses_a: bool, keep: Set[int]) -> Moves:
    """As `operand_shuffles`, for at most two values on top. A carries the second to the first."""
    tape = _Tape(state)
    if a or loses_a or (len(top) == 2 and top[1] != tape.a):
        tape.save_a({*keep, *top, a} - {JUNK})
    carried = top[1] if len(top) == 2 else a
    if carried and carried != tape.a:
        tape.bring(carried, {*keep, *top[:1], a} if len(top) == 2 else {*keep, *top})
        tape.remove(SET_A)
    if top:
        tape.bring(top[0], {*keep, a} if len(top) == 2 else keep)
    if len(top) == 2:
        tape.insert(tape.a, (A,))
        head = tape.head
        if a and a not in tape.cells:
            tape.moves += (*literal(a), SET_A)
        elif a:
            tape.carry(a, 0, copy=True)
            tape.go(head)
    return tuple(tape.moves)


def layout_moves(state: State, layout: State) -> list[Moves]:
    """Ways to satisfy `layout`, B aside, shortest first."""
    starts = range(len(state.data) + len(state.returns) + 1)
    return sorted((_rebuild(state, layout, start) for start in starts), key=len)


def _rebuild(state: State, layout: State, start: int) -> Moves:
    """Edits the tape from left to right until the layout stands at `start`."""
    tape = _Tape(state)
    wanted = [*layout.data, *reversed(layout.returns)]
    if tape.a > 0 and tape.a in (*wanted, layout.a) and tape.a not in tape.cells:
        start += tape.head < start
        tape.insert(tape.a, (A,))
    for done, value in enumerate(wanted):
        at, later = start + done, (*wanted[done + 1 :], layout.a)
        while value and value in tape.cells[at + 1 :] and _is_spare(tape.cells, at, (value, *later)):
            tape.go(at + 1)
            tape.remove(DROP)
        if at < len(tape.cells) and (tape.cells[at] == value or not value and tape.cells[at] not in later):
            continue
        if value > 0 and value not in tape.cells[max(at - 2, 0) : at] and value != tape.a:
            tape.carry(value, at, copy=False)
        tape.go(at)
        beneath = tape.cells[max(at - 2, 0) : at]
        if not value or value in beneath:
            tape.insert(value, (OVER,) if value and beneath[-1] != value else (DUP,))
        else:
            tape.insert(value, (A,) if value == tape.a else literal(value))
    if layout.a and layout.a != tape.a:
        if layout.a < 0:
            tape.moves += (*literal(layout.a), SET_A)
        else:
            tape.carry(layout.a, start + len(wanted), copy=False)
    tape.go(start + len(layout.data))
    return tuple(tape.moves)


def _is_spare(cells: list[int], index: int, needed: tuple[int, ...]) -> bool:
    value = cells[index]
    return value <= 0 or value not in needed or cells.count(value) > 1
