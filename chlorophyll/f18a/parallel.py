"""Schedules many cores at once, in forks of this process. They change no result, and may fail at any time."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NamedTuple, NoReturn

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.core import plan_core
from chlorophyll.f18a.schedule import Schedule
from chlorophyll.ir import Block
from chlorophyll.opt.rewriter import count_ops

FEW_OPS = 250  # are scheduled here sooner than forks can fill their caches
MOST_FORKS = 4  # more would wait for the process that takes their plans


class Job(NamedTuple):
    """The arguments of `plan_core`."""

    body: Block
    halt_port: str
    goal: str
    effort: Effort | None


def plan_all(jobs: Sequence[Job]) -> Generator[Schedule, None, None]:
    """In order, so that the caller may work on each while later ones are made. Closing it ends the forks.

    This process takes a share too, which fills the scheduler's caches for the forks of the next call.
    """
    shares = 1 + _forks_for(jobs)
    with ExitStack() as stack:
        pipes = {}
        with suppress(OSError):  # the system may allow no more processes
            for share in range(1, shares):
                pipes[share] = _fork(jobs[share::shares], stack)
        for number, job in enumerate(jobs):
            yield _received(pipes.get(number % shares), job.body) or plan_core(*job)


def _forks_for(jobs: Sequence[Job]) -> int:
    """Forking is safe only on Linux. A worker of some pool has rivals for the processors already."""
    if sys.platform != "linux" or multiprocessing.parent_process():
        return 0
    processors = len(os.sched_getaffinity(0))
    is_worth_it = processors > 1 and sum(count_ops(job.body) for job in jobs) > FEW_OPS
    return min(processors, MOST_FORKS) if is_worth_it else 0


def _fork(jobs: Sequence[Job], stack: ExitStack) -> BinaryIO:
    """Unlike a pool's workers, a bare fork needs no threads, and ends by itself if its reader is killed."""
    near, far = os.pipe()
    pipe = stack.enter_context(os.fdopen(near, "rb"))
    with os.fdopen(far, "wb") as sink:
        if not (child := os.fork()):
            _send_plans(jobs, pipe, sink)
        stack.callback(_end, child)
    return pipe


def _send_plans(jobs: Sequence[Job], parents_end: BinaryIO, sink: BinaryIO) -> NoReturn:
    try:
        parents_end.close()
        gc.freeze()  # or the collector would touch, and so copy, every page that it shares
        for job in jobs:
            _Packer(sink, job.body).dump(plan_core(*job))
            sink.flush()
    finally:
        os._exit(0)  # after an error too, which the parent meets when it makes that plan itself


def _end(child: int) -> None:
    with suppress(OSError):  # a program that calls us may reap all children itself
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _received(pipe: BinaryIO | None, body: Block) -> Schedule | None:
    with suppress(EOFError, pickle.UnpicklingError):
        return _Unpacker(pipe, body).load() if pipe else None
    return None


def _landmarks(body: Block) -> dict[int, object]:
    """Arrays, and the places in spans, go by identity. So a plan must name them, and not bring copies."""
    arrays = [op.array for op in body.walk() if op.array]
    spans = [array.span for array in arrays] + [op.span for op in body.walk()]
    return {id(it): it for it in (*arrays, *spans)}


class _Packer(pickle.Pickler):
    def __init__(self, sink: BinaryIO, body: Block) -> None:
        super().__init__(sink)
        self.landmarks = _landmarks(body)

    def persistent_id(self, thing: object) -> int | None:
        return id(thing) if id(thing) in self.landmarks else None


class _Unpacker(pickle.Unpickler):
    def __init__(self, pipe: BinaryIO, body: Block) -> None:
        super().__init__(pipe)
        self.landmarks = _landmarks(body)

    def persistent_load(self, address: int) -> object:
        return self.landmarks[address]
