"""Gives input that goes straight into a product an array to wait in, so that the tile can read it.

`for k: sum += in() * w[k]` becomes `for k: x[k] = in()` and `for k: sum += x[k] * w[k]`. No output may come
between, since an output never waits for a later input.
"""

from collections.abc import Sequence
from math import prod

from chlorophyll.ir import WORD, Array, Kind, Op, Operand, Program, Value
from chlorophyll.matrix.algebra import RING
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.loops import is_plain
from chlorophyll.opt.subscripts import Indexer, Sum


def buffer_input(program: Program, most_words: int) -> Program:
    """Returns the very same program if there is no such input."""
    survey, nests = Survey(program), list[Op]()
    for op in survey.ops:
        if op.kind is Kind.REPEAT and not any(frame.op in nests for frame in survey.path[op]):
            reads = [it for it in op.walk() if it.kind is Kind.IN]
            if any(_is_multiplied(survey, it.results[0]) for it in reads) and _can_wait(survey, op, reads):
                nests += [op] if sum(_size(survey, op, it) for it in reads) <= most_words else []
    return _Buffering(survey, nests).rewrite(program) if nests else program


def _is_multiplied(survey: Survey, x: Value) -> bool:
    reached = {x}
    for op in survey.ops[survey.position[survey.source[x]] :]:
        if op.kind in RING and not reached.isdisjoint(op.args):
            if op.kind is Kind.MUL:
                return True
            reached.update(op.results)
    return False


def _loops(survey: Survey, nest: Op, read: Op) -> list[Op]:
    return [frame.op for frame in survey.path[read][len(survey.path[nest]) :]]


def _turns(survey: Survey, loop: Op) -> int:
    low, high, _ = survey.ranges.at(loop, loop.args[0])
    return high + 1 if low >= 0 else 1 << WORD.bits


def _size(survey: Survey, nest: Op, read: Op) -> int:
    return prod(_turns(survey, loop) for loop in _loops(survey, nest, read))


def _can_wait(survey: Survey, nest: Op, reads: Sequence[Op]) -> bool:
    inside = survey.inside(nest)
    if not is_plain(nest) or any(op.kind in (Kind.OUT, Kind.LOOP) or op.port for op in inside):
        return False
    loops = [loop for read in reads for loop in _loops(survey, nest, read)]
    return all(op.kind is Kind.REPEAT and survey.source.get(op.args[0]) not in inside for op in loops)


class _Buffering(Indexer):
    def __init__(self, survey: Survey, nests: list[Op]) -> None:
        self.nests, self.places = nests, dict[Op, tuple[Array, Sum]]()
        for nest in nests:
            for read in (op for op in nest.walk() if op.kind is Kind.IN):
                index = Sum({})
                for loop in _loops(survey, nest, read):
                    index = index.times(_turns(survey, loop)).plus(Sum({loop: 1}))
                self.places[read] = Array("input", WORD, _size(survey, nest, read), span=read.span), index
        super().__init__(index for _, index in self.places.values())

    def visit(self, op: Op) -> None:
        if op in self.nests:
            self._read_ahead(op)
        if op in self.places:
            array, index = self.places[op]
            self.bind(op.results, [self.value(Kind.LOAD, self.index(index, array), array=array)])
        else:
            super().visit(op)

    def _read_ahead(self, op: Op) -> None:
        def body(turn: Value) -> list[Operand]:
            self.renamed[self.turns[op]] = turn
            for inner in op.blocks[0].ops:
                self._read_ahead(inner)
            return [self.value(Kind.ADD, turn, 1)]

        if op in self.places:
            array, index = self.places[op]
            self.emit(Kind.STORE, [self.index(index, array), self.value(Kind.IN)], array=array)
        elif op in self.turns:
            self.repeat(self.operand(op.args[0]), [0], body, [WORD])
