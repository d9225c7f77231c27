"""What the stacks and registers hold, and the moves that rearrange it.

A stack is a tuple with its top last. Beneath its first cell lies junk without end, since the real
stacks are rings; a value that is pushed off the bottom is simply gone.

A move is an opcode, or a constant, which stands for the `@p` that pushes it.
"""

from collections.abc import Set
from typing import NamedTuple

from chlorophyll.f18a.steps import JUNK, ZERO
from simulator.isa import Opcode

DATA_CELLS, RETURN_CELLS = 10, 9

Moves = tuple[int, ...]
DUP, OVER, DROP, PUSH, POP, A, SET_A, SET_B, XOR = (
    int(Opcode[name]) for name in ("DUP", "OVER", "DROP", "PUSH", "POP", "A", "SET_A", "SET_B", "XOR")
)


class State(NamedTuple):
    data: tuple[int, ...] = ()
    returns: tuple[int, ...] = ()
    a: int = JUNK
    b: int = JUNK

    def holds(self, value: int) -> bool:
        """B does not count, as it cannot be read."""
        return value in self.data or value in self.returns or value == self.a


def run(state: State, moves: Moves, cells: int = DATA_CELLS) -> State:
    """The state after `moves`, on a data stack of `cells`. An `or` may only follow a `dup`."""
    data, returns, a, b = state
    for move in moves:
        top = data[-1] if data else JUNK
        if move < 0:
            data = (*data, move)[-cells:]
        elif move == DUP:
            data = (*data, top)[-cells:]
        elif move == OVER:
            data = (*data, data[-2] if len(data) > 1 else JUNK)[-cells:]
        elif move == A:
            data = (*data, a)[-cells:]
        elif move == POP:
            data, returns = (*data, returns[-1] if returns else JUNK)[-cells:], returns[:-1]
        elif move == XOR:
            data = (*data[:-2], ZERO)
        else:
            data = data[:-1]
            if move == PUSH:
                returns = (*returns, top)[-RETURN_CELLS:]
            elif move == SET_A:
                a = top
            elif move == SET_B:
                b = top
    return State(data, returns, a, b)


def literal(value: int) -> Moves:
    return (DUP, DUP, XOR) if value == ZERO else (value,)


def tidy(state: State, live: Set[int]) -> State:
    """Forgets dead values, so that states that differ only in those are equal."""
    data, returns, a, b = state
    return State(
        _tidy_stack(data, live),
        _tidy_stack(returns, live) if returns else (),
        a if a < 0 or a in live else JUNK,
        b if b < 0 or b in live else JUNK,
    )


def _tidy_stack(stack: tuple[int, ...], live: Set[int]) -> tuple[int, ...]:
    for bottom, value in enumerate(stack):
        if value in live:
            return tuple([cell if cell in live else JUNK for cell in stack[bottom:]])
    return ()


def satisfies(state: State, layout: State) -> bool:
    """Whether each value of `layout` is in its place. Junk in a layout asks for nothing."""
    return (
        layout.a in (JUNK, state.a)
        and layout.b in (JUNK, state.b)
        and _ends_with(state.data, layout.data)
        and _ends_with(state.returns, layout.returns)
    )


def _ends_with(stack: tuple[int, ...], top: tuple[int, ...]) -> bool:
    padded = (JUNK,) * len(top) + stack
    return all(want in (JUNK, have) for want, have in zip(reversed(top), reversed(padded), strict=False))
