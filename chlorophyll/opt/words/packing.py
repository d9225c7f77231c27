"""Finds the wide values that are better held as 18 + 14 bits than as 16 + 16.

Multiply steps shift a pair of full words right in one go, where 16-bit limbs take 16 shifts to move
a bit from one to the other. Full limbs cannot hold a carry, though, so this suits only shift registers:
groups of values that meet nothing but bitwise logic and short right shifts.
"""

from collections import defaultdict
from collections.abc import Iterable

from chlorophyll.ir import Kind, Op, Program
from chlorophyll.opt.words.demand import Demand, Holder
from chlorophyll.opt.words.limbs import LONGEST_FUNNEL
from chlorophyll.opt.words.word import BITS, width

WIDEST = 32
_NEED_ROOM = (Kind.ADD, Kind.SUB, Kind.MUL, Kind.DIV, Kind.REM, Kind.LT, Kind.LE)


def packed_holders(program: Program, demand: Demand) -> set[Holder]:
    neighbours: dict[Holder, list[Holder]] = defaultdict(list)
    gain: list[Holder] = []
    lose: list[Holder] = []
    first_calls: dict[str, Op] = {}

    def link(things: Iterable[Holder | int | None]) -> list[Holder]:
        wide = [x for x in things if x and not isinstance(x, int) and demand.held(x) > BITS]
        for x in wide:
            neighbours[x].append(wide[0])
            neighbours[wide[0]].append(x)
        return wide

    for target, inflows in demand.inflows.items():
        link([target, *inflows])
    for op in program.walk():
        if op.kind is Kind.REPEAT:
            for pair in zip(op.blocks[0].params, op.results, strict=True):
                link(pair)
        elif op.kind is Kind.CALL:
            for pair in zip(first_calls.setdefault(op.callee, op).results, op.results, strict=True):
                link(pair)
        elif not op.blocks and op.kind is not Kind.EXIT:
            wide = link([*op.args, *op.results, op.array])
            if _needs_room(op, demand):
                lose += wide
            elif op.kind is Kind.SHR and demand.ranges[op.args[1]].high <= LONGEST_FUNNEL:
                gain += wide
    lose += [x for x in neighbours if width(demand.range(x)) > WIDEST]
    return _reached(gain, neighbours) - _reached(lose, neighbours)


def _needs_room(op: Op, demand: Demand) -> bool:
    if op.kind in (Kind.SHL, Kind.SHR) and not isinstance(op.args[1], int):
        return True
    return op.kind in _NEED_ROOM or (op.kind is Kind.SHL and width(demand.ranges[op.args[0]]) > BITS)


def _reached(starts: list[Holder], neighbours: dict[Holder, list[Holder]]) -> set[Holder]:
    reached, pending = set(starts), list(starts)
    while pending:
        new = [x for x in neighbours[pending.pop()] if x not in reached]
        reached.update(new)
        pending += dict.fromkeys(new)
    return reached
