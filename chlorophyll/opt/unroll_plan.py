"""Chooses the loops to unroll, so that the program gets fastest within a size in words of the chip.

Nothing is unrolled to find out. The program is summed up as costs that are multiplied by the unrolled
loops around them, and vanish once a need (see `needs`) is met.
Time is taken to divide among the copies of an op, which may run on different cores, except for
accesses to an array that stays one. A move unrolls one loop, or all that an array needs; moves are
taken greedily by time saved for each word added.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from math import fsum, prod
from typing import NamedTuple

from chlorophyll.ir import PIN_KINDS, WORD, Block, Kind, Op, Operand, Program
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.needs import ACCESSES, NOTHING, Loops, Need, Needs, is_fixed, is_met
from chlorophyll.source import Keep

OP_WORDS = 0.6
WORDS = {
    Kind.MUL: 4.0,
    Kind.DIV: 8.0,
    Kind.REM: 8.0,
    Kind.LOAD: 1.5,
    Kind.STORE: 1.5,
    Kind.IF: 1.5,
    Kind.REPEAT: 2.0,
    Kind.BOUND: 0.0,
    Kind.AT: 0.0,
    Kind.ASSUME: 0.0,
}
SLOWNESS = {Kind.MUL: 3.0, Kind.DIV: 12.0, Kind.REM: 12.0}  # time for each word, against other ops
UNKNOWN_TURNS = 30
MOST_COPIES = 40_000  # ops that unrolling may visit, even if they all fold away
LEAST_GAIN = 0.02  # of the time that remains, for a move that adds words
WORK_PER_ACCESS = 4  # words of arithmetic that an access to an array takes as long as


def plan_unrolling(program: Program, words: int) -> Loops:
    if not any(map(is_fixed, program.walk())):
        return NOTHING
    survey = _Survey(program)
    timed = {loop for loop in survey.loops if any(op.kind in PIN_KINDS for op in loop.blocks[0].walk())}
    rolled = timed | {loop for loop in survey.loops if Keep.ROLLED in loop.span.keep}
    chosen = NOTHING
    total = survey.total(list(survey.costs), chosen)
    queue = [(-float("inf"), order, move) for order, move in enumerate(survey.moves())]
    while queue:
        rank, order, move = heapq.heappop(queue)
        if move <= chosen or move & rolled:
            continue
        change = survey.change(chosen, move - chosen)
        merit = -change.time / max(change.words, 0.1)
        if -merit > rank and queue and -merit > queue[0][0]:
            heapq.heappush(queue, (-merit, order, move))
        elif _is_affordable(total, change, words) and (
            change.words <= 0 or survey.is_useful(move, chosen | move)
        ):
            chosen |= move
            total = total.plus(change)
    return chosen


class _Cost(NamedTuple):
    words: float
    time: float
    copies: float  # of ops, made while unrolling

    def plus(self, other: "_Cost") -> "_Cost":
        return _Cost(self.words + other.words, self.time + other.time, self.copies + other.copies)


def _is_affordable(total: _Cost, change: _Cost, words: int) -> bool:
    if change.copies > 0 and total.copies + change.copies > MOST_COPIES:
        return False
    return change.words <= 0 or (
        total.words + change.words <= words and -change.time >= LEAST_GAIN * total.time
    )


@dataclass(frozen=True)
class _Place:
    """What surrounds an op."""

    loops: tuple[Op, ...] = ()  # with a constant count
    branches: tuple[Loops, ...] = ()  # the needs of tests; once met, half of the copies take each side
    runs: float = 1.0


@dataclass(frozen=True)
class _Group:
    """Ops that fare alike under every choice of loops."""

    place: _Place
    vanishes: Need
    serial: bool = False  # its copies cannot run side by side


def _turns(op: Op) -> int:
    return op.args[0] + 1 if op.kind is Kind.REPEAT and isinstance(op.args[0], int) else UNKNOWN_TURNS


def width_of(op: Op) -> int:
    """A product of two words costs little more for being wide, and other ops cost double."""
    values = op.args if op.kind is Kind.MUL else (*op.args, *op.results)
    return 2 if any(not isinstance(x, int) and x.type.bits > WORD.bits for x in values) else 1


def words_of(op: Op) -> float:
    return WORDS.get(op.kind, OP_WORDS) * width_of(op)


class _Survey:
    def __init__(self, program: Program) -> None:
        self.needs = Needs(program)
        self.written = self.needs.written
        self.loops = [op for op in program.walk() if is_fixed(op)]
        self.stored = {
            loop: {op.array for op in loop.blocks[0].walk() if op.kind is Kind.STORE} for loop in self.loops
        }
        self.varies: dict[Operand, Loops] = {}  # with the turns of which loops
        self.costs: dict[_Group, _Cost] = {}
        for array, need in self.needs.arrays.items():
            words = array.size * (2 if array.type.bits > WORD.bits else 1)
            self._charge(_Group(_Place(), None if array in self.written else need), _Cost(words, 0, 0))
        for body in (program.main, *program.functions.values()):
            self._add_up(body, _Place())
        self.affected: defaultdict[Op, list[_Group]] = defaultdict(list)
        for group in self.costs:
            for loop in NOTHING.union(group.place.loops, group.vanishes or (), *group.place.branches):
                self.affected[loop].append(group)
        self.order = {group: i for i, group in enumerate(self.costs)}

    def _charge(self, group: _Group, cost: _Cost) -> None:
        self.costs[group] = cost.plus(self.costs.get(group, _Cost(0, 0, 0)))

    def _add_up(self, block: Block, place: _Place) -> None:
        self.varies.update(dict.fromkeys(block.params, frozenset(place.loops)))
        for op in block.ops:
            self._add_op(op, place)
            for inner in op.blocks:
                self._add_up(inner, self._inside(op, place))

    def _inside(self, op: Op, place: _Place) -> _Place:
        loops, branches, runs = place.loops, place.branches, place.runs
        if op.kind is Kind.IF:
            need = self.needs.of(op.args[0])
            return _Place(loops, (*branches, need) if need else branches, runs / 2)
        return _Place((*loops, op) if is_fixed(op) else loops, branches, min(runs * _turns(op), 1e30))

    def _add_op(self, op: Op, place: _Place) -> None:
        in_memory = op.kind in ACCESSES and op.array in self.written
        if in_memory and op.array:
            vanishes = self.needs.arrays[op.array]
        elif is_fixed(op):
            vanishes = frozenset([op])
        else:
            vanishes = self.needs.of(*op.args) if op.kind in (*PURE, Kind.LOAD, Kind.IF) else None
        serial = in_memory or op.kind in (Kind.IN, Kind.OUT)
        words = words_of(op)
        self._charge(_Group(place, vanishes, serial), _Cost(0, words * SLOWNESS.get(op.kind, 1), 1))
        if words and op.kind not in (Kind.SHL, Kind.SHR):
            words += width_of(op) * sum(self.needs.of(x) is not None for x in op.args)  # literals
        distinct = self._distinct_copies(op, place.loops)
        self.varies.update(dict.fromkeys(op.results, frozenset(distinct)))
        self._charge(_Group(_Place(distinct, place.branches), vanishes), _Cost(words, 0, 0))

    def _distinct_copies(self, op: Op, loops: tuple[Op, ...]) -> tuple[Op, ...]:
        """The loops whose turns would not share one copy of the op."""
        if op.kind not in PURE and op.kind is not Kind.LOAD:
            return loops
        varies = NOTHING.union(*(self.needs.of(x) or self.varies.get(x, NOTHING) for x in op.args))
        return tuple(
            loop
            for loop in loops
            if loop in varies or (op.kind is Kind.LOAD and op.array in self.stored[loop])
        )

    def moves(self) -> list[Loops]:
        """Arrays that share a loop may only be worth promoting together."""
        needs = list(dict.fromkeys(need for need in self.needs.arrays.values() if need))
        together: dict[Op, Loops] = {}
        for need in needs:
            joint = need.union(*(together.get(loop, NOTHING) for loop in need))
            together.update(dict.fromkeys(joint, joint))
        joints = [together[loop] for loop in self.loops if loop in together]
        return list(dict.fromkeys([*needs, *joints, *(frozenset([loop]) for loop in self.loops)]))

    def is_useful(self, move: Loops, chosen: Loops) -> bool:
        """Whether the copies would do more than wait for an array that stays, or for the streams."""
        ops = {op for loop in move for op in loop.blocks[0].walk()}
        accesses = [(op, op.array) for op in ops if op.array and op.kind in ACCESSES]
        staying = [
            (op, a) for op, a in accesses if a in self.written and not is_met(self.needs.arrays[a], chosen)
        ]
        loaded = {array for op, array in staying if op.kind is Kind.LOAD}
        if any(op.kind is Kind.STORE and array in loaded for op, array in staying):
            return False  # each turn may depend on the last through memory
        if any(self.needs.arrays[array] == move for _, array in accesses if array in self.written):
            return True
        work = fsum(
            words_of(op)
            for op in ops
            if op.kind in PURE and op.kind is not Kind.COPY and op.results
            if not is_met(self.needs.of(op.results[0]), chosen)
        )
        return work > WORK_PER_ACCESS * sum(width_of(op) for op, _ in staying)

    def total(self, groups: list[_Group], chosen: Loops) -> _Cost:
        words = time = visits = 0.0
        for group in groups:
            cost, place = self.costs[group], group.place
            copies = min(prod(_turns(loop) for loop in place.loops if loop in chosen), 10**30)
            visits += cost.copies * copies
            if not is_met(group.vanishes, chosen):
                words += cost.words * copies / 2 ** sum(need <= chosen for need in place.branches)
                time += cost.time * place.runs / (1 if group.serial else copies)
        return _Cost(words, time, visits)

    def change(self, chosen: Loops, added: Loops) -> _Cost:
        # Sorted, so that the rounding of the sums does not depend on the order of a set.
        groups = sorted(
            {group for loop in added for group in self.affected[loop]}, key=self.order.__getitem__
        )
        before, after = self.total(groups, chosen), self.total(groups, chosen | added)
        return _Cost(*(b - a for a, b in zip(before, after, strict=True)))
