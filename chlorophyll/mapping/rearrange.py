"""Simulated annealing of units on the grid, judged by the forecast.

This is where partitioning, placement and routing meet: a move may take one op to another core, split a
core, or exchange two, and it is priced with the relays, waits and words that it causes.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chlorophyll.mapping import forecast as model
from chlorophyll.mapping.anneal import pick, pick_from
from chlorophyll.mapping.forecast import forecast
from chlorophyll.mapping.screen import (
    EXCHANGE,
    GROUP,
    ONE,
    STRETCH,
    WHOLE,
    Screen,
    add_unit,
    begin_move,
    learn,
    passes,
    stand_on,
)
from chlorophyll.mapping.script import Integers, Reals, Script
from chlorophyll.mapping.sheet import Sheet
from simulator.jit import cached, inline

MOST_TRIES = 40  # for one move
LEAST_GAIN = 0.1  # of the temperature; a move that gains less teaches the screen to shun its like


class Aims(NamedTuple):
    """Costs are in logarithms, so 0.01 is worth one percent."""

    time: float
    energy: float
    core: float
    overflow: float  # for each word
    change: float  # for a unit that is not where it started
    hot: float
    cold: float
    moves: int


class Ground(NamedTuple):
    allowed: NDArray[np.bool_]  # by unit and cell
    partners: Integers  # by unit: the units that it shares a net with, and then -1
    room: Reals  # by cell, in words


@cached(*(Path(__file__).with_name(it) for it in ("anneal.py", "screen.py")), *model.SOURCES)
def rearrange(
    script: Script, sheet: Sheet, screen: Screen, ground: Ground, aims: Aims, cells: Integers, seed: int
) -> float:
    """Anneals from `cells[0]`, and leaves the best assignment there. The other three rows are scratch."""
    np.random.seed(seed)
    best, start, now, trial = cells[0], cells[1], cells[2], cells[3]
    _copy(start, best)
    _copy(now, best)
    cost = least = _cost(script, sheet, ground, aims, now, start)
    stand_on(screen, sheet)
    for move in range(aims.moves):
        if not _propose(script, sheet, screen, ground, trial, now):
            continue
        temperature = aims.hot * (aims.cold / aims.hot) ** (move / aims.moves)
        proposed = _cost(script, sheet, ground, aims, trial, start)
        learn(screen, proposed < cost - LEAST_GAIN * temperature)
        if proposed - cost <= -temperature * np.log(np.random.random()):
            cost = proposed
            _copy(now, trial)
            stand_on(screen, sheet)
            if cost < least:
                least = cost
                _copy(best, now)
    return least


@inline
def _copy(target: Integers, source: Integers) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inline
def _cost(
    script: Script, sheet: Sheet, ground: Ground, aims: Aims, cells: Integers, start: Integers
) -> float:
    ns = forecast(script, cells, sheet)
    busy = cubes = 1.0
    over, words = sheet.totals[0].blocked, 0.0
    for i in range(sheet.totals[0].used):
        core = sheet.cores[sheet.used[i]]
        busy += core.busy
        cubes += core.busy**3
        words += np.sqrt(core.words)
        over += max(0.0, core.words - ground.room[sheet.used[i]])
    changes = 0
    for unit in range(len(cells)):
        changes += cells[unit] != start[unit]
    # The period is a maximum, which most moves leave as it is. The load of the busier cores shows a way.
    time = np.log(ns) + 0.2 * np.log(cubes)
    size = aims.core * (sheet.totals[0].used + words / 8) + aims.overflow * over
    return float(aims.time * time + aims.energy * np.log(busy) + size + aims.change * changes)


@inline
def _beside(sheet: Sheet, cell: int) -> int:
    """A random neighbour, or the cell itself at an edge."""
    way = pick(4)
    row = sheet.cores[cell].row + (way == 0) - (way == 1)
    column = sheet.cores[cell].column + (way == 2) - (way == 3)
    inside = 0 <= column < sheet.columns and 0 <= row * sheet.columns < len(sheet.cores)
    return int(row * sheet.columns + column) if inside else cell


@inline
def _propose(
    script: Script, sheet: Sheet, screen: Screen, ground: Ground, trial: Integers, now: Integers
) -> bool:
    """Leaves a move in `trial` that is allowed and passes the screen, unless none is found soon."""
    for _ in range(MOST_TRIES):
        _copy(trial, now)
        kind, here, there = _change(sheet, ground, trial, now)
        begin_move(screen, kind, here, there)
        is_allowed = here != there
        for unit in range(len(now)):
            if trial[unit] != now[unit]:
                is_allowed &= ground.allowed[unit, trial[unit]]
                add_unit(screen, script, sheet, unit, ground.partners[unit], now, trial)
        if is_allowed and passes(screen, ground.room):
            return True
    return False


@inline
def _change(sheet: Sheet, ground: Ground, trial: Integers, now: Integers) -> tuple[int, int, int]:
    """Makes one random move in `trial`. Returns its kind, and the cells that it goes from and to."""
    unit, luck = pick(len(now)), np.random.random()
    here, there = now[unit], now[pick_from(ground.partners[unit], unit)]
    if there == here or np.random.random() < 0.3:
        there = _beside(sheet, there)
    if luck < 0.65:  # the unit, and perhaps some of its partners on the same core
        trial[unit] = there
        for _ in range(0 if luck < 0.3 else 1 + pick(10)):
            partner = pick_from(ground.partners[unit], unit)
            if now[partner] == here:
                unit, trial[partner] = partner, there
        return ONE if luck < 0.3 else GROUP, here, there
    if luck < 0.85:
        there = _beside(sheet, there) if np.random.random() < 0.6 else there
        for other in range(len(now)):
            trial[other] = there if now[other] == here else here if now[other] == there else now[other]
        return EXCHANGE, here, there
    for other in range(len(now)):  # all of a core's work from the unit on, up to it, or both
        if now[other] == here and (other >= unit if luck < 0.9 else other <= unit if luck < 0.95 else True):
            trial[other] = there
    return STRETCH if luck < 0.95 else WHOLE, here, there
