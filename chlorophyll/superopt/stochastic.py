"""A random walk over programs, after STOKE (Schkufza and others, ASPLOS 2013).

Each move changes, inserts, deletes or shifts a step or two. Metropolis's rule accepts it by the change in
cost and in wrong bits, so the walk can cross wrong code on its way to better. It is called back when it
has been wrong for too long. If it finds nothing cheaper, it offers different code of the same cost, in
which the other searches may see what they could not before.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from chlorophyll.superopt.attempt import Attempt, Coverage
from chlorophyll.superopt.bench import Bench, Kit, Reply, Window, to_array
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, Rewrite, Step, fit
from chlorophyll.superopt.tables import NONE, SHARED_SOURCES, STEP, ZERO, Array, Tables, compute, record
from simulator.jit import cached, inline

CURRENT, CANDIDATE, LAST_RIGHT, BEST = range(4)  # the programs that a walk holds
STATUS = record("random wrong_for best_cost work")
GROWTH = 4  # steps by which a program may outgrow the original
SCORED_TESTS = 8  # the others are run only when these pass
WRONG_PENALTY = 2.0
BIT_PENALTIES = (0.02, 0.1, 0.04, 0.25)  # for each wrong bit, by seed
COST_PENALTIES = (1.5, 2.5, 1.0)  # for the cheapest operation, by seed
PATIENCE = 3000  # moves
STEP_WORK, FORMULA_WORK, CHUNK_WORK = 22, 4, 10_000_000


class Walk(NamedTuple):
    programs: Array  # of STEP
    lengths: Array
    status: Array  # one STATUS
    bit_penalty: float
    cost_penalty: float
    phase: int
    tail: Array
    literals: Array
    pure: Array  # the operations without an effect
    traits: Array  # by operation; the more that two share, the more alike they are
    tests: Array
    live: Array
    effects: Array  # the operand of each, in order
    goals: Array  # by test: the words shown to each effect, then those of the live cells
    # A program is first run on the names of words, which leaves only its formulas to run on each test.
    names: Array  # two rows of state
    formulas: Array  # the name of a result, its formula (NONE for an operand) and its arguments
    results: Array  # the name for each goal
    words: Array  # by test and name; the first are the cells


def search(bench: Bench, attempt: Attempt) -> Coverage:
    seed = attempt.setting
    while bench.may_go_on:
        window = bench.window(attempt.start, attempt.end)
        walk = _new_walk(bench, window, seed)
        while bench.may_go_on and walk.status["best_cost"][0] == window.bound:
            _wander(bench.kit.tables, walk, min(CHUNK_WORK, bench.work_left))
            bench.work_left -= int(walk.status["work"][0])
        steps = tuple(map(Step._make, walk.programs[BEST, : walk.lengths[BEST]].tolist()))
        if steps == window.code or bench.offer(Rewrite(window.start, window.end, steps)) is not Reply.REFUTED:
            break
    return Coverage.PARTIAL


def _new_walk(bench: Bench, window: Window, seed: int) -> Walk:
    kit, cells, room = bench.kit, bench.kit.machine.cells, len(window.code) + GROWTH
    programs, words = np.zeros((4, room), STEP), np.zeros((len(bench.tests), cells + 3 * room), np.int64)
    programs[:, : len(window.code)], words[:, :cells] = to_array(window.code), window.entry
    goals = np.hstack([*(shown for _, shown in window.effects), window.goals])
    return Walk(
        programs=programs,
        lengths=np.full(4, len(window.code)),
        status=np.array([(seed, 0, window.bound, 0)], STATUS),
        bit_penalty=BIT_PENALTIES[seed % len(BIT_PENALTIES)],
        cost_penalty=COST_PENALTIES[seed % len(COST_PENALTIES)] / kit.least_cost,
        phase=window.phase,
        tail=window.tail,
        literals=np.array([*window.literals, 0, 1, kit.machine.mask]),
        pure=np.array(kit.plain + kit.with_literal),
        traits=_traits(kit),
        tests=bench.tests,
        live=np.array(window.live, np.int64),
        effects=np.array([step.operand for step, _ in window.effects], np.int64),
        goals=np.ascontiguousarray(goals),
        names=np.zeros((2, cells + 3), np.int64),
        formulas=np.zeros((3 * room, 5), np.int64),
        results=np.zeros(goals.shape[1], np.int64),
        words=words,
    )


@lru_cache(maxsize=8)
def _traits(kit: Kit) -> Array:
    shapes: dict[tuple[int, ...], int] = {}
    return np.array(
        [
            (shapes.setdefault(it.sources, len(shapes)), (*it.formulas, NONE)[0], *it.arguments[:2])
            for it in kit.machine.operations
        ]
    )


@cached(*SHARED_SOURCES)
def _wander(tables: Tables, walk: Walk, allowed: int) -> None:
    status, energy = walk.status[0], math.inf
    status.work = 0
    _copy(walk, ZERO + CURRENT, ZERO + CANDIDATE)
    while status.work < allowed:
        status.work += (walk.lengths[CANDIDATE] + 4) * STEP_WORK
        cost = _cost(tables, walk)
        # Drawing the threshold first lets most candidates be refused after a test or two.
        threshold = energy - math.log((_below(walk, ZERO + 2**30) + 1) / 2**30) - cost * walk.cost_penalty
        penalty = _penalty(tables, walk, threshold) if threshold >= 0 else math.inf
        if penalty <= threshold:
            energy = penalty + cost * walk.cost_penalty
            _copy(walk, ZERO + CANDIDATE, ZERO + CURRENT)
            if penalty == 0:
                status.wrong_for = 0
                _copy(walk, ZERO + CURRENT, ZERO + LAST_RIGHT)
            if penalty == 0 and cost <= status.best_cost:
                status.best_cost = cost
                _copy(walk, ZERO + CURRENT, ZERO + BEST)
        status.wrong_for += 1
        is_lost = status.wrong_for > PATIENCE
        _copy(walk, ZERO + (LAST_RIGHT if is_lost else CURRENT), ZERO + CANDIDATE)
        if is_lost:
            energy = math.inf
        else:
            for _ in range(1 + _below(walk, ZERO + 2)):
                _mutate(tables, walk)


@inline
def _copy(walk: Walk, source: int, target: int) -> None:
    walk.lengths[target] = walk.lengths[source]
    for place in range(walk.lengths[source]):
        walk.programs[target, place] = walk.programs[source, place]


@inline
def _below(walk: Walk, limit: int) -> int:
    """A random number, from Knuth's 64-bit linear congruential generator."""
    status = walk.status[0]
    status.random = status.random * 6364136223846793005 + 1442695040888963407
    return (status.random >> 32 & 0xFFFFFFFF) * limit >> 32


@inline
def _mutate(tables: Tables, walk: Walk) -> None:
    """Takes a step out, puts one in, or both."""
    program, length, kind = walk.programs[CANDIDATE], walk.lengths[CANDIDATE], _below(walk, ZERO + 6)
    place, old, operand = _below(walk, length + 1), NONE, ZERO
    if kind > 0 and length > 0:
        place = _below(walk, length)
        old, operand, length = program[place].operation, program[place].operand, length - 1
        for later in range(place, length):
            program[later] = program[later + 1]
    if (kind != 1 or old == NONE) and length < len(program):
        new = old
        if kind == 2 and old != NONE:
            place = _below(walk, length + 1)
        elif kind != 3 or old == NONE or not tables.operations[old].takes_literal:
            new = _choose_operation(tables, walk, old)
        if tables.operations[new].takes_literal and kind != 2:
            operand = _choose_literal(tables, walk, new, operand)
        for later in range(length, place, -1):
            program[later] = program[later - 1]
        has_operand = tables.operations[new].takes_literal or tables.operations[new].effect
        program[place].operation, program[place].operand, length = (
            new,
            operand if has_operand else 0,
            length + 1,
        )
    walk.lengths[CANDIDATE] = length


@inline
def _choose_operation(tables: Tables, walk: Walk, old: int) -> int:
    """Where there are many to choose from, one that is like the old."""
    if old != NONE and tables.operations[old].effect:
        new = _below(walk, len(tables.operations))
        return new if tables.operations[new].effect == tables.operations[old].effect else old
    best, most = walk.pure[0], NONE
    for _ in range(1 if old == NONE else 1 + min(len(walk.pure) // 32, 64)):
        new, shared = walk.pure[_below(walk, len(walk.pure))], 0
        for trait in range(walk.traits.shape[1]):
            shared += new != old and walk.traits[new, trait] == walk.traits[old, trait]
        if shared > most:
            best, most = new, shared
    return best


@inline
def _choose_literal(tables: Tables, walk: Walk, number: int, old: int) -> int:
    operation, other = tables.operations[number], walk.literals[_below(walk, len(walk.literals))]
    if other < 0 and operation.field == tables.mask:
        return other
    bit = 1 << _below(walk, ZERO + 32)
    word = (other, old, old, ~old, -old, old + 1, old - 1, old << 1, old >> 1, old ^ bit, old + other)
    return fit(word[_below(walk, ZERO + len(word))], operation.field, operation.sign, tables.mask)


@inline
def _cost(tables: Tables, walk: Walk) -> int:
    cost, phase = 0, walk.phase
    for place in range(walk.lengths[CANDIDATE]):
        entry = tables.costs[phase, walk.programs[CANDIDATE, place].operation]
        cost, phase = cost + entry.cost, entry.phase
    return cost + walk.tail[phase]


@inline
def _penalty(tables: Tables, walk: Walk, threshold: float) -> float:
    """Zero if the candidate passes every test. It is not worked out in full once past the threshold."""
    count, penalty = _name_words(tables, walk), 0.0
    if count == NONE:
        return 1e300
    for test in range(len(walk.tests)):
        words, wrong = walk.words[test], 0
        for index in range(count):
            row = walk.formulas[index]
            if row[1] == NONE:
                words[row[0]] = walk.tests[test, row[2]] if row[2] < 0 else row[2]
            else:
                words[row[0]] = compute(tables.formulas, row[1], words[row[2]], words[row[3]], words[row[4]])
        for goal in range(len(walk.results)):
            difference = words[walk.results[goal]] ^ walk.goals[test, goal]
            while difference:
                wrong, difference = wrong + 1, difference & difference - 1
        walk.status[0].work += (count + 2) * FORMULA_WORK
        penalty += wrong * walk.bit_penalty + (WRONG_PENALTY if wrong and not penalty else 0)
        if penalty > threshold or penalty and test >= SCORED_TESTS - 1:
            break
    return penalty


@inline
def _name_words(tables: Tables, walk: Walk) -> int:
    """Lists the candidate's formulas and counts them, or returns NONE if its effects are not in order."""
    cells, count, turn, goal = tables.sources.shape[1], 0, 0, 0
    names, after = walk.names[0], walk.names[1]
    for cell in range(cells):
        names[cell] = cell
    for place in range(walk.lengths[CANDIDATE]):
        step = walk.programs[CANDIDATE, place]
        operation = tables.operations[step.operation]
        if operation.effect:
            if turn == len(walk.effects) or walk.effects[turn] != step.operand:
                return NONE
            turn += 1
        for shown in (operation.first_shown, operation.second_shown):
            if shown != NONE:
                walk.results[goal], goal = names[shown], goal + 1
        if operation.effect or operation.takes_literal:
            row = walk.formulas[count]
            names[OPERAND] = row[0] = cells + count
            row[1], row[2], count = NONE, step.operand, count + 1
        for result, formula in enumerate((operation.first_formula, operation.second_formula)):
            if formula != NONE:
                row = walk.formulas[count]
                names[FIRST_RESULT + result] = row[0] = cells + count
                row[1], row[2], row[3], row[4] = (
                    formula,
                    names[operation.x],
                    names[operation.y],
                    names[operation.z],
                )
                count += 1
        for cell in range(cells):
            after[cell] = names[tables.sources[step.operation, cell]]
        names, after = after, names
    if turn < len(walk.effects):
        return NONE
    for index in range(len(walk.live)):
        walk.results[goal + index] = names[walk.live[index]]
    return count
