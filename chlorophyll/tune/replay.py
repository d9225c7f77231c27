"""Recipes for a build, from a schedule file or the database. This needs none of the extras."""

from pathlib import Path

from chlorophyll.ir import Program
from chlorophyll.source import CompileError
from chlorophyll.tune.database import Database, default_path, identify
from chlorophyll.tune.language.space import Choice, Space
from chlorophyll.tune.recipe import Recipe
from simulator.chip import Chip
from simulator.errors import Fault, read_text

MOST_MIB = 1


def read_schedule(path: str | Path) -> str:
    return read_text(path, MOST_MIB)


def read_recipe(path: str | Path, program: Program, chip: Chip, goal: str = "time") -> Recipe:
    """Raises CompileError if the file is faulty or still has a choice, and Fault if it cannot be read."""
    return parse_recipe(read_schedule(path), str(path), program, chip, goal)


def parse_recipe(text: str, file: str, program: Program, chip: Chip, goal: str = "time") -> Recipe:
    recipe = Space(text, file, program, chip, goal).point(_refuse).recipe
    if isinstance(recipe, CompileError):
        raise recipe
    return recipe


def _refuse(choice: Choice) -> int:
    hint = "`chlorc tune --schedule FILE` searches the choices, and writes a schedule that has none"
    raise CompileError("a build needs a schedule with no choices left, and this is one", choice.span, hint)


def stored_recipe(program: Program, chip: Chip, goal: str, database: Path | None = None) -> Recipe:
    """The best that was found for this program, chip, goal and compiler. Raises Fault if there is none."""
    identity, path = identify(program, chip), database or default_path()
    results = Database(path).results() if path.exists() else []
    known = [
        it for it in results if (it.program, it.chip, it.goal) == (identity.program, identity.chip, goal)
    ]
    if current := [it for it in known if it.compiler == identity.compiler]:
        return parse_recipe(max(current, key=lambda it: it.gain).schedule, str(path), program, chip, goal)
    others = ", except from another version of chlorc" if known else ""
    raise Fault(
        f"{path} has no result for this program on {chip.name} with --goal {goal}{others}; "
        "run `chlorc tune`, or `chlorc tune import FILE`"
    )
