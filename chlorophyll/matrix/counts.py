"""Makes the counts of loops such as `for (i = start; i < start + 8; i++)` the constants that they are."""

from chlorophyll.ir import Kind, Op, Program
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.rewriter import Rewriter, rebuilt
from chlorophyll.opt.simplify import tidy


def settle_counts(program: Program) -> Program:
    """And drops the tests that such a loop is entered. Returns the very same program if there is none."""
    if all(isinstance(op.args[0], int) for op in program.walk() if op.kind is Kind.REPEAT):
        return program
    algebra = Algebra(Survey(program))
    settled = {
        op: number for op in algebra.survey.ops if (number := _first_argument(algebra, op)) is not None
    }
    return tidy(_Settler(settled).rewrite(program)) if settled else program


def _first_argument(algebra: Algebra, op: Op) -> int | None:
    if op.kind not in (Kind.REPEAT, Kind.IF) or isinstance(op.args[0], int):
        return None
    if op.kind is Kind.REPEAT:
        return algebra.dim(op).last.number
    margins = algebra.margins(op.test, op.args[0])
    if margins is None or any(it.number is None or it.number < 0 for it in margins):
        return None
    return next(number for number in (1, 0, -1) if op.test.passes(number))


class _Settler(Rewriter):
    def __init__(self, settled: dict[Op, int]) -> None:
        super().__init__()
        self.settled = settled

    def visit(self, op: Op) -> None:
        if op in self.settled:
            op = rebuilt(op, (self.settled[op], *op.args[1:]), op.results, op.blocks)
        super().visit(op)
