"""A copy of a program in which chosen ops are made anew, and the pieces that loop steps build with."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Op, Operand, Program, Type, Value
from chlorophyll.opt.loops import turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.rewriter import Rewriter
from chlorophyll.source import Keep, Span

Carried = Sequence[Operand]
COUNT = Type(32, signed=True)  # holds any number of turns, and any small multiple of one


def is_loop(op: Op) -> bool:
    return op.kind in (Kind.LOOP, Kind.REPEAT)


def holds_loop(op: Op) -> bool:
    return any(map(is_loop, op.walk()))


def derived(span: Span, suffix: str = "", keep: Keep = Keep.NOTHING) -> Span:
    """The span of a loop that a step makes from another."""
    return replace(span, label=span.label + suffix, keep=span.keep | keep)


def edit(program: Program, op: Op, make: Callable[["Editor"], Carried]) -> Program:
    """`make` emits what stands for the op, and returns its results."""
    editor = Editor()
    editor.edits[op] = make
    return editor.rewrite(program)


def with_span(program: Program, op: Op, span: Span) -> Program:
    editor = Editor()
    editor.spans[op] = span
    return editor.rewrite(program)


class Editor(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.edits: dict[Op, Callable[[Editor], Carried]] = {}
        self.spans: dict[Op, Span] = {}  # that ops get in place of their own
        self.suffix = ""  # for the name of each loop that is copied

    def visit(self, op: Op) -> None:
        if op in self.edits:
            self.bind(op.results, self.edits[op](self))
        elif op in self.spans:
            super().visit(replace(op, span=self.spans[op]))
        elif self.suffix and is_loop(op):
            super().visit(replace(op, span=derived(op.span, self.suffix)))
        else:
            super().visit(op)

    def last_turn(self, loop: Op) -> Operand:
        """Of a REPEAT, counting from 0."""
        if is_fixed(loop):
            return turns_of(loop) - 1
        return self.value(Kind.COPY, self.operand(loop.args[0]), type=UNSIGNED_WORD)

    def results_of(self, loop: Op, others: dict[Value, Operand]) -> Carried:
        """The results of a REPEAT, given the last values of the parameters that are not counters."""
        ends = self.counters_at(loop, self.value(Kind.ADD, self.last_turn(loop), 1, type=COUNT)) | others
        return [ends[param] for param in loop.blocks[0].params]

    def counting(
        self,
        span: Span,
        turn: Value,
        course: tuple[Operand, Operand, int],
        carried: dict[Value, Operand],
        body: Callable[[Value, dict[Value, Operand]], Carried],
    ) -> dict[Value, Operand]:
        """A loop with a counter like `turn`, whose `course` is its start, its last turn and its step.

        `body` is given the counter and the carried values, and returns the next ones in the same order.
        """
        first, last, step = course

        def one_turn(counter: Value, *values: Operand) -> Carried:
            following = body(counter, dict(zip(carried, values, strict=True)))
            self.span = span
            return [self.value(Kind.ADD, counter, step, type=turn.type), *following]

        self.span = span
        types = [turn.type, *(param.type for param in carried)]
        _, *ends = self.repeat(last, [first, *carried.values()], one_turn, types)
        return dict(zip(carried, ends, strict=True))


def turn_like(loop: Op) -> Value:
    """A value that can count the turns of a REPEAT."""
    return Value(WORD if is_fixed(loop) and turns_of(loop) <= WORD.high else UNSIGNED_WORD)
