"""Where searches run: in this process, in local ones, or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    as_completed,
)
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from chlorophyll.superopt.options import Resources
from simulator.errors import Fault

Item = TypeVar("Item")
Result = TypeVar("Result")

MIB = 1 << 20
PROCESS_MIB = 340  # Python, Numba, Z3 and the suffixes, without the tables of prefixes
LEAST_TABLES_MIB = 64
CONNECT_SECONDS = 10
MOST_FORKS = 4  # more would wait for the process that takes their results


class Workers:
    """With no executor, each item is worked on here, when its result is asked for."""

    def __init__(self, executor: Executor | None = None, count: int = 1) -> None:
        self._executor, self.count = executor, count

    def in_order(self, job: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
        """Closing the generator cancels what has not started."""
        if self._executor is None:
            yield from map(job, items)
            return
        with _submitted(self._executor, job, items) as futures:
            yield from (future.result() for future in futures)

    def as_done(self, job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        if self._executor is None:
            yield from ((item, job(item)) for item in items)
            return
        with _submitted(self._executor, job, items) as futures:
            item_of = dict(zip(futures, items, strict=True))
            yield from ((item_of[future], future.result()) for future in as_completed(futures))


@contextmanager
def _submitted(
    executor: Executor, job: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[list[Future[Result]]]:
    futures = []
    try:
        futures = [executor.submit(job, item) for item in items]
        yield futures
    except BrokenExecutor:
        raise Fault("a search process died; it may have run out of memory, so try fewer --jobs") from None
    except CancelledError:
        raise Fault("the cluster dropped a search; its scheduler may have stopped") from None
    finally:
        for future in futures:
            future.cancel()


def table_bytes(resources: Resources) -> int:
    """What each search may fill, if all the processes together are to stay within the memory allowed."""
    jobs, memory_mib = resources.jobs, resources.memory_mib
    overhead = PROCESS_MIB * (jobs + (jobs > 1))
    if memory_mib < (least := overhead + jobs * LEAST_TABLES_MIB):
        raise Fault(f"--memory {memory_mib} is too little: --jobs {jobs} needs at least {least}")
    return (memory_mib - overhead) // jobs * MIB


@contextmanager
def open_workers(resources: Resources) -> Iterator[Workers]:
    table_bytes(resources)  # refuses too many jobs
    with ExitStack() as stack:
        if resources.scheduler:
            yield _connect(resources.scheduler, stack)
        elif resources.jobs > 1:
            yield Workers(stack.enter_context(_local_processes(resources.jobs)), resources.jobs)
        else:
            yield Workers()


@contextmanager
def _local_processes(jobs: int) -> Iterator[Executor]:
    """This process ends them without waiting for their searches."""
    others, context = set(multiprocessing.active_children()), multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker)
    try:
        yield pool
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        pool.shutdown()


@contextmanager
def forked_workers() -> Iterator[Workers]:
    """For short jobs in plain Python, which cannot wait for new interpreters to start.

    There are none in a process that is itself a worker, nor off Linux, where forking is not safe.
    """
    may_fork = sys.platform == "linux" and not multiprocessing.parent_process()
    count = min(len(os.sched_getaffinity(0)), MOST_FORKS) if may_fork else 1
    with ExitStack() as stack:
        workers = Workers()
        with suppress(OSError, NotImplementedError):  # a sandbox may allow no processes, or no semaphores
            if count > 1:
                pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker)
                stack.enter_context(pool).submit(int)  # the first job starts them all
                workers = Workers(pool, count)
        yield workers


def _start_worker() -> None:
    """It leaves Ctrl-C to its parent, and ends with it even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # or the collector would touch, and so copy, every page that a fork shares


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _connect(address: str, stack: ExitStack) -> Workers:
    """Dask runs a lost worker's searches again elsewhere."""
    try:
        from distributed import Client
    except ImportError:
        raise Fault("--scheduler needs Dask: pip install 'chlorc[cluster]'") from None
    try:
        client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        client.wait_for_workers(1, CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise Fault(f"--scheduler {address}: {error}") from None
    return Workers(client.get_executor(pure=False), len(client.nthreads()))
