"""Writes out every turn of the loops that `unroll_plan` picks."""

from collections.abc import Sequence

from chlorophyll.ir import Kind, Op, Operand, Program
from chlorophyll.opt.folder import Folder
from chlorophyll.opt.unroll_plan import plan_unrolling


def unroll(program: Program, words: int) -> Program:
    """Returns the very same program if no loop is worth unrolling within this size."""
    loops = plan_unrolling(program, words)
    return _Unroller(program, loops).rewrite(program) if loops else program


class _Unroller(Folder):
    def __init__(self, program: Program, loops: frozenset[Op]) -> None:
        super().__init__(program)
        self.loops = loops

    def impure(self, op: Op, args: tuple[Operand, ...]) -> Sequence[Operand]:
        if op not in self.loops or op.kind is not Kind.REPEAT or not isinstance(args[0], int):
            return super().impure(op, args)
        carried = args[1:]
        for _ in range(args[0] + 1):
            carried = self.splice(op.blocks[0], carried)
        return carried
