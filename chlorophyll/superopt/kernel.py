"""The enumerative search, compiled by Numba once for all machines.

From each start in the code, a depth-first search builds candidates by two kinds of move: *insert* any
operation without an effect, or *keep* a later step of the original and drop those before it. Effects
cannot be dropped, so they stay in order. Every move has a price and a candidate has a fixed credit. It
can spend that on a few insertions in one place, which is plain enumeration, or on smaller edits far
apart, such as removing a `push` and its `pop`. The credit and the window's length bound the work.

Candidates run on the first test only. After each move the state is compared with the original's at every
place where the window could end, so one search serves all windows with the same start. A match is run
on the other tests, and the one that saves most is the answer. It still has to be proved.
"""

from pathlib import Path

from numba.extending import register_jitable

from chlorophyll.superopt.job import NONE, ZERO, Array, Compute, Job, Record
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, SECOND_RESULT
from chlorophyll.superopt.moves import INSERT_PRICE, REOPEN_PRICE, RESUME_PRICE, list_moves
from simulator.jit import cached, inline

JUNK = 1 << 62  # marks a word in the candidate's state that is not worth computing with


@cached(*(Path(__file__).with_name(name) for name in ("job.py", "machine.py", "moves.py")))
def find_rewrite(job: Job, first: int, compute: Compute) -> None:
    """Finds the first rewrite from `first` on, or an overlapping one that saves more."""
    size = len(job.code) - 1
    _run_original(job, compute)
    _price_original(job)
    best = job.answer[0]
    best.start, best.end, best.saving = NONE, size, 0
    start = first
    while start < best.end:
        if best.start == NONE:
            best.earliest = start
        best.to_beat = max(best.saving - 1, 0)  # of two that save the same, the later disturbs less
        limit = min(size, start + job.window)
        list_moves(job, start, limit)
        _search(job, start, limit, compute)
        start += 1


@inline
def _run_original(job: Job, compute: Compute) -> None:
    for test in range(len(job.tests)):
        trace = job.trace[test]
        for cell in range(job.sources.shape[1]):
            trace[0, cell] = job.tests[test, cell]
        for place in range(len(job.code) - 1):
            _advance(job, job.code[place], test, trace, place, compute)


@inline
def _price_original(job: Job) -> None:
    code, to_go, size = job.code, job.to_go, len(job.code) - 1
    for place in range(size):
        code[place + 1].phase = job.costs[code[place].phase, code[place].operation].phase
    for place in range(size, -1, -1):
        step = code[place]
        step.barrier = (
            place if place == size or job.operations[step.operation].effect else code[place + 1].barrier
        )
        for phase in range(len(job.costs)):
            if place < size:
                entry = job.costs[phase, step.operation]
                to_go[place, phase] = entry.cost + to_go[place + 1, entry.phase]
            step.least = min(step.least, to_go[place, phase]) if phase else to_go[place, phase]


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
def _search(job: Job, start: int, limit: int, compute: Compute) -> None:
    code, node = job.code, job.pending[-1]
    node.depth, node.credit, node.phase = -1, job.credit, code[start].phase
    node.margin = job.to_go[start, node.phase]
    for end in range(start + 1, min(code[start].barrier, limit) + 1):
        _offer(job, start, end, ZERO, node.margin - job.to_go[end, node.phase], compute)
    _mark_junk(job, start, limit)
    place, waiting = start, ZERO
    while True:
        # With little credit left, going on costs less than this check.
        if node.credit < INSERT_PRICE or node.depth < 0 or not _loses_a_needed_word(job, node.depth, limit):
            waiting = _try_moves(job, start, limit, place, node, waiting, compute)
        if waiting == 0:
            return
        waiting -= 1
        node = job.pending[waiting]
        move = job.moves[node.place - start, node.move]
        job.path[node.depth] = move
        _advance(job, move, ZERO, job.rows, node.depth, compute)
        place = move.place


@inline
def _loses_a_needed_word(job: Job, depth: int, limit: int) -> bool:
    """Whether a move has destroyed the last copy of a word that is still live after the longest window."""
    cells = job.sources.shape[1]
    for cell in range(cells):
        if job.code[limit].live >> cell & 1:
            word, before, after = job.trace[0, limit, cell], False, False
            for other in range(cells):
                before |= job.rows[depth, other] == word
                after |= job.rows[depth + 1, other] == word
            if before and not after:
                return True
    return False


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
    job: Job, start: int, limit: int, place: int, node: Record, waiting: int, compute: Compute
) -> int:
    """Tries each move after the candidate, and adds those that can go further to the `waiting` pending."""
    depth, credit, margin, phase = node.depth + 1, node.credit, node.margin, node.phase
    code, row, best = job.code, job.rows[depth], job.answer[0]
    after_keeping = depth > 0 and job.path[depth - 1].keeps
    after_inserting = depth > 0 and not after_keeping
    for index in range(job.moves.shape[1]):
        move = job.moves[place - start, index]
        left = credit - move.price - (REOPEN_PRICE if after_keeping and move.price else 0)
        if left < 0:
            break
        left -= RESUME_PRICE if after_inserting and move.keeps else 0
        operation, entry = job.operations[move.operation], job.costs[phase, move.operation]
        spare = margin - entry.cost
        last_end = min(code[move.place].barrier, limit)
        can_keep = move.keeps or left >= RESUME_PRICE
        if left < 0 or spare - code[limit if can_keep else last_end].least <= best.to_beat:
            continue
        if depth == 0 and move.operation == code[start].operation and move.operand == code[start].operand:
            continue  # the search from the next start covers this
        if _computes_with_junk(operation, row) or not _has_right_effect(job, move, row, ZERO):
            continue
        if can_keep or left >= INSERT_PRICE:
            child = job.pending[waiting]
            child.place, child.move, child.depth = place, index, depth
            child.credit, child.margin, child.phase = left, spare, entry.phase
            waiting += 1
        _work_out(job, move, ZERO, row, compute)
        for end in range(last_end, move.place - 1, -1):
            if spare - code[end].least <= best.to_beat:
                break
            saving = spare - job.to_go[end, entry.phase]
            if saving > best.to_beat and _reaches(job, move, row, end):
                job.path[depth] = move
                _offer(job, start, end, depth + 1, saving, compute)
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
