"""Spreads a program over the grid if that can be done, and streams it through one core if not."""

from collections.abc import Sequence
from contextlib import suppress

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Kind, Program
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.search import map_spread
from chlorophyll.mapping.site import binds, place_of
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.source import CompileError
from simulator.chip import Chip

FEWEST_STREAMED = 2  # an executor, and a core that feeds it
MOST_OPS_A_CORE = 256  # its slots; measuring a program that is larger still would take long


def map_program(variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None) -> Mapping:
    """`variants` are word-level forms of one program. Of those without calls, the first is the smallest."""
    smallest = min(variants[:2], key=count_ops)
    if not any(op.kind in (Kind.IN, Kind.OUT, *PIN_KINDS) for op in smallest.walk()):
        return Mapping("spread", {})
    flat = [program for program in variants if not any(op.kind is Kind.CALL for op in program.main.walk())]
    flat = [program for program in flat if count_ops(program) <= MOST_OPS_A_CORE * len(chip.nodes)]
    if any(binds(op) or place_of(op) for op in smallest.walk()):
        return _map_annotated(smallest, flat, chip, goal, polish)
    try:
        spread = map_spread(flat, chip, goal, polish)
    except DoesNotFit:
        return map_streamed(smallest, chip, goal, polish)
    if goal == "cores" and len(spread.cores) > FEWEST_STREAMED:
        with suppress(CompileError):
            return min(spread, map_streamed(smallest, chip, goal, polish), key=lambda it: len(it.cores))
    return spread


def _map_annotated(
    smallest: Program, flat: list[Program], chip: Chip, goal: str, polish: Polish | None
) -> Mapping:
    from chlorophyll.mapping.conflicts import check_places, explain  # loads Z3

    check_places(smallest, chip)
    try:
        return map_spread(flat, chip, goal, polish)
    except DoesNotFit as failure:
        raise explain(failure, smallest, chip) from None
