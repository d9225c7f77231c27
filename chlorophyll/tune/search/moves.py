"""Ways to make a point: from nothing, from the default build, or from other points."""

from collections.abc import Callable
from dataclasses import asdict
from random import Random
from typing import Any

from chlorophyll.tune.heuristics import schedules
from chlorophyll.tune.language.space import Choice, Point, Space
from chlorophyll.tune.schedule import Goal

NEAR_SHARE = 0.6  # of the moves along a range, those that go only a short way
SHORT_WAY = 0.15  # of the range


def random_point(space: Space, random: Random) -> Point:
    return space.point(lambda choice: random.randrange(len(choice.options)))


def usual_points(space: Space, goal: Goal) -> list[Point]:
    """The point nearest to each form that a default build tries. Any other choice gets its first option."""

    def nearest(settings: dict[str, Any]) -> Point:
        return space.point(lambda choice: _nearest(choice, settings.get(choice.setting)))

    return [nearest(asdict(plan)) for plan in reversed(schedules(goal, len(space.chip.nodes)))]


def _nearest(choice: Choice, wanted: int | None) -> int:
    options = choice.options
    if wanted is None or not all(isinstance(it, int) for it in options[:1]):
        return 0
    if isinstance(options, range):
        return min(max(round((wanted - options.start) / options.step), 0), len(options) - 1)
    gaps = [abs(it - wanted) if isinstance(it, int) else float("inf") for it in options]
    return gaps.index(min(gaps))


def mutated(
    space: Space, point: Point, random: Random, changes: int = 1, among: Callable[[Choice], bool] = bool
) -> Point:
    """Changes so many of the choices. Those that this brings to light are made at random."""
    open_to_change = [choice for choice in point.choices if among(choice)]
    answers = dict(point.answers)
    for choice in random.sample(open_to_change, min(changes, len(open_to_change))):
        answers[choice.name] = _other(choice, answers[choice.name], random)
    return _following(space, answers, random)


def _other(choice: Choice, answer: int, random: Random) -> int:
    count = len(choice.options)
    reach = max(1, int(SHORT_WAY * count)) if choice.is_ordered and random.random() < NEAR_SHARE else count
    other = random.randrange(max(answer - reach, 0), min(answer + reach, count - 1))
    return other + (other >= answer)


def crossed(space: Space, one: Point, other: Point, random: Random) -> Point:
    borrowed = {name: answer for name, answer in other.answers.items() if random.random() < 0.5}
    return _following(space, other.answers | one.answers | borrowed, random)


def _following(space: Space, answers: dict[str, int], random: Random) -> Point:
    def choose(choice: Choice) -> int:
        count = len(choice.options)
        return min(answers[choice.name], count - 1) if choice.name in answers else random.randrange(count)

    return space.point(choose)
