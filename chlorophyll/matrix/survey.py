"""The structure of a program, with where each value goes and what it can be."""

from collections import defaultdict
from collections.abc import Container, Iterator

from chlorophyll.ir import Array, Kind, Op, Operand, Program, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.intervals import EXACT
from chlorophyll.opt.promote import ACCESSES
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import exits_of
from chlorophyll.opt.structure import Structure


class Survey(Structure):
    """The program has no functions."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.ranges = analyse(program)
        self.readers: defaultdict[Operand, list[Op | Value]] = defaultdict(list)  # or what it is passed to
        self.accesses: defaultdict[Array, list[Op]] = defaultdict(list)
        for op in self.ops:
            if op.array and op.kind in ACCESSES:
                self.accesses[op.array].append(op)
            own = 0 if op.kind is Kind.LOOP else 1 if op.blocks or op.kind is Kind.EXIT else len(op.args)
            for x in dict.fromkeys(op.args[:own]):
                self.readers[x].append(op)
            for x, target in _passed(op):
                self.readers[x].append(target)

    def is_written(self, array: Array) -> bool:
        return any(op.kind is Kind.STORE for op in self.accesses.get(array, ()))

    def wraps(self, op: Op) -> bool:
        """Whether an arithmetic op's exact result may lie outside its type."""
        args = [self.ranges.at(op, x) for x in op.args]
        exact = self.ranges[op.results[0]] if op.kind is Kind.BOUND else EXACT[op.kind](*args)
        return not exact.fits(op.results[0].type)

    def is_needed(self, value: Value, gone: Container[Op | Value], wanted: Container[Value]) -> bool:
        """Whether the value still reaches an effect, a decision or a wanted value once others are gone."""
        seen, waiting = {value}, [value]
        while waiting:
            if (x := waiting.pop()) in wanted:
                return True
            for reader in self.readers[x]:
                if reader in gone:
                    continue
                if isinstance(reader, Op) and not (reader.results and reader.kind in (*PURE, Kind.LOAD)):
                    return True
                following = reader.results if isinstance(reader, Op) else (reader,)
                waiting += [it for it in following if it not in seen and it not in gone]
                seen.update(following)
        return False


def _passed(op: Op) -> Iterator[tuple[Operand, Value]]:
    """What a control op passes to each of its parameters and results."""
    for block in op.blocks:
        if op.kind is not Kind.IF:
            yield from zip(op.args[op.kind is Kind.REPEAT :], block.params, strict=True)
            yield from zip(block.yields, block.params, strict=True)
        for way in [it.args[1:] for it in exits_of(block)] if op.kind is Kind.LOOP else [block.yields]:
            yield from zip(way, op.results, strict=True)
