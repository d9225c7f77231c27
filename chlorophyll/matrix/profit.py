"""Estimates how long a whole program takes, with the tile or without, before anything is mapped.

Cores overlap the turns of a nest, so it runs at the pace of its busiest part: a port, an array, or its
arithmetic shared among several cores. Nests run one after another, and the tile's commands beside them.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from chlorophyll.ir import UNSIGNED_WORD, Array, Block, Kind, Op, Program
from chlorophyll.matrix import prices
from chlorophyll.opt.ranges import analyse
from simulator.tile.commands import COMMAND_PORT

UNKNOWN_TURNS, MOST_TURNS = 16, 300  # a run-time count is taken at its largest, if that is no more than this
CORE_ARRAY = 56  # words; a larger array lies in banks
NEAR_NS, FAR_NS = 16, 50  # for an access to each kind
ARITHMETIC_NS = {Kind.MUL: 80, Kind.DIV: 700, Kind.REM: 700}
OTHER_NS = 4
ROLLED_CORES, UNROLLED_CORES = 4, 40  # that share a nest's arithmetic
UNROLLED_NS = 25_000  # the most arithmetic that fits the chip when written out
LATENCY_NS = 150  # of each nest

Load = Counter[Hashable]


def estimate(program: Program, tile_ns: float = 0) -> float:
    """`tile_ns` is the time for which the tile computes and nothing else goes on."""
    estimator = _Estimator(program)
    commands = sum(ns for part, ns in estimator.load(program.main.ops).items() if _is_command(part))
    return max(estimator.block(program.main) + tile_ns, commands)


def _is_command(part: Hashable) -> bool:
    return isinstance(part, str) and part.endswith(f".{COMMAND_PORT}")


class Turns:
    """How often a control op is taken to run its block."""

    def __init__(self, program: Program) -> None:
        self.ranges = analyse(program)

    def __call__(self, op: Op) -> int:
        if op.kind is not Kind.REPEAT:
            return UNKNOWN_TURNS if op.kind is Kind.LOOP else 1
        most = self.ranges.at(op, op.args[0]).wrap(UNSIGNED_WORD).high + 1
        return most if most <= MOST_TURNS or isinstance(op.args[0], int) else UNKNOWN_TURNS


class _Estimator:
    def __init__(self, program: Program) -> None:
        self.turns = Turns(program)

    def block(self, block: Block) -> float:
        total = self.nest([op for op in block.ops if not op.blocks])
        for op in block.ops:
            if op.kind is Kind.REPEAT:
                total += self.nest([op]) + LATENCY_NS
            elif op.blocks:
                total += self.turns(op) * max(map(self.block, op.blocks))
        return total

    def nest(self, ops: Sequence[Op]) -> float:
        load = self.load(ops)
        arithmetic = load.pop("arithmetic", 0)
        unrolled = arithmetic <= UNROLLED_NS and all(_is_fixed(op) for it in ops for op in it.walk())
        parts = [
            ns for part, ns in load.items() if not _is_command(part) and not (unrolled and _is_near(part))
        ]
        return max([arithmetic / (UNROLLED_CORES if unrolled else ROLLED_CORES), *parts])

    def load(self, ops: Sequence[Op], times: int = 1) -> Load:
        """Nanoseconds of work for each part of the chip."""
        total: Load = Counter()
        for op in ops:
            if op.blocks:
                arms = [self.load(block.ops, times * self.turns(op)) for block in op.blocks]
                total += max(arms, key=lambda arm: arm.total())
            elif op.kind in (Kind.IN, Kind.OUT):
                total[op.port or op.kind] += times * prices.WORD_NS
            elif op.kind in (Kind.LOAD, Kind.STORE) and op.array:
                total[op.array] += times * (NEAR_NS if _is_near(op.array) else FAR_NS)
            elif op.kind is not Kind.BOUND:
                general = not any(isinstance(x, int) for x in op.args)
                total["arithmetic"] += times * (ARITHMETIC_NS.get(op.kind, OTHER_NS) if general else OTHER_NS)
        return total


def _is_near(part: Hashable) -> bool:
    return isinstance(part, Array) and part.size <= CORE_ARRAY


def _is_fixed(op: Op) -> bool:
    return op.kind is not Kind.LOOP and (op.kind is not Kind.REPEAT or isinstance(op.args[0], int))
