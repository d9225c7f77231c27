"""One search, from a task and a space to the best recipe.

Trials go in rounds of a fixed size, and a strategy hears their outcomes in the order that it proposed them.
So the result does not depend on the workers, and a search resumes by running again over the stored answers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from chlorophyll.tune.language.space import Point, Space
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.bench import Outcome
from chlorophyll.tune.search.guided import Guided
from chlorophyll.tune.search.lab import Lab
from chlorophyll.tune.search.moves import usual_points
from chlorophyll.tune.search.scout import Scout, Trial
from chlorophyll.tune.search.strategies import Annealing, Evolution, Parzen, Strategy

STRATEGIES = {
    "guided": Guided,
    "random": Strategy,
    "annealing": Annealing,
    "evolution": Evolution,
    "tpe": Parzen,
}
FROM_NOTHING = ("random", "tpe")  # the others start from the forms of a default build
FINALISTS = 3
MOST_BUILDS = 9
POLISH_GAIN = 1.15  # a trial this much worse than the best build is not expected to beat it when finished

Report = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    strategy: str = "guided"
    trials: int = 40
    seed: int = 0
    batch: int = 4  # trials in a round


@dataclass(frozen=True)
class Findings:
    default: Outcome
    recipe: Recipe
    outcome: Outcome  # of the recipe's full build
    trials: list[Trial]
    refusals: dict[str, int]  # how often each message was given
    unmet: str


def search(space: Space, lab: Lab, plan: Plan, report: Report) -> Findings:
    report("the default build")
    goal, (default,) = lab.task.options.goal, lab.builds([Recipe()])
    scout = Scout(space, lab, fallback=default.streamed or bool(default.failure))
    starts = [] if plan.strategy in FROM_NOTHING else usual_points(space, goal)
    trials = list(run_trials(scout, starts, plan, report))
    recipe, outcome = Recipe(), default
    for finalist, built in _finals(lab, trials, default, report):
        if built.cost(goal) < outcome.cost(goal) and built.in_doubt <= default.in_doubt:
            recipe, outcome = finalist, built
    return Findings(default, recipe, outcome, trials, dict(scout.refusals.most_common()), scout.unmet)


def run_trials(scout: Scout, starts: Sequence[Point], plan: Plan, report: Report) -> Iterator[Trial]:
    strategy = STRATEGIES[plan.strategy](scout, starts, plan.seed, plan.trials)
    trials, goal, finished = strategy.trials, scout.lab.task.options.goal, count(1)

    def note_progress() -> None:
        best = min(trials, key=lambda it: it.cost, default=None)
        so_far = f"; best {best.outcome}" if best and best.cost < math.inf else ""
        report(f"{next(finished)} of {plan.trials} trials{so_far}")

    report("the first candidates")
    while len(trials) < plan.trials:
        # Always a whole round, so that a longer search begins as a shorter one did.
        if not (candidates := strategy.propose(plan.batch)[: plan.trials - len(trials)]):
            break
        outcomes = scout.lab.trials([it.recipe for it in candidates], scout.fallback, note_progress)
        for candidate, outcome in zip(candidates, outcomes, strict=True):
            strategy.learn(Trial(candidate, outcome, outcome.cost(goal)))
            yield trials[-1]


def _finals(
    lab: Lab, trials: list[Trial], default: Outcome, report: Report
) -> Iterator[tuple[Recipe, Outcome]]:
    """Full builds of the best trials, and of the next best while none of those is proved."""
    goal = lab.task.options.goal
    hopeful = [it for it in trials if it.cost < POLISH_GAIN * default.cost(goal)]
    ranked = sorted(hopeful, key=lambda it: it.cost)[:MOST_BUILDS]
    for start in range(0, len(ranked), FINALISTS):
        report("building the finalists")
        recipes = [it.candidate.recipe for it in ranked[start : start + FINALISTS]]
        builds = lab.builds(recipes)
        yield from zip(recipes, builds, strict=True)
        if min(it.cost(goal) for it in builds) > ranked[start].cost:
            # Finishing a core on its own merits can upset the rhythm of its neighbours.
            draft = replace(recipes[0], mapper=replace(recipes[0].mapper, draft=True))
            yield draft, lab.builds([draft])[0]
        if any(not it.failure and it.in_doubt <= default.in_doubt for it in builds):
            return
