"""Unrolls the loops that do a little to each word on its way to or from a tile.

Even one op and a loop's branch take twice as long as passing a word on. Given several words a turn, each
core can work on one of them and only relay the others, and the branch is shared among all.
"""

from dataclasses import replace

from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.opt.loops import is_plain, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.rewriter import Rewriter, replace_loops

MOST_LANES, LANE_WORDS = 8, 50  # the second allows for relays
FEWEST_TURNS = 4  # of the unrolled loop
LONGEST_BODY = 16  # ops
_TRANSFERS = (Kind.IN, Kind.OUT)


def add_lanes(program: Program, words: int) -> Program:
    """May add about so many words for each loop. Returns the very same program if no loop gains."""
    if not any(_lanes(op, words) > 1 for op in program.walk()):
        return program
    return Rewriter().rewrite(replace_loops(program, lambda loop: _unrolled(loop, _lanes(loop, words))))


def _lanes(loop: Op, words: int) -> int:
    if not is_fixed(loop) or loop.results or not any(op.uses_tile for op in loop.blocks[0].ops):
        return 1
    inside = list(loop.blocks[0].walk())
    work = [op for op in inside if op.kind not in _TRANSFERS]
    flows_through = any(op.kind is Kind.IN for op in inside)
    is_tied = any(op.array or op.kind in (Kind.LOOP, Kind.REPEAT) for op in work)
    if not work or not flows_through or is_tied or len(inside) > LONGEST_BODY or not is_plain(loop):
        return 1
    return max(1, min(MOST_LANES, words // LANE_WORDS, turns_of(loop) // FEWEST_TURNS))


def _unrolled(loop: Op, lanes: int) -> list[Op]:
    if lanes == 1:
        return [loop]
    turns, rest = divmod(turns_of(loop), lanes)
    wide = replace(loop, args=(turns - 1,), blocks=(Block(ops=loop.blocks[0].ops * lanes),))
    return [wide, replace(loop, args=(rest - 1,))] if rest else [wide]
