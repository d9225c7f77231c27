"""A tile without time, for interpreters. Importing this module imports Numba.

It runs the timed tile's own code, so the two agree on every value and on what blocks.
"""

from simulator.engine.state import NEVER, Array
from simulator.errors import Fault
from simulator.isa import MASK, signed
from simulator.jit import cached
from simulator.limits import MAX_STEPS
from simulator.tile.description import Tile
from simulator.tile.explain import explain_port, explain_problem
from simulator.tile.state import Tiles, open_tiles
from simulator.tile.units import SOURCES, outgoing, pass_word, port_ready_at, run_blocks

READ, BLOCKED, REFUSED = -1, -2, -3


@cached(*SOURCES)
def _exchange(
    tiles: Array, jobs: Array, cells: Array, claims: Array, log: Array, port: int, word: int
) -> int:
    """Writes an unsigned word, or reads one if `word` is READ. Numba is slow to take a tuple of arrays."""
    state = Tiles(tiles, jobs, cells, claims, log)
    if port_ready_at(state, 0, port) == NEVER:
        return BLOCKED
    sent = outgoing(state, 0, port)
    if (sent < 0) == (word == READ):
        return BLOCKED
    pass_word(state, 0, port, max(word, sent), 0)
    run_blocks(state, 0, NEVER)
    return REFUSED if tiles[0].problem and word != READ else max(word, sent)


class TileModel:
    """One tile. With a seed its memories start as junk, and otherwise as zeros."""

    def __init__(self, tile: Tile, seed: int | None = None) -> None:
        self._ports = len(tile.ports)
        self._state = open_tiles([tile], 0, seed, MAX_STEPS, logged=0)

    def write(self, port: int, word: int) -> None:
        """Raises Fault if this ends a bad command, or if the word could not cross before some other does."""
        self._cross(port, word & MASK)

    def read(self, port: int) -> int:
        """The signed word. Raises Fault if it could not cross before some other does."""
        return signed(self._cross(port, READ))

    def _cross(self, port: int, word: int) -> int:
        if not 0 <= port < self._ports:
            raise Fault(f"the tile has no port {port}")
        crossed: int = _exchange(*self._state, port, word)
        if crossed >= 0:
            return crossed
        if self._state.tiles[0]["problem"]:
            raise Fault(f"the tile's {explain_problem(self._state, 0)}")
        access = "read" if word == READ else "write"
        raise Fault(
            f"a {access} would block for ever: the tile's port {port} {explain_port(self._state, 0, port)}"
        )
