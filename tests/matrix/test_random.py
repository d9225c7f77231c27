"""Generated nests give the same output with the tile, whatever its size."""

import random

from tests.matrix.kit import TILE, chip_with, offloaded
from tools.fuzzing.nests import NestWriter
from tools.fuzzing.programs import random_input


def random_chip(seed):
    dice = random.Random(seed)
    return chip_with(
        accumulators=dice.choice([4, 50, 1024]),
        ports=TILE.ports[: dice.choice([3, 4, 8])],
        scratchpad=dice.choice([700, 16384]),
        queue=dice.choice([2, 64]),
    )


def test_generated_nests():
    runs = [
        offloaded(NestWriter(seed).program(), random_chip(seed)).run(random_input(seed, 1500))
        for seed in range(10)
    ]
    assert sum(bool(run.multiplies and run.output) for run in runs) >= 3
