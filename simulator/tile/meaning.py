"""What commands do to values, and the walk through a command's loops."""

from simulator.engine.state import Array
from simulator.isa import MASK, WORD_BITS, signed
from simulator.jit import allow_calls, inline
from simulator.tile.commands import SUM_BITS, WIDE, Action
from simulator.tile.state import MOST_PATTERNS, Record

SUM_MASK, SUM_SIGN = (1 << SUM_BITS) - 1, 1 << SUM_BITS - 1
EVERY_LOOP = -1

allow_calls(signed)


@inline
def next_turn(job: Record, loops: int, pattern: int) -> bool:
    """Steps the outermost `loops` loops, but none that leaves `pattern` where it is.

    After the last turn it returns False, and the job is back at its first.
    """
    for loop in range(loops - 1, -1, -1):
        if pattern != EVERY_LOOP and job.strides[loop, pattern] == 0:
            continue
        step = 1 if job.turn[loop] < job.last[loop] else -job.last[loop]
        job.turn[loop] += step
        for moved in range(MOST_PATTERNS):
            job.at[moved] += step * job.strides[loop, moved]
        if step == 1:
            return True
    return False


@inline
def half(total: int, shift: int, upper: int) -> int:
    """A word of an accumulator as it leaves: the lower one if `upper` is 0, the upper one if it is 1."""
    return signed(total >> shift + upper * WORD_BITS & MASK)


@inline
def multiply(job: Record, cells: Array) -> None:
    """The innermost loop is run here, for speed. Without loops, its fields are all zero."""
    inner, shift = max(job.loops - 1, 0), job.shift
    sum_stride, left_stride, right_stride = (
        job.strides[inner, 0],
        job.strides[inner, 1],
        job.strides[inner, 2],
    )
    more = True
    while more:
        total, left, right = job.at[0], job.at[1], job.at[2]
        for _ in range(job.last[inner] + 1):
            product = cells[left].value * cells[right].value >> shift
            cells[total].value = (cells[total].value + product + SUM_SIGN & SUM_MASK) - SUM_SIGN
            total, left, right = total + sum_stride, left + left_stride, right + right_stride
        more = next_turn(job, inner, EVERY_LOOP)


@inline
def move(job: Record, cells: Array) -> None:
    """FILL or DRAIN."""
    more = True
    while more:
        total, word = job.at[0], job.at[1]
        if job.action == Action.FILL:
            cells[total].value = cells[word].value
        else:
            for upper in range(1 + (job.flags & WIDE)):
                cells[word + upper].value = half(cells[total].value, job.shift, upper)
        more = next_turn(job, job.loops, EVERY_LOOP)
