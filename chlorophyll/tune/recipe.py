"""A schedule with no choices left, as the driver applies it."""

from dataclasses import dataclass

from chlorophyll.ir import Program
from chlorophyll.tune.heuristics import schedules
from chlorophyll.tune.schedule import Goal, MapperSettings, Schedule
from simulator.chip import Chip


@dataclass(frozen=True)
class Recipe:
    mapper: MapperSettings = MapperSettings()

    def apply(self, program: Program, chip: Chip) -> Program:
        """Takes the program as the front end gives it. Raises CompileError at a step that is not legal."""
        return program

    def schedules(self, goal: Goal, nodes: int) -> list[Schedule]:
        """The settings of the passes for each form that is offered to the mapper, the smallest first."""
        return schedules(goal, nodes)
