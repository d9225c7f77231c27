"""Takes the place of `advance` in a run, and can hold the whole chip still at any instant.

Each stretch is run from a copy of the machine's state. If it shows a breakpoint or a fault, or has more
events than the log holds, the copy is put back and the stretch is run again up to an earlier horizon.
The engine's results do not depend on where stretches end, so neither results nor times change.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulator.debug.kernel import advance_watched
from simulator.debug.probe import open_probe
from simulator.engine.boot import open_ledger
from simulator.engine.readout import next_clock
from simulator.engine.state import NEVER, Array, Ledger, Machine, Status
from simulator.image import Image
from simulator.isa import signed


@dataclass(frozen=True, slots=True)
class Hit:
    core: int  # its index
    number: int  # of the breakpoint, or STEPPED


# Takes the events of a stretch, and the changes made to pins from outside, each in time order.
Listener = Callable[[Machine, Array, Array], None]


class Driver:
    """A `Drive`. `on_stop` is called at a hit, or with None at `stop_at`; it returns whether to go on."""

    machine: Machine
    ledger: Ledger

    def __init__(self, image: Image) -> None:
        self.probe = open_probe(image)
        self.listeners: list[Listener] = []
        self.on_stop: Callable[[Hit | None], bool] = lambda hit: True
        self.stop_at = NEVER
        self.interrupted = False  # asks for a stop as soon as can be
        self.now = 0  # all that begins before this clock is done
        self.output: list[Array] = []
        self._span = NEVER  # of a stretch whose events should fit the log

    def __call__(self, machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> int:
        if not self.output:
            self._attach(machine, ledger)
        if self.interrupted:
            self.stop_at = min(self.stop_at, horizon)
        changed = int(machine.host[0]["changed"])
        hit = self._run(horizon, min(reach, self.stop_at, self._fault_clock() + 1))
        host, count = machine.host[0], self.probe.state[0]["events"]
        if host["written"]:
            self.output.append(signed(machine.output[: host["written"]]))
        if self.listeners:
            events = self.probe.events[:count]
            events = events[np.lexsort((events["core"], events["clock"]))]
            for listener in self.listeners:
                listener(machine, events, machine.changes[changed : host["changed"]])
        if not hit and (self.now < self.stop_at or self._is_over()):
            return NEVER
        self.probe.state["stop_clock"], self.probe.state["stop_core"] = self.now, hit.core if hit else -1
        self.stop_at, self.interrupted = NEVER, False
        return NEVER if self.on_stop(hit) else self.now

    def _attach(self, machine: Machine, ledger: Ledger | None) -> None:
        """Without a profile, a ledger with no room for tallies still follows words through ports."""
        self.machine, self.ledger = machine, ledger or open_ledger(len(machine.cores))
        self.output.append(machine.output[:0])
        if ledger:
            self.probe.state["quantum"] = 1
        else:
            self.ledger = self.ledger._replace(tallies=self.ledger.tallies[: len(machine.cores)].copy())

    def _run(self, horizon: int, reach: int) -> Hit | None:
        start, saved = next_clock(self.machine), [(part, part.copy()) for part in self._changing()]
        state, hit, found = self.probe.state[0], None, NEVER
        horizon = min(horizon, reach, start + self._span)
        while True:
            state["hit_clock"], state["events"] = NEVER, 0
            advance_watched(self.machine, self.ledger, self.probe, horizon, reach)
            if self._fullness() >= 1 and horizon > start + 1:
                self._span = (horizon - start + 3) // 4
                horizon = start + self._span
            elif (end := min(int(state["hit_clock"]), self._fault_clock() + 1)) < horizon:
                hit, found = Hit(int(state["hit_core"]), int(state["hit"])), int(state["hit_clock"])
                horizon = reach = end
            else:
                break
            for part, copy in saved:
                part[:] = copy
        if self._fullness() < 1 / 4:
            self._span = min(2 * self._span, NEVER)
        self.now = horizon
        return hit if found == horizon <= self._fault_clock() else None

    def _fullness(self) -> float:
        """Of the log of events or that of writes to pins. When either is full, the kernel stops short."""
        writes = self.machine.host[0]["logged"] / len(self.machine.writes)
        return float(max(writes, self.probe.state[0]["events"] / len(self.probe.events)))

    def _is_over(self) -> bool:
        return self._fault_clock() < self.now or (next_clock(self.machine) == self._fault_clock() == NEVER)

    def _fault_clock(self) -> int:
        cores = self.machine.cores
        return int(cores["clock"][cores["status"] > Status.ASLEEP.value].min(initial=NEVER))

    def _changing(self) -> list[Array]:
        """All that a stretch changes and the next reads, as bytes, which are the fastest to copy."""
        machine = self.machine
        parts = [machine.cores, machine.host, machine.turns, machine.pads, *self.ledger, self.probe.watches]
        if tiles := machine.tiles:
            used = tiles.claims[: tiles.tiles["new_claim"].max()]
            parts += [tiles.tiles, tiles.jobs, tiles.cells, used, tiles.log]
        return [part.view(np.uint8) for part in parts]
