"""The search by edits, compiled by Numba once for all machines.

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

from chlorophyll.superopt.edits.job import Job
from chlorophyll.superopt.edits.moves import REOPEN_PRICE, RESUME_PRICE, list_moves
from chlorophyll.superopt.tables import NONE, SHARED_SOURCES, ZERO, Array, Record, advance, work_out
from simulator.jit import cached, inline

JUNK = 1 << 62  # marks a word in the candidate's state that is not worth computing with


@cached(*SHARED_SOURCES, Path(__file__).with_name("job.py"), Path(__file__).with_name("moves.py"))
def find_rewrite(job: Job, first: int, stop: int) -> None:
    """Finds the first rewrite that starts from `first` to before `stop`, or an overlapping, better one."""
    size = len(job.code) - 1
    _survey_original(job)
    best = job.answer[0]
    best.start, best.end, best.saving = NONE, min(stop, size), 0
    start = first
    while start < best.end and best.moves_left > 0:
        if best.start == NONE:
            best.earliest = start
        best.to_beat = max(best.saving - 1, 0)  # of two that save the same, the later disturbs less
        limit = min(size, start + job.window)
        list_moves(job, start, limit)
        _search(job, start, limit)
        start += 1


@inline
def _survey_original(job: Job) -> None:
    code, size = job.code, len(job.code) - 1
    for place in range(size):
        code[place + 1].phase = job.tables.costs[code[place].phase, code[place].operation].phase
    for place in range(size, -1, -1):
        step = code[place]
        is_barrier = place == size or job.tables.operations[step.operation].effect
        step.barrier = place if is_barrier else code[place + 1].barrier
        step.least = job.to_go[place, 0]
        for phase in range(len(job.tables.costs)):
            step.least = min(step.least, job.to_go[place, phase])


@inline
def _search(job: Job, start: int, limit: int) -> None:
    code, node = job.code, job.pending[-1]
    node.depth, node.credit, node.phase = -1, job.credit, code[start].phase
    node.margin = job.to_go[start, node.phase]
    for end in range(start + 1, min(code[start].barrier, limit) + 1):
        _offer(job, start, end, ZERO, node.margin - job.to_go[end, node.phase])
    _mark_junk(job, start, limit)
    place, waiting = start, ZERO
    while True:
        # With little credit left, going on costs less than this check.
        if (
            node.credit < job.insert_price
            or node.depth < 0
            or not _loses_a_needed_word(job, node.depth, limit)
        ):
            waiting = _try_moves(job, start, limit, place, node, waiting)
        if waiting == 0 or job.answer[0].moves_left <= 0:
            return
        waiting -= 1
        node = job.pending[waiting]
        move = job.moves[node.place - start, node.move]
        job.path[node.depth] = move
        advance(job.tables, move, job.tests[0], job.rows, node.depth)
        place = move.place


@inline
def _loses_a_needed_word(job: Job, depth: int, limit: int) -> bool:
    """Whether a move has destroyed the last copy of a word that is still live after the longest window."""
    cells = job.tables.sources.shape[1]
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
    trace, cells = job.trace[0], job.tables.sources.shape[1]
    for cell in range(cells):
        job.rows[0, cell] = trace[start, cell] | JUNK
    for place in range(start, limit + 1):
        for other in range(cells):
            if job.code[place].live >> other & 1:
                for cell in range(cells):
                    if trace[start, cell] == trace[place, other]:
                        job.rows[0, cell] = trace[start, cell]


@inline
def _try_moves(job: Job, start: int, limit: int, place: int, node: Record, waiting: int) -> int:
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
        best.moves_left -= 1
        left -= RESUME_PRICE if after_inserting and move.keeps else 0
        operation, entry = job.tables.operations[move.operation], job.tables.costs[phase, move.operation]
        spare = margin - entry.cost
        last_end = min(code[move.place].barrier, limit)
        can_keep = move.keeps or left >= RESUME_PRICE
        if left < 0 or spare - code[limit if can_keep else last_end].least <= best.to_beat:
            continue
        if depth == 0 and move.operation == code[start].operation and move.operand == code[start].operand:
            continue  # the search from the next start covers this
        if _computes_with_junk(operation, row) or not _has_right_effect(job, move, row, ZERO):
            continue
        if can_keep or left >= job.insert_price:
            child = job.pending[waiting]
            child.place, child.move, child.depth = place, index, depth
            child.credit, child.margin, child.phase = left, spare, entry.phase
            waiting += 1
        work_out(job.tables, move, job.tests[0], row)
        for end in range(last_end, move.place - 1, -1):
            if spare - code[end].least <= best.to_beat:
                break
            saving = spare - job.to_go[end, entry.phase]
            if saving > best.to_beat and _reaches(job, move, row, end):
                job.path[depth] = move
                _offer(job, start, end, depth + 1, saving)
    return waiting


@inline
def _computes_with_junk(operation: Record, row: Array) -> bool:
    if operation.first_formula == NONE:
        return False
    x, y, z = row[operation.x], row[operation.y], row[operation.z]
    return (x | y | z) & JUNK != 0 and not (operation.cancels and x == y)


@inline
def _has_right_effect(job: Job, move: Record, row: Array, test: int) -> bool:
    new = job.tables.operations[move.operation]
    if new.first_shown == NONE:
        return True
    old, old_row = job.tables.operations[job.code[move.place - 1].operation], job.trace[test, move.place - 1]
    return row[new.first_shown] == old_row[old.first_shown] and (
        new.second_shown == NONE or row[new.second_shown] == old_row[old.second_shown]
    )


@inline
def _reaches(job: Job, move: Record, row: Array, end: int) -> bool:
    """Whether the move would leave the live cells as the original does at `end`, on the first test."""
    live, cell = job.code[end].live, 0
    while live:
        if live & 1 and row[job.tables.sources[move.operation, cell]] != job.trace[0, end, cell]:
            return False
        live, cell = live >> 1, cell + 1
    return True


@register_jitable(_nrt=False)  # rarely called, so not worth inlining
def _offer(job: Job, start: int, end: int, length: int, saving: int) -> None:
    """Makes the candidate the best so far, if it saves more and passes every test."""
    best, rows, cells = job.answer[0], job.replay, job.tables.sources.shape[1]
    if saving <= best.to_beat:
        return
    for test in range(len(job.tests)):
        for cell in range(cells):
            rows[0, cell] = job.trace[test, start, cell]
        for depth in range(length):
            if not _has_right_effect(job, job.path[depth], rows[depth], test):
                return
            advance(job.tables, job.path[depth], job.tests[test], rows, depth)
        for cell in range(cells):
            if job.code[end].live >> cell & 1 and rows[length, cell] != job.trace[test, end, cell]:
                return
    best.start, best.end, best.length = start, end, length
    best.saving = best.to_beat = saving
    for depth in range(length):
        job.replacement[depth] = job.path[depth]
