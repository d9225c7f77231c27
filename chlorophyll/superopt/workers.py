"""Where searches run: in this process, in local ones, or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    as_completed,
)
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from chlorophyll.superopt.options import Resources
from simulator.errors import Fault

Item = TypeVar("Item")
Result = TypeVar("Result")

MIB = 1 << 20
PROCESS_MIB = 340  # Python, Numba, Z3 and the suffixes, without the tables of prefixes
LEAST_TABLES_MIB = 64
CONNECT_SECONDS = 10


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
    """They leave Ctrl-C to this process, which ends them without waiting for their searches."""
    others, context = set(multiprocessing.active_children()), multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield pool
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        pool.shutdown()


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
