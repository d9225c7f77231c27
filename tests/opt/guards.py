"""Makes a program check the claims of the range analysis, and the rules of the IR, as it runs."""

from chlorophyll.ir import Kind, Op, Type
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import Rewriter
from chlorophyll.opt.stack import deep_stack

WIDE = Type(64, signed=True)


@deep_stack()
def guarded(program):
    """The same program, but it fails if a value leaves its range or its type."""
    return _Guard(analyse(program)).rewrite(program)


class _Guard(Rewriter):
    def __init__(self, ranges):
        super().__init__()
        self.ranges = ranges

    def splice(self, block, args):
        self.bind(block.params, args)
        for param in block.params:
            self.guard(param, self.ranges[param])
        return super().splice(block, args)

    def visit(self, op: Op):
        for x in op.args:
            if self.ranges.at(op, x) != self.ranges[x]:
                self.guard(x, self.ranges.at(op, x))
        super().visit(op)
        for result in op.results:
            self.guard(result, self.ranges[result])

    def guard(self, x, range):
        assert isinstance(x, int) or range.fits(x.type)
        self.value(Kind.BOUND, self.operand(x), range.low, range.high, type=WIDE)
        if range.mask != -1:
            stray = self.value(Kind.AND, self.operand(x), ~range.mask, type=WIDE)
            self.value(Kind.BOUND, stray, 0, 0, type=WIDE)
