"""Refuses work that stands after an endless loop. In 2016 it ran all the same, on other nodes."""

from collections.abc import Iterable

from chlorophyll.ir import PIN_KINDS, Block, Kind, Op, Program
from chlorophyll.source import CompileError, Span

_WORK = frozenset({Kind.IN, Kind.OUT, Kind.CALL, *PIN_KINDS})


def refuse_work(ops: Iterable[Op], loop: Span) -> None:
    for op in Block(ops=tuple(ops)).walk():
        if op.kind in _WORK:
            hint = "a program runs in order, on however many cores; do both jobs in one loop"
            raise CompileError(f"this never runs, because the loop at {loop} never ends", op.span, hint)


def check_calls(program: Program) -> None:
    """Finds the work after calls that never return."""
    loops: dict[str, Span | None] = {}

    def endless_loop(block: Block) -> Span | None:
        for index, op in enumerate(block.ops):
            inner = [endless_loop(each) for each in op.blocks]
            if op.callee and op.callee not in loops:
                loops[op.callee] = endless_loop(program.functions[op.callee])
            loop = inner[0] if op.kind is Kind.IF and all(inner) else loops.get(op.callee)
            if loop := op.span if op.is_endless else loop:
                refuse_work(block.ops[index + 1 :], loop)
                return loop
        return None

    endless_loop(program.main)
