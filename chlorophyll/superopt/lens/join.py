"""Finds the cheapest prefix and suffix that together pass every test.

Where a suffix only moves a word into place, the prefix must have that very value in the right cell. The
prefixes that do are cut down to one for each set of values in the cells that the suffix computes with.

Those are then sorted into classes by their words at a *reduced width*: the low few bits, on the first
test. One evaluation of the suffix tells whether a whole class gets the low bits of the goal right. Only
then is the class split by the full width and by the other tests. Since these are the low bits of real
words, and not a narrower machine, no constant or precondition has to be narrowed or widened.

A hole is solved from its lowest bit up, in the same way, going back whenever a test fails.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from chlorophyll.superopt.lens.backward import Level
from chlorophyll.superopt.lens.forward import Store, entry_of, find_slot, hash_table, mix, payload_of
from chlorophyll.superopt.machine import fit
from chlorophyll.superopt.tables import NONE, SHARED_SOURCES, ZERO, Array, Tables, compute, record
from simulator.jit import cached, inline

# The best pair so far, which costs `bound`. `gave_up` is set if some hole was left unsolved.
ANSWER = record("state suffix literal bound gave_up work")
CLASS_BITS = 14  # at most, of all the cells together
HOLE_TRIES = 160
HOPELESS_LOSS = 6  # with more, solving for a hole would be little better than trying every word
SCAN_WORK, PICK_WORK, TERM_WORK = 1, 12, 5


class Meeting(NamedTuple):
    goals: Array  # value numbers, by live cell
    effects: int
    tail: Array
    guesses: Array  # for holes that cannot be solved
    answer: Array  # one ANSWER
    # Room to work in.
    passed: Array  # states that hold the values which are only moved
    picked: Array  # one of those for each set of values that are computed with
    members: Array  # the same, by class
    ends: Array  # of each class in `members`
    seen: Array  # hash table: values -> index in `picked`
    cells: Array  # that are computed with, ended by NONE
    computed: Array  # the indices of the goals that are computed, ended by NONE
    words: Array  # by term


def new_meeting(
    store: Store, goals: Array, effects: int, tail: Array, guesses: list[int], room: int
) -> Meeting:
    """For up to `room` states at a time. The caller supplies `words`."""
    lists = (np.empty(room, np.int32) for _ in range(3))
    ends, cells = np.empty((1 << CLASS_BITS) + 1, np.int32), np.empty(len(store.cells) + 1, np.int64)
    passed, picked, members = lists
    return Meeting(
        *(goals, effects, tail, np.array(guesses, np.int64), np.zeros(1, ANSWER)),
        *(passed, picked, members, ends, hash_table(room), cells, cells.copy(), None),
    )


@cached(*SHARED_SOURCES, Path(__file__).with_name("forward.py"), Path(__file__).with_name("backward.py"))
def join(
    tables: Tables,
    store: Store,
    level: Level,
    meeting: Meeting,
    low: int,
    high: int,
    first: int,
    allowed: int,
) -> int:
    """Pairs the states from `low` to `high` with suffixes from `first` on. Returns the next suffix."""
    answer = meeting.answer[0]
    answer.work = passed = classes = width = ZERO
    for suffix in range(first, len(level.suffixes)):
        if answer.work >= allowed:
            return suffix
        is_new = suffix == first or not _moves_the_same(level, suffix, len(store.cells))
        if is_new:
            passed = _pass_states(store, level, meeting, suffix, low, high)
        if is_new or level.suffixes[suffix].reads != level.suffixes[suffix - 1].reads:
            classes, width = _classify(store, meeting, _pick_states(store, level, meeting, suffix, passed))
        if classes and level.suffixes[suffix].cost < answer.bound:
            _try_suffix(tables, store, level, meeting, suffix, classes, width)
    return len(level.suffixes)


@inline
def _moves_the_same(level: Level, suffix: int, cells: int) -> bool:
    """As the suffix before it."""
    for goal in range(level.wanted.shape[1]):
        if min(level.wanted[suffix, goal], cells) != min(level.wanted[suffix - 1, goal], cells):
            return False
    return True


@inline
def _pass_states(store: Store, level: Level, meeting: Meeting, suffix: int, low: int, high: int) -> int:
    passed, count, computed = meeting.passed, high - low, 0
    for index in range(count):
        passed[index] = low + index
    for goal in range(len(meeting.goals)):
        term, value, kept = level.wanted[suffix, goal], meeting.goals[goal], 0
        if term >= len(store.cells):
            meeting.computed[computed] = goal
            computed += 1
            continue
        column = store.cells[term]
        for index in range(count):
            passed[kept] = state = passed[index]
            kept += column[state] == value
        meeting.answer[0].work += count * SCAN_WORK
        count = kept
    meeting.computed[computed] = NONE
    return count


@inline
def _pick_states(store: Store, level: Level, meeting: Meeting, suffix: int, passed: int) -> int:
    """The suffix is the cheapest of those that will share these states."""
    cells, size, count = 0, 1, 0
    for cell in range(len(store.cells)):
        meeting.cells[cells] = cell
        cells += level.suffixes[suffix].reads >> cell & 1
    meeting.cells[cells] = NONE
    while size <= 2 * passed:
        size *= 2
    seen, bound = meeting.seen[:size], meeting.answer[0].bound - level.suffixes[suffix].cost
    for slot in range(size):
        seen[slot] = 0
    for state in meeting.passed[:passed]:
        cost, fingerprint = store.states[state].cost, ZERO
        if cost >= bound or store.states[state].effects != meeting.effects:
            continue
        for cell in meeting.cells[:cells]:
            fingerprint += store.cells[cell, state] * store.salts[cell]
        fingerprint = mix(fingerprint, ZERO)
        slot = find_slot(seen, fingerprint)
        if not seen[slot]:
            seen[slot], meeting.picked[count] = entry_of(fingerprint, count), state
            count += 1
        elif cost < store.states[meeting.picked[payload_of(seen[slot])]].cost:
            meeting.picked[payload_of(seen[slot])] = state
    meeting.answer[0].work += passed * PICK_WORK
    return count


@inline
def _classify(store: Store, meeting: Meeting, picked: int) -> tuple[int, int]:
    """A counting sort. Returns the number of classes that are not empty, and the reduced width."""
    cells = width = start = classes = 0
    while meeting.cells[cells] != NONE:
        cells += 1
    # This about balances the number of classes against the members of those that match.
    while (width + 1) * max(cells, 1) <= CLASS_BITS and 1 << (width + 1) * (cells + 1) <= 16 * picked:
        width += 1
    ends = meeting.ends[: 1 << width * cells]
    for key in range(len(ends)):
        ends[key] = 0
    for state in meeting.picked[:picked]:
        ends[_class_of(store, meeting.cells[:cells], state, width)] += 1
    for key in range(len(ends)):
        ends[key], start = start, start + ends[key]
    for state in meeting.picked[:picked]:
        key = _class_of(store, meeting.cells[:cells], state, width)
        meeting.members[ends[key]] = state
        ends[key] += 1
    for end in ends:
        if end > (ends[classes - 1] if classes else 0):
            ends[classes] = end
            classes += 1
    meeting.answer[0].work += picked * PICK_WORK + len(ends)
    return classes, width


@inline
def _class_of(store: Store, cells: Array, state: int, width: int) -> int:
    key = ZERO
    for cell in cells:
        key = key << width | store.values[store.cells[cell, state], 0] & (1 << width) - 1
    return key


@inline
def _try_suffix(
    tables: Tables, store: Store, level: Level, meeting: Meeting, suffix: int, classes: int, width: int
) -> None:
    answer, hole, loss, hole_loss = meeting.answer[0], level.suffixes[suffix].hole, 0, 0
    for term in level.wanted[suffix]:
        loss, hole_loss = max(loss, level.terms[term].loss), max(hole_loss, level.terms[term].hole_loss)
    low_bits = (1 << max(width - loss, 0)) - 1 if hole == NONE else 0
    for key in range(classes):
        members = meeting.members[meeting.ends[key - 1] if key else 0 : meeting.ends[key]]
        if low_bits and not _passes(tables, store, level, meeting, suffix, members[0], low_bits, ZERO + 1):
            continue
        for state in members:
            cost, phase, literal = store.states[state].cost, store.states[state].phase, ZERO
            if cost + level.suffixes[suffix].cost >= answer.bound:
                continue
            if hole != NONE:
                literal = _solve(tables, store, level, meeting, suffix, state, hole_loss)
            elif not _passes(
                tables, store, level, meeting, suffix, state, tables.mask, store.values.shape[1]
            ):
                continue
            if literal == NONE:
                continue
            for operation in level.steps[suffix]:
                cost, phase = cost + tables.costs[phase, operation].cost, tables.costs[phase, operation].phase
            if cost + meeting.tail[phase] < answer.bound:
                answer.state, answer.suffix, answer.literal = state, suffix, literal
                answer.bound = cost + meeting.tail[phase]


@inline
def _passes(
    tables: Tables,
    store: Store,
    level: Level,
    meeting: Meeting,
    suffix: int,
    state: int,
    bits: int,
    tests: int,
) -> bool:
    """Whether the computed goals come out right in these bits, on the first so many tests."""
    words = meeting.words
    for test in range(tests):
        for cell in meeting.cells:
            if cell == NONE:
                break
            words[cell] = store.values[store.cells[cell, state], test]
        for goal in meeting.computed:
            if goal == NONE:
                break
            wanted = level.wanted[suffix, goal]
            for index in range(level.terms[wanted].size):
                part = level.parts[wanted, index]
                term = level.terms[part]
                words[part] = compute(
                    tables.formulas, term.formula, words[term.x], words[term.y], words[term.z]
                )
            meeting.answer[0].work += (level.terms[wanted].size + 1) * TERM_WORK
            if (words[wanted] ^ store.values[meeting.goals[goal], test]) & bits:
                return False
    return True


@inline
def _solve(
    tables: Tables, store: Store, level: Level, meeting: Meeting, suffix: int, state: int, loss: int
) -> int:
    """A word for the hole that passes every test, or NONE."""
    operation = tables.operations[level.suffixes[suffix].hole]
    field, guessing = operation.field, loss > HOPELESS_LOSS and operation.field >> HOPELESS_LOSS != 0
    word, bit = ZERO, field & -field
    for tries in range(len(meeting.guesses) if guessing else HOLE_TRIES):
        word, is_whole = meeting.guesses[tries] if guessing else word, guessing or bit << 1 > field
        meeting.words[len(store.cells)] = literal = fit(word, field, operation.sign, tables.mask)
        bits = tables.mask if is_whole else 2 * bit - 1 >> min(loss, 63)
        if not bits or _passes(tables, store, level, meeting, suffix, state, bits, store.values.shape[1]):
            if is_whole:
                return literal
            bit <<= 1
        elif not guessing:
            while word & bit:
                word, bit = word ^ bit, bit >> 1
            if not bit & field:
                return NONE
            word |= bit
    meeting.answer[0].gave_up = 1
    return NONE
