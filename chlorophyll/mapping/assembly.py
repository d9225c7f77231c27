"""Compiles cores' programs for the mapper, each distinct one only once."""

from collections.abc import Hashable

from chlorophyll.f18a import CoreCode, compile_core
from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Block, Operand, Value


class Assembler:
    def __init__(self, goal: str) -> None:
        self.goal = "size" if goal == "cores" else "time"
        self.ops = 0  # compiled so far, as a measure of work
        self.known: dict[Hashable, CoreCode] = {}

    def compile(self, body: Block, halt_port: str, polish: Polish | None = None) -> CoreCode:
        key = _shape(body, {}), halt_port, polish
        if key not in self.known:
            self.ops += sum(1 for _ in body.walk())
            self.known[key] = compile_core(body, halt_port, self.goal, polish)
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
