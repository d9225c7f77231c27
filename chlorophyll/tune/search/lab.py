"""Shares out sketches, trials and builds, and stores each answer as it comes."""

import inspect
import pickle
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from chlorophyll.opt.stack import deep_stack
from chlorophyll.superopt.workers import Workers
from chlorophyll.tune.database import Database, digest, identify
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.bench import Outcome, Sketch, Task, Work, perform
from chlorophyll.tune.steps import known_steps


class Lab:
    def __init__(self, task: Task, database: Database, workers: Workers) -> None:
        self.task, self.database, self.workers = task, database, workers
        self.identity, self.input = identify(task.program, task.options.chip), digest(task.inputs)
        self.scope = digest(self.identity, self.input, task.options.goal, task.options.effort, _plug_ins())
        self.known: dict[str, Any] = {}
        with deep_stack():
            self.packed = pickle.dumps(task)

    def sketches(self, recipes: Sequence[Recipe]) -> list[Sketch]:
        bare = [Recipe(steps=it.steps, passes=it.passes) for it in recipes]
        return [Sketch(**it) for it in self._ask("sketch", bare, list(map(str, bare)))]

    def trials(self, recipes: Sequence[Recipe], fallback: bool, done: Callable[[], None]) -> list[Outcome]:
        """Without `fallback`, a form that does not fit is a failure, and is not mapped in some slower way."""
        mappers = [replace(it.mapper, draft=True, fallback=fallback and it.mapper.fallback) for it in recipes]
        drafts = [replace(it, mapper=mapper) for it, mapper in zip(recipes, mappers, strict=True)]
        keys = [
            (sketch.digest, mapper) for sketch, mapper in zip(self.sketches(recipes), mappers, strict=True)
        ]
        return [Outcome(**it) for it in self._ask("trial", drafts, keys, done)]

    def builds(self, recipes: Sequence[Recipe]) -> list[Outcome]:
        return [Outcome(**it) for it in self._ask("build", recipes, list(map(str, recipes)))]

    def _ask(
        self,
        work: Work,
        recipes: Sequence[Recipe],
        names: Sequence[object],
        done: Callable[[], object] = bool,
    ) -> list[Any]:
        """Recipes with the same name must have the same answer."""
        keys = [digest(self.scope, work, name) for name in names]
        missing: dict[str, Recipe] = {}
        for key, recipe in zip(keys, recipes, strict=True):
            if answer := self.known.get(key) or self.database.recall(key):
                self.known[key] = answer
                done()
            else:
                missing.setdefault(key, recipe)
        for (key, _), answer in self.workers.as_done(
            partial(_work, self.packed, work), list(missing.items())
        ):
            self.known[key] = asdict(answer)
            self.database.remember(key, self.known[key])
            done()
        return [self.known[key] for key in keys]


def _work(packed_task: bytes, work: Work, item: tuple[str, Recipe]) -> Sketch | Outcome:
    return perform(packed_task, work, item[1])


def _plug_ins() -> list[bytes]:
    """The source of the user's own steps, which may be edited between one search and the next."""
    modules = dict.fromkeys(inspect.getmodule(step.run) for step in known_steps().values())
    own = [it for it in modules if it and not it.__name__.startswith("chlorophyll.")]
    return [Path(file).read_bytes() for it in own if (file := getattr(it, "__file__", None))]
