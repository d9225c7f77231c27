"""Rewrites that hold whatever comes before them, so that applying one takes no search and no proof.

A rule is a line such as `@p:-1 a! @:-2 => @p:-1 b! @b:-2 | 19 20`. Each step is an operation's name and
any operand. A negative operand stands for any, the same wherever it recurs. Then come the cells that have
to be dead afterwards.

A rule that was found under a precondition ends with that, as in `| 0:0:255`. Such a rule is proved again
in each place where it is applied.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from chlorophyll.superopt.machine import (
    LONGEST,
    Cells,
    Fact,
    Fragment,
    Liveness,
    Machine,
    Operation,
    Rewrite,
    Step,
    Steps,
)

if TYPE_CHECKING:
    from chlorophyll.superopt.prover import Prover

_Path = tuple[int, int, tuple[Rewrite, ...]]  # its cost, how many rewrites it has, and those


class Rule(NamedTuple):
    old: Steps
    new: Steps
    dead: Cells
    facts: tuple[Fact, ...] = ()

    def replacement(self, window: Steps) -> Steps | None:
        """For a window that has the same operations as `old`."""
        bound: dict[int, int] = {}
        for (_, pattern), (_, operand) in zip(self.old, window, strict=True):
            if operand != (bound.setdefault(pattern, operand) if pattern < 0 else pattern):
                return None
        return tuple([Step(step[0], bound[step[1]]) if step[1] < 0 else step for step in self.new])

    def is_proved_by(self, prover: "Prover") -> bool:
        return prover.check(self.old, Rewrite(0, len(self.old), self.new), ~self.dead, self.facts).proved


class RuleReader:
    """Remembers the words that it has read, since every build reads thousands of rules."""

    def __init__(self, machine: Machine) -> None:
        self._numbers = {_name(operation): number for number, operation in enumerate(machine.operations)}
        self._cells = {str(cell): 1 << cell for cell in range(machine.cells)}
        self._step, self._dead = cache(self._read_step), cache(self._read_dead)

    def rule(self, line: str) -> Rule:
        """Raises ValueError."""
        try:
            old, rest = line.split("=>")
            new, dead, *more = rest.split("|")
            facts = (Fact(*map(int, word.split(":"))) for part in more for word in part.split())
            return Rule(self._steps(old), self._steps(new), self._dead(dead), tuple(facts))
        except KeyError as unknown:
            raise ValueError(f"there is no operation or cell {str(unknown)[:40]}") from None
        except (ValueError, TypeError):
            raise ValueError("expected a rule, such as `dup @p:-1 + => @p:-1 over + | 9`") from None

    def _steps(self, words: str) -> Steps:
        return tuple(map(self._step, words.split()))

    def _read_step(self, word: str) -> Step:
        name, _, operand = word.partition(":")
        return Step(self._numbers[name], int(operand or 0))

    def _read_dead(self, words: str) -> Cells:
        return sum({self._cells[word] for word in words.split()})


def _name(operation: Operation) -> str:
    return operation.name.translate(_SEPARATORS)


_SEPARATORS = str.maketrans(" :|=", "____")


def parse_rules(text: str, machine: Machine) -> list[Rule]:
    reader = RuleReader(machine)
    return [reader.rule(line) for line in text.splitlines() if not line.startswith("#")]


def show_rule(rule: Rule, machine: Machine) -> str:
    def words(code: Steps) -> list[str]:
        return [_name(machine.operations[n]) + (f":{operand}" if operand else "") for n, operand in code]

    dead = (str(cell) for cell in range(machine.cells) if rule.dead >> cell & 1)
    facts = ["|", *(":".join(map(str, fact)) for fact in rule.facts)] if rule.facts else []
    return " ".join([*words(rule.old), "=>", *words(rule.new), "|", *dead, *facts])


class RuleBook:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules: dict[tuple[int, ...], list[Rule]] = defaultdict(list)  # by operations
        self._conditional: list[Rule] = []
        for rule in rules:
            group = self._conditional if rule.facts else self._rules[tuple([step[0] for step in rule.old])]
            group.append(rule)
        self._beginnings = {key[:length] for key in self._rules for length in range(1, len(key) + 1)}

    def rewrites(self, machine: Machine, liveness: Liveness, fragment: Fragment) -> list[Rewrite]:
        """Applies the best set of rules that do not overlap, for as long as that saves something."""
        code, rewrites = fragment.code, []
        while chosen := self._prove_one(machine, liveness, fragment._replace(code=code)) or self._choose(
            machine, code, liveness.along(code, fragment.live), fragment.ending
        ):
            if len(code) + sum(max(len(steps) - end + start, 0) for start, end, steps in chosen) > LONGEST:
                break
            for rewrite in reversed(chosen):
                rewrites.append(rewrite)
                code = rewrite.apply(code)
        return rewrites

    def _prove_one(self, machine: Machine, liveness: Liveness, fragment: Fragment) -> tuple[Rewrite, ...]:
        """The best rule with a precondition that holds here. It goes alone, as it relies on the prefix."""
        code, live, ending, facts = fragment
        found = []
        for rule in self._conditional:
            for start in range(len(code) - len(rule.old) + 1):
                window = code[start : (end := start + len(rule.old))]
                is_alike = all(one[0] == other[0] for one, other in zip(window, rule.old, strict=True))
                if is_alike and (steps := rule.replacement(window)) is not None:
                    rewrite = Rewrite(start, end, steps)
                    found.append((machine.cost(rewrite.apply(code), ending), rewrite))
        for cost, rewrite in sorted(found):
            from chlorophyll.superopt.prover import Prover  # loads Z3

            after = liveness.along(code[rewrite.end :], live)[0]
            if (
                cost < machine.cost(code, ending)
                and Prover(machine).check(code, rewrite, after, facts).proved
            ):
                return (rewrite,)
        return ()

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
