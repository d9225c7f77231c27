"""Interchange and tiling: the turns of a perfect nest are visited in a new order.

New loops count turns. The innermost one works out the old loops' counters from those, repeats the ops
that stood between the old loops, and runs the old body.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from chlorophyll.ir import BOOL, UNSIGNED_WORD, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.opt.loops import turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.question import Turns, precedes
from chlorophyll.opt.rewriter import count_ops, uses
from chlorophyll.source import Keep, Span
from chlorophyll.tune.steps.dependence import Code, check_order
from chlorophyll.tune.steps.editor import Carried, Editor, derived, edit, turn_like
from chlorophyll.tune.steps.nests import Guard, Nest, find_nest
from chlorophyll.tune.steps.step import Refusal, check_size

Totals = dict[Value, Operand]
Stretch = tuple[Operand, Operand]  # of an old loop: a first turn, and how many more follow


def interchange(program: Program, loop: Op, order: tuple[str, ...]) -> Program:
    nest = find_nest(loop, len(order) or 2)
    names = [each.span.label for each in nest.loops]
    if order and sorted(order) != sorted(names):
        raise Refusal(f"the order must name each of {', '.join(f'`{name}`' for name in names)} once")
    depths = [names.index(name) for name in order] or [1, 0]
    _check(program, nest, lambda turns: [turns[depth] for depth in depths])
    return edit(program, loop, lambda editor: _Visitor(editor, nest).interchanged(depths))


def tile(program: Program, loop: Op, sizes: tuple[int, ...]) -> Program:
    if not sizes:
        raise Refusal("no sizes are given")
    nest = find_nest(loop, len(sizes))
    uneven = [is_fixed(it) and turns_of(it) % size > 0 for it, size in zip(nest.loops, sizes, strict=True)]
    check_size(count_ops(loop.blocks[0]) << sum(uneven))
    if len(sizes) > 1:  # the tiles of one loop keep its order
        _check(program, nest, lambda turns: [*(t / n for t, n in zip(turns, sizes, strict=True)), *turns])
    return edit(program, loop, lambda editor: _Visitor(editor, nest).tiled(sizes))


def _check(program: Program, nest: Nest, time: Callable[[Turns], Turns]) -> None:
    """`time` gives what the new loops count, from the outermost in."""
    code = Code(nest.loops[0].blocks[0].ops, nest.loops)
    check_order(program, code, code, lambda a, b: precedes(a, b) & precedes(time(b), time(a)))


class _Visitor:
    def __init__(self, editor: Editor, nest: Nest) -> None:
        self.editor, self.nest, self.loops = editor, nest, nest.loops
        self.lasts: list[Operand] = []  # the last turn of each old loop

    def interchanged(self, depths: list[int]) -> Carried:
        return self._all(lambda totals: self._points(depths, [(0, x) for x in self.lasts], "", {}, totals))

    def tiled(self, sizes: Sequence[int]) -> Carried:
        return self._all(partial(self._tiles, sizes, [], ".inner"))

    def _all(self, loops: Callable[[Totals], Totals]) -> Carried:
        outer = self.loops[0]
        starts = dict(zip(outer.blocks[0].params, self.editor.operands(outer.args[1:]), strict=True))
        way = [item for level in self.nest.levels for item in level.way]
        ends = self._enter(way, loops, {param: starts[param] for param in self.nest.totals})
        return self.editor.results_of(outer, dict(zip(self.nest.totals, ends, strict=True)))

    def _enter(self, way: list[Op | Guard], loops: Callable[[Totals], Totals], totals: Totals) -> Carried:
        """Does once, ahead of all the loops, what decides their counts."""
        editor = self.editor
        for place, item in enumerate(way):
            if isinstance(item, Guard):
                rest = partial(self._enter, way[place + 1 :], loops, totals)
                types = [param.type for param in totals]
                return editor.branch(
                    item.test, editor.operand(item.x), rest, lambda: [*totals.values()], types
                )
            if self.nest.varying.isdisjoint(uses(Block(ops=(item,)))):
                editor.splice(Block(ops=(item,)), ())
        self.lasts = [editor.last_turn(loop) for loop in self.loops]
        return [*loops(totals).values()]

    def _span(self, depth: int, suffix: str) -> Span:
        """What was asked of the whole nest still holds, whichever loop is now outermost."""
        span = derived(self.loops[depth].span, suffix, Keep.ORDER)
        return replace(span, offload=span.offload or self.loops[0].span.offload)

    def _tiles(self, sizes: Sequence[int], tile: list[Stretch], suffix: str, totals: Totals) -> Totals:
        """The loops over tiles. Where a size does not divide a constant count, a smaller tile follows."""
        depth, editor = len(tile), self.editor
        if depth == len(sizes):
            return self._points(list(range(depth)), tile, suffix, {}, totals)
        size, last = sizes[depth], self.lasts[depth]
        if isinstance(last, int):
            size = min(size, last + 1)
        last_tile = (
            (last + 1) // size - 1
            if isinstance(last, int)
            else editor.value(Kind.DIV, last, size, type=UNSIGNED_WORD)
        )

        def one_tile(first: Value, inner: Totals) -> Carried:
            more = size - 1 if isinstance(last, int) else self._at_most(last, first, size - 1)
            return [*self._tiles(sizes, [*tile, (first, more)], suffix, inner).values()]

        span, turn = self._span(depth, ".outer"), turn_like(self.loops[depth])
        totals = editor.counting(span, turn, (0, last_tile, size), totals, one_tile)
        if isinstance(last, int) and (rest := (last + 1) % size):
            totals = self._tiles(sizes, [*tile, (last + 1 - rest, rest - 1)], ".rest", totals)
        return totals

    def _at_most(self, last: Value, first: Value, most: int) -> Value:
        editor = self.editor
        left = editor.value(Kind.SUB, last, first, type=UNSIGNED_WORD)
        is_short = editor.value(Kind.LT, left, most, type=BOOL)
        return editor.branch(Test.NONZERO, is_short, lambda: [left], lambda: [most], [UNSIGNED_WORD])[0]

    def _points(
        self, depths: list[int], tile: list[Stretch], suffix: str, turns: dict[int, Value], totals: Totals
    ) -> Totals:
        """The loops over the turns of one tile, in this order. `turns` has those of the loops made so far."""
        if not depths:
            return self._body(turns, totals)
        depth, *deeper = depths

        def one_turn(turn: Value, inner: Totals) -> Carried:
            return [*self._points(deeper, tile, suffix, turns | {depth: turn}, inner).values()]

        span, turn = self._span(depth, suffix), turn_like(self.loops[depth])
        return self.editor.counting(span, turn, (*tile[depth], 1), totals, one_turn)

    def _body(self, turns: dict[int, Value], totals: Totals) -> Totals:
        editor, body = self.editor, self.loops[-1].blocks[0]
        for depth, level in enumerate(self.nest.levels):
            editor.splice(Block(ops=tuple(op for op in level.way if isinstance(op, Op))), ())
            starts = zip(level.loop.blocks[0].params, level.loop.args[1:], strict=True)
            passed = {param: editor.operand(start) for param, start in starts}
            counted = editor.counters_at(level.loop, turns[depth])
            editor.renamed.update(passed | counted)
        editor.bind(self.nest.totals.values(), totals.values())
        yields = dict(zip(body.params, editor.splice(body, editor.operands(body.params)), strict=True))
        return {
            outer: editor.value(Kind.COPY, yields[inner], type=outer.type)
            for outer, inner in self.nest.totals.items()
        }
