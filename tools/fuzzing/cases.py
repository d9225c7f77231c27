"""A program with all that is needed to try it again, drawn from a seed or kept as a source file."""

import json
import random
from dataclasses import asdict, dataclass

from chlorophyll.tune.schedule import Goal
from simulator.chip import Chip, load_chip
from tools.fuzzing.dialects import Annotated, Portable
from tools.fuzzing.nests import NestWriter
from tools.fuzzing.programs import Shape, Writer

GA144 = (8, 18)
GRIDS = [GA144] * 6 + [(2, 3), (4, 4), (3, 9), (2, 20), (6, 6), (12, 20)]
GOALS: list[Goal] = ["time", "time", "energy", "cores"]
TILES = {"ports": [3, 4], "accumulators": [4, 16, 50], "scratchpad": [300, 700], "queue": [8], "rows": [3]}
WRITERS = [Writer, Writer, Writer, Portable, Annotated, Annotated]


@dataclass(frozen=True)
class Case:
    source: str
    seed: int  # of the input, its cuts and the cores' speeds
    rows: int
    columns: int
    goal: Goal
    effort: int
    portable: bool  # whether gcc must agree
    tile: dict[str, int] | None = None  # how the tile differs from that of `ga144-mx`; None for no tile

    @property
    def chip(self) -> Chip:
        if self.tile is not None:
            chip = load_chip("ga144-mx")
            table = chip.tiles[0].to_table() | self.tile
            table["ports"] = chip.tiles[0].to_table()["ports"][: self.tile.get("ports")]
            return Chip.from_table(chip.to_table() | {"tiles": [table]}, "case")
        grid = self.rows, self.columns
        return load_chip() if grid == GA144 else Chip(f"{self.rows}x{self.columns}", *grid)

    def to_text(self) -> str:
        settings = {name: value for name, value in asdict(self).items() if name != "source"}
        return f"// {json.dumps(settings)}\n{self.source}"

    @staticmethod
    def from_text(text: str) -> "Case":
        first, source = text.split("\n", 1)
        return Case(source, **json.loads(first.removeprefix("//")))


def random_case(seed: int) -> Case:
    dice = random.Random(f"case {seed}")
    writer = dice.choice(WRITERS)
    source = writer(seed, _shape(dice)).program()
    effort = dice.choices([0, 1], [12, 8])[0]  # one -O2 build would take as long as a hundred others
    grid = GA144 if writer is Annotated else dice.choice(GRIDS)
    return Case(source, seed, *grid, dice.choice(GOALS), effort, writer is Portable)


def random_nests(seed: int) -> Case:
    dice = random.Random(f"tile {seed}")
    tile = {field: dice.choice(sizes) for field, sizes in TILES.items() if dice.random() < 0.25}
    return Case(NestWriter(seed).program(), seed, *GA144, "time", dice.choice([0, 0, 1]), False, tile)


def _shape(dice: random.Random) -> Shape:
    """Mostly small, since many small programs find more faults than a few large ones in the same time."""
    statements, depth, functions = dice.choices([(2, 1, 1), (3, 2, 1), (4, 2, 2), (7, 3, 3)], [5, 8, 5, 2])[0]
    sizes = dice.choices([(2, 3, 4, 4, 8), (4, 16, 30, 70), (4, 64, 130, 300)], [6, 3, 1])[0]
    return Shape(statements, depth, functions, sizes, endless=dice.random() < 0.4)
