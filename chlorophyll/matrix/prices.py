"""What work costs on the tile and on cores, in nanoseconds, before anything is mapped."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from chlorophyll.ir import Kind, Op
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.steps import Order, Put, Step, walk
from simulator.tile.commands import Action
from simulator.tile.description import Tile, multiply_cycles

WORD_NS = 12  # for a core to pass a word to or from a port
PUT_NS = 25  # for cores to compute a word and send it
WRAP_NS = 14  # that cores add to each word by wrapping it to a narrow type
TRANSFER_NS = 80  # to ask for a run of words, until the first arrives
_OPS_NS = {Kind.LOAD: 14, Kind.STORE: 14, Kind.MUL: 45, Kind.DIV: 300, Kind.REM: 300}
OTHER_OP_NS, CONSTANT_MUL_NS = 1, 8  # cores work side by side, so these are less than on one core


class Price(NamedTuple):
    commands: float
    tile: float
    cores: float
    pieces: int  # the most times that any command runs

    @property
    def ns(self) -> float:
        """From the first command to the last result. The array works on one piece while the next is sent."""
        return max(self.commands, self.tile) + min(self.commands, self.tile) / self.pieces + self.cores

    @property
    def delay(self) -> float:
        """Likewise, when the first pieces can overlap with input and the last with output."""
        return max(self.commands, self.tile) / 2 + self.tile / self.pieces / 2 + self.commands / 4


def cycles(order: Order, tile: Tile) -> int:
    if order.action is not Action.MULTIPLY:
        return -(-order.size // tile.lanes)
    return multiply_cycles(tile, order.outline, order.weight_stationary)


def orders_in(steps: Iterable[Step]) -> Iterator[tuple[Order, int]]:
    return ((step, times) for step, times in walk(steps) if isinstance(step, Order))


def of_steps(steps: Sequence[Step], tile: Tile) -> Price:
    """With the largest counts that can occur."""
    orders = list(orders_in(steps))
    return Price(
        WORD_NS * sum(order.words * times for order, times in orders),
        tile.cycle_ps / 1000 * sum(cycles(order, tile) * times for order, times in orders),
        PUT_NS * sum(times for step, times in walk(steps) if isinstance(step, Put)),
        min((times for _, times in orders), default=1),
    )


def of_op(op: Op) -> int:
    """On cores whose arrays lie in the tile."""
    if op.kind is Kind.MUL and isinstance(op.args[1], int):
        return CONSTANT_MUL_NS
    return _OPS_NS.get(op.kind, OTHER_OP_NS)


def runs(region: Region, op: Op) -> int:
    """The most times that an op runs in one pass through the region."""
    loops = (frame.op for frame in region.frames_of(op) if frame.op.kind is Kind.REPEAT)
    return prod(region.most(region.algebra.dim(loop)) for loop in loops)
