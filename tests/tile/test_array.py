"""The array's cycles against SCALE-Sim's, and its cycles and values against a model of every cell."""

import itertools
import random

import pytest

from tests.tile.bench import EMIT, LOAD, MULTIPLY, chip, command, fed, product, run, wrap

# `Total Cycles` as SCALE-Sim 3.0.0 (the `scalesim` package) reported them, which is the index of the last
# cycle. By M, N, K: weight- and then output-stationary, on each array of so many rows and columns.
SQUARE = {
    (4, 4, 4): (13, 9, 25, 17, 49, 33),
    (8, 8, 8): (71, 55, 29, 21, 53, 37),
    (16, 16, 16): (415, 351, 151, 119, 61, 45),
    (32, 32, 32): (2687, 2431, 863, 735, 311, 247),
    (64, 64, 64): (18943, 17919, 5503, 4991, 1759, 1503),
    (5, 7, 3): (29, 35, 26, 16, 50, 32),
    (17, 9, 33): (728, 584, 389, 281, 188, 125),
    (1, 32, 32): (703, 303, 367, 183, 187, 123),
    (100, 10, 20): (1649, 1949, 731, 883, 291, 349),
}
OBLONG = {(5, 7, 3): (18, 25, 45, 25, 27, 35), (17, 9, 33): (557, 429, 524, 386, 571, 467)}
LARGE = {(128, 128, 128): (11135, 10111), (256, 256, 256): (77311, 73215)}
SCALE_SIM = [
    (*array, weight_stationary, shape, cycles)
    for arrays, table in [
        ([(4, 4), (8, 8), (16, 16)], SQUARE),
        ([(4, 8), (8, 4), (3, 5)], OBLONG),
        ([(16, 16)], LARGE),
    ]
    for shape, figures in table.items()
    for (array, weight_stationary), cycles in zip(
        itertools.product(arrays, (True, False)), figures, strict=True
    )
]


@pytest.mark.parametrize(("rows", "columns", "weight_stationary", "shape", "cycles"), SCALE_SIM)
def test_cycles_are_scale_sims_plus_one(rows, columns, weight_stationary, shape, cycles):
    m, n, k = shape
    on = chip(rows=rows, columns=columns, scratchpad=max(m, n) * k, accumulators=m * n, queue=1)
    result = run([product(m, n, k, weight_stationary=weight_stationary)], on, profile=True)
    (tile,), (multiply,) = result.tiles, result.tiles[0].log
    assert tile.array_cycles == cycles + 1
    assert multiply.end_ns - multiply.start_ns == pytest.approx(2 * (cycles + 1))


def skewed(lanes, cycle):
    """What enters along an edge in a cycle. Each lane starts a cycle after the one before."""
    return [
        lane[cycle - index] if 0 <= cycle - index < len(lane) else None for index, lane in enumerate(lanes)
    ]


def flow(grid, entering):
    """Moves every lane's registers one cell on."""
    return [[new, *lane[:-1]] for new, lane in zip(entering, grid, strict=True)]


def empty(lanes, length):
    return [[None] * length for _ in range(lanes)]


def output_stationary_fold(left_rows, right_columns, shift):
    """Left values flow east and right values south, and each cell keeps its sum."""
    rows, columns = len(left_rows), len(right_columns)
    east, south, sums = empty(rows, columns), empty(columns, rows), [[0] * columns for _ in range(rows)]
    for cycle in itertools.count():
        east, south = flow(east, skewed(left_rows, cycle)), flow(south, skewed(right_columns, cycle))
        live = [(r, c) for r in range(rows) for c in range(columns) if east[r][c] is not None]
        if not live:
            break
        for r, c in live:
            sums[r][c] += east[r][c] * south[c][r] >> shift
    return sums, cycle


def weight_stationary_fold(left_columns, right_columns, shift):
    """The weights are shifted in from the north. Then left values flow east, and partial sums south."""
    rows, columns = len(left_columns), len(right_columns)
    weights, east, south, loading = empty(columns, rows), empty(rows, columns), empty(columns, rows), 0
    while weights[0][-1] is None:
        loading += 1
        weights = flow(weights, [column[-loading] for column in right_columns])
    leaving = [[] for _ in range(columns)]
    for cycle in itertools.count():
        east, south = flow(east, skewed(left_columns, cycle)), flow(south, [0] * columns)
        live = [(r, c) for r in range(rows) for c in range(columns) if east[r][c] is not None]
        if not live:
            break
        for r, c in live:
            south[c][r] += east[r][c] * weights[c][r] >> shift
            if r == rows - 1:
                leaving[c].append(south[c][r])
    return list(zip(*leaving, strict=True)), loading + cycle


def cell_by_cell(left, right, rows, columns, shift, weight_stationary):
    """The product of two dictionaries by (row, column), and its cycles. Folds are padded with zeros."""
    (m, k), (_, n) = (tuple(last + 1 for last in max(matrix)) for matrix in (left, right))
    total, cycles = dict.fromkeys(itertools.product(range(m), range(n)), 0), 0
    for top, side in itertools.product(range(0, k if weight_stationary else m, rows), range(0, n, columns)):
        depths = range(top, top + rows) if weight_stationary else range(k)
        north = [[right.get((d, side + c), 0) for d in depths] for c in range(columns)]
        if weight_stationary:
            west = [[left.get((i, d), 0) for i in range(m)] for d in depths]
            (sums, took), first = weight_stationary_fold(west, north, shift), 0
        else:
            west = [[left.get((top + r, d), 0) for d in depths] for r in range(rows)]
            (sums, took), first = output_stationary_fold(west, north, shift), top
        cycles += took
        for i, j in total:
            if 0 <= i - first < len(sums) and 0 <= j - side < columns:
                total[i, j] += sums[i - first][j - side]
    return list(total.values()), cycles


@pytest.mark.parametrize("weight_stationary", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_values_and_cycles_are_those_of_a_systolic_array(seed, weight_stationary):
    chance, feed = random.Random(seed), fed(1)
    rows, columns, m, n, k = (chance.randint(1, most) for most in (6, 6, 12, 12, 12))
    shift = chance.choice((0, chance.randrange(20)))
    left = {at: next(feed) for at in itertools.product(range(m), range(k))}
    right = {at: next(feed) for at in itertools.product(range(k), range(n))}
    commands = [
        command(LOAD, (0,), (m * k + k * n, 1), port=1),
        product(m, n, k, 0, m * k, shift=shift, clear=True, weight_stationary=weight_stationary),
        command(EMIT, (0,), (m * n, 1), port=3, wide=True),
    ]
    result = run(commands, chip(rows=rows, columns=columns), seed=seed)
    sums, cycles = cell_by_cell(left, right, rows, columns, shift, weight_stationary)
    assert result.output == [wrap(total >> half, 18) for total in sums for half in (0, 18)]
    assert result.tiles[0].array_cycles == cycles


@pytest.mark.parametrize(
    ("loops", "cycles"),
    [
        ([], 15),
        ([(3, 0, 1, 1), (4, 0, 9, 3)], 12 + 14),  # both count to K
        ([(9, 1, 1, 0), (5, 0, 1, 1)], 2 * (5 + 14)),  # a filter: M and K
        ([(3, 9, 0, 1), (3, 1, 0, 5)], 2 * (1 + 14)),  # both count to N
        ([(7, 1, 1, 1), (2, 0, 1, 1)], 7 * (2 + 14)),  # a batch of dot products
    ],
)
def test_loops_count_to_the_dimension_that_their_strides_show(loops, cycles):
    assert run([command(MULTIPLY, (0, 0, 0), *loops)]).tiles[0].array_cycles == cycles
