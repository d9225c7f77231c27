"""The enumerative search, compiled by Numba once for all machines.

From each start in the code, a depth-first search builds candidates by two kinds of move: *insert* any
operation without an effect, or *keep* a later step of the original and drop those before it. Effects
cannot be dropped, so they stay in order. Every move has a price and a candidate has a fixed credit. It
can spend that on a few insertions in one place, which is plain enumeration, or on smaller edits far
apart, such as removing a `push` and its `pop`. The credit and the window's length bound the work.

Candidates run on the first test only. After each move the state is compared with the original's at every
place where the window could end, so one search serves all windows with the same start. A match is run
on the other tests, and the one that saves most is the answer. It still has to be proved.

A test is a row of words: the cells at the start of the code, and from the far end the unknown operands.
A row of state is the cells, then the operand and the two results of the step that is being taken.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import register_jitable

from chlorophyll.superopt import machine
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT
from simulator.jit import cached, inline

Array: TypeAlias = Any
Record: TypeAlias = Any
Compute: TypeAlias = Callable[[int, int, int, int], int]

# A price is roughly the logarithm of the number of choices.
INSERT_PRICE = 4
GUESS_PRICE = 9  # to insert a literal that is not in the window
DROP_PRICE = 2  # at most, for a run of dropped steps
RESUME_PRICE = 2  # to keep a step after inserting one
REOPEN_PRICE = 4  # to edit again after keeping a step

MAX_LITERALS = 48
NONE = -1
ZERO: Any = np.int64(0)  # Numba would compile a function again for each plain constant passed to it
JUNK = 1 << 62  # marks a word in the candidate's state that is not worth computing with


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in fields.split()], align=True)


OPERATION = _record(
    "cost effect takes_literal cancels first_formula second_formula x y z first_shown second_shown"
)
# A step of the code. `total` is the cost of all before it, and `barrier` the place of the next effect.
PLACE = _record("operation operand live total barrier")
# After a move, `place` is the first step of the original that has been neither kept nor dropped.
MOVE = _record("operation operand place price keeps")
# A candidate whose last move is yet to be made. `credit` and `total` already allow for it.
NODE = _record("place move depth credit total")
# No start before `earliest` has a rewrite. A candidate has to save more than `to_beat`.
ANSWER = _record("start end length earliest saving to_beat")


class Job(NamedTuple):
    operations: Array  # of OPERATION; effects cost nothing, as every candidate has the same ones
    sources: Array  # by operation and cell
    mask: int
    code: Array  # of PLACE, with one more for the end
    tests: Array
    credit: int
    window: int
    # Room to work in.
    trace: Array  # the original's state, by test and place
    literals: Array
    moves: Array  # of MOVE, by place in the window, in order of price and ended by one too dear
    pending: Array  # of NODE
    path: Array  # of MOVE: the candidate
    rows: Array  # the candidate's state, by depth
    replay: Array  # the same, for the other tests
    # The best so far.
    answer: Array  # one ANSWER, whose start is NONE if nothing was found
    replacement: Array  # of MOVE


@cached(Path(machine.__file__))
def find_rewrite(job: Job, first: int, compute: Compute) -> None:
    """Finds the first rewrite from `first` on, or an overlapping one that saves more."""
    size = len(job.code) - 1
    for test in range(len(job.tests)):
        trace = job.trace[test]
        for cell in range(job.sources.shape[1]):
            trace[0, cell] = job.tests[test, cell]
        for place in range(size):
            _advance(job, job.code[place], test, trace, place, compute)
    best = job.answer[0]
    best.start, best.end, best.saving = NONE, size, 0
    start = first
    while start < best.end:
        if best.start == NONE:
            best.earliest = start
        best.to_beat = max(best.saving - 1, 0)  # of two that save the same, the later disturbs less
        limit = min(size, start + job.window)
        _list_moves(job, start, limit)
        _search(job, start, limit, compute)
        start += 1


@inline
def _work_out(job: Job, move: Record, test: int, row: Array, compute: Compute) -> None:
    """Fills in the operand and the results at the end of a row."""
    operation = job.operations[move.operation]
    row[OPERAND] = job.tests[test, move.operand] if move.operand < 0 else move.operand
    if operation.first_formula != NONE:
        x, y, z = row[operation.x], row[operation.y], row[operation.z]
        row[FIRST_RESULT] = compute(operation.first_formula, x, y, z)
        if operation.second_formula != NONE:
            row[SECOND_RESULT] = compute(operation.second_formula, x, y, z)


@inline
def _advance(job: Job, move: Record, test: int, rows: Array, depth: int, compute: Compute) -> None:
    """Takes a step from one row of state into the next."""
    _work_out(job, move, test, rows[depth], compute)
    for cell in range(job.sources.shape[1]):
        rows[depth + 1, cell] = rows[depth, job.sources[move.operation, cell]]


@inline
def _add_literal(literals: Array, count: int, value: int) -> int:
    for index in range(count):
        if literals[index] == value:
            return count
    if count == MAX_LITERALS:
        return count
    literals[count] = value
    return count + 1


@inline
def _list_literals(job: Job, start: int, limit: int) -> tuple[int, int]:
    """The window's literals, then guesses. Returns how many there are of the first, and in all."""
    literals, trace, own = job.literals, job.trace, ZERO
    for place in range(start, limit):
        if job.operations[job.code[place].operation].takes_literal:
            own = _add_literal(literals, own, job.code[place].operand)
    count = own
    for place in range(start, limit + 1):
        for cell in range(job.sources.shape[1]):
            if trace[0, place, cell] == trace[1, place, cell] == trace[2, place, cell]:
                count = _add_literal(literals, count, trace[0, place, cell])
    for value in (0, 1, -1):
        count = _add_literal(literals, count, value & job.mask)
    for index in range(own):
        a = literals[index]
        if a < 0:
            continue
        for value in (~a, -a, a + 1, a - 1, a << 1, a >> 1):
            count = _add_literal(literals, count, value & job.mask)
        b = literals[index - 1] if index else NONE
        if b >= 0:
            for value in (a + b, a - b, b - a, a ^ b, a & b):
                count = _add_literal(literals, count, value & job.mask)
    return own, count


@inline
def _set_move(move: Record, operation: int, operand: int, place: int, price: int, keeps: int) -> None:
    move.operation, move.operand, move.place, move.price, move.keeps = operation, operand, place, price, keeps


@inline
def _list_moves(job: Job, start: int, limit: int) -> None:
    own, literal_count = _list_literals(job, start, limit)
    operations, code, literals, moves = job.operations, job.code, job.literals, job.moves
    for place in range(start, limit + 1):
        row, count = place - start, 0
        for kept in range(place, min(code[place].barrier + 1, limit)):
            step, price = code[kept], min(kept - place, DROP_PRICE)
            _set_move(moves[row, count], step.operation, step.operand, kept + 1, price, ZERO + 1)
            count += 1
            effect = operations[step.operation].effect
            for other in range(len(operations) if effect else 0):
                if operations[other].effect == effect and other != step.operation:
                    _set_move(moves[row, count], other, step.operand, kept + 1, ZERO + DROP_PRICE, ZERO + 1)
                    count += 1
        for number in range(len(operations)):
            if not operations[number].effect and not operations[number].takes_literal:
                _set_move(moves[row, count], number, ZERO, place, ZERO + INSERT_PRICE, ZERO)
                count += 1
        for index in range(literal_count):
            price = INSERT_PRICE if index < own else GUESS_PRICE
            for number in range(len(operations)):
                if operations[number].takes_literal:
                    _set_move(moves[row, count], number, literals[index], place, price, ZERO)
                    count += 1
        moves[row, count].price = job.credit + 1


@inline
def _search(job: Job, start: int, limit: int, compute: Compute) -> None:
    code, pending = job.code, job.pending
    for end in range(start + 1, min(code[start].barrier, limit) + 1):
        _offer(job, start, end, ZERO, code[end].total - code[start].total, compute)
    _mark_junk(job, start, limit)
    place, depth, credit, total, waiting = start, ZERO, job.credit, code[start].total, ZERO
    while True:
        waiting = _try_moves(job, start, limit, place, depth, credit, total, waiting, compute)
        if waiting == 0:
            return
        waiting -= 1
        node = pending[waiting]
        move = job.moves[node.place - start, node.move]
        job.path[node.depth] = move
        _advance(job, move, ZERO, job.rows, node.depth, compute)
        place, depth, credit, total = move.place, node.depth + 1, node.credit, node.total


@inline
def _mark_junk(job: Job, start: int, limit: int) -> None:
    """Sets the candidate's first row, marking the words that are live nowhere in the window."""
    trace, cells = job.trace[0], job.sources.shape[1]
    for cell in range(cells):
        job.rows[0, cell] = trace[start, cell] | JUNK
    for place in range(start, limit + 1):
        for other in range(cells):
            if job.code[place].live >> other & 1:
                for cell in range(cells):
                    if trace[start, cell] == trace[place, other]:
                        job.rows[0, cell] = trace[start, cell]


@inline
def _try_moves(
    job: Job,
    start: int,
    limit: int,
    place: int,
    depth: int,
    credit: int,
    total: int,
    waiting: int,
    compute: Compute,
) -> int:
    """Tries each move after the candidate, and adds those that can go further to the `waiting` pending."""
    code, row, best = job.code, job.rows[depth], job.answer[0]
    after_keeping = depth > 0 and job.path[depth - 1].keeps
    after_inserting = depth > 0 and not after_keeping
    for index in range(job.moves.shape[1]):
        move = job.moves[place - start, index]
        left = credit - move.price - (REOPEN_PRICE if after_keeping and move.price else 0)
        if left < 0:
            break
        left -= RESUME_PRICE if after_inserting and move.keeps else 0
        operation = job.operations[move.operation]
        reached = total + operation.cost
        last_end = min(code[move.place].barrier, limit)
        can_keep = move.keeps or left >= RESUME_PRICE
        if left < 0 or code[limit if can_keep else last_end].total - reached <= best.to_beat:
            continue
        if depth == 0 and move.operation == code[start].operation and move.operand == code[start].operand:
            continue  # the search from the next start covers this
        if _computes_with_junk(operation, row) or not _has_right_effect(job, move, row, ZERO):
            continue
        if can_keep or left >= INSERT_PRICE:
            node = job.pending[waiting]
            node.place, node.move, node.depth, node.credit, node.total = place, index, depth, left, reached
            waiting += 1
        _work_out(job, move, ZERO, row, compute)
        for end in range(last_end, move.place - 1, -1):
            if code[end].total - reached <= best.to_beat:
                break
            if _reaches(job, move, row, end):
                job.path[depth] = move
                _offer(job, start, end, depth + 1, code[end].total - reached, compute)
    return waiting


@inline
def _computes_with_junk(operation: Record, row: Array) -> bool:
    if operation.first_formula == NONE:
        return False
    x, y, z = row[operation.x], row[operation.y], row[operation.z]
    return (x | y | z) & JUNK != 0 and not (operation.cancels and x == y)


@inline
def _has_right_effect(job: Job, move: Record, row: Array, test: int) -> bool:
    new = job.operations[move.operation]
    if new.first_shown == NONE:
        return True
    old, old_row = job.operations[job.code[move.place - 1].operation], job.trace[test, move.place - 1]
    return row[new.first_shown] == old_row[old.first_shown] and (
        new.second_shown == NONE or row[new.second_shown] == old_row[old.second_shown]
    )


@inline
def _reaches(job: Job, move: Record, row: Array, end: int) -> bool:
    """Whether the move would leave the live cells as the original does at `end`, on the first test."""
    live, cell = job.code[end].live, 0
    while live:
        if live & 1 and row[job.sources[move.operation, cell]] != job.trace[0, end, cell]:
            return False
        live, cell = live >> 1, cell + 1
    return True


@register_jitable(_nrt=False)  # rarely called, so not worth inlining
def _offer(job: Job, start: int, end: int, length: int, saving: int, compute: Compute) -> None:
    """Makes the candidate the best so far, if it saves more and passes every test."""
    best, rows, cells = job.answer[0], job.replay, job.sources.shape[1]
    if saving <= best.to_beat:
        return
    for test in range(len(job.tests)):
        for cell in range(cells):
            rows[0, cell] = job.trace[test, start, cell]
        for depth in range(length):
            if not _has_right_effect(job, job.path[depth], rows[depth], test):
                return
            _advance(job, job.path[depth], test, rows, depth, compute)
        for cell in range(cells):
            if job.code[end].live >> cell & 1 and rows[length, cell] != job.trace[test, end, cell]:
                return
    best.start, best.end, best.length = start, end, length
    best.saving = best.to_beat = saving
    for depth in range(length):
        job.replacement[depth] = job.path[depth]
