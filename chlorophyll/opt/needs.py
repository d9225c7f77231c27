"""Foresees what unrolling would make constant.

A value's *need* is the set of loops whose unrolling makes it a constant, or None if no set does. An
array's need is that of all its indices: once it is met, the array folds away or becomes values.
"""

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.promote import MOST_ELEMENTS, delay_lines

Loops = frozenset[Op]
Need = Loops | None
NOTHING: Loops = frozenset()

ROUNDS = 16  # a longer chain of carried values is foreseen too hopefully, which can cost only words
LARGEST_NEED = 12  # of a carried value; beyond that it counts as never constant
ACCESSES = (Kind.LOAD, Kind.STORE)


def is_fixed(op: Op) -> bool:
    """Whether the op is a loop with a constant count."""
    return op.kind is Kind.REPEAT and isinstance(op.args[0], int)


def is_met(need: Need, chosen: Loops) -> bool:
    return need is not None and need <= chosen


def _union(*needs: Need) -> Need:
    return None if None in needs else NOTHING.union(*filter(None, needs))


class Needs:
    def __init__(self, program: Program) -> None:
        self.written = {op.array for op in program.walk() if op.kind is Kind.STORE}
        self.values: dict[Operand, Need] = {}
        self.arrays: dict[Array, Need] = {}
        self.settled = False
        for _ in range(ROUNDS):
            self.settled = True
            for body in (program.main, *program.functions.values()):
                self._block(body)
            if self.settled:
                break
        lines = delay_lines(program)
        for op in program.walk():
            if op.array and op.kind in ACCESSES:
                stays = op.array in self.written and op.array.size > MOST_ELEMENTS and op.array not in lines
                before = self.arrays.get(op.array, None if stays else NOTHING)
                self.arrays[op.array] = _union(before, self.of(op.args[0]))

    def of(self, *operands: Operand) -> Need:
        return _union(*(self.values.get(x) for x in operands if not isinstance(x, int)))

    def _block(self, block: Block) -> None:
        for op in block.ops:
            if is_fixed(op):
                self._loop(op)
                continue
            for inner in op.blocks:
                self._block(inner)
            if op.kind in PURE or (op.kind is Kind.LOAD and op.array not in self.written):
                self.values.update(dict.fromkeys(op.results, self.of(*op.args)))
            elif op.kind is Kind.IF:
                for result, *ways in zip(op.results, *(arm.yields for arm in op.blocks), strict=True):
                    self.values[result] = self.of(op.args[0], *ways)

    def _loop(self, op: Op) -> None:
        body, itself = op.blocks[0], frozenset([op])
        for param, start in zip(body.params, op.args[1:], strict=True):
            self.values[param] = _union(self.values.get(param, itself), self.of(start))
        self._block(body)
        for param, following, result in zip(body.params, body.yields, op.results, strict=True):
            need = self.of(param, following)
            need = None if need and len(need) > LARGEST_NEED else need
            self.settled &= need == self.values[param]
            self.values[param] = self.values[result] = need
