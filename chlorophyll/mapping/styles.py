"""How each goal is pursued. Costs are logarithms, so 0.01 is worth one percent."""

from dataclasses import dataclass, replace

from chlorophyll.mapping.graph import Grain
from chlorophyll.mapping.rearrange import Aims
from chlorophyll.tune.schedule import MapperSettings


@dataclass(frozen=True)
class Style:
    aims: Aims
    gains: tuple[float, float, float]  # what a layout may yet gain: before, during and after annealing
    capacity: float  # words for a part at first, by estimate
    room: float  # words for a core, by the forecast
    space: float  # how much strangers keep apart at first
    grain: Grain = Grain()
    timed: bool = False  # whether ops are sequenced, and parts merged, by the forecast
    seed: int = 0
    work: float = 1  # of annealing, against the usual
    share: float = 1  # of the nodes, that the parts may take

    @property
    def mending(self) -> Aims:
        """For a layout that has been assembled: leave alone what fits."""
        aims = self.aims
        return aims._replace(overflow=3 * aims.overflow, change=aims.hot / 8, hot=aims.hot / 2)

    def adjusted(self, settings: MapperSettings) -> "Style":
        aims = self.aims._replace(
            hot=self.aims.hot * (settings.heat / 100),
            core=self.aims.core * (settings.core_price / 100),
            energy=self.aims.energy * (settings.energy_weight / 100),
        )
        grain = replace(
            self.grain,
            whole_words=settings.whole_words or self.grain.whole_words,
            local_words=settings.local_words or self.grain.local_words,
        )
        return replace(
            self,
            aims=aims,
            grain=grain,
            capacity=settings.capacity or self.capacity,
            room=settings.room or self.room,
            seed=settings.seed,
            work=settings.annealing / 100,
            share=settings.share / 100,
        )


TIME = Aims(time=1.0, energy=0.15, core=0.0015, overflow=0.012, change=0.0, hot=0.015, cold=0.0005, moves=0)
ENERGY = TIME._replace(time=0.02, energy=1.0, core=0.0005, hot=0.004, cold=0.0002)
CORES = TIME._replace(time=0.03, energy=0.03, core=0.1, overflow=0.03, hot=0.02, cold=0.003)
FIT = TIME._replace(time=0.1, energy=0.1, overflow=0.03)

STYLES = {
    "time": [Style(TIME, (0.45, 0.2, 0), capacity=52, room=62, space=0.3, timed=True)],
    "energy": [Style(ENERGY, (0.4, 0.05, 0), capacity=58, room=62, space=0.1)],
    "cores": [Style(CORES, (1, 0.2, 0), words, room=words, space=0) for words in (84.0, 68.0)],
}
CAUTIOUS = Style(FIT, (1, 0.2, 0), capacity=36, room=54, space=1, grain=Grain(whole_words=10, local_words=40))


def styles_for(goal: str, settings: MapperSettings) -> list[Style]:
    return [style.adjusted(settings) for style in STYLES.get(settings.style, STYLES[goal])]
