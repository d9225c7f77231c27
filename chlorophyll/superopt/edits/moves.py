"""The moves from which the search builds candidates, and their prices."""

from chlorophyll.superopt.edits.job import Job
from chlorophyll.superopt.tables import NONE, ZERO, Array, Record, can_hold
from simulator.jit import inline

# A price is roughly the logarithm of the number of choices, so that of an insertion depends on the machine.
GUESS_PRICE = 4  # on top, to insert a literal that is not in the window
DROP_PRICE = 2  # at most, for a run of dropped steps
RESUME_PRICE = 3  # to keep a step after inserting one
REOPEN_PRICE = 3  # to edit again after keeping a step

MAX_LITERALS = 48


@inline
def list_moves(job: Job, start: int, limit: int) -> None:
    """Fills in `job.moves` for one window."""
    own, literal_count = _list_literals(job, start, limit)
    operations, code, literals, moves = job.tables.operations, job.code, job.literals, job.moves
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
                _set_move(moves[row, count], number, ZERO, place, job.insert_price, ZERO)
                count += 1
        for index in range(literal_count):
            price = job.insert_price + (0 if index < own else GUESS_PRICE)
            for number in range(len(operations)):
                if can_hold(operations[number], literals[index], job.tables.mask):
                    _set_move(moves[row, count], number, literals[index], place, price, ZERO)
                    count += 1
        moves[row, count].price = job.credit + 1


@inline
def _set_move(move: Record, operation: int, operand: int, place: int, price: int, keeps: int) -> None:
    move.operation, move.operand, move.place, move.price, move.keeps = operation, operand, place, price, keeps


@inline
def _list_literals(job: Job, start: int, limit: int) -> tuple[int, int]:
    """The window's literals, then guesses. Returns how many there are of the first, and in all."""
    literals, trace, own = job.literals, job.trace, ZERO
    for place in range(start, limit):
        if job.tables.operations[job.code[place].operation].takes_literal:
            own = _add_literal(literals, own, job.code[place].operand)
    count = own
    for place in range(start, limit + 1):
        for cell in range(job.tables.sources.shape[1]):
            if trace[0, place, cell] == trace[1, place, cell] == trace[2, place, cell]:
                count = _add_literal(literals, count, trace[0, place, cell])
    for value in (0, 1, -1):
        count = _add_literal(literals, count, value & job.tables.mask)
    for index in range(own):
        a = literals[index]
        if a < 0:
            continue
        for value in (~a, -a, a + 1, a - 1, a << 1, a >> 1):
            count = _add_literal(literals, count, value & job.tables.mask)
        b = literals[index - 1] if index else NONE
        if b >= 0:
            for value in (a + b, a - b, b - a, a ^ b, a & b):
                count = _add_literal(literals, count, value & job.tables.mask)
    return own, count


@inline
def _add_literal(literals: Array, count: int, value: int) -> int:
    for index in range(count):
        if literals[index] == value:
            return count
    if count == MAX_LITERALS:
        return count
    literals[count] = value
    return count + 1
