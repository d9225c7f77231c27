"""Simulated annealing of pieces on a grid, for `place`."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from simulator.jit import compiled

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

STAGES = 80


@partial(compiled, nogil=True)
def anneal(
    cell_of: Integers,
    columns: int,
    penalty: Reals,
    crowding: Reals,
    pins: Integers,
    weights: Reals,
    nets_of: Integers,
    moves: int,
    warmth: float,
    seed: int,
) -> float:
    """Improves `cell_of` in place and returns its cost.

    A net costs its weight times the half perimeter of its pieces, a piece `penalty[piece, cell]`, and
    two neighbours `crowding[a, b]`. Rows of `pins` (by net) and `nets_of` (by piece) end at -1.
    The first temperature is `warmth` times the greatest weight.
    """
    np.random.seed(seed)
    pieces, cells = penalty.shape
    rows = cells // columns
    piece_at = np.zeros(cells, np.int64) - 1
    for piece in range(pieces):
        piece_at[cell_of[piece]] = piece

    def net_cost(net: int) -> float:
        west, east, south, north = columns, 0, rows, 0
        for piece in pins[net]:
            if piece < 0:
                break
            row, column = cell_of[piece] // columns, cell_of[piece] % columns
            west, east, south, north = min(west, column), max(east, column), min(south, row), max(north, row)
        return float(weights[net] * (east - west + north - south))

    def cost_around(piece: int) -> float:
        if piece < 0:
            return 0.0
        cell = cell_of[piece]
        cost = penalty[piece, cell]
        for net in nets_of[piece]:
            if net < 0:
                break
            cost += net_cost(net)
        for step in (-columns, -1, 1, columns):
            beside = cell + step
            inside = 0 <= beside < cells and (abs(step) == columns or beside // columns == cell // columns)
            if inside and piece_at[beside] >= 0:
                cost += crowding[piece, piece_at[beside]]
        return float(cost)

    def swap(here: int, there: int) -> None:
        piece_at[here], piece_at[there] = piece_at[there], piece_at[here]
        for cell in (here, there):
            if piece_at[cell] >= 0:
                cell_of[piece_at[cell]] = cell

    hot, cold = 0.1, 0.1
    for weight in weights:
        hot = max(hot, warmth * weight)
    reach = float(max(rows, columns))
    for stage in range(STAGES):
        temperature, taken = hot * (cold / hot) ** (stage / (STAGES - 1)), 0
        for _ in range(moves // STAGES):
            piece = int(np.random.random() * pieces)
            here, radius = cell_of[piece], int(reach)
            row = here // columns + int(np.random.random() * (2 * radius + 1)) - radius
            column = here % columns + int(np.random.random() * (2 * radius + 1)) - radius
            there = min(max(row, 0), rows - 1) * columns + min(max(column, 0), columns - 1)
            other = piece_at[there]
            if there == here:
                continue
            before = cost_around(piece) + cost_around(other)
            swap(here, there)
            if cost_around(piece) + cost_around(other) - before <= -temperature * np.log(np.random.random()):
                taken += 1
            else:
                swap(here, there)
        # Short moves once long ones are rarely taken.
        reach = min(max(reach * (0.7 + taken * STAGES / moves), 2.0), max(rows, columns))

    total = 0.0
    for net in range(len(weights)):
        total += net_cost(net)
    for piece in range(pieces):
        total += penalty[piece, cell_of[piece]]
    return total
