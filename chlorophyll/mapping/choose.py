"""Spreads a program over the grid if that can be done, and streams it through one core if not."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Kind, Op, Program
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.site import binds, place_of
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.source import CompileError
from chlorophyll.tune.schedule import MapperSettings
from simulator.chip import Chip

MOST_OPS_A_CORE = 256  # its slots; measuring a program that is larger still would take long


def map_program(
    variants: Sequence[Program],
    chip: Chip,
    goal: str,
    polish: Polish | None,
    settings: MapperSettings = MapperSettings(),  # noqa: B008
) -> Mapping:
    """`variants` are word-level forms of one program. Of those without calls, the first is the smallest."""
    smallest = min(variants[:2], key=count_ops)
    if not all(map(_has_effect, variants)):  # unrolling may show that it has none
        return Mapping("spread", {})
    flat = [program for program in variants if may_spread(program, chip)]
    spread = partial(_map_spread, flat, chip, goal, polish, settings)
    if any(binds(op) or place_of(op) for op in smallest.walk()):
        return _map_annotated(smallest, chip, spread)
    if smallest.uses_tile:
        return _only(spread, "only a program that is spread over the grid can use the tile")
    if settings.style == "streamed":
        return map_streamed(smallest, chip, goal, polish)
    if not settings.fallback:
        return _only(spread, "the mapper's settings allow no fallback")
    streamed = None
    if goal == "cores":
        with suppress(CompileError):
            streamed = map_streamed(smallest, chip, goal, polish)
        if streamed and len(streamed.cores) == 1 and not any(map(_is_halt, smallest.walk())):
            return streamed
    try:
        mapping = spread()
    except DoesNotFit:
        return streamed or map_streamed(smallest, chip, goal, polish)
    return streamed if streamed and len(streamed.cores) < len(mapping.cores) else mapping


def _has_effect(program: Program) -> bool:
    return any(op.kind in (Kind.IN, Kind.OUT, *PIN_KINDS) for op in program.walk())


def may_spread(program: Program, chip: Chip) -> bool:
    has_calls = any(op.kind is Kind.CALL for op in program.main.walk())
    return not has_calls and count_ops(program) <= MOST_OPS_A_CORE * len(chip.nodes)


def _only(spread: Callable[[], Mapping], reason: str) -> Mapping:
    try:
        return spread()
    except DoesNotFit as failure:
        raise CompileError(f"found no layout for this program: {failure}", hint=reason) from None


def _is_halt(op: Op) -> bool:
    """Only a spread core sleeps in an empty endless loop."""
    return op.is_endless and not op.blocks[0].ops


def _map_spread(
    flat: list[Program], chip: Chip, goal: str, polish: Polish | None, settings: MapperSettings
) -> Mapping:
    from chlorophyll.mapping.search import map_spread  # loads Numba, which small programs can do without

    return map_spread(flat, chip, goal, polish, settings)


def _map_annotated(smallest: Program, chip: Chip, spread: Callable[[], Mapping]) -> Mapping:
    from chlorophyll.mapping.conflicts import check_places, explain  # loads Z3

    check_places(smallest, chip)
    try:
        return spread()
    except DoesNotFit as failure:
        raise explain(failure, smallest, chip) from None
