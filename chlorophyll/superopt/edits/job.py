"""The arrays that the compiled search works on."""

from typing import NamedTuple

from chlorophyll.superopt.tables import Array, Tables, record

# A step of the code. The search fills in its phase, the least that the code from here on can cost, and
# the place of the next effect.
PLACE = record("operation operand live phase least barrier")
# After a move, `place` is the first step of the original that has been neither kept nor dropped.
MOVE = record("operation operand place price keeps")
# A candidate whose last move is yet to be made. The last three fields already allow for it.
# `margin` is what the original costs from the start to the very end, less what the candidate has cost.
NODE = record("place move depth credit margin phase")
# No start before `earliest` has a rewrite. A candidate has to save more than `to_beat`.
ANSWER = record("start end length earliest saving to_beat moves_left")


class Job(NamedTuple):
    tables: Tables
    code: Array  # of PLACE, with one more for the end
    tests: Array
    trace: Array  # the original's state, by test and place
    to_go: Array  # the cost of the rest of the code, by place and phase
    credit: int
    insert_price: int
    window: int  # the most steps that one rewrite replaces
    # Room to work in.
    literals: Array
    moves: Array  # of MOVE, by place in the window, in order of price and ended by one too dear
    pending: Array  # of NODE
    path: Array  # of MOVE: the candidate
    rows: Array  # the candidate's state, by depth
    replay: Array  # the same, for the other tests
    # The best so far.
    answer: Array  # one ANSWER, whose start is NONE if nothing was found
    replacement: Array  # of MOVE
