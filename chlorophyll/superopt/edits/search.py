"""Sweeps the compiled search over a range of starts, and offers what it finds."""

from functools import lru_cache

import numpy as np

from chlorophyll.superopt.attempt import Attempt, Coverage
from chlorophyll.superopt.bench import Bench, Kit, Reply
from chlorophyll.superopt.edits.job import ANSWER, MOVE, NODE, PLACE, Job
from chlorophyll.superopt.edits.kernel import find_rewrite
from chlorophyll.superopt.edits.moves import MAX_LITERALS
from chlorophyll.superopt.machine import Rewrite, Step
from chlorophyll.superopt.tables import NONE

LOOK_BACK = 3  # steps before a rewrite that are searched again, since it may have opened a way
MOVE_WORK = 20


def search(bench: Bench, attempt: Attempt) -> Coverage:
    """A rewrite starts within the attempt's range, and may reach as many steps as there is credit."""
    job = _empty_job(bench.kit, attempt.setting)
    first, after = attempt.start, len(bench.fragment.code) - attempt.end
    while bench.may_go_on and (proposal := _propose(bench, job, first, len(bench.fragment.code) - after)):
        rewrite, earliest = proposal
        first = {
            Reply.ACCEPTED: max(0, min(earliest, rewrite.start - LOOK_BACK)),
            Reply.REFUTED: earliest,
            Reply.UNDECIDED: rewrite.start + 1,
        }[bench.offer(rewrite)]
    return Coverage.PARTIAL


def _propose(bench: Bench, job: Job, first: int, stop: int) -> tuple[Rewrite, int] | None:
    """A cheaper window that passes every test, and the first start that has one."""
    rows = zip((*bench.fragment.code, Step(0)), bench.live, strict=True)
    code = np.array([(*step, cells, 0, 0, 0) for step, cells in rows], PLACE)
    job.answer["moves_left"] = bench.work_left // MOVE_WORK
    find_rewrite(
        job._replace(code=code, tests=bench.tests, trace=bench.trace, to_go=bench.to_go), first, stop
    )
    start, end, length, earliest, *_, moves_left = job.answer[0].item()
    bench.work_left = moves_left * MOVE_WORK
    if start == NONE:
        return None
    return Rewrite(start, end, tuple(Step(*move[:2]) for move in job.replacement[:length].tolist())), earliest


@lru_cache(maxsize=2)
def _empty_job(kit: Kit, credit: int) -> Job:
    operations = len(kit.machine.operations)
    insert_price, window = max(operations.bit_length() - 1, 2), max(credit, 12)
    width, depth = kit.machine.cells + 3, window + credit // insert_price + 1
    moves = window + operations + MAX_LITERALS * len(kit.with_literal) + 1
    return Job(
        tables=kit.tables,
        code=None,
        tests=None,
        trace=None,
        to_go=None,
        credit=credit,
        insert_price=insert_price,
        window=window,
        literals=np.zeros(MAX_LITERALS, np.int64),
        moves=np.zeros((window + 1, moves), MOVE),
        pending=np.zeros(depth * moves, NODE),
        path=np.zeros(depth, MOVE),
        rows=np.zeros((depth + 1, width), np.int64),
        replay=np.zeros((depth + 1, width), np.int64),
        answer=np.zeros(1, ANSWER),
        replacement=np.zeros(depth, MOVE),
    )
