"""Who goes next: the list of cores that are ready to run, and the tree of those that wait for a turn."""

from simulator.engine.state import NEVER, Array, Core
from simulator.jit import inline


@inline
def set_turn(turns: Array, index: int, clock: int) -> None:
    at = len(turns) // 2 + index
    turns[at] = clock
    while at > 1:
        at >>= 1
        turns[at] = min(turns[2 * at], turns[2 * at + 1])


@inline
def take_turn(turns: Array) -> int:
    """Removes the core with the earliest clock; of equals, the first."""
    at = 1
    while at < len(turns) // 2:
        at = 2 * at + (turns[2 * at] != turns[at])
    set_turn(turns, at - len(turns) // 2, NEVER)
    return at - len(turns) // 2


@inline
def make_ready(cores: Array, host: Core, index: int) -> None:
    cores[index].next_ready, host.first_ready = host.first_ready, index
