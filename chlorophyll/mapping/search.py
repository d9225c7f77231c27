"""Chooses among the ways to spread a program over the grid.

Each form of the program is partitioned, and placed roughly once it may beat the best so far. The layout with
the best hope gets the next round of work, until the one with the best hope fits.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from chlorophyll.f18a.core import Polish
from chlorophyll.ir import Program
from chlorophyll.mapping.assembly import Assembler
from chlorophyll.mapping.layout import Budget, Layout
from chlorophyll.mapping.prospect import Prospect, prospects_of
from chlorophyll.mapping.result import DoesNotFit, Mapping
from chlorophyll.mapping.styles import CAUTIOUS, Style, styles_for
from chlorophyll.tune.schedule import MapperSettings
from simulator.chip import Chip

# Nominal, for each node of the chip. Then only the smallest forms of the program go on, for half as long.
SECONDS = 12 / 144
RIVAL_MARGIN = 0.3  # of cost: a layout this near the best is annealed beside it


def map_spread(
    variants: Sequence[Program], chip: Chip, goal: str, polish: Polish | None, settings: MapperSettings
) -> Mapping:
    """`variants` are forms of one word-level program without calls, the smallest first."""
    search = _Search(chip, Assembler(chip, goal, polish, settings.draft), settings)
    best = search.run(variants, styles_for(goal, settings))
    if best is None and settings.fallback:
        best = search.run(variants[:1], [CAUTIOUS.adjusted(MapperSettings(seed=settings.seed))])
    if best is None:
        raise search.failure
    return best.mapping(search.assembler)


class _Search:
    def __init__(self, chip: Chip, assembler: Assembler, settings: MapperSettings) -> None:
        self.chip, self.assembler, self.rivals = chip, assembler, settings.rivals
        self.seconds = SECONDS * max(len(chip.nodes), 144) * max(settings.annealing / 100, 1)
        self.budget = Budget(self.seconds)
        self.failure, self.failed_late = DoesNotFit("it is too large"), False

    def run(self, variants: Sequence[Program], styles: list[Style]) -> Layout | None:
        prospects = [
            it for form in variants for it in prospects_of(form, self.chip, styles, form is variants[0])
        ]
        prospects.sort(key=lambda it: it.ns)
        small, layouts = 2 * min((len(it.graph.units) for it in prospects), default=0), list[Layout]()
        while (layouts or prospects) and self.budget.seconds > -self.seconds / 2:
            gain = min((layout.gain for layout in layouts), default=math.inf)
            layouts.sort(key=lambda layout: layout.hope(gain))
            if prospects and (not layouts or self.budget.seconds < 0 or prospects[0].may_beat(layouts[0])):
                layouts += self.place(prospects.pop(0))
            elif (best := layouts[0]).fits:
                return best
            elif self.budget.seconds < 0 and len(best.graph.units) > small:
                layouts.remove(best)
            elif best.is_annealing:
                rivals = [it for it in layouts if it.is_annealing and it.rounds <= best.rounds][: self.rivals]
                self.anneal([it for it in rivals if it.hope(gain) < best.hope(gain) + RIVAL_MARGIN])
            elif not self.mend(best):
                layouts.remove(best)
        return next((layout for layout in layouts if layout.fits), None)

    def place(self, prospect: Prospect) -> list[Layout]:
        layouts = prospect.layouts()
        if prospect.failure and not self.failed_late:  # what goes wrong later names a place in the source
            self.failure = prospect.failure
        return layouts

    def anneal(self, layouts: list[Layout]) -> None:
        """Side by side, since the annealer releases the GIL. They share nothing, so results do not vary."""
        with ThreadPoolExecutor() as threads:
            self.budget.seconds -= max(threads.map(Layout.anneal, layouts))

    def mend(self, layout: Layout) -> bool:
        try:
            layout.mend(self.assembler, self.budget)
        except DoesNotFit as failure:
            self.failure, self.failed_late = failure, True
            return False
        return True
