"""Schedules many cores at once, in other processes."""

import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.core import plan_core
from chlorophyll.f18a.schedule import Schedule
from chlorophyll.ir import Block
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.superopt.workers import Workers, forked_workers

FEW_OPS = 250  # are scheduled here sooner than processes can start and fill their caches


class Job(NamedTuple):
    """The arguments of `plan_core`."""

    body: Block
    halt_port: str
    goal: str
    effort: Effort | None


class Planner(ExitStack):
    """Starts its processes when they first pay, and ends them with its `with`. They change no result."""

    def __init__(self) -> None:
        super().__init__()
        self._workers: Workers | None = None

    def plans(self, jobs: Sequence[Job]) -> Iterator[Schedule]:
        """In order. The caller may work on each while later ones are made."""
        if self._workers is None and sum(count_ops(job.body) for job in jobs) > FEW_OPS:
            self._workers = self.enter_context(forked_workers())
        if self._workers is None or self._workers.count == 1:
            yield from (plan_core(*job) for job in jobs)
            return
        with closing(self._workers.in_order(_packed_plan, jobs)) as packed:
            for job, data in zip(jobs, packed, strict=True):
                yield _Unpacker(data, job.body).load()


def _landmarks(body: Block) -> list[object]:
    """Arrays, and the places in spans, go by identity. So a plan must name them, and not bring copies."""
    arrays = [op.array for op in body.walk() if op.array]
    return [*arrays, *(array.span for array in arrays), *(op.span for op in body.walk())]


def _packed_plan(job: Job) -> bytes:
    _Packer(packed := io.BytesIO(), job.body).dump(plan_core(*job))
    return packed.getvalue()


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, body: Block) -> None:
        super().__init__(file)
        self.numbers = {id(it): number for number, it in enumerate(_landmarks(body))}

    def persistent_id(self, thing: object) -> int | None:
        return self.numbers.get(id(thing))


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, body: Block) -> None:
        super().__init__(io.BytesIO(data))
        self.landmarks = _landmarks(body)

    def persistent_load(self, number: int) -> object:
        return self.landmarks[number]
