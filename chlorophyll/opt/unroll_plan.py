"""Chooses the loops to unroll, so that the program gets fastest within a size in words of the chip.

Nothing is unrolled to find out. Each value has a *need*: the set of loops whose unrolling makes it a
constant, or None if no set does. An array's need is that of all its indices. The program is summed up
as costs that are multiplied by the unrolled loops around them and vanish once a need is met.
Time is taken to divide among the copies of an op, which may run on different cores, except for
accesses to an array that stays one. A move unrolls one loop, or all that an array needs; moves are
taken greedily by time saved for each word added.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from math import fsum, prod
from typing import NamedTuple

from chlorophyll.ir import WORD, Array, Block, Kind, Op, Operand, Program
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.promote import MOST_ELEMENTS

Loops = frozenset[Op]
Need = Loops | None
NOTHING: Loops = frozenset()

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
    Kind.ASSUME: 0.0,
}
SLOWNESS = {Kind.MUL: 3.0, Kind.DIV: 12.0, Kind.REM: 12.0}  # time for each word, against other ops
UNKNOWN_TURNS = 30
MOST_COPIES = 40_000  # ops that unrolling may visit, even if they all fold away
LEAST_GAIN = 0.02  # of the time that remains, for a move that adds words
WORK_PER_ACCESS = 4  # words of arithmetic that an access to an array takes as long as
LARGEST_NEED = 12
ACCESSES = (Kind.LOAD, Kind.STORE)


def plan_unrolling(program: Program, words: int) -> Loops:
    if not any(map(_is_fixed, program.walk())):
        return NOTHING
    survey = _Survey(program)
    chosen = NOTHING
    total = survey.total(list(survey.costs), chosen)
    queue = [(-float("inf"), order, move) for order, move in enumerate(survey.moves())]
    while queue:
        rank, order, move = heapq.heappop(queue)
        if move <= chosen:
            continue
        change = survey.change(chosen, move - chosen)
        merit = -change.time / max(change.words, 0.1)
        if -merit > rank and queue and -merit > queue[0][0]:
            heapq.heappush(queue, (-merit, order, move))
        elif _is_affordable(total, change, words) and (
            change.words <= 0 or survey.is_useful(move, chosen | move)
        ):
            chosen |= move
            total = _Cost(*(a + b for a, b in zip(total, change, strict=True)))
    return chosen


class _Cost(NamedTuple):
    words: float
    time: float
    copies: float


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


def _is_fixed(op: Op) -> bool:
    return op.kind is Kind.REPEAT and isinstance(op.args[0], int)


def _turns(op: Op) -> int:
    return op.args[0] + 1 if op.kind is Kind.REPEAT and isinstance(op.args[0], int) else UNKNOWN_TURNS


def _union(*needs: Need) -> Need:
    return None if None in needs else NOTHING.union(*filter(None, needs))


def _met(need: Need, chosen: Loops) -> bool:
    return need is not None and need <= chosen


def _width(op: Op) -> int:
    """A product of two words costs little more for being wide, and other ops cost double."""
    values = op.args if op.kind is Kind.MUL else (*op.args, *op.results)
    return 2 if any(not isinstance(x, int) and x.type.bits > WORD.bits for x in values) else 1


def _words(op: Op) -> float:
    return WORDS.get(op.kind, OP_WORDS) * _width(op)


class _Survey:
    def __init__(self, program: Program) -> None:
        self.written = {op.array for op in program.walk() if op.kind is Kind.STORE}
        self.needs: dict[Operand, Need] = {}
        self.array_needs: dict[Array, Need] = {}
        self.costs: dict[_Group, _Cost] = {}
        self.loops = [op for op in program.walk() if _is_fixed(op)]
        bodies = (program.main, *program.functions.values())
        while any([self._find_needs(body) for body in bodies]):  # noqa: C419
            pass
        self._find_array_needs(program)
        for body in bodies:
            self._add_up(body, _Place())
        self.affected: defaultdict[Op, list[_Group]] = defaultdict(list)
        for group in self.costs:
            for loop in NOTHING.union(group.place.loops, group.vanishes or (), *group.place.branches):
                self.affected[loop].append(group)
        self.order = {group: i for i, group in enumerate(self.costs)}

    def need(self, x: Operand) -> Need:
        return NOTHING if isinstance(x, int) else self.needs.get(x)

    def _find_needs(self, block: Block) -> bool:
        """One round towards a fixed point. Returns whether the need of some carried value has grown."""
        grown = False
        for op in block.ops:
            if _is_fixed(op):
                grown |= self._find_carried_needs(op)
                continue
            grown |= any([self._find_needs(inner) for inner in op.blocks])  # noqa: C419
            if op.kind in PURE or (op.kind is Kind.LOAD and op.array not in self.written):
                self.needs.update(dict.fromkeys(op.results, _union(*map(self.need, op.args))))
            elif op.kind is Kind.IF:
                for result, *ways in zip(op.results, *(arm.yields for arm in op.blocks), strict=True):
                    self.needs[result] = _union(*map(self.need, (op.args[0], *ways)))
        return grown

    def _find_carried_needs(self, op: Op) -> bool:
        body, itself = op.blocks[0], frozenset([op])
        for param, start in zip(body.params, op.args[1:], strict=True):
            self.needs[param] = _union(self.needs.get(param, itself), self.need(start))
        grown = self._find_needs(body)
        for param, following, result in zip(body.params, body.yields, op.results, strict=True):
            need = _union(self.needs[param], self.need(following))
            need = None if need and len(need) > LARGEST_NEED else need
            grown |= need != self.needs[param]
            self.needs[param] = self.needs[result] = need
        return grown

    def _find_array_needs(self, program: Program) -> None:
        for op in program.walk():
            if op.array and op.kind in ACCESSES:
                stays = op.array in self.written and op.array.size > MOST_ELEMENTS
                need = self.array_needs.get(op.array, None if stays else NOTHING)
                self.array_needs[op.array] = _union(need, self.need(op.args[0]))
        for array, need in self.array_needs.items():
            words = array.size * (2 if array.type.bits > WORD.bits else 1)
            self._charge(_Group(_Place(), None if array in self.written else need), _Cost(words, 0, 0))

    def _charge(self, group: _Group, cost: _Cost) -> None:
        before = self.costs.get(group, _Cost(0, 0, 0))
        self.costs[group] = _Cost(
            before.words + cost.words, before.time + cost.time, before.copies + cost.copies
        )

    def _add_up(self, block: Block, place: _Place) -> None:
        for op in block.ops:
            self._add_op(op, place)
            loops, branches, runs = place.loops, place.branches, place.runs
            if op.kind is Kind.IF:
                need = self.need(op.args[0])
                inner = _Place(loops, (*branches, need) if need else branches, runs / 2)
            elif op.blocks:
                inner = _Place(
                    (*loops, op) if _is_fixed(op) else loops, branches, min(runs * _turns(op), 1e30)
                )
            for body in op.blocks:
                self._add_up(body, inner)

    def _add_op(self, op: Op, place: _Place) -> None:
        words = _words(op)
        in_memory = op.kind in ACCESSES and op.array in self.written
        if in_memory and op.array:
            vanishes = self.array_needs[op.array]
        elif _is_fixed(op):
            vanishes = frozenset([op])
        else:
            vanishes = self.need(op.args[0] if op.kind is Kind.IF else op.results[0]) if op.results else None
        serial = in_memory or op.kind in (Kind.IN, Kind.OUT)
        self._charge(_Group(place, vanishes, serial), _Cost(words, words * SLOWNESS.get(op.kind, 1), 1))
        if words and op.kind not in (Kind.SHL, Kind.SHR):
            literals = sum(self.need(x) is not None for x in op.args)
            self._charge(_Group(place, vanishes), _Cost(literals * _width(op), 0, 0))

    def moves(self) -> list[Loops]:
        """Arrays that share a loop may only be worth promoting together."""
        needs = list(dict.fromkeys(need for need in self.array_needs.values() if need))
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
            (op, a) for op, a in accesses if a in self.written and not _met(self.array_needs[a], chosen)
        ]
        loaded = {array for op, array in staying if op.kind is Kind.LOAD}
        if any(op.kind is Kind.STORE and array in loaded for op, array in staying):
            return False  # each turn may depend on the last through memory
        if any(self.array_needs[array] == move for _, array in accesses if array in self.written):
            return True
        work = fsum(
            _words(op)
            for op in ops
            if op.kind in PURE and op.kind is not Kind.COPY and op.results
            if not _met(self.need(op.results[0]), chosen)
        )
        return work > WORK_PER_ACCESS * sum(_width(op) for op, _ in staying)

    def total(self, groups: list[_Group], chosen: Loops) -> _Cost:
        words = time = visits = 0.0
        for group in groups:
            cost, place = self.costs[group], group.place
            copies = min(prod(_turns(loop) for loop in place.loops if loop in chosen), 10**30)
            visits += cost.copies * copies
            if not _met(group.vanishes, chosen):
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
