"""A schedule with no choices left, as the driver applies it, and its text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from chlorophyll.ir import Program
from chlorophyll.tune.heuristics import schedules
from chlorophyll.tune.schedule import Goal, MapperSettings, Schedule

if TYPE_CHECKING:
    from chlorophyll.tune.steps import Call

FORMAT = 1  # of schedule files
NAME = r"[A-Za-z_][A-Za-z_0-9]*(?:\.[A-Za-z_0-9]+)*"
KEYWORDS = {"format", "let", "set", "require", "optional", "either", "or", "if", "else", "sequence", "depth"}
KEYWORDS |= {"by", "turns", "true", "false"}


@dataclass(frozen=True)
class Recipe:
    mapper: MapperSettings = MapperSettings()
    steps: tuple[Call, ...] = ()
    passes: tuple[tuple[str, Any], ...] = ()  # fields of `Schedule`, which hold for every form

    @staticmethod
    def of(steps: Sequence[Call], settings: Mapping[str, Any]) -> Recipe:
        mapper = {name: settings[name] for name in MapperSettings.__dataclass_fields__ if name in settings}
        passes = tuple((name, settings[name]) for name in Schedule.__dataclass_fields__ if name in settings)
        return Recipe(MapperSettings(**mapper), tuple(steps), passes)

    def apply(self, program: Program) -> Program:
        """Takes the program as the front end gives it. Raises CompileError at a step that is not legal."""
        if not self.steps:
            return program
        from chlorophyll.tune.steps import apply_steps  # most builds need not load them

        return apply_steps(program, self.steps)

    def schedules(self, goal: Goal, nodes: int) -> list[Schedule]:
        """The settings of the passes for each form that is offered to the mapper, the smallest first."""
        return list(dict.fromkeys(replace(plan, **dict(self.passes)) for plan in schedules(goal, nodes)))

    def lines(self) -> list[str]:
        """The statements of a schedule file that gives this recipe."""
        usual = asdict(MapperSettings())
        mapper = [(name, value) for name, value in asdict(self.mapper).items() if value != usual[name]]
        settings = [f"set {name} = {spell(value)};" for name, value in (*self.passes, *mapper)]
        return [*map(spell_call, self.steps), *settings]

    def __str__(self) -> str:
        return " ".join(self.lines())


def spell(value: object) -> str:
    """As a schedule file has it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    is_plain = re.fullmatch(NAME, value) and value.partition(".")[0] not in (*KEYWORDS, "chip", "goal")
    return value if is_plain else f'"{value}"'


def spell_call(call: Call) -> str:
    arguments = [spell(call.target), *(f"{name} = {spell(value)}" for name, value in call.arguments.items())]
    return f"{call.step}({', '.join(arguments)});"
