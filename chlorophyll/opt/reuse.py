"""Keeps in values the array elements that a counted loop would load again on a later turn.

An element whose index is the same on every turn is loaded before the loop, and stored after it. An
element that the last turn or two have touched is carried over, so that a sliding window loads only
its leading edge. An array is left alone unless all its stores in the loop move in step with the load.
"""

from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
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
    plans = {loop: kept for loop in loops if (kept := _plan(loop, subscripts))}
    return _Reuser(plans).rewrite(program) if plans else program


def _is_candidate(loop: Op) -> bool:
    return any(op.kind is Kind.LOAD for op in loop.blocks[0].ops) and is_plain(loop)


def _plan(loop: Op, subscripts: Subscripts) -> list["_Kept"]:
    accesses: dict[Array, list[Op]] = {}
    for op in loop.walk():
        if op.array and op.kind is not Kind.BOUND:
            accesses.setdefault(op.array, []).append(op)
    plan = []
    for array, ops in accesses.items():
        plain = (op.kind is Kind.STORE or [x.type for x in op.results] == [array.type] for op in ops)
        if len(ops) <= MOST_KEPT and all(plain):
            survey = _Survey(loop, array, ops, subscripts)
            plan += [kept for op in survey.every_turn if op.kind is Kind.LOAD and (kept := survey.kept(op))]
    return plan if sum(kept.distance for kept in plan) <= MOST_KEPT else []


class _Kept(NamedTuple):
    """A load that gives what `source` loaded or stored `distance` turns earlier."""

    load: Op
    array: Array
    cyclic: bool  # the index is masked to the array's size
    start: Sum  # the index on the first turn
    step: int
    source: Op
    distance: int
    late_stores: list[Op]  # are left out, and the last is made up for after the loop


class _Survey:
    """Of one array in one loop."""

    def __init__(self, loop: Op, array: Array, accesses: list[Op], subscripts: Subscripts) -> None:
        self.loop, self.array, self.subscripts = loop, array, subscripts
        masked = {op: subscripts.cyclic(op.args[0], array) for op in accesses}
        self.cyclic = {op for op, index in masked.items() if index}
        self.indices = {op: index or subscripts[op.args[0]] for op, index in masked.items()}
        self.every_turn = [op for op in loop.blocks[0].ops if op in masked]

    def kept(self, load: Op) -> _Kept | None:
        index, accesses = self.indices[load], self.indices
        in_step = [op for op in self.every_turn if accesses[op].factors == index.factors]
        if any(op.kind is Kind.STORE and op not in in_step for op in accesses) or not self._is_foreseen(load):
            return None

        def touching(offset: int) -> list[Op]:
            """Indices that are in bounds are equal just when they agree modulo the size."""
            return [op for op in in_step if (accesses[op].constant - index.constant - offset) % size == 0]

        size = self.array.size
        first, *others = touching(0)
        step = index.factors.get(self.loop, 0)
        alone = not step and len(in_step) == len(accesses) and all(op.kind is Kind.STORE for op in others)
        start, cyclic = index.plus(Sum({self.loop: -step})), load in self.cyclic
        for distance in range(1, 1 + min(FARTHEST, turns_of(self.loop) if is_fixed(self.loop) else 1)):
            if first is load and (sources := touching(step * distance)):
                return _Kept(load, self.array, cyclic, start, step, sources[-1], distance, others * alone)
        return None

    def _is_foreseen(self, load: Op) -> bool:
        """A run may end for want of input just before an index goes out of bounds."""
        index = self.indices[load]
        low, high, _ = self.subscripts.range(index)
        is_safe = load in self.cyclic or 0 <= low <= high < self.array.size
        is_safe = is_safe or not any(op.kind is Kind.IN for op in self.loop.walk())
        return is_safe and defined_in(self.loop.blocks[0]).isdisjoint(index.factors)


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
                self.emit(Kind.STORE, [self._index(kept, 0), self.operand(end)], array=kept.array)

    def _index(self, kept: _Kept, turn: int) -> Operand:
        return self.index(kept.start.plus(Sum({}, kept.step * turn)), kept.array, kept.cyclic)

    def _carrying(self, loop: Op, kept: _Kept) -> Op:
        """Loads what the first turns need, and returns the loop that carries it."""
        array, body = kept.array, loop.blocks[0]
        indices = [self._index(kept, i) for i in range(kept.distance)]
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
