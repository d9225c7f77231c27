"""Regroups the turns of loops with a constant count, keeping their order.

A loop becomes consecutive *pieces*. Each is a loop round several copies of the body, and each copy
may be a loop in turn. That covers index-set splitting, partial unrolling and strip mining. A value
that is the same on all the turns that a copy serves becomes a constant there.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from chlorophyll.ir import Kind, Op, Operand, Program
from chlorophyll.opt.counters import counters
from chlorophyll.opt.loops import turns_of, written_arrays
from chlorophyll.opt.rewriter import Rewriter
from chlorophyll.opt.traces import Trace, trace

Carried = Sequence[Operand]


class Piece(NamedTuple):
    """Stands for outer * copies * inner turns."""

    outer: int
    copies: int = 1
    inner: int = 1

    @property
    def turns(self) -> int:
        return self.outer * self.copies * self.inner


def reshape(program: Program, shapes: dict[Op, list[Piece]]) -> Program:
    """Leaves the folding of the new constants to the caller."""
    written = written_arrays(program)
    return _Reshaper(shapes, {loop: trace(loop, turns_of(loop), written) for loop in shapes}).rewrite(program)


class _Reshaper(Rewriter):
    def __init__(self, shapes: dict[Op, list[Piece]], traces: dict[Op, Trace]) -> None:
        super().__init__()
        self.shapes, self.traces = shapes, traces
        self.constants: dict[Operand, int] = {}  # in the copies being made

    def visit(self, op: Op) -> None:
        if op in self.shapes:
            carried, first = self.operands(op.args[1:]), 0
            for piece in self.shapes[op]:
                turn = partial(self._copies, op, piece, first)
                carried = tuple(self._loop(op, piece.outer, piece.copies * piece.inner, carried, turn))
                first += piece.turns
            self.bind(op.results, carried)
        else:
            super().visit(op)
        self.renamed.update((x, self.constants[x]) for x in op.results if x in self.constants)

    def _loop(
        self, op: Op, turns: int, stride: int, starts: Carried, body: Callable[..., Carried]
    ) -> Carried:
        """Each turn stands for `stride` of the old ones. Counters need not wait for the loop to end."""
        if turns == 1:
            return body(*starts)
        self.span, params, steps = op.span, op.blocks[0].params, counters(op.blocks[0])
        results = self.repeat(turns - 1, starts, body, [param.type for param in params])
        return [
            self.value(Kind.ADD, start, steps[param] * turns * stride, type=param.type)
            if param in steps
            else x
            for param, start, x in zip(params, starts, results, strict=True)
        ]

    def _copies(self, op: Op, piece: Piece, first: int, *starts: Operand) -> Carried:
        carried: Carried = starts
        for copy in range(piece.copies):
            firsts = range(first + copy * piece.inner, first + piece.turns, piece.copies * piece.inner)
            served = [turn + i for turn in firsts for i in range(piece.inner)]
            carried = self._loop(op, piece.inner, 1, carried, partial(self._copy, op, served))
        return carried

    def _copy(self, op: Op, served: list[int], *carried: Operand) -> Carried:
        outer, self.constants = self.constants, dict(self.constants)
        for value, numbers in self.traces[op].items():
            if (number := numbers[served[0]]) is not None and all(numbers[t] == number for t in served):
                self.constants[value] = number
        body = op.blocks[0]
        yields = self.splice(
            body, [self.constants.get(p, x) for p, x in zip(body.params, carried, strict=True)]
        )
        self.constants = outer
        return yields
