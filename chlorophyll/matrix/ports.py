"""Which way each of a tile's data ports carries words."""

from simulator.tile.commands import COMMAND_PORT
from simulator.tile.description import Tile

FEWEST_PORTS = 3  # for commands, for words to the tile, and for words from it


def inward_ports(tile: Tile) -> range:
    """The last comes first, since it lies nearest to a corner, where a stream can attach."""
    return range(len(tile.ports) - 1, COMMAND_PORT, -2)


def outward_ports(tile: Tile) -> range:
    return range(len(tile.ports) - 2, COMMAND_PORT, -2)


def side_port(tile: Tile) -> int:
    """For tables, so that they need not queue with the input."""
    return inward_ports(tile)[:2][-1]
