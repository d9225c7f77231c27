"""One task's search against the clock, which shows and keeps each gain as it comes."""

import argparse
import hashlib
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from chlorophyll.f18a.description import OPERATIONS
from chlorophyll.superopt.attempt import SEARCHES, Attempt, run_attempt
from chlorophyll.superopt.generalise import Generaliser
from chlorophyll.superopt.isa import Reading
from chlorophyll.superopt.machine import Fragment, Liveness, Machine, Rewrite
from chlorophyll.superopt.options import resources_of
from chlorophyll.superopt.prover import start_z3
from chlorophyll.superopt.rules import RuleBook
from chlorophyll.superopt.rules_file import RulesFile
from chlorophyll.superopt.team import Limits, Team
from chlorophyll.superopt.workers import MIB, open_workers, table_bytes
from simulator.command import print_text
from simulator.terminal import Progress, print_message

WARM_UP_WORK = 3_000_000


def search_and_print(task: Reading, options: argparse.Namespace) -> None:
    memory = table_bytes(resources_of(options))
    searches = tuple(name for name in SEARCHES if name in (options.search or SEARCHES))
    file = _open_rules(options.rules, task.machine) if options.rules else None
    known = RuleBook(file.read() if file else ()).rewrites(
        task.machine, Liveness(task.machine), task.fragment
    )
    with open_workers(resources_of(options)) as workers, Progress("starting") as progress:
        list(workers.in_order(partial(warm_up, task.machine), [task.fragment] * workers.count))
        started = time.time()
        limits = Limits(memory, deadline=started + options.seconds, searches=searches)
        team = Team(task.machine, task.fragment, limits, workers)
        first_cost, best = team.cost, task.fragment.code
        try:
            for search in _gains(team, known):
                seconds = time.time() - started
                if search:
                    best = team.fragment.code
                    if file and search != "rules":
                        _keep(file, task, team.rewrites)
                    progress.clear()
                    _announce(options.json, task.show(best), seconds, team.cost, search)
                progress(f"searching for {options.seconds:g} s: round {team.round + 1}, cost {team.cost}")
        finally:
            progress.clear()
            verdict = "proved shortest" if team.is_cheapest else "the best found, not proved shortest"
            summary = f"cost {first_cost} -> {task.machine.cost(best, task.fragment.ending)}: {verdict}"
            if options.json:
                print_message(summary)
            else:
                print_text(f"{summary}\n{task.show(best)}\n")


def _open_rules(path: Path, machine: Machine) -> RulesFile:
    """Makes the file now, so that no search is spent on finds that cannot be kept."""
    digest = hashlib.sha256(repr(machine.operations).encode()).hexdigest()
    file = RulesFile(path, machine, "" if machine.operations == OPERATIONS else digest[:8])
    file.add()
    return file


def _gains(team: Team, known: list[Rewrite]) -> Iterator[str | None]:
    if known:
        team.apply(known)
        yield "rules"
    yield from team.run()


def _keep(file: RulesFile, task: Reading, rewrites: list[Rewrite]) -> None:
    """Ctrl-C waits for this, or it could lose a find that is being made general."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(file.add, Generaliser(task.machine).for_search(task.fragment, rewrites)).result()


def warm_up(machine: Machine, fragment: Fragment) -> None:
    """Loads or compiles the searches, so that the time allowed goes to searching. Their finds are dropped."""
    start_z3()
    first = fragment._replace(code=fragment.code[:2], live=(1 << machine.cells) - 1)
    for search, setting in ("lens", MIB), ("edits", 1), ("stochastic", 0):
        run_attempt(machine, None, Attempt(search, first, 0, len(first.code), WARM_UP_WORK, setting))


def _announce(as_json: bool, code: str, seconds: float, cost: int, search: str) -> None:
    if as_json:
        line = json.dumps({"code": code, "seconds": round(seconds, 4), "cost": cost, "search": search})
    else:
        line = f"{seconds:7.2f} s  {search:10}  {cost:3}  {code}"
    print_text(line + "\n")
