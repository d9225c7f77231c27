"""Cuts the body of a loop in two, and gives each half a loop of its own.

The second half computes again what depends only on the turn. Any other value that it needs from the first
is saved in an array with an element for each turn.
"""

from functools import partial

from chlorophyll.ir import PIN_KINDS, UNSIGNED_WORD, Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.counters import counters
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.rewriter import is_harmless, uses
from chlorophyll.source import Keep, Span
from chlorophyll.tune.steps.dependence import Code, check_order
from chlorophyll.tune.steps.editor import Carried, Editor, derived, edit, turn_like
from chlorophyll.tune.steps.nests import carried, require_counted
from chlorophyll.tune.steps.step import Refusal

MOST_SAVED = 4096  # turns; the whole chip has about twice as many words
_STATEMENTS = frozenset({Kind.STORE, Kind.OUT, Kind.LOOP, Kind.REPEAT, Kind.CALL, *PIN_KINDS})


def cuts(loop: Op) -> list[int]:
    """The place after each statement that leaves something for a second loop to do."""
    body = loop.blocks[0]
    ends = [n + 1 for n, op in enumerate(body.ops) if any(it.kind in _STATEMENTS for it in op.walk())]
    totals = {x for param, x in zip(body.params, body.yields, strict=True) if param not in counters(body)}
    goes_on = ends and any(not totals.isdisjoint(op.results) for op in body.ops[ends[-1] :])
    return ends if goes_on else ends[:-1]


def fission(program: Program, loop: Op, after: int) -> Program:
    require_counted(loop)
    if after > len(places := cuts(loop)):
        hint = "a statement here is a store, an `out()`, a loop, or an `if` that holds one of those"
        raise Refusal(f"its body has nothing to do after statement {after}", hint=hint)
    most_turns = analyse(program).at(loop, loop.args[0]).wrap(UNSIGNED_WORD).high + 1
    halves = _Halves(loop, places[after - 1], most_turns)
    check_order(program, Code(halves.tail, [loop]), Code(halves.head, [loop]), lambda a, b: a[0] < b[0])
    program = remove_dead_code(edit(program, loop, halves.emit), keep_faults=True)
    if most_turns > MOST_SAVED and not set(program.arrays()).isdisjoint(halves.saved.values()):
        message = (
            f"values would have to be saved for up to {most_turns:,} turns, and the limit is {MOST_SAVED:,}"
        )
        raise Refusal(message, hint="`tile` the loop first, or `assume` a bound on its count")
    return program


class _Halves:
    def __init__(self, loop: Op, cut: int, most_turns: int) -> None:
        self.loop, body = loop, loop.blocks[0]
        self.head, self.tail = body.ops[:cut], body.ops[cut:]
        self.starts = dict(zip(body.params, loop.args[1:], strict=True))
        self.following = {
            p: x for p, x in zip(body.params, body.yields, strict=True) if p not in counters(body)
        }
        self.early: set[Operand] = (
            set()
        )  # what the first loop must have, of parameters and the tail's results
        for x in uses(Block(ops=self.head)):
            if isinstance(x, Value) and x in self.following:
                self._need(x, x)
        self.late = [param for param in self.following if param not in self.early]
        self.again, own = self._repeated_ops()
        wanted = set(uses(Block((), self.tail, tuple(self.following[param] for param in self.late))))
        span = Span(loop.span.file, loop.span.line, loop.span.column, loop.span.text)
        self.saved = {
            x: Array(f"{x.name or 'value'}_by_turn", x.type, most_turns, span=span)
            for x in own
            if x in wanted
        }

    def _need(self, x: Operand, param: Value) -> None:
        """The first loop cannot carry `param` without `x`."""
        if isinstance(x, int) or x in self.early:
            return
        self.early.add(x)
        if x in self.following:
            self._need(self.following[x], x)
        elif source := next((op for op in self.tail if x in op.results), None):
            if not is_harmless(source):
                raise Refusal(carried(self.loop, param).message, hint="that leads back across the cut")
            for arg in source.args:
                self._need(arg, param)

    def _repeated_ops(self) -> tuple[list[Op], list[Value]]:
        """The ops of the head that depend only on the turn, and the values that do not."""
        again, own = [], dict.fromkeys(param for param in self.following if param in self.early)
        for op in self.head:
            if op.kind in PURE and own.keys().isdisjoint(op.args):
                again.append(op)
            else:
                own.update(dict.fromkeys(op.results))
        return again, list(own)

    def emit(self, editor: Editor) -> Carried:
        loop, ends = self.loop, dict[Value, Operand]()
        early = [param for param in self.following if param in self.early]
        for suffix, params, half in ((".part1", early, self._first), (".part2", self.late, self._second)):
            starts = {param: editor.operand(self.starts[param]) for param in params}
            span, course = derived(loop.span, suffix, Keep.ORDER), (0, editor.last_turn(loop), 1)
            ends |= editor.counting(span, turn_like(loop), course, starts, partial(half, editor))
        return editor.results_of(loop, ends)

    def _first(self, editor: Editor, turn: Value, values: dict[Value, Operand]) -> Carried:
        editor.renamed.update(editor.counters_at(self.loop, turn) | values)
        borrowed = [op for op in self.tail if not self.early.isdisjoint(op.results)]
        yields = editor.splice(
            Block((), (*self.head, *borrowed), tuple(self.following[p] for p in values)), ()
        )
        for x, array in self.saved.items():
            editor.emit(Kind.STORE, [turn, editor.operand(x)], array=array)
        return yields

    def _second(self, editor: Editor, turn: Value, values: dict[Value, Operand]) -> Carried:
        editor.renamed.update(editor.counters_at(self.loop, turn) | values)
        for x, array in self.saved.items():
            editor.renamed[x] = editor.value(Kind.LOAD, turn, type=x.type, array=array)
        return editor.splice(
            Block((), (*self.again, *self.tail), tuple(self.following[p] for p in values)), ()
        )
