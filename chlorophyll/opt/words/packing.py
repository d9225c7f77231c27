"""Finds the wide values that are better held as 18 + 14 bits than as 16 + 16.

Multiply steps shift both words of a full pair at once, and only one of two 16-bit limbs. Full limbs
cannot hold a carry, though, and moving to and from halves is slow. So this suits only shift registers:
values that go round a loop and meet nothing but bitwise logic and right shifts, some of them short.
"""

from collections import defaultdict
from collections.abc import Iterable

from chlorophyll.ir import Kind, Op, Program
from chlorophyll.opt.words.demand import Demand, Holder
from chlorophyll.opt.words.word import BITS, width

WIDEST = 32
SHORT_SHIFTS = (1, 2)
_NEED_ROOM = (Kind.ADD, Kind.SUB, Kind.MUL, Kind.DIV, Kind.REM, Kind.LT, Kind.LE)


class _Webs:
    """Groups of wide values and arrays that meet, and so must have the same kind of limb."""

    def __init__(self, program: Program, demand: Demand) -> None:
        self.demand = demand
        self.neighbours: dict[Holder, list[Holder]] = defaultdict(list)
        first_calls: dict[str, Op] = {}
        for target, inflows in demand.inflows.items():
            self._link([target, *inflows])
        for op in program.walk():
            if op.kind in (Kind.REPEAT, Kind.CALL):
                twins = op.blocks[0].params if op.blocks else first_calls.setdefault(op.callee, op).results
                for pair in zip(twins, op.results, strict=True):
                    self._link(pair)
            elif not op.blocks and op.kind is not Kind.EXIT:
                self._link([*op.args, *op.results, op.array])

    def _wide(self, things: Iterable[Holder | int | None]) -> list[Holder]:
        return [x for x in things if x and not isinstance(x, int) and self.demand.held(x) > BITS]

    def _link(self, things: Iterable[Holder | int | None]) -> None:
        wide = self._wide(things)
        for x in wide:
            self.neighbours[x].append(wide[0])
            self.neighbours[wide[0]].append(x)

    def around(self, things: Iterable[Holder | int]) -> set[Holder]:
        """The union of the webs that these belong to."""
        reached, pending = set(), self._wide(things)
        while pending:
            if (x := pending.pop()) not in reached:
                reached.add(x)
                pending += self.neighbours[x]
        return reached


def packed_holders(program: Program, demand: Demand) -> set[Holder]:
    ops, webs = list(program.walk()), _Webs(program, demand)
    shifted = webs.around(op.args[0] for op in ops if op.kind is Kind.SHR and op.args[1] in SHORT_SHIFTS)
    looping = webs.around(param for op in ops for block in op.blocks for param in block.params)
    cramped = webs.around(x for op in ops if _needs_room(op, demand) for x in (*op.args, *op.results))
    too_wide = webs.around(x for x in shifted if width(demand.range(x)) > WIDEST)
    return (shifted & looping) - cramped - too_wide


def _needs_room(op: Op, demand: Demand) -> bool:
    if op.kind in (Kind.SHL, Kind.SHR) and not isinstance(op.args[1], int):
        return True
    return op.kind in _NEED_ROOM or (op.kind is Kind.SHL and width(demand.ranges[op.args[0]]) > BITS)
