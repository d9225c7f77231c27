"""Simulated annealing of pieces on a grid, for `place`."""

from typing import NamedTuple

import numpy as np

from chlorophyll.mapping.script import Integers, Reals
from simulator.jit import cached, inline

EMPTY = -1
COLD = 0.1
# A placement takes shape at the temperatures where some moves for the worse are kept, but not many.
FEW_SETBACKS, MANY_SETBACKS = 0.005, 0.08
SLOW_COOLING, QUICK_COOLING = 0.95, 0.7  # from one stage to the next
TO_A_PARTNER = 0.7  # the share of moves; the others go one step

SPOT = np.dtype([("row", np.int32), ("column", np.int32)])
LENGTH = np.dtype([("kept", np.int32), ("tried", np.int32)])


class Puzzle(NamedTuple):
    """A net costs its weight times the half perimeter of its pieces. Rows of lists end at -1."""

    penalty: Reals  # by piece and cell
    crowding: Reals  # by two pieces, for being neighbours
    pins: Integers  # by net: a list of its pieces
    nets_of: Integers  # by piece: a list
    weights: Reals  # by net


class Board(NamedTuple):
    spots: np.ndarray  # by piece
    piece_at: Integers  # by row and column, with a rim of empty cells
    lengths: np.ndarray  # by net


def new_board(puzzle: Puzzle, cells: Integers, rows: int, columns: int) -> Board:
    spots, piece_at = np.zeros(len(cells), SPOT), np.full((rows + 2, columns + 2), EMPTY, np.int64)
    spots["row"], spots["column"] = cells // columns + 1, cells % columns + 1
    piece_at[spots["row"], spots["column"]] = np.arange(len(cells))
    return Board(spots, piece_at, np.zeros(len(puzzle.weights), LENGTH))


def cells_of(board: Board, columns: int) -> list[int]:
    return [(row - 1) * columns + column - 1 for row, column in board.spots.tolist()]


@cached()
def anneal(puzzle: Puzzle, board: Board, temperature: float, moves: int, seed: int) -> float:
    """Improves the board, and returns its cost. Each stage has so many moves."""
    np.random.seed(seed)
    for net in range(len(puzzle.weights)):
        board.lengths[net].kept = _length(puzzle, board, net)
    while temperature > COLD:
        setbacks = 0
        for _ in range(moves):
            setbacks += _try_move(puzzle, board, temperature) > temperature / 2
        is_settling = FEW_SETBACKS * moves < setbacks < MANY_SETBACKS * moves
        temperature *= SLOW_COOLING if is_settling else QUICK_COOLING
    total = 0.0
    for net in range(len(puzzle.weights)):
        total += puzzle.weights[net] * board.lengths[net].kept
    for piece in range(len(board.spots)):
        total += _own_cost(puzzle, board, piece)
    return total


@inline
def pick(count: int) -> int:
    return int(np.random.random() * count)


@inline
def pick_from(listed: Integers, otherwise: int) -> int:
    count = 0
    while listed[count] >= 0:
        count += 1
    return int(listed[pick(count)]) if count else otherwise


@inline
def _try_move(puzzle: Puzzle, board: Board, temperature: float) -> float:
    """Swaps a piece with what is beside it, or beside a partner. Returns what that adds to the cost."""
    piece = anchor = pick(len(board.spots))
    if puzzle.nets_of[piece, 0] >= 0 and np.random.random() < TO_A_PARTNER:
        anchor = pick_from(puzzle.pins[pick_from(puzzle.nets_of[piece], 0)], piece)
    row, column = board.spots[anchor].row + pick(3) - 1, board.spots[anchor].column + pick(3) - 1
    other, (rows, columns) = board.piece_at[row, column], board.piece_at.shape
    if other == piece or not (0 < row < rows - 1 and 0 < column < columns - 1):
        return 0.0
    old_row, old_column = board.spots[piece].row, board.spots[piece].column
    change = -_own_cost(puzzle, board, piece) - _own_cost(puzzle, board, other)
    _put(board, piece, row, column)
    _put(board, other, old_row, old_column)
    for moved in (piece, other):
        change += _own_cost(puzzle, board, moved) + _stretch(puzzle, board, moved)
    if change <= 0 or np.random.random() < np.exp(-change / temperature):
        _keep_lengths(puzzle, board, piece)
        _keep_lengths(puzzle, board, other)
        return change
    _put(board, piece, old_row, old_column)
    _put(board, other, row, column)
    return 0.0


@inline
def _put(board: Board, piece: int, row: int, column: int) -> None:
    board.piece_at[row, column] = piece
    if piece != EMPTY:
        board.spots[piece].row, board.spots[piece].column = row, column


@inline
def _own_cost(puzzle: Puzzle, board: Board, piece: int) -> float:
    if piece == EMPTY:
        return 0.0
    row, column, at = board.spots[piece].row, board.spots[piece].column, board.piece_at
    cost = puzzle.penalty[piece, (row - 1) * (at.shape[1] - 2) + column - 1]
    for beside in (at[row - 1, column], at[row + 1, column], at[row, column - 1], at[row, column + 1]):
        if beside != EMPTY:
            cost += puzzle.crowding[piece, beside]
    return float(cost)


@inline
def _stretch(puzzle: Puzzle, board: Board, piece: int) -> float:
    """What its nets cost more, now that it has moved. A net with both pieces of a swap stays as it was."""
    change = 0.0
    if piece != EMPTY:
        for net in puzzle.nets_of[piece]:
            if net < 0:
                break
            length = board.lengths[net]
            length.tried = _length(puzzle, board, net)
            change += puzzle.weights[net] * (length.tried - length.kept)
    return change


@inline
def _keep_lengths(puzzle: Puzzle, board: Board, piece: int) -> None:
    if piece != EMPTY:
        for net in puzzle.nets_of[piece]:
            if net < 0:
                break
            board.lengths[net].kept = board.lengths[net].tried


@inline
def _length(puzzle: Puzzle, board: Board, net: int) -> int:
    spot = board.spots[puzzle.pins[net, 0]]
    west, east, south, north = spot.column, spot.column, spot.row, spot.row
    for piece in puzzle.pins[net, 1:]:
        if piece < 0:
            break
        spot = board.spots[piece]
        west, east = min(west, spot.column), max(east, spot.column)
        south, north = min(south, spot.row), max(north, spot.row)
    return int(east - west + north - south)
