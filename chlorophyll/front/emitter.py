"""A builder that folds constants, and reports the errors that are certain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from chlorophyll.front import limits
from chlorophyll.front.errors import too_deep
from chlorophyll.front.of2016.indices import Indices
from chlorophyll.front.problems import PastLimit
from chlorophyll.ir import BOOL, WORD, Block, Builder, Kind, Op, Operand, Type, Value
from chlorophyll.ir.meaning import check_arguments, evaluate
from chlorophyll.source import CompileError, CompileWarning, Place, Span


class Emitter(Builder):
    def __init__(self) -> None:
        self.home: Place | None = None  # of the ops that have no place of their own
        super().__init__()
        self.indices = Indices()
        self.warnings: dict[CompileWarning, None] = {}  # each once, though code may be lowered many times
        self.live = True  # false in code that cannot run, where `1 / 0` is no error
        self.guarded = False  # true in an arm that only some inputs reach
        self.depth = self.work = 0

    @property
    def span(self) -> Span:
        return self._span

    @span.setter
    def span(self, span: Span) -> None:
        self._span = replace(span, place=self.home) if self.home and not span.place else span

    def warn(self, message: str) -> None:
        self.warnings[CompileWarning(message, replace(self.span, place=None))] = None

    def error(self, message: str, hint: str = "") -> CompileError:
        return CompileError(message, self.span, hint)

    def compute(self, kind: Kind, *args: Operand, type: Type = WORD, **fields: Any) -> Operand:
        """Emits a pure op, unless its result is a constant."""
        op = Op(kind, args, (Value(type),), span=self.span, **fields)
        constants = [x for x in args if isinstance(x, int)]
        try:
            if len(constants) == len(args):
                return evaluate(op, constants)[0]
            if kind is not Kind.BOUND and isinstance(args[-1], int):  # a divisor or a count is bad by itself
                check_arguments(op, [0, args[-1]])
        except CompileError:
            if self.live:
                raise
            return 0
        self.ops.append(op)
        self.indices.definitions[op.results[0]] = op
        return op.results[0]

    def wrap(self, x: Operand, type: Type) -> Operand:
        if isinstance(x, int):
            return type.wrap(x)
        if type.low <= x.type.low and x.type.high <= type.high:
            return x
        return self.value(Kind.COPY, x, type=type)

    def truth(self, x: Operand) -> Operand:
        """1 if `x` is not zero, else 0."""
        return x if isinstance(x, Value) and x.type == BOOL else self.compute(Kind.NE, x, 0, type=BOOL)

    def choose(self, condition: Operand, arms: list[tuple[list[Op], Operand]], type: Type | None) -> Operand:
        """Runs the first arm's ops if the condition holds, else the second's, and gives that arm's value."""
        if isinstance(condition, int):
            ops, operand = arms[not condition]
            self.ops += ops
            return operand
        blocks = tuple(Block((), tuple(ops), (operand,) if type else ()) for ops, operand in arms)
        results = self.emit(Kind.IF, [condition], [type] if type else [], blocks=blocks)
        return results[0] if type else 0

    def take(self) -> list[Op]:
        """Removes and returns what has been emitted."""
        ops, self.ops = self.ops, []
        return ops

    @contextmanager
    def aside(self) -> Iterator[list[Op]]:
        """Collects ops in a list of their own."""
        outer, self.ops = self.ops, []
        yield self.ops
        self.ops = outer

    @contextmanager
    def arm(self, condition: Operand, taken_if: bool = True) -> Iterator[None]:
        """Marks code that runs only if the truth of `condition` is `taken_if`."""
        before = self.live, self.guarded
        if isinstance(condition, int):
            self.live &= bool(condition) == taken_if
        else:
            self.guarded = True
        yield
        self.live, self.guarded = before

    def descend(self, span: Span) -> None:
        """Counts a level of nesting, which the caller takes off `depth` again."""
        self.depth += 1
        if self.depth > limits.NESTING:
            raise too_deep(span)
        self.charge(1, span)

    def charge(self, operations: int, span: Span) -> None:
        self.work += operations
        if self.work > limits.OPERATIONS:
            message = f"the program passes the limit of {limits.OPERATIONS:,} operations here"
            hint = "each macro use, module instance and copy of a function counts; use loops instead"
            raise PastLimit(message, span, hint)
