"""Interchanges or tiles two nested loops, so that an element which is updated can stay in a value.

    for k: for j: c[j] += ...      becomes      for tile: for k: for j in tile: c[j] += ...

With tiles of one turn that is an interchange. Wider tiles keep several elements in hand at once.
"""

from chlorophyll.ir import WORD, Kind, Op, Operand, Program, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.counters import counters
from chlorophyll.opt.loops import is_plain, turns_of
from chlorophyll.opt.needs import ACCESSES, is_fixed
from chlorophyll.opt.rewriter import Rewriter, uses
from chlorophyll.opt.subscripts import Subscripts

_MOVABLE = {*PURE, *ACCESSES, Kind.IF, Kind.REPEAT}


def tile_loops(program: Program, width: int) -> Program:
    """Returns the very same program if no nest would gain, or `width` is 0."""
    nests = {op: inner for op in program.main.walk() if width and (inner := _inner_loop(op, width))}
    if nests:
        subscripts = Subscripts(program)
        nests = {
            outer: inner
            for outer, inner in nests.items()
            if _gains(outer, inner, subscripts) and _may_swap(outer, inner, subscripts)
        }
    return _Tiler(nests, width).rewrite(program) if nests else program


def _inner_loop(outer: Op, width: int) -> Op | None:
    """The one loop inside, if both only count and all else in the outer one can be done again."""
    loops = [op for op in outer.walk() if op.kind is Kind.REPEAT] if is_fixed(outer) else []
    if len(loops) != 2 or loops[1] not in outer.blocks[0].ops or not is_fixed(inner := loops[1]):
        return None
    if turns_of(inner) % width or turns_of(inner) == width or not is_plain(outer):
        return None
    if outer.span.keep or inner.span.keep:
        return None
    stored = {op.array for op in inner.walk() if op.kind is Kind.STORE}
    around = [op for op in outer.blocks[0].ops if op is not inner]
    repeatable = all(op.kind in PURE or (op.kind is Kind.LOAD and op.array not in stored) for op in around)
    counting = all(counters(it.blocks[0]).keys() == set(it.blocks[0].params) for it in loops)
    closed = set(inner.results).isdisjoint(uses(outer.blocks[0]))
    return (
        inner
        if repeatable and counting and closed and all(op.kind in _MOVABLE for op in inner.walk())
        else None
    )


def _gains(outer: Op, inner: Op, subscripts: Subscripts) -> bool:
    stores = [subscripts[op.args[0]].factors for op in inner.walk() if op.kind is Kind.STORE]
    return bool(stores) and all(inner in factors and outer not in factors for factors in stores)


def _may_swap(outer: Op, inner: Op, subscripts: Subscripts) -> bool:
    from chlorophyll.opt.dependence import may_conflict  # loads Z3

    return not may_conflict(
        outer, outer, lambda a, b: (a(outer) < b(outer)) & (a(inner) > b(inner)), subscripts
    )


class _Tiler(Rewriter):
    def __init__(self, nests: dict[Op, Op], width: int) -> None:
        super().__init__()
        self.nests, self.width = nests, width
        self.first_turns: dict[Op, Value] = {}  # of the current tile, by inner loop

    def visit(self, op: Op) -> None:
        if op in self.nests:
            self.repeat(
                turns_of(self.nests[op]) // self.width - 1, [0], lambda first: self.tile(op, first), [WORD]
            )
            self.bind(op.results, self.counters_at(op, turns_of(op)).values())
        elif op in self.first_turns:
            body = op.blocks[0]
            starts = list(self.counters_at(op, self.first_turns[op]).values())
            if self.width == 1:
                self.splice(body, starts)
            else:
                self.append(op, (self.width - 1, *starts), (self.copy(body),))
        else:
            super().visit(op)

    def tile(self, outer: Op, first: Value) -> list[Operand]:
        self.first_turns[self.nests[outer]] = first
        super().visit(outer)
        return [self.value(Kind.ADD, first, self.width)]
