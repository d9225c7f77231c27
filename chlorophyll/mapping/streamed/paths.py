"""Where the executor and its two chains lie on the grid.

A ring passes through every node, or all but one if both sides of the grid are odd. The chains leave
the executor along it in opposite directions, so they share the grid in any proportion. It goes round a
serial node at the price of one more.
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
    is_ring = len(order) > 2 and _touch(chip, order[0], order[-1])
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
        at = chip.nodes.index(chip.serial) if chip.serial is not None else len(chip.nodes)
        return max(chip.nodes[:at], chip.nodes[at + 1 :], key=len)
    by_rows = [row * 100 + column for row, column in _serpent(chip.rows, chip.columns)]
    by_columns = [row * 100 + column for column, row in _serpent(chip.columns, chip.rows)]
    rings = [by_columns, by_rows] if chip.rows % 2 and not chip.columns % 2 else [by_rows, by_columns]
    if chip.serial not in rings[0]:
        return rings[0]
    lines = [_cut_at(ring, chip.serial) for ring in rings]
    shorter = (nodes for line in lines for nodes in (line, line[1:], line[:-1]))
    return next((nodes for nodes in shorter if _touch(chip, nodes[0], nodes[-1])), lines[0])


def _cut_at(ring: list[int], node: int | None) -> list[int]:
    return ring[ring.index(node) + 1 :] + ring[: ring.index(node)] if node in ring else ring


def _touch(chip: Chip, one: int, other: int) -> bool:
    return other in chip.neighbours(one).values()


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
