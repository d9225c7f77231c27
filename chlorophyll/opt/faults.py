"""Reports the run-time errors that every run with enough input would meet."""

from collections.abc import Sequence

from chlorophyll.ir import Block, Kind, Op, Operand, Program
from chlorophyll.ir.meaning import FALLIBLE, PURE, check_arguments
from chlorophyll.opt.constants import Known, evaluate_known
from chlorophyll.opt.counters import counters
from chlorophyll.source import CompileError


def failing_form(op: Op, args: Sequence[Operand]) -> list[int] | None:
    """Constant arguments with which the op fails just as it must with these, if it must."""
    if not isinstance(args[0 if op.kind is Kind.BOUND else -1], int):
        return None
    numbers = [x if isinstance(x, int) else 0 for x in args]
    try:
        check_arguments(op, numbers)
    except CompileError:
        return numbers
    return None


def must_fail(op: Op) -> bool:
    return op.kind in FALLIBLE and failing_form(op, op.args) is not None


def report_faults(program: Program) -> None:
    """Follows the first turn of every loop, and then the last turn of counted ones."""
    _follow(program.main, {}, last_turns=False)
    _follow(program.main, {}, last_turns=True)


def _follow(block: Block, known: Known, last_turns: bool) -> bool:
    """Returns whether every run that enters the block gets to its end."""
    for op in block.ops:
        args = [known.get(x, x) for x in op.args]
        if op.kind in FALLIBLE and (failing := failing_form(op, args)):
            check_arguments(op, failing)
        if op.kind in PURE:
            evaluate_known(op, known)
        elif op.kind is Kind.IF and isinstance(args[0], int):
            if not _follow(op.blocks[not op.test.passes(args[0])], known, last_turns):
                return False
        elif op.kind in (Kind.LOOP, Kind.REPEAT):
            if not _follow_loop(op, args, known, last_turns):
                return False
        elif op.kind is Kind.EXIT:
            if not isinstance(args[0], int) or op.test.passes(args[0]):
                return False
        elif op.kind is Kind.CALL or not all(map(_always_ends, op.blocks)):
            return False
    return True


def _follow_loop(op: Op, args: list[Operand], known: Known, last_turns: bool) -> bool:
    body, counted = op.blocks[0], op.kind is Kind.REPEAT
    ends = counted and _always_ends(body)
    starts = {p: x for p, x in zip(body.params, args[counted:], strict=True) if isinstance(x, int)}
    if last_turns and ends and isinstance(last := args[0], int):
        steps = counters(body)
        starts = {p: p.type.wrap(x + last * steps[p]) for p, x in starts.items() if p in steps}
    known.update(starts.items())
    _follow(body, known, last_turns)
    return ends


def _always_ends(block: Block) -> bool:
    return not any(op.kind in (Kind.LOOP, Kind.CALL) for op in block.walk())
