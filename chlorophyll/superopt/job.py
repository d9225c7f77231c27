"""The arrays that the compiled search works on.

A test is a row of words: the cells at the start of the code, and from the far end the unknown operands.
A row of state is the cells, then the operand and the two results of the step that is being taken.
A place is an index into the original code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any
Record: TypeAlias = Any
Compute: TypeAlias = Callable[[int, int, int, int], int]

NONE = -1
ZERO: Any = np.int64(0)  # Numba would compile a function again for each plain constant passed to it


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in fields.split()], align=True)


OPERATION = _record(
    "effect takes_literal cancels first_formula second_formula x y z first_shown second_shown"
)
COST = _record("cost phase")
# A step of the code. The search fills in its phase, the least that the code from here on can cost, and
# the place of the next effect.
PLACE = _record("operation operand live phase least barrier")
# After a move, `place` is the first step of the original that has been neither kept nor dropped.
MOVE = _record("operation operand place price keeps")
# A candidate whose last move is yet to be made. The last three fields already allow for it.
# `margin` is what the original costs from the start to the very end, less what the candidate has cost.
NODE = _record("place move depth credit margin phase")
# No start before `earliest` has a rewrite. A candidate has to save more than `to_beat`.
ANSWER = _record("start end length earliest saving to_beat")


class Job(NamedTuple):
    operations: Array  # of OPERATION
    sources: Array  # by operation and cell
    costs: Array  # of COST, by phase and operation
    mask: int
    code: Array  # of PLACE, with one more for the end
    tests: Array
    credit: int
    window: int
    # Room to work in.
    trace: Array  # the original's state, by test and place
    to_go: Array  # the cost of the rest of the code, by place and phase; given for the last place
    literals: Array
    moves: Array  # of MOVE, by place in the window, in order of price and ended by one too dear
    pending: Array  # of NODE
    path: Array  # of MOVE: the candidate
    rows: Array  # the candidate's state, by depth
    replay: Array  # the same, for the other tests
    # The best so far.
    answer: Array  # one ANSWER, whose start is NONE if nothing was found
    replacement: Array  # of MOVE
