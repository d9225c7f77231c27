"""A user's own file of rules, where what a timed or interrupted search finds is kept.

Such finds may not go to the cache, or the same build would not always give the same bytes. The file is
only ever added to, a whole line at a time, and every rule in it is proved again when it is read.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from chlorophyll.superopt.machine import LONGEST, Machine, Step, fit
from chlorophyll.superopt.prover import Prover
from chlorophyll.superopt.rules import Rule, RuleReader, show_rule
from simulator.errors import Fault, read_text

MOST_MIB = 4


class RulesFile:
    """A line that starts with `[tag]` is for another machine than the compiler's, which has no tag."""

    def __init__(self, path: Path, machine: Machine, tag: str = "") -> None:
        self.path, self._machine, self._start = path, machine, f"[{tag}] " if tag else ""

    def read(self) -> list[Rule]:
        """Raises Fault at the first line that is not a true rule."""
        reader, prover, rules = RuleReader(self._machine), Prover(self._machine), []
        for number, line in enumerate(self._lines(), 1):
            text = line.removeprefix(self._start)
            if text and line.startswith(self._start) and text[0] not in "#[":
                try:
                    rules.append(_checked(reader.rule(text), self._machine, prover))
                except ValueError as error:
                    raise Fault(f"{self.path}:{number}: {error}") from None
        return rules

    def add(self, rules: Iterable[Rule] = ()) -> None:
        """Makes the file if there is none. Each rule is on the disk before the next is asked for."""
        try:
            with open(self.path, "ab", buffering=0) as file:
                for rule in rules:
                    lines = self._lines()
                    if (line := self._start + show_rule(rule, self._machine)) not in lines:
                        file.write(("\n" * bool(lines[-1]) + line + "\n").encode())
                        os.fsync(file.fileno())
        except OSError as error:
            raise Fault(f"{self.path}: {error.strerror}") from None

    def _lines(self) -> list[str]:
        """The last is empty unless the file lacks its final newline."""
        return [line.strip() for line in read_text(self.path, MOST_MIB).split("\n")]


def _checked(rule: Rule, machine: Machine, prover: Prover) -> Rule:
    if not 0 < len(rule.old) <= LONGEST or len(rule.new) > LONGEST:
        raise ValueError(f"a rule replaces 1 to {LONGEST} steps with at most {LONGEST}")
    for step in *rule.old, *rule.new:
        if not _has_fit_operand(step, machine):
            raise ValueError(f"`{machine.operations[step.operation].name}` cannot have the operand {step[1]}")
    if any(
        cell >= machine.cells or not 0 <= min(ends) <= max(ends) <= machine.mask for cell, *ends in rule.facts
    ):
        raise ValueError("a precondition is CELL:LEAST:GREATEST, of a cell that exists and unsigned words")
    if not rule.is_proved_by(prover):
        raise ValueError("this rule cannot be proved; correct it or take it out")
    return rule


def _has_fit_operand(step: Step, machine: Machine) -> bool:
    operation = machine.operations[step.operation]
    if not operation.takes_literal:
        return step.operand < 0 if operation.effect else step.operand == 0
    if step.operand < 0:
        return operation.field == -1
    return fit(step.operand, operation.field, operation.sign, machine.mask) == step.operand
