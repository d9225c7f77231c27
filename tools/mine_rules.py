"""Mines the superoptimizer's shipped rules from compiled programs.

    python -m tools.mine_rules programs/*.cl > rules.txt && mv rules.txt chlorophyll/f18a/rules.txt

Every block is searched at length with no rules, and briefly as if it started in each other slot of a word.
Each rewrite that is found is then made as general as Z3 can prove: cut down to the steps that differ, given
as much of the code before it as it relies on, freed of its literals, and allowed every live cell that it
leaves right.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from random import Random

from chlorophyll.driver import Options, forms_to_map
from chlorophyll.f18a.description import ALL_CELLS, F18A
from chlorophyll.f18a.polish import Polisher
from chlorophyll.front import read_program
from chlorophyll.mapping.choose import map_program
from chlorophyll.opt.stack import deep_stack
from chlorophyll.superopt.attempt import Attempt, run_attempt
from chlorophyll.superopt.machine import LONGEST, Cells, Fragment, Liveness, Rewrite, Step, Steps
from chlorophyll.superopt.optimizer import QUICK_WORK, Question
from chlorophyll.superopt.options import add_resource_options, resources_of
from chlorophyll.superopt.progress import Progress
from chlorophyll.superopt.prover import Prover
from chlorophyll.superopt.rules import Rule, show_rule
from chlorophyll.superopt.workers import open_workers

LONGEST_RULE, MOST_CONTEXT = 16, 6  # steps
SLOTS, CREDIT = 4, 13
TESTS = [Random(seed).choices(range(F18A.mask), k=F18A.cells + LONGEST) for seed in range(4)]
HEADING = "# Made by tools/mine_rules.py. The form is in superopt/rules.py."


class Generaliser:
    def __init__(self) -> None:
        self._prover = Prover(F18A)
        self.holds = cache(self._prove)

    def rule(self, code: Steps, rewrite: Rewrite, live: Cells) -> Rule | None:
        """None if the rewrite relies on too much that lies before it."""
        start, end, new = rewrite
        while new and start < end and new[0] == code[start]:
            start, new = start + 1, new[1:]
        for first in range(start, max(start - MOST_CONTEXT, end - LONGEST_RULE, 0) - 1, -1):
            rule = Rule(code[first:end], code[first:start] + new, ALL_CELLS & ~live)
            if rule.old and self.holds(rule):
                return _renumbered(self._allow_live(self._free_literals(self._trim(rule))))
        return None

    def _prove(self, rule: Rule) -> bool:
        unknowns = [{step.operand for step in code if step.operand < 0} for code in (rule.old, rule.new)]
        if not unknowns[0] >= unknowns[1] or _differences(rule) & ~rule.dead:
            return False
        return self._prover.check(
            rule.old, Rewrite(0, len(rule.old), rule.new), ALL_CELLS & ~rule.dead
        ).proved

    def _trim(self, rule: Rule) -> Rule:
        while rule.new and len(rule.old) > 1 and rule.old[-1] == rule.new[-1]:
            live = F18A.operations[rule.old[-1].operation].live_before(ALL_CELLS & ~rule.dead)
            if not self.holds(shorter := Rule(rule.old[:-1], rule.new[:-1], ALL_CELLS & ~live)):
                break
            rule = shorter
        return rule

    def _free_literals(self, rule: Rule) -> Rule:
        for literal in dict.fromkeys(rule.old):
            if F18A.operations[literal.operation].takes_literal and literal.operand >= 0:
                unknown = Step(literal.operation, min(0, *(step.operand for step in rule.old)) - 1)
                old, new = (tuple(unknown if it == literal else it for it in code) for code in rule[:2])
                rule = freer if self.holds(freer := Rule(old, new, rule.dead)) else rule
        return rule

    def _allow_live(self, rule: Rule) -> Rule:
        freer = rule._replace(dead=_differences(rule))
        return freer if self.holds(freer) else rule


def _differences(rule: Rule) -> Cells:
    """The cells that differ on a few tests, which spares most proofs that would fail."""
    differences = 0
    for words in TESTS:
        old, new = (F18A.run(code, words[: F18A.cells], partial(_word_of, words))[0] for code in rule[:2])
        differences |= sum(1 << cell for cell in range(F18A.cells) if old[cell] != new[cell])
    return differences


def _word_of(words: list[int], operand: int) -> int:
    return words[operand] if operand < 0 else operand


def _renumbered(rule: Rule) -> Rule:
    unknowns = dict.fromkeys(step.operand for step in rule.old if step.operand < 0)
    numbers = {operand: ~index for index, operand in enumerate(unknowns)}
    old, new = (tuple(Step(n, numbers.get(operand, operand)) for n, operand in code) for code in rule[:2])
    return Rule(old, new, rule.dead)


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
    generaliser, liveness = Generaliser(), Liveness(F18A)
    for block, rewrites in answers.items():
        code, live_out, ending, _ = block.fragment
        for rewrite in rewrites:
            live = liveness.along(code[rewrite.end :], live_out)[0]
            saves = block.machine.cost(rewrite.apply(code), ending) < block.machine.cost(code, ending)
            if saves and (rule := generaliser.rule(code, rewrite, live)):
                yield rule
            code = rewrite.apply(code)


@deep_stack()
def main() -> None:
    parser = argparse.ArgumentParser(description="Prints superoptimizer rules mined from programs.")
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--work", type=int, default=300, help="billions of units, in all (default: 300)")
    add_resource_options(parser)
    options, polisher, defaults = parser.parse_args(), Polisher(rules=""), Options()
    for program in options.programs:
        map_program(forms_to_map(read_program(program, {}), defaults), defaults.chip, defaults.goal, polisher)
    answers = realigned(list(polisher.optimizer.answers))
    with open_workers(resources_of(options)) as workers:
        polisher.search_longer(workers, Progress(), options.work * 10**9)
    rules = Counter(mine(polisher.optimizer.answers | answers))
    print(HEADING, *(show_rule(rule, F18A) for rule, _ in rules.most_common()), sep="\n")


if __name__ == "__main__":
    main()
