"""Removes each RESET that finds its array untouched, or whose values are never read."""

from collections.abc import Sequence
from dataclasses import replace

from chlorophyll.ir import Array, Block, Kind, Op, Program
from chlorophyll.opt.constants import Known, evaluate_known
from chlorophyll.opt.rewriter import Rewriter

WORK_PER_ELEMENT = 40  # ops followed, in the search for the stores that fill an array
LEAST_WORK = 1000


def remove_resets(program: Program) -> Program:
    bodies = (program.main, *program.functions.values())
    blocks = [*bodies, *(block for op in program.walk() for block in op.blocks)]
    first = _first_mentions(program.main)
    useless = {op for op in first if op.kind is Kind.RESET}
    # These arrays now rely on their starting contents.
    renamed = {op.array: replace(op.array, local=False) for op in first if op.array and op in useless}
    for block in blocks:
        for place, op in enumerate(block.ops):
            array = op.array if op.kind is Kind.RESET and op not in useless else None
            if array and Filling(array).follow(block.ops[place + 1 :]):
                useless.add(op)
    return _Remover(useless, renamed).rewrite(program) if useless else program


def _first_mentions(main: Block) -> list[Op]:
    """The ops that are the first to touch their array, and that run at most once."""
    first: dict[Array, Op] = {}
    repeated: set[Op] = set()
    called = False
    for op in main.walk():
        called |= op.kind is Kind.CALL
        if op.kind in (Kind.LOOP, Kind.REPEAT) and op not in repeated:
            repeated.update(op.blocks[0].walk())
        if op.array and op.kind is not Kind.BOUND:
            first.setdefault(op.array, op)
            if called:  # a function may have touched it
                repeated.add(op)
    return [op for op in first.values() if op not in repeated]


class Filling:
    """Follows code, with the values that are constant, to see which elements it stores before any load."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.known: Known = {}
        self.unfilled = set(range(array.size))
        self.work = LEAST_WORK + WORK_PER_ELEMENT * array.size

    def follow(self, ops: Sequence[Op]) -> bool | None:
        """True once the array is full, False if an old value may be read first, and None if neither."""
        for op in ops:
            self.work -= 1
            if (verdict := self._step(op) if self.work > 0 else False) is not None:
                return verdict
        return None

    def _step(self, op: Op) -> bool | None:
        first = self.known.get(op.args[0], op.args[0]) if op.args else None
        evaluate_known(op, self.known)
        if op.kind is Kind.STORE and op.array is self.array and isinstance(first, int):
            self.unfilled.discard(first)
            return None if self.unfilled else True
        if op.kind is Kind.LOAD and op.array is self.array and isinstance(first, int):
            return False if first in self.unfilled else None
        inside = list(Block(ops=(op,)).walk())
        self.work -= len(inside) - 1
        if op.kind is Kind.REPEAT and isinstance(first, int) and any(o.array is self.array for o in inside):
            return self._turns(op, first + 1)
        reads = any(o.kind is Kind.CALL or (o.kind is Kind.LOAD and o.array is self.array) for o in inside)
        return False if reads or op.kind is Kind.EXIT else None

    def _turns(self, op: Op, turns: int) -> bool | None:
        body, carried = op.blocks[0], op.args[1:]
        for _ in range(turns):
            self.known.update(zip(body.params, [self.known.get(x, x) for x in carried], strict=True))
            if (verdict := self.follow(body.ops)) is not None:
                return verdict
            carried = body.yields
        self.known.update(zip(op.results, [self.known.get(x, x) for x in carried], strict=True))
        return None


class _Remover(Rewriter):
    def __init__(self, useless: set[Op], arrays: dict[Array, Array]) -> None:
        super().__init__()
        self.useless, self.arrays = useless, arrays

    def visit(self, op: Op) -> None:
        if op not in self.useless:
            super().visit(replace(op, array=self.arrays[op.array]) if op.array in self.arrays else op)
