"""Evaluates ops whose arguments are known, for passes that look ahead without rewriting."""

from chlorophyll.ir import Op, Operand
from chlorophyll.ir.meaning import PURE, evaluate
from chlorophyll.source import CompileError

Known = dict[Operand, Operand]  # a value is known if it maps to a number


def evaluate_known(op: Op, known: Known) -> bool:
    """Records the op's results, or that they are not known. Returns whether they are."""
    numbers = [number for x in op.args if isinstance(number := known.get(x, x), int)]
    if op.kind in PURE and len(numbers) == len(op.args):
        try:
            known.update(zip(op.results, evaluate(op, numbers), strict=True))
            return True
        except CompileError:
            pass
    known.update(zip(op.results, op.results, strict=True))
    return False
