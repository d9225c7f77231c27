"""Samples running times between stretches, for a picture of a run of any length.

Samples are a step apart. Whenever there are too many, every second one is dropped and the step doubles.
"""

import numpy as np

from simulator.engine.state import TICKS_PER_NS, Array, Machine, ticks
from simulator.image import Image
from simulator.profile import Timeline
from simulator.tile.explain import tile_unit_name
from simulator.tile.state import ARRAY, MOVER

FIRST_STEP_NS, MOST_STEPS = 4, 256


class Recorder:
    def __init__(self, machine: Machine, image: Image) -> None:
        self._machine, self._names = machine, sorted(image.nodes)
        self._units = [
            (number, unit)
            for number, tile in enumerate(image.chip.tiles)
            for unit in (ARRAY, MOVER, *range(len(tile.ports)))
        ]
        self._step = ticks(FIRST_STEP_NS)
        self._samples: list[Array] = []  # of the time that each has run by the end of each step

    def sample_until(self, now: int) -> int:
        """Takes the samples that are due by `now`, and returns when the next is."""
        while (mark := (len(self._samples) + 1) * self._step) <= now:
            ran, clocks = self._progress()
            self._samples.append(ran - np.maximum(clocks - mark, 0))
            if len(self._samples) == MOST_STEPS:
                self._samples, self._step = self._samples[1::2], self._step * 2
        return mark

    def busy_units(self) -> dict[str, float]:
        """The ns for which each unit of each tile has run."""
        busy = self._progress()[0][len(self._names) :] / TICKS_PER_NS
        return dict(zip(self._unit_names(), busy.tolist(), strict=True))

    def timeline(self, end: int) -> Timeline:
        self.sample_until(end - 1)
        samples, totals = self._samples[: max(end - 1, 0) // self._step], self._progress()[0]
        # A transfer that starts just after a mark makes that sample a little low.
        ran = np.maximum.accumulate([np.zeros_like(totals), *samples, totals])
        rows = (np.diff(ran, axis=0).T / TICKS_PER_NS).tolist()
        cores = dict(zip(self._names, rows[: len(self._names)], strict=True))
        units = dict(zip(self._unit_names(), rows[len(self._names) :], strict=True))
        return Timeline(self._step / TICKS_PER_NS, cores, units)

    def _unit_names(self) -> list[str]:
        return [tile_unit_name(*unit) for unit in self._units]

    def _progress(self) -> tuple[Array, Array]:
        """For the cores and then the units: how long each has run, and when it last stopped."""
        cores = self._machine.cores[: len(self._names)]
        ran, clocks = cores["clock"] - cores["slept"], cores["clock"]
        if not self._units:
            return ran, clocks
        tiles, at = self._machine.tiles.tiles, tuple(zip(*self._units, strict=True))
        return np.append(ran, tiles["busy"][at]), np.append(clocks, tiles["free"][at])
