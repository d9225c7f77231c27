"""Where each op of a program lies, and where each value comes from."""

from typing import NamedTuple

from chlorophyll.ir import Block, Op, Operand, Program, Test


class Frame(NamedTuple):
    """One block around an op."""

    op: Op
    arm: int

    @property
    def test(self) -> Test:
        """That an IF's argument passes on the way to this arm."""
        return self.op.test.opposite if self.arm else self.op.test


class Structure:
    def __init__(self, program: Program) -> None:
        self.ops: list[Op] = []  # each before the ops inside it
        self.position: dict[Op, int] = {}
        self.end: dict[Op, int] = {}  # the position after all that is inside
        self.path: dict[Op, tuple[Frame, ...]] = {}  # within its function, from the outermost in
        self.source: dict[Operand, Op] = {}  # of results, and of parameters other than a function's
        for body in (program.main, *program.functions.values()):
            self._block(body, ())

    def _block(self, block: Block, path: tuple[Frame, ...]) -> None:
        for op in block.ops:
            self.position[op], self.path[op] = len(self.ops), path
            self.ops.append(op)
            self.source.update(dict.fromkeys(op.results, op))
            for arm, inner in enumerate(op.blocks):
                self.source.update(dict.fromkeys(inner.params, op))
                self._block(inner, (*path, Frame(op, arm)))
            self.end[op] = len(self.ops)

    def inside(self, op: Op) -> list[Op]:
        """The op, and all that it holds."""
        return self.ops[self.position[op] : self.end[op]]
