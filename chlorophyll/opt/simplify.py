"""Folding, flag threading and dead code, until they have little more to give.

Valid on typed and on word-level IR; a word-level program stays word-level.
"""

from chlorophyll.ir import Program
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.flags import thread_flags
from chlorophyll.opt.folder import Folder
from chlorophyll.opt.ranges import Ranges, analyse
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.stack import deep_stack

ROUNDS = 6


@deep_stack()
def simplify(program: Program) -> Program:
    program = tidy(program)
    return remove_dead_code(tidy(program, analyse(program)))


def tidy(program: Program, ranges: Ranges | None = None) -> Program:
    """Simplifies without analysing loops and arrays, and keeps the ops that must fail."""
    for _ in range(ROUNDS):
        size = count_ops(program)
        program = folded = remove_dead_code(Folder(program, ranges).rewrite(program), keep_faults=True)
        ranges = None
        if threaded := thread_flags(folded):
            program = threaded
        elif count_ops(folded) > 0.9 * size - 1:
            break
    return folded
