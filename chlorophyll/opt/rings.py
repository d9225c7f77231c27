"""Turns a circular buffer into a delay line, whose elements can then become values.

If every index into an array moves on by the same step each turn, modulo its size, the indices can
stand still and the elements move instead.
"""

from collections.abc import Sequence

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt.loops import is_laid_out, is_plain, written_arrays
from chlorophyll.opt.needs import ACCESSES
from chlorophyll.opt.promote import MOST_ELEMENTS
from chlorophyll.opt.rewriter import Rewriter
from chlorophyll.opt.traces import Trace, trace

ELEMENTS_PER_ACCESS = 3  # a buffer with fewer taps than this is quick enough as it is
ALL_BITS = 64
_KEEP_LOW_BITS = (Kind.COPY, Kind.BOUND, Kind.NOT, Kind.ADD, Kind.SUB, Kind.MUL, Kind.AND, Kind.OR, Kind.XOR)


def straighten_rings(program: Program) -> Program:
    """Returns the very same program if it has no such buffer."""
    written, straightener = written_arrays(program), _Straightener()
    for loop in _outermost_loops(program.main) if not program.functions else []:
        accesses: dict[Array, list[Op]] = {}
        for op in loop.walk():
            if op.array in written and op.array and op.kind in ACCESSES:
                accesses.setdefault(op.array, []).append(op)
        for array, ops in accesses.items():
            small = array.size <= min(MOST_ELEMENTS, ELEMENTS_PER_ACCESS * len(ops))
            if small and is_plain(loop) and _belongs_to(array, loop, program):
                found = trace(loop, array.size + 1, written)
                if step := _step(loop, [op.args[0] for op in ops], found, array.size):
                    straightener.steps.setdefault(loop.blocks[0], {})[array] = step
                    straightener.indices.update((op, found[op.args[0]][0] or 0) for op in ops)
    return straightener.rewrite(program) if straightener.steps else program


def _outermost_loops(block: Block) -> list[Op]:
    """These are entered at most once."""
    loops = []
    for op in block.ops:
        if op.kind is Kind.IF:
            loops += [loop for arm in op.blocks for loop in _outermost_loops(arm)]
        elif op.blocks:
            loops.append(op)
    return loops


def _belongs_to(array: Array, loop: Op, program: Program) -> bool:
    """Whether the array is untouched after the loop, and has only constant indices before it."""
    ops, inside = list(program.walk()), set(loop.walk())
    start = ops.index(loop)
    return not is_laid_out(array) and all(
        op.kind is not Kind.RESET
        if op in inside
        else i < start and all(isinstance(x, int) for x in op.args[:1])
        for i, op in enumerate(ops)
        if op.array is array and op.kind is not Kind.BOUND
    )


def _step(loop: Op, indices: list[Operand], found: Trace, size: int) -> int:
    """What every index gains on every turn, or else 0."""
    if not all(index in found for index in indices):
        return 0
    steps: set[int] = set()
    for index in indices:
        numbers = [x for x in found[index] if x is not None and 0 <= x < size]
        if len(numbers) <= size:
            return 0
        steps.update((after - before) % size for before, after in zip(numbers, numbers[1:], strict=False))
    return steps.pop() if len(steps) == 1 and _comes_round(loop.blocks[0], indices, found) else 0


def _comes_round(body: Block, indices: list[Operand], found: Trace) -> bool:
    """Whether the carried bits that the indices depend on are the same on the last turn as on the first."""
    sources: dict[Operand, Op] = {result: op for op in body.walk() for result in op.results}
    following: dict[Operand, Operand] = dict(zip(body.params, body.yields, strict=True))
    needed: dict[Operand, int] = {}
    waiting = [(index, ALL_BITS) for index in indices]
    while waiting:
        x, bits = waiting.pop()
        if isinstance(x, int) or needed.get(x, 0) >= bits:
            continue
        needed[x] = bits
        if x in following:
            first, last = found[x][0], found[x][-1]
            if first is None or last is None or (first - last) % (1 << bits):
                return False
            waiting.append((following[x], bits))
        else:
            waiting += _demands(sources[x], x, bits)
    return True


def _demands(op: Op, result: Value, bits: int) -> list[tuple[Operand, int]]:
    if op.kind is Kind.AND and isinstance(mask := op.args[1], int) and mask >= 0:
        return [(op.args[0], min(bits, mask.bit_length()))]
    ways = [arm.yields[op.results.index(result)] for arm in op.blocks]
    return [(x, bits if op.kind in _KEEP_LOW_BITS else ALL_BITS) for x in (*op.args, *ways)]


class _Straightener(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.steps: dict[Block, dict[Array, int]] = {}  # by loop body
        self.indices: dict[Op, int] = {}

    def visit(self, op: Op) -> None:
        if op in self.indices:
            self.bind(op.results, self.append(op, [self.indices[op], *self.operands(op.args[1:])]))
        else:
            super().visit(op)

    def splice(self, block: Block, args: Sequence[Operand]) -> tuple[Operand, ...]:
        yields = super().splice(block, args)
        for array, step in self.steps.get(block, {}).items():
            elements = [self.value(Kind.LOAD, i, type=array.type, array=array) for i in range(array.size)]
            for i in range(array.size):
                self.emit(Kind.STORE, [i, elements[(i + step) % array.size]], array=array)
        return yields
