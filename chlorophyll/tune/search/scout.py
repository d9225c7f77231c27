"""Turns suggested points into candidates that are legal, and that differ from all before them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from chlorophyll.source import CompileError
from chlorophyll.tune.language.space import Point, Space, Unmet
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.bench import Outcome
from chlorophyll.tune.search.features import is_hopeless
from chlorophyll.tune.search.lab import Lab

SUGGESTIONS, SKETCHES = 200, 25  # that may be spent for each candidate that is wanted
SWEPT_POINTS, SWEPT_SKETCHES = 100_000, 200  # that may be spent on going through a space in order


@dataclass(frozen=True, eq=False)
class Candidate:
    point: Point
    recipe: Recipe
    form: str  # a digest of the word-level program
    features: dict[str, float]


@dataclass(frozen=True, eq=False)
class Trial:
    candidate: Candidate
    outcome: Outcome
    cost: float


class Scout:
    """Two recipes are the same if they give the same word-level program and the same mapper settings."""

    def __init__(self, space: Space, lab: Lab, fallback: bool) -> None:
        """Without `fallback`, forms that are plainly too large to spread are passed over."""
        self.space, self.lab, self.fallback = space, lab, fallback
        self.texts: set[str] = set()
        self.taken: set[object] = set()
        self.refusals: Counter[str] = Counter()
        self.unmet = ""  # the message of some requirement that a point did not meet
        self.in_order = space.points()

    def find(self, points: Iterable[Point], count: int, sketches: int = 0) -> list[Candidate]:
        """Up to so many candidates. It gives up on points that yield few, after `sketches` at the most."""
        return self._sift(islice(points, SUGGESTIONS * count), count, sketches or SKETCHES * count)

    def sweep(self, count: int) -> list[Candidate]:
        """For when suggestions fail, as they do near the end of a small space or under tight requirements."""
        return self._sift(islice(self.in_order, SWEPT_POINTS), count, SWEPT_SKETCHES)

    def _sift(self, points: Iterable[Point], count: int, sketches: int) -> list[Candidate]:
        found: list[Candidate] = []
        unseen = islice(self._unseen(points), sketches)
        while chunk := list(islice(unseen, count - len(found))):
            for (point, recipe), sketch in zip(
                chunk, self.lab.sketches([it for _, it in chunk]), strict=True
            ):
                if sketch.refusal:
                    self.refusals[sketch.refusal] += 1
                elif (sketch.digest, recipe.mapper) not in self.taken:
                    self.taken.add((sketch.digest, recipe.mapper))
                    if self.fallback or recipe.mapper.style == "streamed" or not is_hopeless(sketch.features):
                        found.append(Candidate(point, recipe, sketch.digest, sketch.features))
        return found

    def _unseen(self, points: Iterable[Point]) -> Iterator[tuple[Point, Recipe]]:
        for point in points:
            if isinstance(point.recipe, Unmet):
                self.unmet = str(point.recipe)
            elif isinstance(point.recipe, CompileError):
                self.refusals[str(point.recipe)] += 1
            elif (text := str(point.recipe)) not in self.texts:
                self.texts.add(text)
                yield point, point.recipe
