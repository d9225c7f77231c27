"""Prints the tables in docs/superoptimizer.md. Budgets count work, so only the seconds vary between runs.

python -m tools.measure_superopt --work 2 programs/superopt/f18a/*.toml    each search alone, and all
python -m tools.measure_superopt --work 20 programs/*.cl                   -O1 and -O2 against -O0
"""

import argparse
import tempfile
import time
import tomllib
from pathlib import Path

from chlorophyll.driver import Options, forms_to_map
from chlorophyll.f18a.polish import Polisher
from chlorophyll.front import read_program
from chlorophyll.mapping.choose import map_program
from chlorophyll.opt.stack import deep_stack
from chlorophyll.report.image import to_image
from chlorophyll.superopt.attempt import SEARCHES
from chlorophyll.superopt.command import warm_up
from chlorophyll.superopt.progress import Progress
from chlorophyll.superopt.task import read_task
from chlorophyll.superopt.team import Limits, Team
from chlorophyll.superopt.workers import MIB, Workers
from simulator.run import simulate
from simulator.words import read_words


def searches(path: Path, work: int) -> list[str]:
    """The first cost; then for each search and for all, the last cost and the CPU time to reach it."""
    task = read_task(tomllib.loads(path.read_text()), str(path))
    warm_up(task.machine, task.fragment)
    cells = [str(task.machine.cost(task.fragment.code))]
    for names in (*((name,) for name in SEARCHES), tuple(SEARCHES)):
        team = Team(task.machine, task.fragment, Limits(1024 * MIB, work, None, names), Workers())
        started = time.process_time()
        times = [time.process_time() - started for search in team.run() if search]
        cells.append(f"{team.cost}{'*' * team.is_cheapest} in {times[-1]:.2f} s" if times else "no gain")
    return cells


def efforts(path: Path, work: int) -> list[str]:
    """Words and nanoseconds on the first input, at each effort."""
    options, cells = Options(), []
    forms = forms_to_map(read_program(path, {}), options)
    case = min(path.parent.glob(f"{path.stem}.*.in"))
    with tempfile.TemporaryDirectory() as folder:
        polisher = Polisher(Path(folder))
        for effort in range(3):
            if effort == 2:
                polisher.search_longer(Workers(), Progress(), work)
            mapping = map_program(forms, options.chip, options.goal, polisher if effort else None)
            result = simulate(to_image(mapping, options.chip), read_words(case))
            assert list(result.output) == list(read_words(case.with_suffix(".out"))), f"{path} at -O{effort}"
            cells += [str(sum(len(core.code.ram) for core in mapping.cores.values())), f"{result.ns:.0f}"]
    return cells


@deep_stack()
def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the superoptimizer on tasks or on programs.")
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--work", type=float, required=True, help="billions of units for each long search")
    options = parser.parse_args()
    for path in options.paths:
        cells = (searches if path.suffix == ".toml" else efforts)(path, round(options.work * 1e9))
        print("|", " | ".join([path.stem, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
