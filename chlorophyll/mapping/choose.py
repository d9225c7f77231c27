"""Spreads a program over the grid if that can be done, and streams it through one core if not."""

from collections.abc import Sequence
from contextlib import suppress

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Kind, Program
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.search import map_spread
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.source import CompileError
from simulator.chip import Chip

FEWEST_STREAMED = 2  # an executor, and a core that feeds it


def map_program(variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None) -> Mapping:
    """`variants` are word-level forms of one program, the smallest first."""
    flat = [program for program in variants if not any(op.kind is Kind.CALL for op in program.main.walk())]
    try:
        spread = map_spread(flat, chip, goal, polish)
    except DoesNotFit:
        return map_streamed(variants[0], chip, goal, polish)
    if goal == "cores" and len(spread.cores) > FEWEST_STREAMED:
        with suppress(CompileError):
            streamed = map_streamed(variants[0], chip, goal, polish)
            return min(spread, streamed, key=lambda mapping: len(mapping.cores))
    return spread
