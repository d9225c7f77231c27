"""Keeps in values the array elements that a counted loop would load again on a later turn.

An element whose index is the same on every turn is loaded before the loop, and stored after it. An
element that the last turn or two have touched is carried over, so that a sliding window loads only
its leading edge. An array is left alone unless all its stores in the loop move in step with the load.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Op, Program, Value
from chlorophyll.opt.loops import is_plain, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.rewriter import copies, defined_in, fresh, rebuilt
from chlorophyll.opt.subscripts import Indexer, Subscripts, Sum

FARTHEST = 2  # turns for which an element is carried
MOST_KEPT = 16  # values, for one loop


def reuse_elements(program: Program) -> Program:
    """Returns the very same program if no load is saved."""
    loops = [op for op in program.walk() if op.kind is Kind.REPEAT and _is_candidate(op)]
    if not loops:
        return program
    subscripts = Subscripts(program)
    plans = {loop: kept for loop in loops if (kept := _Survey(loop, subscripts).kept())}
    return _Reuser(plans).rewrite(program) if plans else program


def _is_candidate(loop: Op) -> bool:
    return any(op.kind is Kind.LOAD for op in loop.blocks[0].ops) and is_plain(loop)


class _Kept(NamedTuple):
    """A load that gives what `source` loaded or stored `distance` turns earlier."""

    load: Op
    array: Array
    start: Sum  # the index on the first turn
    step: int
    source: Op
    distance: int
    late_stores: list[Op]  # are left out, and the last is made up for after the loop


class _Survey:
    def __init__(self, loop: Op, subscripts: Subscripts) -> None:
        self.loop, self.subscripts = loop, subscripts
        self.every_turn = set(loop.blocks[0].ops)
        self.inside = defined_in(loop.blocks[0])
        self.reads_input = any(op.kind is Kind.IN for op in loop.walk())
        self.accesses: dict[Array, list[Op]] = {}
        for op in loop.walk():
            if op.array and op.kind is not Kind.BOUND:
                self.accesses.setdefault(op.array, []).append(op)

    def kept(self) -> list[_Kept]:
        found = [kept for array, ops in self.accesses.items() for kept in self._kept_of(array, ops)]
        return found if sum(kept.distance for kept in found) <= MOST_KEPT else []

    def _kept_of(self, array: Array, ops: list[Op]) -> Iterator[_Kept]:
        if any(op.kind is Kind.RESET or (op.results and op.results[0].type != array.type) for op in ops):
            return
        indices = {op: self.subscripts[op.args[0]] for op in ops}
        for load, index in indices.items() if len(ops) <= MOST_KEPT else ():
            if load.kind is Kind.LOAD and load in self.every_turn and self._may_load_early(index, array):
                in_step = {op: i.constant for op, i in indices.items() if i.factors == index.factors}
                in_step = {op: offset for op, offset in in_step.items() if op in self.every_turn}
                if all(op.kind is Kind.LOAD or op in in_step for op in ops):
                    yield from self._repeated(load, array, index, in_step)

    def _may_load_early(self, index: Sum, array: Array) -> bool:
        """A run may end for want of input just before an index goes out of bounds."""
        low, high, _ = self.subscripts.range(index)
        return self.inside.isdisjoint(index.factors) and (
            not self.reads_input or 0 <= low <= high < array.size
        )

    def _repeated(self, load: Op, array: Array, index: Sum, offsets: dict[Op, int]) -> Iterator[_Kept]:
        step = index.factors.get(self.loop, 0)
        start = index.plus(Sum({self.loop: -step}))
        same = [op for op, offset in offsets.items() if offset == index.constant]
        if same[0] is not load:
            return
        alone = not step and len(offsets) == len(self.accesses[array])
        late = same[1:] if alone and all(op.kind is Kind.STORE for op in same[1:]) else []
        for distance in range(1, 1 + min(FARTHEST, turns_of(self.loop) if is_fixed(self.loop) else 1)):
            if touches := [
                op for op, offset in offsets.items() if offset == index.constant + step * distance
            ]:
                yield _Kept(load, array, start, step, touches[-1], distance, late)
                return


class _Reuser(Indexer):
    def __init__(self, plans: dict[Op, list[_Kept]]) -> None:
        super().__init__(kept.start for plan in plans.values() for kept in plan)
        self.plans = plans

    def visit(self, op: Op) -> None:
        if op not in self.plans:
            super().visit(op)
            return
        loop, ends = op, []
        for kept in self.plans[op]:
            loop = self._carrying(loop, kept)
            ends.append(loop.results[-1])
        self.visit_as(op, loop)
        for kept, end in zip(self.plans[op], ends, strict=True):
            if kept.late_stores:
                self.emit(
                    Kind.STORE, [self.index(kept.start, kept.array), self.operand(end)], array=kept.array
                )

    def _carrying(self, loop: Op, kept: _Kept) -> Op:
        """Loads what the first turns need, and returns the loop that carries it."""
        array, body = kept.array, loop.blocks[0]
        indices = [self.index(kept.start.plus(Sum({}, kept.step * i)), array) for i in range(kept.distance)]
        starts = [self.value(Kind.LOAD, index, type=array.type, array=array) for index in indices]
        self.bind(starts, starts)
        params, newest = fresh(starts), Value(array.type, array.name)
        touched = kept.source.results or kept.source.args[1:]
        ops = [*copies(kept.load.results, params[:1])]
        ops += [op for op in body.ops if op is not kept.load and op not in kept.late_stores]
        body = Block(
            body.params + params, (*ops, *copies([newest], touched)), (*body.yields, *params[1:], newest)
        )
        return rebuilt(loop, (*loop.args, *starts), loop.results + fresh(params), [body])
