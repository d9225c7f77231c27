"""Rewrites that hold whatever comes before them, so that applying one takes no search and no proof.

A rule is a line such as `@p:-1 a! @:-2 => @p:-1 b! @b:-2 | 19 20`. Each step is an operation's name and
any operand. A negative operand stands for any, the same wherever it recurs. Last come the cells that have
to be dead afterwards.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from chlorophyll.superopt.machine import LONGEST, Cells, Fragment, Liveness, Machine, Rewrite, Step, Steps

_Path = tuple[int, int, tuple[Rewrite, ...]]  # its cost, how many rewrites it has, and those


class Rule(NamedTuple):
    old: Steps
    new: Steps
    dead: Cells

    def replacement(self, window: Steps) -> Steps | None:
        """For a window that has the same operations as `old`."""
        bound: dict[int, int] = {}
        for (_, pattern), (_, operand) in zip(self.old, window, strict=True):
            if operand != (bound.setdefault(pattern, operand) if pattern < 0 else pattern):
                return None
        return tuple([Step(step[0], bound[step[1]]) if step[1] < 0 else step for step in self.new])


def parse_rules(text: str, machine: Machine) -> list[Rule]:
    numbers = {operation.name: number for number, operation in enumerate(machine.operations)}

    @cache
    def step(word: str) -> Step:
        name, _, operand = word.partition(":")
        return Step(numbers[name], int(operand or 0))

    @cache
    def cells(words: str) -> Cells:
        return sum(1 << int(word) for word in words.split())

    def steps(words: str) -> Steps:
        return tuple(map(step, words.split()))

    lines = (line.replace("=>", "|").split("|") for line in text.splitlines() if not line.startswith("#"))
    return [Rule(steps(old), steps(new), cells(dead)) for old, new, dead in lines]


def show_rule(rule: Rule, machine: Machine) -> str:
    def words(code: Steps) -> list[str]:
        return [machine.operations[n].name + (f":{operand}" if operand else "") for n, operand in code]

    dead = (str(cell) for cell in range(machine.cells) if rule.dead >> cell & 1)
    return " ".join([*words(rule.old), "=>", *words(rule.new), "|", *dead])


class RuleBook:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules: dict[tuple[int, ...], list[Rule]] = defaultdict(list)  # by operations
        for rule in rules:
            self._rules[tuple([step[0] for step in rule.old])].append(rule)
        self._beginnings = {key[:length] for key in self._rules for length in range(1, len(key) + 1)}

    def rewrites(self, machine: Machine, liveness: Liveness, fragment: Fragment) -> list[Rewrite]:
        """Applies the best set of rules that do not overlap, for as long as that saves something."""
        code, rewrites = fragment.code, []
        while chosen := self._choose(machine, code, liveness.along(code, fragment.live), fragment.ending):
            if len(code) + sum(max(len(steps) - end + start, 0) for start, end, steps in chosen) > LONGEST:
                break
            for rewrite in reversed(chosen):
                rewrites.append(rewrite)
                code = rewrite.apply(code)
        return rewrites

    def _choose(self, machine: Machine, code: Steps, live: list[Cells], ending: int) -> tuple[Rewrite, ...]:
        """A shortest path over places and phases, since one rewrite shifts the phase of the next."""
        best: list[dict[int, _Path]] = [{0: (0, 0, ())}, *({} for _ in code)]  # by place and phase
        operations = tuple(step.operation for step in code)
        for start in range(len(code)):
            kept = Rewrite(start, start + 1, code[start : start + 1])
            for way in (kept, *self._matches(code, operations, live, start)):
                for phase, (total, count, chosen) in best[start].items():
                    for number, _ in way.steps:
                        cost, phase = machine.costs[phase][number]
                        total += cost
                    path = (total, count, chosen) if way is kept else (total, count + 1, (*chosen, way))
                    best[way.end][phase] = min(path, best[way.end].get(phase, path))
        ends = machine.endings[ending]
        return min(
            (total + ends[phase], count, chosen) for phase, (total, count, chosen) in best[-1].items()
        )[2]

    def _matches(
        self, code: Steps, operations: tuple[int, ...], live: list[Cells], start: int
    ) -> Iterator[Rewrite]:
        for end in range(start + 1, len(code) + 1):
            if operations[start:end] not in self._beginnings:
                return
            for rule in self._rules.get(operations[start:end], ()):
                if not rule.dead & live[end] and (steps := rule.replacement(code[start:end])) is not None:
                    yield Rewrite(start, end, steps)
