"""Carries out a plan: commands go ahead of each region, and what is left of it reads their results.

Cores still load and store the tile's arrays here, and `transfers` then turns that into words on ports. Until
then, a *mark* after each group of commands reads and writes their arrays, so that no analysis thinks it knows
what they hold, and nothing is moved or removed across them.
"""

from collections.abc import Collection, Iterable, Mapping

from chlorophyll.ir import WORD, Array, Kind, Op, Operand, Program, Value
from chlorophyll.matrix.emitter import Emitter
from chlorophyll.matrix.move import Move
from chlorophyll.matrix.narrowing import unwrapped
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.ports import side_port
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.steps import Result, Step, arrays_of
from chlorophyll.matrix.windows import is_sign_test
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.intervals import Range
from chlorophyll.opt.rewriter import rebuilt
from simulator.tile.commands import Action, Command, Loop

MARK = "mark"  # the port of a mark's RECV and SEND


def lift(plan: Plan, tile: int, bases: Mapping[Array, int]) -> Program:
    """`bases` has the address of each array that the tile holds."""
    return remove_dead_code(_Lifter(plan, tile, bases).rewrite(plan.program))


def is_copied(plan: Plan, array: Array) -> bool:
    """Whether cores keep the array too, since it never changes."""
    return array in plan.survey.accesses and not plan.survey.is_written(array)


def needs_zeros(plan: Plan, array: Array) -> bool:
    resets = any(op.kind is Kind.RESET for op in plan.survey.accesses.get(array, ()))
    return not plan.scratchpad.is_sent(array) and (resets or _needs_start(plan, array))


def _needs_start(plan: Plan, array: Array) -> bool:
    return array not in plan.scratchpad.temporaries and not _is_filled(plan, array)


def _is_filled(plan: Plan, array: Array) -> bool:
    """Whether the first thing that the program does to the array is to write all of it."""
    survey, accesses = plan.survey, plan.survey.accesses.get(array, [])
    if not survey.is_written(array) or accesses[0].kind is Kind.LOAD:
        return False
    first, frames = accesses[0], survey.path[accesses[0]]
    if first.kind is Kind.RESET:
        return not frames
    index, size = plan.algebra.index(first.args[0]), 1
    dims = sorted(index.dims, key=lambda dim: index.stride(dim).constant)
    for dim in dims:
        if index.stride(dim) != Poly.of(size) or dim.last.number is None:
            return False
        size *= dim.most
    if size != array.size or index.without(dims) or not (loop := index.dims[0].loop if dims else None):
        return False
    alone = not any(op.array is array and op.kind is Kind.LOAD for op in loop.walk())
    return alone and all(
        it.op.kind is Kind.REPEAT or (it.op.is_endless and it.op not in loop.walk()) for it in frames
    )


class _Lifter(Emitter):
    def __init__(self, plan: Plan, tile: int, bases: Mapping[Array, int]) -> None:
        super().__init__(tile, bases)
        self.plan, self.scratchpad = plan, plan.scratchpad
        self.taken = {move.link: move for move in plan.moves}
        self.ready: set[Move] = set()  # whose setup has been written
        self.signs: dict[Operand, Value] = {}  # a word with the sign of each result

    def visit(self, op: Op) -> None:
        if op is self.plan.survey.ops[0]:
            self._initialise([array for array in self.bases if _needs_start(self.plan, array)])
        if self.plan.survey.path.get(op) == ():
            self._set_up(op)
        for move in self.plan.moves:
            for region, steps in filter(None, [(move.region, move.steps), move.update]):
                if region.anchor is op:
                    self._place(region, steps, region.site)
        self.span = op.span
        if op.kind is Kind.RESET and op.array and op.array in self.bases:
            self._initialise([] if is_copied(self.plan, op.array) else [op.array])
        elif is_sign_test(op) and op.args[0] in self.signs:
            super().visit(rebuilt(op, (self.signs[op.args[0]], *op.args[1:]), op.results, op.blocks))
        elif op.kind is Kind.STORE and op.array and op.array in self.bases and op not in self.taken:
            self._store(op, op.array)
        elif op not in self.taken:
            super().visit(op)
        for store, (region, steps) in self.plan.wraps.items():
            if region.anchor is op:
                self._place(region, steps, store)
        for x in op.results:
            if (taken := self.taken.get(x)) and taken.result:
                self.renamed[x] = self._read(x, taken, taken.result)

    def _store(self, store: Op, array: Array) -> None:
        """From here on a store to the tile wraps nothing. A mark follows if that is left to the tile."""
        raw = unwrapped(self.plan.survey, store) if store in self.plan.wraps else None
        x = self.operand(raw) if raw else self.value(Kind.COPY, self.operand(store.args[1]), type=array.type)
        self.emit(Kind.STORE, [self.operand(store.args[0]), x], array=array)

    def _read(self, x: Value, move: Move, result: Result) -> Operand:
        word = self.fetch(move.region, result)
        low, high, _ = self.plan.survey.ranges[x]
        span = Range(low >> result.shift, high >> result.shift)
        if result.bits >= min(result.shift + WORD.bits, x.type.bits + 1) and span.fits(word.type):
            word = self.value(Kind.BOUND, word, span.low, span.high, type=word.type)
            self.signs[x] = self.renamed[word] = word
        return self.value(Kind.SHL, word, result.shift, type=x.type)

    def _set_up(self, op: Op) -> None:
        """As late as can be outside all loops, so that earlier input need not wait for these commands."""
        setups = [move for move in self.plan.moves if move.setup and move not in self.ready]
        if any(move.region.start < self.plan.survey.end[op] for move in self.plan.moves if move.setup):
            for move in setups:
                self._place(None, move.setup, move.region.site)
            self.ready.update(setups)

    def _place(self, region: Region | None, steps: list[Step], site: Op) -> None:
        self.span = site.span
        self.run(region, steps)
        self._mark(arrays_of(steps))

    def _initialise(self, arrays: Collection[Array]) -> None:
        """Tables are sent by cores, and zeros are spread by the tile."""
        zero = self.scratchpad.constant(0).array
        tables = [array for array in arrays if self.scratchpad.is_sent(array)]
        for run in self._runs(tables):
            self._send_tables(run)
        runs = self._runs([array for array in arrays if array not in tables])
        if runs and zero:
            self.send(Command(Action.FILL, (0, self.bases[zero])))
        for run in runs:
            words = sum(map(self.scratchpad.words, run))
            self.send(Command(Action.DRAIN, (0, self.bases[run[0]]), (Loop(words - 1, (0, 1)),)))
        self._mark(arrays)

    def _runs(self, arrays: Iterable[Array]) -> list[list[Array]]:
        """The arrays in groups that lie side by side."""
        runs: list[list[Array]] = []
        for array in sorted(arrays, key=self.bases.__getitem__):
            if runs and self.bases[runs[-1][-1]] + self.scratchpad.words(runs[-1][-1]) == self.bases[array]:
                runs[-1].append(array)
            else:
                runs.append([array])
        return runs

    def _send_tables(self, run: list[Array]) -> None:
        words = [word for array in run for word in self.scratchpad.starting_words(array)]
        loops = (Loop[Operand](len(words) - 1, (1,)),) if len(words) > 1 else ()
        port = side_port(self.scratchpad.tile)
        self.send(Command(Action.LOAD, (self.bases[run[0]],), loops, port))
        for word in words:
            self.put(port, word)

    def _mark(self, arrays: Iterable[Array]) -> None:
        for array in arrays:
            if not is_copied(self.plan, array) and not self.scratchpad.is_table(array):
                anywhere = self.value(Kind.RECV, port=MARK)
                old = self.value(Kind.LOAD, anywhere, type=array.type, array=array)
                self.emit(Kind.SEND, [old], port=MARK)
                self.emit(
                    Kind.STORE, [anywhere, self.value(Kind.RECV, type=array.type, port=MARK)], array=array
                )
