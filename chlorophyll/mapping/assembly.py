"""Compiles cores' programs for the mapper, each distinct one only once."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing

from chlorophyll.f18a import CoreCode, compile_core
from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.core import BRISK, THOROUGH, Polish
from chlorophyll.f18a.parallel import Job, plan_all
from chlorophyll.ir import Block, Operand, Value
from chlorophyll.mapping.result import quiet_port
from chlorophyll.opt.rewriter import count_ops
from simulator.chip import Chip

MANY_CORES = 32


class Assembler:
    def __init__(self, chip: Chip, goal: str, polish: Polish | None, draft: bool) -> None:
        self.chip, self.goal, self.polish = chip, "size" if goal == "cores" else "time", polish
        self.is_thorough = polish is not None and not draft
        self.ops = 0  # compiled so far, as a measure of work
        self.known: dict[Hashable, CoreCode] = {}

    def sizes(self, bodies: Mapping[int, Block]) -> Iterator[tuple[int, int]]:
        """Each node with its words, as they come. If these fit a core, so will the finished code."""
        return ((node, len(code.ram)) for node, code in self._compile(bodies, None))

    def finish(self, bodies: Mapping[int, Block]) -> dict[int, CoreCode]:
        effort = BRISK if len(bodies) > MANY_CORES else THOROUGH
        return dict(self._compile(bodies, effort if self.is_thorough else None))

    def _compile(self, bodies: Mapping[int, Block], effort: Effort | None) -> Iterator[tuple[int, CoreCode]]:
        """With no `effort`, the code is as quick to make as can be."""
        keys, new = {}, dict[Hashable, Job]()
        for node, body in bodies.items():
            job = Job(body, quiet_port(self.chip, node), self.goal, effort)
            key = keys[node] = _shape(body, {}), job.halt_port, effort
            if key not in self.known:
                new.setdefault(key, job)
        with closing(plan_all(list(new.values()))) as plans:
            for node, key in keys.items():
                if key not in self.known:
                    body, halt_port, goal, _ = new[key]
                    self.ops += count_ops(body)
                    self.known[key] = compile_core(
                        body, halt_port, goal, self.polish, bool(effort), next(plans)
                    )
                yield node, self.known[key]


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
