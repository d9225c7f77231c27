import multiprocessing
import os
import subprocess
import sys

import pytest

from chlorophyll.f18a.core import BRISK, compile_core
from chlorophyll.f18a.parallel import Job, Planner
from chlorophyll.superopt import workers
from tests.f18a.random_cores import random_core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
JOBS = [Job(random_core(seed, 20), "right", "time", BRISK if seed % 2 else None) for seed in range(16)]


def compiled(monkeypatch, processors):
    """The cores, and how many processes helped."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(processors))
    before = len(multiprocessing.active_children())
    with Planner() as planner:
        plans = zip(JOBS, planner.plans(JOBS), strict=True)
        cores = [compile_core(job.body, job.halt_port, job.goal, plan=plan) for job, plan in plans]
        helpers = len(multiprocessing.active_children()) - before
    assert len(multiprocessing.active_children()) == before
    return cores, helpers


def test_other_processes_give_the_same_code_and_the_very_same_arrays(monkeypatch):
    alone, helpers = compiled(monkeypatch, 1)
    assert helpers == 0 and any(core.bases for core in alone)
    assert compiled(monkeypatch, 3) == (alone, 3)


def test_a_machine_that_refuses_processes_does_without(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(workers, "ProcessPoolExecutor", refuse)
    assert compiled(monkeypatch, 3) == compiled(monkeypatch, 1)


def test_helpers_end_when_their_parent_is_killed():
    script = """if True:
        import os
        from chlorophyll.superopt.workers import forked_workers
        os.sched_getaffinity = lambda _: range(3)
        with forked_workers() as workers:
            print(sum(workers.in_order(abs, [-1, -2])), workers.count, flush=True)
            os.kill(os.getpid(), 9)
    """
    # The output ends only when every process that shares it has.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stdout == b"3 3\n"
