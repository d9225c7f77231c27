"""Compiles cores' programs for the mapper, each distinct one only once."""

from collections.abc import Hashable

from chlorophyll.f18a import CoreCode, compile_core
from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.core import BRISK, THOROUGH, Polish
from chlorophyll.ir import Block, Operand, Value
from chlorophyll.opt.rewriter import count_ops

MANY_CORES = 32


class Assembler:
    def __init__(self, goal: str, polish: Polish | None, draft: bool = False) -> None:
        self.goal, self.polish = "size" if goal == "cores" else "time", polish
        self.is_thorough = polish is not None and not draft
        self.ops = 0  # compiled so far, as a measure of work
        self.known: dict[Hashable, CoreCode] = {}

    def size(self, body: Block, halt_port: str) -> int:
        """If this many words fit a core, so will the finished code."""
        return len(self._compile(body, halt_port, final=False).ram)

    def finish(self, body: Block, halt_port: str, cores: int) -> CoreCode:
        """`cores` is the size of the whole layout."""
        if not self.is_thorough:
            return self._compile(body, halt_port, final=False)  # as it was measured
        return self._compile(body, halt_port, True, BRISK if cores > MANY_CORES else THOROUGH)

    def _compile(self, body: Block, halt_port: str, final: bool, effort: Effort = THOROUGH) -> CoreCode:
        key = _shape(body, {}), halt_port, final, effort
        if key not in self.known:
            self.ops += count_ops(body)
            self.known[key] = compile_core(body, halt_port, self.goal, self.polish, final, effort)
        return self.known[key]


def _shape(block: Block, numbers: dict[Value, str]) -> Hashable:
    """Equal for blocks that differ only in the identity of their values."""

    def named(operands: tuple[Operand, ...]) -> tuple[int | str, ...]:
        return tuple(x if isinstance(x, int) else numbers.setdefault(x, str(len(numbers))) for x in operands)

    params = named(block.params)
    ops = tuple(
        (op.kind, named(op.args), named(op.results), op.array, op.test, op.port, op.span)
        + tuple(_shape(inner, numbers) for inner in op.blocks)
        for op in block.ops
    )
    return params, ops, named(block.yields)
