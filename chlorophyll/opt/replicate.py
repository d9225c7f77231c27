"""Unrolls a loop whose turns are independent, so that several can be under way at once.

An inner loop or a division occupies its cores until it is done, and so makes a poor stage of a pipeline.
But cores wait only for data: given copies of the body, the input goes to each in turn, and they all
work side by side. Each copy gets its own clone of the tables that it reads.

To *widen* is to make more copies, and of quick ops too. Even a good pipeline takes several times as long
for a turn as the streams do, since each stage must also receive and send.

Nothing changes order, so no dependence can be broken.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import log2

from chlorophyll.ir import UNSIGNED_WORD, Array, Block, Kind, Op, Operand, Program, Test
from chlorophyll.opt.loops import is_laid_out, may_regroup, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.recurrences import LATENCIES, OP_NS, Signal, find_components, flows_in, is_recurrent
from chlorophyll.opt.rewriter import Rewriter, exits_of
from chlorophyll.opt.unroll_plan import width_of, words_of

MOST_COPIES, MOST_WIDE_COPIES = 8, 16
MOST_BROAD_COPIES = 9  # that are too large for one column of the grid each, and so need two
INNER_TURNS = 8  # where only the input can tell
SLOW_NS = 100.0  # quicker ops make a fair stage of a pipeline
STAGE_NS = 200.0  # for a stage of quick ops, with its messages
COPY_WORDS = 30  # for control and messages
LARGEST_CLONE = 64
REST_STRIDE = 100  # over the copies: of the 48 turns that a forecast assumes, half a group is left over
_ORDERED = (Kind.IN, Kind.OUT, Kind.STORE, Kind.RESET)


def replicate(program: Program, words: int, widen: bool = False) -> Program:
    """May add about so many words. Returns the very same program if no loop gains."""
    if not (found := _best_loop(program.main, words, widen)):
        return program
    loop, copies = found
    return (Grouper if _goes_in_groups(loop) else Replicator)(loop, copies, tables_of(loop)).rewrite(program)


def _best_loop(block: Block, words: int, widen: bool) -> tuple[Op, int] | None:
    """Of the loops round the place where most time goes, the one with most copies, and their number."""
    found = []
    while slowest := max((op for op in block.ops if op.blocks), key=_ns, default=None):
        if slowest.kind is not Kind.IF and may_regroup(slowest):
            found += [(slowest, copies)] if (copies := _copies(slowest, words, widen)) > 1 else []
        block = max(slowest.blocks, key=_block_ns)
    return max(reversed(found), key=lambda pair: pair[1], default=None)


def _ns(op: Op) -> float:
    if op.kind is Kind.IF:
        return OP_NS + max(map(_block_ns, op.blocks))
    if op.blocks:
        return min((turns_of(op) if is_fixed(op) else INNER_TURNS) * _block_ns(op.blocks[0]), 1e30)
    return LATENCIES.get(op.kind, OP_NS)


def _block_ns(block: Block) -> float:
    return sum(map(_ns, block.ops), OP_NS)


def _copies(loop: Op, words: int, widen: bool) -> int:
    """As many as fit, until what must happen one turn at a time would hold them up."""
    body, clones, slow = loop.blocks[0], tables_of(loop), _slow_ops(loop)
    if not slow and (not widen or exits_of(body)):  # to tell every core of each test takes too long
        return 1
    awaited = _awaited(body)
    serial = [op for op in _units(body) if not awaited.isdisjoint(op.results) or _is_tied(op, clones)]
    gain = max(map(_ns, slow), default=min(_block_ns(body), STAGE_NS)) / sum(map(_ns, serial), OP_NS)
    code = sum(words_of(op) * width_of(op) for op in body.walk())  # limbs also carry, and cross cores
    size = COPY_WORDS + code + sum(array.size for array in clones)
    fitting = 1 + words / size
    most = MOST_WIDE_COPIES if fitting >= MOST_WIDE_COPIES else MOST_BROAD_COPIES
    copies = int(min(most if widen else MOST_COPIES, gain, fitting))
    if _goes_in_groups(loop):
        return 1 << int(log2(max(copies - 1, 1)))  # and one for the rest
    if not is_fixed(loop):
        return copies
    even = max(n for n in range(1, max(copies, 1) + 1) if turns_of(loop) % n == 0)
    return even if 2 * even > copies else min(copies - 1, turns_of(loop))  # and one for the rest


def _slow_ops(loop: Op) -> list[Op]:
    return [op for op in _units(loop.blocks[0]) if _ns(op) >= SLOW_NS]


def _goes_in_groups(loop: Op) -> bool:
    """Quick turns cannot afford a test of the count after each. Slow ones should not be left over."""
    return loop.kind is Kind.REPEAT and not is_fixed(loop) and not _slow_ops(loop)


def _awaited(body: Block) -> set[Signal]:
    """What the next turn has to wait for: recurrences, and the tests for leaving."""
    flows = list(flows_in(body))
    components = find_components(body, flows)
    tested: set[Signal] = {exit.args[0] for exit in exits_of(body)}
    for flow in reversed(flows):
        if flow.output in tested:
            tested.update(flow.inputs)
    return tested | {flow.output for flow in flows if is_recurrent(flow, components)}


def _units(block: Block) -> list[Op]:
    """The ops of one turn, with branches opened and inner loops whole."""
    units = []
    for op in block.ops:
        units += [unit for arm in op.blocks for unit in _units(arm)] if op.kind is Kind.IF else [op]
    return units


def tables_of(loop: Op) -> list[Array]:
    """The small arrays that the loop only reads."""
    changed = {op.array for op in loop.walk() if op.kind in _ORDERED}
    loaded = dict.fromkeys(op.array for op in loop.walk() if op.kind is Kind.LOAD and op.array)
    return [a for a in loaded if a not in changed and a.size <= LARGEST_CLONE and not is_laid_out(a)]


def _is_tied(op: Op, clones: list[Array]) -> bool:
    return any(o.kind in _ORDERED or (o.kind is Kind.LOAD and o.array not in clones) for o in op.walk())


class Replicator(Rewriter):
    def __init__(self, loop: Op, copies: int, cloned: list[Array]) -> None:
        super().__init__()
        self.target, self.copies = loop, copies
        self.number = 0  # of the copy being made
        self.clones = {
            array: [replace(array, name=f"{array.name}_copy{n}") for n in range(copies)] for array in cloned
        }

    def visit(self, op: Op) -> None:
        if op is self.target:
            self.bind(op.results, self._unrolled(op, self.operands(op.args)))
        elif op.array in self.clones and op.kind in _ORDERED:
            for clone in self.clones[op.array]:
                super().visit(replace(op, array=clone))
        elif op.array in self.clones and op.kind is Kind.LOAD:
            super().visit(replace(op, array=self.clones[op.array][self.number]))
        else:
            super().visit(op)

    def _unrolled(self, op: Op, args: Sequence[Operand]) -> Sequence[Operand]:
        types = [param.type for param in op.blocks[0].params]
        if is_fixed(op):
            turns, rest = divmod(turns_of(op), self.copies)
            ends = self.repeat(turns - 1, args[1:], self._turns, types)
            return self.repeat(rest - 1, ends, self._lone_turn, types) if rest else ends
        if op.kind is Kind.LOOP:
            body = self.block(self._turns, types)
        else:
            args = [self.value(Kind.COPY, args[0], type=UNSIGNED_WORD), *args[1:]]
            body = self.block(self._counted_turns, [UNSIGNED_WORD, *types])
        return self.emit(Kind.LOOP, args, [x.type for x in op.results], blocks=(body,), stride=self.copies)

    def _lone_turn(self, *starts: Operand) -> Sequence[Operand]:
        return self._turn(0, starts)

    def _turn(self, number: int, carried: Sequence[Operand]) -> Sequence[Operand]:
        self.number = number
        carried = self.splice(self.target.blocks[0], carried)
        self.number, self.span = 0, self.target.span
        return carried

    def _turns(self, *starts: Operand) -> Sequence[Operand]:
        carried: Sequence[Operand] = starts
        for number in range(self.copies):
            carried = self._turn(number, carried)
        return carried

    def _counted_turns(self, left: Operand, *starts: Operand) -> Sequence[Operand]:
        """The count may run out after any copy."""
        carried: Sequence[Operand] = starts
        for number in range(self.copies):
            carried = self._turn(number, carried)
            self.emit(Kind.EXIT, [left, *carried], test=Test.ZERO)
            left = self.value(Kind.ADD, left, -1, type=UNSIGNED_WORD)
        return [left, *carried]


class Grouper(Replicator):
    """For a count known only at run time: a loop of whole groups, then one for the rest."""

    def _unrolled(self, op: Op, args: Sequence[Operand]) -> Sequence[Operand]:
        """The copies are a power of two. The count, `last` + 1, may be too large for a word."""
        word, mask, shift = partial(self.value, type=UNSIGNED_WORD), self.copies - 1, int(log2(self.copies))
        last = word(Kind.COPY, args[0])
        odd = word(Kind.ADD, word(Kind.AND, last, mask), 1)
        groups = word(Kind.ADD, word(Kind.SHR, last, shift), word(Kind.SHR, odd, shift))
        types = [param.type for param in op.blocks[0].params]
        ends = self.repeat_if_any(groups, args[1:], self._turns, types, self.copies)
        self.span, rest = replace(op.span, label=f"{op.span.label}.rest"), REST_STRIDE / self.copies
        return self.repeat_if_any(word(Kind.AND, odd, mask), ends, self._lone_turn, types, rest)
