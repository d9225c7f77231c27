"""Guesses whether a move is worth a forecast, from what became of like moves before.

A forecast follows the whole program, so a large one can afford only a few for each unit, and most random
moves are plainly bad. A move gets a few marks that are cheap to work out. A logistic model, which learns as
the annealer goes, turns them into the chance that the move gains.
"""

from typing import NamedTuple

import numpy as np

from chlorophyll.mapping.script import Integers, Reals, Script
from chlorophyll.mapping.sheet import CORE, Sheet, distance_between
from simulator.jit import inline

# The edges between the grades of each mark.
HOPS = (-8.5, -4.5, -2.5, -1.5, -0.5, -0.05, 0.05, 0.5, 1.5, 2.5, 4.5, 8.5)
SPARE_WORDS = (-16.0, -8.0, -3.0, 0.0, 4.0, 12.0)
LOADS = (0.4, 0.7, 0.85, 0.99, 1.2)  # against the busiest core
MARKS, GRADES = 8, len(HOPS) + 1
NO_GRADE = GRADES - 1  # for a mark with fewer grades, where it means nothing

HOT_SHARE = 0.05  # of the busiest core's time; a hop between units that take so long counts as one
LEARNING_RATE, FORGETTING = 0.03, 0.002
FIRST_ODDS = -2.0  # as a logarithm
SURE_LEAD = 4.0  # a move that is this much likelier to gain than the usual one always passes
LEAST_CHANCE = 0.01  # of passing, so that the model can find out that it was wrong
# Shunning poor moves traps a small program, which has forecasts enough to wander.
UNITS_FOR_STRICTNESS, STRICTEST = 450, 1.5

TALLY = np.dtype([(name, np.float64) for name in ("busiest", "chance", "usual_chance")])
MOVE = np.dtype(
    [(name, np.int64) for name in ("kind", "here", "there", "arrivals", "cuts")]
    + [(name, np.float64) for name in ("words", "ns", "hops", "hot_hops")]
)
ONE, GROUP, EXCHANGE, STRETCH, WHOLE = range(5)  # kinds of move


class Screen(NamedTuple):
    strictness: float
    weights: Reals  # by mark and grade
    grades: Integers  # of the last move, by mark
    cores: np.ndarray  # as in the sheet of the assignment that the annealer stands on
    move: np.ndarray
    tally: np.ndarray


def new_screen(units: int, cells: int) -> Screen:
    strictness = min(units / UNITS_FOR_STRICTNESS, STRICTEST)
    tables = np.zeros((MARKS, GRADES)), np.zeros(MARKS, np.int64), np.zeros(cells, CORE)
    return Screen(strictness, *tables, np.zeros(1, MOVE), np.full(1, 0.1, TALLY))


@inline
def stand_on(screen: Screen, sheet: Sheet) -> None:
    """Takes note of the assignment that was forecast last."""
    screen.tally[0].busiest = 1.0
    for cell in range(len(sheet.cores)):
        screen.cores[cell] = sheet.cores[cell]
        screen.tally[0].busiest = max(screen.tally[0].busiest, sheet.cores[cell].busy)


@inline
def begin_move(screen: Screen, kind: int, here: int, there: int) -> None:
    move = screen.move[0]
    move.kind, move.here, move.there = kind, here, there
    move.arrivals = move.cuts = 0
    move.words = move.ns = move.hops = move.hot_hops = 0.0


@inline
def add_unit(
    screen: Screen,
    script: Script,
    sheet: Sheet,
    unit: int,
    partners: Integers,
    now: Integers,
    trial: Integers,
) -> None:
    """Adds to the move what one of the units that it takes elsewhere does to the load and the distances."""
    move, ns = screen.move[0], script.units[unit].ns
    if trial[unit] == move.there:
        move.arrivals += 1
        move.words += script.units[unit].words
        move.ns += ns
    for other in partners:
        if other < 0:
            break
        before = distance_between(sheet, now[unit], now[other])
        after = distance_between(sheet, trial[unit], trial[other])
        move.cuts += int(after > 0) - int(before > 0)
        move.hops += after - before
        move.hot_hops += (after - before) * min(ns, script.units[other].ns)


@inline
def passes(screen: Screen, room: Reals) -> bool:
    tally, odds = screen.tally[0], FIRST_ODDS
    _mark(screen, room)
    for mark in range(MARKS):
        odds += screen.weights[mark, screen.grades[mark]]
    tally.chance = 1 / (1 + np.exp(-odds))
    tally.usual_chance += FORGETTING * (tally.chance - tally.usual_chance)
    lead = tally.chance / tally.usual_chance / SURE_LEAD
    return bool(np.random.random() < lead**screen.strictness + LEAST_CHANCE)


@inline
def learn(screen: Screen, has_gained: bool) -> None:
    """From the move that passed last."""
    for mark in range(MARKS):
        screen.weights[mark, screen.grades[mark]] += LEARNING_RATE * (has_gained - screen.tally[0].chance)


@inline
def _mark(screen: Screen, room: Reals) -> None:
    move, grades, busiest = screen.move[0], screen.grades, screen.tally[0].busiest
    here, there, swaps = screen.cores[move.here], screen.cores[move.there], move.kind == EXCHANGE
    grades[0] = 2 * move.kind + (there.units == 0)
    grades[1] = _grade(move.hops, HOPS)
    grades[2] = _grade(move.hot_hops / (HOT_SHARE * busiest), HOPS)
    grades[3] = _grade(move.cuts, HOPS)
    grades[4] = NO_GRADE if swaps else _grade(room[move.there] - there.words - move.words, SPARE_WORDS)
    grades[5] = NO_GRADE if swaps else _grade((there.busy + move.ns) / busiest, LOADS)
    grades[6] = 2 * _grade(here.busy / busiest, LOADS) + (here.words > room[move.here])
    grades[7] = 2 * min(move.arrivals, 4) + (move.arrivals == here.units)


@inline
def _grade(value: float, edges: tuple[float, ...]) -> int:
    grade = 0
    for edge in edges:
        grade += value > edge
    return grade
