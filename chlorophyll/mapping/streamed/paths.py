"""Where the executor and its two chains lie on the grid.

A ring passes through every node, or all but one if both sides of the grid are odd. The chains leave
the executor along it in opposite directions, so they share the grid in any proportion.
"""

from dataclasses import dataclass

from chlorophyll.mapping.result import stream_ends
from simulator.chip import Chip
from simulator.image import Stream


@dataclass(frozen=True, slots=True)
class Paths:
    stream: Stream  # at the executor
    code: list[int]
    data: list[int]  # exactly as long as was asked


def find_paths(chip: Chip, data_banks: int) -> Paths | None:
    """The paths that leave most nodes for code, if any leave one."""
    ends, order = stream_ends(chip), _ring(chip)
    is_ring = min(chip.rows, chip.columns) > 1
    best = None
    for nodes in order, order[::-1]:
        for at in (at for at, node in enumerate(nodes) if node in ends):
            before, after = nodes[:at][::-1], nodes[at + 1 :]
            if is_ring:
                before, after = (
                    before + after[::-1],
                    (after + before[::-1])[: max(0, len(nodes) - 1 - data_banks)],
                )
            if after and len(before) >= data_banks and (not best or len(after) > len(best.code)):
                best = Paths(ends[nodes[at]], after, before[:data_banks])
    return best


def usable_nodes(chip: Chip) -> int:
    return len(_ring(chip))


def _ring(chip: Chip) -> list[int]:
    """A single row or column gives a line instead."""
    if min(chip.rows, chip.columns) == 1:
        return chip.nodes
    if chip.rows % 2 and not chip.columns % 2:
        return [row * 100 + column for column, row in _serpent(chip.columns, chip.rows)]
    return [row * 100 + column for row, column in _serpent(chip.rows, chip.columns)]


def _serpent(rows: int, columns: int) -> list[tuple[int, int]]:
    """To and fro along the rows, and home by column 0. An odd last row is visited two nodes at a time."""
    paired = rows - rows % 2
    ring = []
    for row in range(paired):
        for column in range(columns - 1, 0, -1) if row % 2 else range(1, columns):
            ring.append((row, column))
            if row == paired - 1 < rows - 1 and column % 2 == 0:
                ring += [(row + 1, column), (row + 1, column - 1)]
    return ring + [(row, 0) for row in reversed(range(paired))]
