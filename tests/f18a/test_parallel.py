import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chlorophyll.f18a.core import BRISK, compile_core
from chlorophyll.f18a.parallel import Job, plan_all
from tests.f18a.random_cores import random_core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
JOBS = [Job(random_core(seed, 20), "right", "time", BRISK if seed % 2 else None) for seed in range(12)]


@pytest.fixture(scope="module")
def alone():
    return finished(plan for job in JOBS for plan in plan_all([job]))


def finished(plans):
    return [compile_core(*job[:3], plan=plan) for job, plan in zip(JOBS, plans, strict=True)]


def forks(monkeypatch, allowed=3, then=lambda child: None):
    """A machine with three processors. Returns the list that will hold the children."""
    children, fork = [], os.fork

    def watched():
        if len(children) == allowed:
            raise BlockingIOError
        if child := fork():
            children.append(child)
            then(child)
        return child

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    monkeypatch.setattr(os, "fork", watched)
    return children


def are_gone(children):
    return not any(Path(f"/proc/{child}").exists() for child in children)


@pytest.mark.parametrize("allowed", [0, 1, 3])
def test_any_number_of_forks_gives_the_same_code_and_the_very_same_arrays(monkeypatch, alone, allowed):
    children = forks(monkeypatch, allowed)
    assert finished(plan_all(JOBS)) == alone and any(core.bases for core in alone)
    assert len(children) == allowed and are_gone(children)


def test_the_work_of_a_fork_that_dies_is_done_again(monkeypatch, alone):
    children = forks(monkeypatch, then=lambda child: os.kill(child, signal.SIGKILL))
    assert finished(plan_all(JOBS)) == alone and children


def test_forks_end_when_their_plans_are_not_wanted(monkeypatch):
    children, plans = forks(monkeypatch), plan_all(JOBS * 100)
    next(plans)
    assert not are_gone(children)
    plans.close()
    assert are_gone(children)


def test_forks_end_when_their_parent_is_killed():
    script = """if True:
        import os
        from tests.f18a.test_parallel import JOBS, plan_all
        os.sched_getaffinity = lambda _: range(3)
        next(plans := plan_all(JOBS * 1000))
        os.kill(os.getpid(), 9)
    """
    # The output ends only when every process that shares it has.
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True, timeout=60
    )
    assert ended.returncode == -signal.SIGKILL
