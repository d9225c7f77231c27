"""Prefixes, one step longer in each level. Of those that agree on every test, only the cheapest is kept.

A *value* is a word for each test, and has a number. A state is a row of such numbers, so a step that only
moves words about costs the same however many tests there are, and a formula is evaluated only the first
time that it meets its arguments. Equality of states and values is judged by 64-bit fingerprints.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from chlorophyll.superopt.bench import Bench, Window
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT, Step, Steps, fit
from chlorophyll.superopt.tables import NONE, SHARED_SOURCES, ZERO, Array, Tables, compute, record
from simulator.jit import cached, inline

STATE = record("parent move cost phase effects", np.int32)  # `effects` counts those performed
# `value` is the operand's. An effect can only be the one with this `turn`, and has to show these values.
MOVE = record("operation operand value turn first_shown second_shown")
COUNTS = record("states values results")

# An entry of a hash table is the top of a fingerprint and, in these bits, one more than what it maps to.
PAYLOAD = (1 << 26) - 1
MULTIPLIER = 0x2545F4914F6CDD1D
MOVE_WORK, STATE_WORK, RESULT_WORK = 25, 90, 300
NARROW = 32  # literals
CHUNK_WORK = 30_000_000  # between looks at the clock


class Store(NamedTuple):
    cells: Array  # value numbers, by cell and state
    states: Array  # of STATE
    values: Array  # words, by number and test
    cheapest: Array  # hash table: state -> cost
    numbers: Array  # hash table: value -> number
    results: Array  # hash table: formula and arguments -> number
    counts: Array  # one COUNTS
    row: Array
    salts: Array  # by cell


class Prefixes:
    def __init__(self, bench: Bench, window: Window, memory: int) -> None:
        self._bench, self._window = bench, window
        self.store = store = _empty_store(bench, window, memory)
        store.cells[:, 0] = self.number(window.entry)
        store.states[0] = NONE, NONE, 0, window.phase, 0
        store.counts["states"] = 1
        self.goals = self.number(window.goals)
        moves = self._list_moves()
        self._moves, self._usual = np.array(moves + self._list_opening_moves(), MOVE), len(moves)
        self.levels = [range(1)]  # of states, by length
        self.is_cut_short = False  # the last level lacks some states

    def number(self, words: Array) -> Array:
        """The value number of each column."""
        numbers = np.empty(words.shape[1], np.int64)
        _number_columns(self.store, np.ascontiguousarray(words), numbers)
        return numbers

    def grow(self) -> None:
        """Adds a level, with no more than half of the work that is left."""
        bench, store, parents = self._bench, self.store, self.levels[-1]
        reserve, done = bench.work_left // 2, parents.start
        moves = self._moves[: self._usual] if done else self._moves
        while done < parents.stop and not self.is_cut_short:
            allowed = min(CHUNK_WORK, bench.work_left - reserve)
            done, work = _extend(
                bench.kit.tables, store, moves, done, parents.stop, self._window.bound, allowed
            )
            bench.work_left -= work
            is_full, is_tired = work < allowed, bench.work_left <= reserve or not bench.may_go_on
            self.is_cut_short = done < parents.stop and (is_full or is_tired)
        self.levels.append(range(parents.stop, int(store.counts["states"][0])))

    def steps(self, state: int) -> Steps:
        steps = []
        while state:
            state, move, *_ = self.store.states[state].item()
            steps.append(Step(*self._moves[move].item()[:2]))
        return tuple(reversed(steps))

    def _list_moves(self) -> list[tuple[int, ...]]:
        kit, operations, mask = (
            self._bench.kit,
            self._bench.kit.machine.operations,
            self._bench.kit.machine.mask,
        )
        moves: list[tuple[int, ...]] = [(number, 0, 0, NONE, NONE, NONE) for number in kit.plain]
        for literal in self._window.literals:
            value = self._operand_value(literal)
            moves += [
                (number, literal, value, NONE, NONE, NONE)
                for number in kit.with_literal
                if fit(literal, operations[number].field, operations[number].sign, mask) == literal & mask
            ]
        for turn, (step, shown) in enumerate(self._window.effects):
            rest = self._operand_value(step.operand), turn, *(*self.number(shown), NONE, NONE)[:2]
            effect = operations[step.operation].effect
            moves += [
                (n, step.operand, *rest) for n, other in enumerate(operations) if other.effect == effect
            ]
        return [move for move in moves if kit.least_costs[move[0]] < self._window.bound]

    def _list_opening_moves(self) -> list[tuple[int, ...]]:
        """The first step may also take any literal of a narrow field, such as the count of a shift."""
        kit = self._bench.kit
        narrow = [n for n in kit.with_literal if 0 < kit.machine.operations[n].field < NARROW]
        narrow = [n for n in narrow if not kit.machine.operations[n].sign]
        values = [self._operand_value(literal) for literal in range(NARROW if narrow else 0)]
        return [
            (number, literal, value, NONE, NONE, NONE)
            for number in narrow
            for literal, value in enumerate(values)
            if not literal & ~kit.machine.operations[number].field
        ]

    def _operand_value(self, operand: int) -> int:
        return self.number(self._bench.operand_words(operand)[:, None])[0]


def _empty_store(bench: Bench, window: Window, memory: int) -> Store:
    """As large as the work can fill and the memory allows. A hash table is at most half full."""
    machine, tests = bench.kit.machine, len(bench.tests)
    moves = len(machine.operations) * (1 + len(window.effects))
    moves += len(bench.kit.with_literal) * (len(window.literals) + NARROW)
    spare = 2 * moves + 1024  # for one state's moves, and for what the window names
    state_bytes, value_bytes = 4 * machine.cells + STATE.itemsize + 32, 4 * tests + 64
    work = max(bench.work_left, 0) // 2
    states = min(work // STATE_WORK, memory * 3 // 4 // state_bytes, PAYLOAD // 2) + spare | 1
    values = min(work // RESULT_WORK, memory // 4 // value_bytes, PAYLOAD // 2) + spare
    return Store(
        cells=np.empty((machine.cells, states), np.int32),
        states=np.empty(states, STATE),
        values=np.empty((values, tests), np.uint32),
        cheapest=hash_table(states),
        numbers=hash_table(values),
        results=hash_table(values),
        counts=np.zeros(1, COUNTS),
        row=np.zeros(machine.cells + 3, np.int64),
        salts=np.array([pow(MULTIPLIER, cell + 1, 2**63 - 25) for cell in range(machine.cells)]),
    )


def hash_table(entries: int) -> Array:
    return np.zeros(2 << entries.bit_length(), np.int64)


@inline
def mix(fingerprint: int, word: int) -> int:
    fingerprint = (fingerprint + word + 1) * MULTIPLIER
    fingerprint = (fingerprint ^ fingerprint >> 32 & 0xFFFFFFFF) * MULTIPLIER
    return fingerprint ^ fingerprint >> 32 & 0xFFFFFFFF


@inline
def find_slot(table: Array, fingerprint: int) -> int:
    """The slot that has the fingerprint, or else a free one."""
    slot = fingerprint & len(table) - 1
    while table[slot] and (table[slot] ^ fingerprint) & ~PAYLOAD:
        slot = slot + 1 & len(table) - 1
    return slot


@inline
def entry_of(fingerprint: int, payload: int) -> int:
    return fingerprint & ~PAYLOAD | payload + 1


@inline
def payload_of(entry: int) -> int:
    """NONE for a free slot."""
    return (entry & PAYLOAD) - 1


@cached(*SHARED_SOURCES)
def _number_columns(store: Store, words: Array, numbers: Array) -> None:
    for column in range(len(numbers)):
        for test in range(len(words)):
            store.values[store.counts[0].values, test] = words[test, column]
        numbers[column] = _number_next_value(store)


@inline
def _number_next_value(store: Store) -> int:
    """Keeps the words in the first free row of `values`, unless they have a number already."""
    counts, fingerprint = store.counts[0], ZERO
    for word in store.values[counts.values]:
        fingerprint = mix(fingerprint, np.int64(word))
    slot = find_slot(store.numbers, fingerprint)
    if not store.numbers[slot]:
        store.numbers[slot] = entry_of(fingerprint, counts.values)
        counts.values += 1
    return payload_of(store.numbers[slot])


@register_jitable(_nrt=False)
def _result(formulas: int, store: Store, formula: int, x: int, y: int, z: int) -> int:
    fingerprint = mix(mix(ZERO, formula << 32 | x), y << 32 | z)
    slot, values = find_slot(store.results, fingerprint), store.values
    if not store.results[slot]:
        new = values[store.counts[0].values]
        for test in range(len(new)):
            new[test] = compute(formulas, formula, values[x, test], values[y, test], values[z, test])
        store.results[slot] = entry_of(fingerprint, _number_next_value(store))
        store.counts[0].results += 1
    return payload_of(store.results[slot])


@cached(*SHARED_SOURCES)
def _extend(
    tables: Tables, store: Store, moves: Array, first: int, stop: int, bound: int, allowed: int
) -> tuple[int, int]:
    """Makes every move from each state, until work or room runs out. Returns the next state, and the work."""
    counts, work = store.counts[0], 0
    for parent in range(first, stop):
        has_room = max(counts.values, counts.results) + 2 * len(moves) < len(store.values)
        if work >= allowed or not has_room or counts.states + len(moves) > len(store.states):
            return parent, work
        work += len(moves) * MOVE_WORK - counts.states * STATE_WORK - counts.results * RESULT_WORK
        for cell in range(len(store.cells)):
            store.row[cell] = store.cells[cell, parent]
        for index in range(len(moves)):
            _make_move(tables, store, parent, moves, index, bound)
        work += counts.states * STATE_WORK + counts.results * RESULT_WORK
    return stop, work


@inline
def _make_move(tables: Tables, store: Store, parent: int, moves: Array, index: int, bound: int) -> None:
    old, move, row = store.states[parent], moves[index], store.row
    operation, entry = tables.operations[move.operation], tables.costs[old.phase, move.operation]
    cost, effects = old.cost + entry.cost, old.effects + (move.turn != NONE)
    if cost >= bound or move.turn != NONE and move.turn != old.effects:
        return
    if move.first_shown != NONE and row[operation.first_shown] != move.first_shown:
        return
    if move.second_shown != NONE and row[operation.second_shown] != move.second_shown:
        return
    row[OPERAND] = move.value
    if operation.first_formula != NONE:
        x, y, z = row[operation.x], row[operation.y], row[operation.z]
        row[FIRST_RESULT] = _result(tables.formulas, store, operation.first_formula, x, y, z)
        if operation.second_formula != NONE:
            row[SECOND_RESULT] = _result(tables.formulas, store, operation.second_formula, x, y, z)
    sources, fingerprint = tables.sources[move.operation], ZERO
    for cell in range(len(sources)):
        fingerprint += row[sources[cell]] * store.salts[cell]
    fingerprint = mix(fingerprint, effects)
    slot = find_slot(store.cheapest, fingerprint)
    if store.cheapest[slot] and payload_of(store.cheapest[slot]) <= cost:
        return
    store.cheapest[slot] = entry_of(fingerprint, cost)
    state = store.counts[0].states
    store.counts[0].states += 1
    new = store.states[state]
    new.parent, new.move, new.cost, new.phase, new.effects = parent, index, cost, entry.phase, effects
    for cell in range(len(sources)):
        store.cells[cell, state] = row[sources[cell]]
