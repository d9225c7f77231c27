"""Runs the searches on a task, with a budget of work."""

import tomllib
from pathlib import Path

from chlorophyll.superopt.attempt import SEARCHES
from chlorophyll.superopt.task import read_task
from chlorophyll.superopt.team import Limits, Team
from chlorophyll.superopt.workers import MIB, Workers

TASKS = Path(__file__).parents[2] / "programs" / "superopt"


def from_file(name):
    return read_task(tomllib.loads((TASKS / f"{name}.toml").read_text()), name)


def from_code(code, isa="f18a", inputs=1, outputs=1, **more):
    return read_task({"isa": isa, "code": code, "inputs": inputs, "outputs": outputs, **more}, "test")


def search(task, goal=0, searches=tuple(SEARCHES), work=3e9, workers=None, memory=256 * MIB):
    """Stops once the cost is down to `goal`."""
    team = Team(task.machine, task.fragment, Limits(memory, work, None, searches), workers or Workers())
    for _ in team.run():
        if team.cost <= goal:
            break
    return team
