"""Mines the superoptimizer's shipped rules from compiled programs.

    python -m tools.mine_rules programs/*.cl > rules.txt && mv rules.txt chlorophyll/f18a/rules.txt

Every block is searched at length with no rules, and briefly as if it started in each other slot of a word.
Each rewrite that is found is then made as general as Z3 can prove: cut down to the steps that differ, given
as much of the code before it as it relies on, freed of its literals, and allowed every live cell that it
leaves right. The same compiler, programs and work give the same file, whatever the cache and the workers.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from chlorophyll.driver import Options, forms_to_map
from chlorophyll.f18a.description import F18A
from chlorophyll.f18a.polish import Polisher
from chlorophyll.front import read_program
from chlorophyll.mapping.choose import map_program
from chlorophyll.opt.stack import deep_stack
from chlorophyll.superopt.attempt import Attempt, run_attempt
from chlorophyll.superopt.generalise import Generaliser
from chlorophyll.superopt.machine import Fragment, Liveness, Rewrite
from chlorophyll.superopt.optimizer import QUICK_WORK, Question
from chlorophyll.superopt.options import Resources, add_worker_options
from chlorophyll.superopt.rules import Rule, show_rule
from chlorophyll.superopt.workers import open_workers
from simulator.terminal import Progress

SLOTS, CREDIT = 4, 13
HEADING = "# Made by tools/mine_rules.py. The form is in superopt/rules.py."


def realigned(blocks: list[Question]) -> dict[Question, list[Rewrite]]:
    """What pays depends on where the words break, so losing a block's first steps shows other rewrites."""
    answers = {}
    for (machine, fragment, _), lost in product(blocks, range(SLOTS)):
        rest = Fragment(fragment.code[lost:], fragment.live, fragment.ending)
        if (question := Question(machine, rest)) not in answers:
            attempt = Attempt("edits", rest, 0, len(rest.code), QUICK_WORK, CREDIT)
            answers[question] = run_attempt(machine, None, attempt).rewrites
    return answers


def mine(answers: dict[Question, list[Rewrite]]) -> Iterator[Rule]:
    generaliser, liveness = Generaliser(F18A), Liveness(F18A)
    for block, rewrites in answers.items():
        code, live_out, ending, _ = block.fragment
        for rewrite in rewrites:
            live = liveness.along(code[rewrite.end :], live_out)[0]
            saves = block.machine.cost(rewrite.apply(code), ending) < block.machine.cost(code, ending)
            if saves and (rule := generaliser.for_window(code, rewrite, live)):
                yield rule
            code = rewrite.apply(code)


@deep_stack()
def mine_programs(programs: list[Path], work: int, resources: Resources, cache: Path | None = None) -> str:
    """The commonest rules come first. Nothing depends on the order in which the answers arrived."""
    polisher, defaults = Polisher(cache, rules=""), Options()
    for program in sorted(programs):
        map_program(forms_to_map(read_program(program, {}), defaults), defaults.chip, defaults.goal, polisher)
    answers = realigned(list(polisher.optimizer.answers))
    with open_workers(resources) as workers, Progress() as progress:
        polisher.search_longer(workers, progress, work)
    counts = Counter(show_rule(rule, F18A) for rule in mine(polisher.optimizer.answers | answers))
    return "\n".join([HEADING, *sorted(counts, key=lambda line: (-counts[line], line))])


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints superoptimizer rules mined from programs.")
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--work", type=float, default=300, help="billions of units, in all (default: 300)")
    add_worker_options(parser)
    options = parser.parse_args()
    resources = Resources(options.jobs, options.scheduler, options.memory)
    print(mine_programs(options.programs, round(options.work * 1e9), resources))


if __name__ == "__main__":
    main()
