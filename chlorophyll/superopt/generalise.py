"""Turns a rewrite into a rule, and makes the rule as general as Z3 can prove."""

from collections.abc import Iterator
from functools import cache, partial
from random import Random

from chlorophyll.superopt.machine import LONGEST, Cells, Fragment, Liveness, Machine, Rewrite, Step, Steps
from chlorophyll.superopt.prover import Prover
from chlorophyll.superopt.rules import Rule

LONGEST_RULE, MOST_CONTEXT = 16, 6  # steps, in a rule for one window
TESTS = 4


class Generaliser:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._prover, self._all = machine, Prover(machine), (1 << machine.cells) - 1
        self._tests = [
            Random(seed).choices(range(machine.mask), k=machine.cells + 2 * LONGEST) for seed in range(TESTS)
        ]
        self._holds = cache(self._prove)

    def for_window(self, code: Steps, rewrite: Rewrite, live: Cells) -> Rule | None:
        """A short rule with as much of the code before it as it needs. None if it relies on too much."""
        start, end, new = rewrite
        while new and start < end and new[0] == code[start]:
            start, new = start + 1, new[1:]
        for first in range(start, max(start - MOST_CONTEXT, end - LONGEST_RULE, 0) - 1, -1):
            rule = Rule(code[first:end], code[first:start] + new, self._all & ~live)
            if rule.old and self._holds(rule):
                return self._widened(rule)
        return None

    def for_search(self, fragment: Fragment, rewrites: list[Rewrite]) -> Iterator[Rule]:
        """All that a search has found: as one rule if Z3 can prove that, or else step by step."""
        code, steps = fragment.code, []
        for start, end, new in rewrites:
            dead = self._all & ~Liveness(self._machine).along(code[end:], fragment.live)[0]
            steps.append(Rule(code[:end], code[:start] + new, dead, fragment.facts))
            code = code[:start] + new + code[end:]
        whole = Rule(fragment.code, code, self._all & ~fragment.live, fragment.facts)
        for rule in [whole] if self._holds(whole) else filter(self._holds, steps):
            plain = rule._replace(facts=())
            yield self._widened(self._trim_start(plain)) if self._holds(plain) else rule

    def _widened(self, rule: Rule) -> Rule:
        return _renumbered(self._allow_live(self._free_literals(self._trim_end(rule))))

    def _prove(self, rule: Rule) -> bool:
        unknowns = [{step.operand for step in code if step.operand < 0} for code in (rule.old, rule.new)]
        if not unknowns[0] >= unknowns[1] or (not rule.facts and self._differences(rule) & ~rule.dead):
            return False
        return rule.is_proved_by(self._prover)

    def _trim_start(self, rule: Rule) -> Rule:
        while rule.new and len(rule.old) > 1 and rule.old[0] == rule.new[0]:
            if not self._holds(shorter := Rule(rule.old[1:], rule.new[1:], rule.dead)):
                break
            rule = shorter
        return rule

    def _trim_end(self, rule: Rule) -> Rule:
        while rule.new and len(rule.old) > 1 and rule.old[-1] == rule.new[-1]:
            live = self._machine.operations[rule.old[-1].operation].live_before(self._all & ~rule.dead)
            if not self._holds(shorter := Rule(rule.old[:-1], rule.new[:-1], self._all & ~live)):
                break
            rule = shorter
        return rule

    def _free_literals(self, rule: Rule) -> Rule:
        """Only those that can be any word, since a word that fits one field might not fit another."""
        for literal in dict.fromkeys(rule.old):
            operation = self._machine.operations[literal.operation]
            if operation.takes_literal and operation.field == -1 and literal.operand >= 0:
                unknown = Step(literal.operation, min(0, *(step.operand for step in rule.old)) - 1)
                old, new = (tuple(unknown if it == literal else it for it in code) for code in rule[:2])
                rule = freer if self._holds(freer := Rule(old, new, rule.dead)) else rule
        return rule

    def _allow_live(self, rule: Rule) -> Rule:
        freer = rule._replace(dead=self._differences(rule))
        return freer if self._holds(freer) else rule

    def _differences(self, rule: Rule) -> Cells:
        """The cells that differ on a few tests, which spares most proofs that would fail."""
        differences, cells = 0, self._machine.cells
        for words in self._tests:
            old, new = (self._machine.run(it, words[:cells], partial(_word_of, words))[0] for it in rule[:2])
            differences |= sum(1 << cell for cell in range(cells) if old[cell] != new[cell])
        return differences


def _word_of(words: list[int], operand: int) -> int:
    return words[operand] if operand < 0 else operand


def _renumbered(rule: Rule) -> Rule:
    unknowns = dict.fromkeys(step.operand for step in rule.old if step.operand < 0)
    numbers = {operand: ~index for index, operand in enumerate(unknowns)}
    old, new = (tuple(Step(n, numbers.get(operand, operand)) for n, operand in code) for code in rule[:2])
    return Rule(old, new, rule.dead)
