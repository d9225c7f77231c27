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
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import njit

from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT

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


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in fields.split()], align=True)


OPERATION = _record("cost effect takes_literal first_formula second_formula x y z first_shown second_shown")
# A step of the code. `total` is the cost of all before it, and `barrier` the place of the next effect.
PLACE = _record("operation operand live total barrier")
# After a move, `place` is the first step of the original that has been neither kept nor dropped.
MOVE = _record("operation operand place price keeps")
NODE = _record("place move depth credit total")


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
    best: Array  # of MOVE: the answer


@njit(cache=True)
def find_rewrite(job: Job, first: int, compute: Compute) -> tuple[int, int, int]:
    """The first start from `first` on that has an answer, the window's end and the answer's length."""
    size = len(job.code) - 1
    for test in range(len(job.tests)):
        trace = job.trace[test]
        for cell in range(job.sources.shape[1]):
            trace[0, cell] = job.tests[test, cell]
        for place in range(size):
            step = job.code[place]
            _advance(job, step.operation, step.operand, test, trace, place, compute)
    for start in range(first, size):
        limit = min(size, start + job.window)
        _list_moves(job, start, limit)
        end, length = _search(job, start, limit, compute)
        if end != NONE:
            return start, end, length
    return NONE, NONE, 0


@njit
def _advance(job: Job, number: int, operand: int, test: int, rows: Array, row: int, compute: Compute) -> None:
    """Runs a step on one row of state, into the next."""
    operation = job.operations[number]
    x, y, z = rows[row, operation.x], rows[row, operation.y], rows[row, operation.z]
    rows[row, OPERAND] = job.tests[test, operand] if operand < 0 else operand
    if operation.first_formula != NONE:
        rows[row, FIRST_RESULT] = compute(operation.first_formula, x, y, z)
    if operation.second_formula != NONE:
        rows[row, SECOND_RESULT] = compute(operation.second_formula, x, y, z)
    for cell in range(job.sources.shape[1]):
        rows[row + 1, cell] = rows[row, job.sources[number, cell]]


@njit
def _add_literal(literals: Array, count: int, value: int) -> int:
    for index in range(count):
        if literals[index] == value:
            return count
    if count == MAX_LITERALS:
        return count
    literals[count] = value
    return count + 1


@njit
def _list_literals(job: Job, start: int, limit: int) -> tuple[int, int]:
    """The window's literals, then guesses. Returns how many there are of the first, and in all."""
    literals, trace, own = job.literals, job.trace, np.int64(0)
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


@njit
def _set_move(move: Record, operation: int, operand: int, place: int, price: int, keeps: int) -> None:
    move.operation, move.operand, move.place, move.price, move.keeps = operation, operand, place, price, keeps


@njit
def _list_moves(job: Job, start: int, limit: int) -> None:
    own, literal_count = _list_literals(job, start, limit)
    operations, code, literals, moves = job.operations, job.code, job.literals, job.moves
    zero, one = np.int64(0), np.int64(1)  # not literals, for each of which Numba would compile again
    for place in range(start, limit + 1):
        row, count = place - start, 0
        for kept in range(place, min(code[place].barrier + 1, limit)):
            step, price = code[kept], min(kept - place, DROP_PRICE)
            _set_move(moves[row, count], step.operation, step.operand, kept + 1, price, one)
            count += 1
            effect = operations[step.operation].effect
            for other in range(len(operations) if effect else 0):
                if operations[other].effect == effect and other != step.operation:
                    _set_move(moves[row, count], other, step.operand, kept + 1, zero + DROP_PRICE, one)
                    count += 1
        for number in range(len(operations)):
            if not operations[number].effect and not operations[number].takes_literal:
                _set_move(moves[row, count], number, zero, place, zero + INSERT_PRICE, zero)
                count += 1
        for index in range(literal_count):
            price = INSERT_PRICE if index < own else GUESS_PRICE
            for number in range(len(operations)):
                if operations[number].takes_literal:
                    _set_move(moves[row, count], number, literals[index], place, price, zero)
                    count += 1
        moves[row, count].price = job.credit + 1


@njit
def _passes_all_tests(job: Job, start: int, end: int, length: int, compute: Compute) -> bool:
    rows, trace = job.replay, job.trace
    for test in range(len(job.tests)):
        for cell in range(job.sources.shape[1]):
            rows[0, cell] = trace[test, start, cell]
        for depth in range(length):
            move = job.path[depth]
            new = job.operations[move.operation]
            if new.effect:
                old = job.operations[job.code[move.place - 1].operation]
                if not _shows_the_same(new, rows[depth], old, trace[test, move.place - 1]):
                    return False
            _advance(job, move.operation, move.operand, test, rows, depth, compute)
        for cell in range(job.sources.shape[1]):
            if job.code[end].live >> cell & 1 and rows[length, cell] != trace[test, end, cell]:
                return False
    return True


@njit
def _shows_the_same(new: Record, new_row: Array, old: Record, old_row: Array) -> bool:
    return (new.first_shown == NONE or new_row[new.first_shown] == old_row[old.first_shown]) and (
        new.second_shown == NONE or new_row[new.second_shown] == old_row[old.second_shown]
    )


@njit
def _search(job: Job, start: int, limit: int, compute: Compute) -> tuple[int, int]:
    """The end of the window and the length of its best replacement, which is left in `job.best`.

    This is one function because Numba counts references to every array that it passes.
    """
    operations, sources, code, moves = job.operations, job.sources, job.code, job.moves
    pending, path, rows, trace, test = job.pending, job.path, job.rows, job.trace[0], job.tests[0]
    cells = sources.shape[1]
    saving, best_end, best_length = 0, NONE, 0
    for cell in range(cells):
        rows[0, cell] = trace[start, cell]
    for end in range(start + 1, min(code[start].barrier, limit) + 1):
        if _passes_all_tests(job, start, end, np.int64(0), compute):
            saving, best_end = code[end].total - code[start].total, end

    place, depth, credit, total, surcharge, resume = start, 0, job.credit, code[start].total, 0, 0
    waiting = 0
    while True:
        # Keeping the first step as it is would repeat the search from the next start.
        for index in range(1 if depth == 0 else 0, moves.shape[1]):
            move = moves[place - start, index]
            left = credit - move.price - (surcharge if move.price else 0)
            if left < 0:
                break
            if move.keeps:
                left -= resume
            operation = operations[move.operation]
            reached = total + operation.cost
            last = min(code[move.place].barrier, limit)
            horizon = limit if move.keeps or left >= RESUME_PRICE else last
            if left < 0 or code[horizon].total - reached <= saving:
                continue
            if depth == 0 and move.operation == code[start].operation and move.operand == code[start].operand:
                continue
            if operation.effect:
                old = operations[code[move.place - 1].operation]
                if not _shows_the_same(operation, rows[depth], old, trace[move.place - 1]):
                    continue

            if left >= RESUME_PRICE or move.keeps:
                node = pending[waiting]
                node.place, node.move, node.depth, node.credit, node.total = (
                    place,
                    index,
                    depth,
                    left,
                    reached,
                )
                waiting += 1
            if code[last].total - reached <= saving:
                continue
            rows[depth, OPERAND] = test[move.operand] if move.operand < 0 else move.operand
            if operation.first_formula != NONE:
                x, y, z = rows[depth, operation.x], rows[depth, operation.y], rows[depth, operation.z]
                rows[depth, FIRST_RESULT] = compute(operation.first_formula, x, y, z)
                if operation.second_formula != NONE:
                    rows[depth, SECOND_RESULT] = compute(operation.second_formula, x, y, z)
            for end in range(last, move.place - 1, -1):
                if code[end].total - reached <= saving:
                    break
                live, cell = code[end].live, 0
                while live and not (
                    live & 1 and rows[depth, sources[move.operation, cell]] != trace[end, cell]
                ):
                    live, cell = live >> 1, cell + 1
                if not live:
                    path[depth] = move
                    if _passes_all_tests(job, start, end, depth + 1, compute):
                        saving, best_end, best_length = code[end].total - reached, end, depth + 1
                        for step in range(best_length):
                            job.best[step] = path[step]

        if waiting == 0:
            return best_end, best_length
        waiting -= 1
        node = pending[waiting]
        move = moves[node.place - start, node.move]
        path[node.depth] = move
        _advance(job, move.operation, move.operand, np.int64(0), rows, node.depth, compute)
        place, depth, credit, total = move.place, node.depth + 1, node.credit, node.total
        surcharge, resume = (REOPEN_PRICE, 0) if move.keeps else (0, RESUME_PRICE)
