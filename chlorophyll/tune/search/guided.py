"""Model-guided search: makes many candidates, and tries those that the model expects to gain most.

A new form costs a run of the passes, so each round makes only a few, by changing the most promising points.
New mapper settings for a known form cost nothing, so it makes many. Candidates that are passed over stay
for later rounds.
"""

from collections.abc import Callable, Iterator, Sequence

from chlorophyll.tune.language.space import Choice, Point
from chlorophyll.tune.search.model import Belief, load_ranker
from chlorophyll.tune.search.moves import mutated
from chlorophyll.tune.search.scout import Candidate, Scout
from chlorophyll.tune.search.strategies import Strategy
from chlorophyll.tune.settings import OF_MAPPER

FORMS, SKETCHES, VARIATIONS = 2, 4, 12  # for each trial
PARENTS = 6
KEPT = 400  # candidates that wait


class Guided(Strategy):
    def __init__(self, scout: Scout, starts: Sequence[Point], seed: int, budget: int) -> None:
        super().__init__(scout, starts, seed, budget)
        self.ranker, self.goal = load_ranker(), scout.lab.task.options.goal
        self.waiting: list[Candidate] = []

    def propose(self, count: int) -> list[Candidate]:
        """The likelier starts come first, since the model may be wrong about what it prefers to them."""
        starts = self.scout.find(self.starts, KEPT)
        chosen = Belief(self.ranker, self.goal, [], starts).contenders()[:count]
        self.waiting += starts
        self.waiting += self.scout.find(self._children(_shapes_form), FORMS * count, SKETCHES * count)
        self.waiting += self.scout.find(self._variations(), VARIATIONS * count)
        self.waiting += super().propose(max(count - len(self.waiting), 0))
        belief = Belief(self.ranker, self.goal, self.trials, self.waiting)
        chosen = belief.most_promising(count, chosen)
        self.waiting = [it for it in belief.by_promise() if it not in chosen][:KEPT]
        return chosen

    def _variations(self) -> Iterator[Point]:
        """With the same seed, a setting that means nothing to the form would repeat a trial."""
        for child in self._children(_steers_mapper):
            yield mutated(self.space, child, self.random, among=lambda choice: choice.setting == "seed")

    def _children(self, among: Callable[[Choice], bool]) -> Iterator[Point]:
        """Of the best candidate of each of the best forms, be it tried or only expected to be good."""
        by_form: dict[str, Point] = {}
        for candidate in Belief(self.ranker, self.goal, self.trials, self.waiting).by_cost():
            by_form.setdefault(candidate.form, candidate.point)
        parents = [it for it in by_form.values() if any(map(among, it.choices))][:PARENTS]
        weights = [1 / (1 + rank) for rank in range(len(parents))]
        while parents:
            yield mutated(
                self.space, self.random.choices(parents, weights)[0], self.random, self.few(), among
            )


def _steers_mapper(choice: Choice) -> bool:
    return choice.setting in OF_MAPPER


def _shapes_form(choice: Choice) -> bool:
    return not _steers_mapper(choice)
