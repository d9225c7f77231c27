"""Settles a close call between the tile and the grid by simulating both builds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from chlorophyll.ir import Program
from chlorophyll.tune.schedule import UNITS
from chlorophyll.verify.nests import WIDTHS, long_trial
from simulator.result import RunFault
from simulator.run import simulate

if TYPE_CHECKING:
    from chlorophyll.driver import Build

STEPS = 50_000_000  # opcodes, for each side


def race(program: Program, likely: Build, other: Build, goal: str) -> Build:
    """The estimate stands if no made-up input gives output."""
    trials = (long_trial(program, bits) for bits in reversed(WIDTHS) if goal != "cores")
    trial = next((it for it in trials if it.output), None)
    if trial is None and goal != "cores":
        return likely
    tile, grid = (likely, other) if likely.tile_listing else (other, likely)
    with_tile, without = (_cost(it, trial.words if trial else [], goal) for it in (tile, grid))
    if with_tile == without:
        return likely
    if with_tile < without:
        return tile
    unit = UNITS[goal]
    reason = f"a made-up input takes {without:,.0f} {unit} without the tile, and {with_tile:,.0f} with it"
    return replace(grid, nests=tuple(nest.left_on_grid(reason) for nest in tile.nests))


def _cost(build: Build, words: list[int], goal: str) -> float:
    if goal == "cores":
        return len(build.image.nodes)
    with suppress(RunFault):
        result = simulate(build.image, words, max_steps=STEPS)
        return result.ns if goal == "time" else result.pj
    return float("inf")
