import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from chlorophyll.superopt import optimizer
from chlorophyll.superopt.optimizer import Optimizer, Question
from chlorophyll.superopt.options import Resources
from chlorophyll.superopt.workers import Workers, open_workers
from simulator.errors import Fault
from tests.superopt.tasks import from_file, search

NAMES = ("avg_ceil", "md5_i", "pow2_up", "clear_low_run", "pop_step", "sha_maj")


@pytest.fixture(scope="module")
def questions():
    return [Question(task.machine, task.fragment, 10**8) for task in (from_file(f"f18a/{n}") for n in NAMES)]


@pytest.fixture(scope="module")
def answers(questions, tmp_path_factory):
    return Optimizer(tmp_path_factory.mktemp("cache")).improve(questions)


def test_local_processes_give_the_same_answers(questions, answers, tmp_path):
    task = from_file("f18a/pow2_up")
    with open_workers(Resources(jobs=2)) as workers:
        assert Optimizer(tmp_path).improve(questions, workers) == answers
        assert search(task, work=1e8, workers=workers).rewrites == search(task, work=1e8).rewrites
    assert any(answers)


def test_threads_can_share_a_process(questions, answers, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        assert Optimizer(tmp_path).improve(questions, Workers(pool, 3)) == answers


def test_a_cluster_gives_the_same_answers_though_a_worker_is_killed(questions, answers, tmp_path):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_a_worker(_):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        with open_workers(Resources(scheduler=cluster.scheduler_address)) as workers:
            assert Optimizer(tmp_path).improve(questions, workers, kill_a_worker) == answers
        assert not victims


def test_an_interrupt_loses_no_completed_search(questions, answers, tmp_path, monkeypatch):
    answer = optimizer.answer

    def interrupted(so_far, question):
        if question == questions[4]:
            raise KeyboardInterrupt
        return answer(so_far, question)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optimizer, "answer", interrupted)
        Optimizer(tmp_path).improve(questions)
    again = Optimizer(tmp_path)
    assert (again.improve(questions), again.searched) == (answers, 2)


def test_ctrl_c_ends_the_command_with_the_best_so_far():
    script = "from chlorophyll.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", script, "superopt", "--seconds", "600", "--code"]
    code = "dup drop 77 + 2/ 1234 or 2/ 999 and"
    with subprocess.Popen([*command, code], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        summary, best = process.stdout.read().splitlines()[-2:]
    assert process.returncode == 130
    assert summary.endswith("not proved shortest")
    assert len(best.split()) < len(code.split())


def test_more_jobs_than_the_memory_allows_are_refused():
    with pytest.raises(Fault, match="--jobs 8 needs at least"), open_workers(Resources(jobs=8)):
        pass
