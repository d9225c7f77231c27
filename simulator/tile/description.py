"""A tile's part of a chip description, and the time that its array takes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from simulator import fields
from simulator.isa import MASK
from simulator.tile.commands import MOST_PORTS

DATAFLOWS = ("output", "weight")
K, M, N, BATCH = range(4)  # the dimensions of a product


@dataclass(frozen=True, slots=True)
class Tile:
    ports: tuple[tuple[int, str], ...]  # outward ports of nodes; the first takes commands, the others data
    rows: int = 8
    columns: int = 8
    cycle_ps: int = 2000
    dataflows: tuple[str, ...] = DATAFLOWS  # what may stay in the cells
    scratchpad: int = 16384
    accumulators: int = 1024
    lanes: int = 8  # accumulators that are filled or drained in a cycle
    queue: int = 64  # commands that may be unfinished
    # The energy model. No such tile exists, so these are assumptions.
    multiply_pj: float = 30  # for each product
    cell_pj: float = 1.5  # for each cell in each cycle of the array, used or not
    word_pj: float = 20  # for each word that crosses a port, and each accumulator filled or drained
    idle_uw: float = 20  # all the time

    def to_table(self) -> dict[str, Any]:
        ports = [{"node": node, "port": port} for node, port in self.ports]
        return asdict(self) | {"ports": ports, "dataflows": list(self.dataflows)}


_LARGEST = {
    "rows": 256,
    "columns": 256,
    "cycle_ps": 1_000_000,
    "scratchpad": MASK + 1,
    "accumulators": MASK + 1,
    "lanes": 256,
    "queue": 1024,
}


def read_tile(value: object, place: str, read_port: Callable[[object, str], tuple[int, str]]) -> Tile:
    table = fields.table(value, place, ("ports",), [key for key in asdict(Tile(())) if key != "ports"])
    given: dict[str, Any] = {}
    for key, item in table.items():
        at = f"{place}.{key}"
        if key == "ports":
            if not isinstance(item, list) or not 2 <= len(item) <= MOST_PORTS:
                fields.refuse(item, at, f"a list of a command port and 1 to {MOST_PORTS - 1} data ports")
            given[key] = tuple(read_port(port, f"{at}[{index}]") for index, port in enumerate(item))
        elif key == "dataflows":
            if not isinstance(item, list) or not item:
                fields.refuse(item, at, f"a list of one or both of {', '.join(DATAFLOWS)}")
            given[key] = tuple(dict.fromkeys(fields.choice(name, at, DATAFLOWS) for name in item))
        elif key in _LARGEST:
            given[key] = fields.integer(item, at, 1, _LARGEST[key])
        else:
            given[key] = fields.number(item, at, 0, 1_000_000)
    return Tile(**given)


def dimension(sum_stride: int, left_stride: int, right_stride: int) -> int:
    """The dimension to which a loop of MULTIPLY counts. A BATCH loop repeats the whole product."""
    if sum_stride == 0:
        return K
    if right_stride == 0:
        return M
    return N if left_stride == 0 else BATCH


def array_cycles(rows: int, columns: int, m: int, n: int, k: int, weight_stationary: bool) -> int:
    """For an (m x k) by (k x n) product. A partly filled fold costs as much as a full one."""
    skew, across = rows + columns - 2, -(-n // columns)
    if weight_stationary:
        return -(-k // rows) * across * (rows + m + skew)
    return -(-m // rows) * across * (k + skew)


def product_sizes(loops: Iterable[tuple[int, Sequence[int]]]) -> list[int]:
    """The size of each dimension of a MULTIPLY with these loops, each a last turn and three strides."""
    sizes = [1] * 4
    for last, strides in loops:
        sizes[dimension(*strides)] *= last + 1
    return sizes


def multiply_cycles(tile: Tile, loops: Iterable[tuple[int, Sequence[int]]], weight_stationary: bool) -> int:
    sizes = product_sizes(loops)
    return sizes[BATCH] * array_cycles(
        tile.rows, tile.columns, sizes[M], sizes[N], sizes[K], weight_stationary
    )


def channel(tile: int, port: int) -> str:
    """The name by which a program's input and output ops address one port of one tile."""
    return f"tile{tile}.{port}"
