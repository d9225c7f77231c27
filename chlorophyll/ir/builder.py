"""Collects ops into blocks."""

from collections.abc import Callable, Sequence
from typing import Any

from chlorophyll.ir.nodes import UNSIGNED_WORD, WORD, Block, Kind, Op, Operand, Test, Type, Value
from chlorophyll.source import NOWHERE, Span

Body = Callable[..., Sequence[Operand] | None]  # emits a block's ops and returns its yields


class Builder:
    """Appends to the innermost open block. New ops get the current `span`."""

    def __init__(self, span: Span = NOWHERE) -> None:
        self.span = span
        self.ops: list[Op] = []

    def emit(
        self, kind: Kind, args: Sequence[Operand] = (), types: Sequence[Type] = (), **fields: Any
    ) -> tuple[Value, ...]:
        results = tuple(Value(type) for type in types)
        self.ops.append(Op(kind, tuple(args), results, span=self.span, **fields))
        return results

    def value(self, kind: Kind, *args: Operand, type: Type = WORD, **fields: Any) -> Value:
        """Emits an op with one result."""
        return self.emit(kind, args, [type], **fields)[0]

    def block(self, body: Body, types: Sequence[Type] = ()) -> Block:
        """Calls `body` with fresh parameters of these types, and returns what it emitted."""
        outer, span, self.ops = self.ops, self.span, []
        params = tuple(Value(type) for type in types)
        yields = body(*params) or ()
        block = Block(params, tuple(self.ops), tuple(yields))
        self.ops, self.span = outer, span
        return block

    def branch(
        self, test: Test, x: Operand, then: Body, otherwise: Body, types: Sequence[Type] = ()
    ) -> tuple[Value, ...]:
        return self.emit(Kind.IF, [x], types, blocks=(self.block(then), self.block(otherwise)), test=test)

    def repeat(
        self, last: Operand, starts: Sequence[Operand], body: Body, types: Sequence[Type] = ()
    ) -> tuple[Value, ...]:
        """Runs `body` `last` + 1 times; `types` are those of the carried values."""
        return self.emit(Kind.REPEAT, [last, *starts], types, blocks=(self.block(body, types),))

    def repeat_if_any(
        self, turns: Operand, starts: Sequence[Operand], body: Body, types: Sequence[Type], stride: float = 1
    ) -> tuple[Value, ...]:
        """Runs `body` so many times, which may be none."""

        def run() -> Sequence[Operand]:
            last, block = self.value(Kind.ADD, turns, -1, type=UNSIGNED_WORD), self.block(body, types)
            return self.emit(Kind.REPEAT, [last, *starts], types, blocks=(block,), stride=stride)

        return self.branch(Test.NONZERO, turns, run, lambda: starts, types)

    def loop(
        self, starts: Sequence[Operand], body: Body, types: Sequence[Type] = (), results: Sequence[Type] = ()
    ) -> tuple[Value, ...]:
        """Runs `body` until one of its EXITs gives values of the types `results`."""
        return self.emit(Kind.LOOP, starts, results, blocks=(self.block(body, types),))
