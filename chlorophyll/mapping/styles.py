"""How each goal is pursued. Costs are logarithms, so 0.01 is worth one percent."""

from dataclasses import dataclass

from chlorophyll.mapping.graph import Grain
from chlorophyll.mapping.rearrange import Aims


@dataclass(frozen=True)
class Style:
    aims: Aims
    gains: tuple[float, float, float]  # what a layout may yet gain: before, during and after annealing
    capacity: float  # words for a part at first, by estimate
    room: float  # words for a core, by the forecast
    space: float  # how much strangers keep apart at first
    grain: Grain = Grain()

    @property
    def timed(self) -> bool:
        return self.aims.time > self.aims.energy

    @property
    def mending(self) -> Aims:
        """For a layout that has been assembled: leave alone what fits."""
        aims = self.aims
        return aims._replace(overflow=3 * aims.overflow, change=aims.hot / 8, hot=aims.hot / 2)


TIME = Aims(time=1.0, energy=0.15, core=0.0015, overflow=0.012, change=0.0, hot=0.01, cold=0.0005, moves=0)
ENERGY = TIME._replace(time=0.02, energy=1.0, core=0.0005, hot=0.004, cold=0.0002)
CORES = TIME._replace(time=0.03, energy=0.03, core=0.1, overflow=0.03, hot=0.02, cold=0.003)
FIT = TIME._replace(time=0.1, energy=0.1, overflow=0.03)

STYLES = {
    "time": [Style(TIME, (0.9, 0.2, 0), capacity=52, room=62, space=0.3)],
    "energy": [Style(ENERGY, (0.4, 0.05, 0), capacity=58, room=62, space=0.1)],
    "cores": [Style(CORES, (1, 0.2, 0), words, room=words, space=0) for words in (84.0, 68.0)],
}
CAUTIOUS = Style(FIT, (1, 0.2, 0), capacity=36, room=54, space=1, grain=Grain(whole_words=10, local_words=40))
