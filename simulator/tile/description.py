"""A tile's part of a chip description."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tile:
    ports: tuple[tuple[int, str], ...]  # outward ports of nodes; the first takes commands, the others data
    rows: int = 8
    columns: int = 8
    cycle_ps: int = 2000
    dataflows: tuple[str, ...] = ("output", "weight")  # what may stay in the cells
    scratchpad: int = 16384
    accumulators: int = 1024
    lanes: int = 8  # accumulators that are filled or drained in a cycle
    queue: int = 64  # commands that may be unfinished


def array_cycles(rows: int, columns: int, m: int, n: int, k: int, weight_stationary: bool) -> int:
    """For an (m x k) by (k x n) product. A partly filled fold costs as much as a full one."""
    skew, across = rows + columns - 2, -(-n // columns)
    if weight_stationary:
        return -(-k // rows) * across * (rows + m + skew)
    return -(-m // rows) * across * (k + skew)


def channel(tile: int, port: int) -> str:
    """The name by which a program's input and output ops address one port of one tile."""
    return f"tile{tile}.{port}"
