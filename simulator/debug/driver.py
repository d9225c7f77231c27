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
# It is first called with none, before anything runs.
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
        self.has_started = False
        self._hit: Hit | None = None
        self._output: list[Array] = []
        self._span = NEVER  # of a stretch whose events should fit the log

    def __call__(self, machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> int:
        """A stop comes at the start of the next call, since a serial host adds output between calls."""
        self.machine, host = machine, machine.host[0]
        if not self.has_started:
            self._start(ledger)
        if host["written"]:
            self._output.append(machine.output[: host["written"]].copy())
        host["written"] = host["logged"] = 0
        if self.stop_at <= self.now and not self._stop():
            return self.now
        if self.interrupted:
            self.stop_at = min(self.stop_at, horizon)
        changed = int(host["changed"])
        self._hit = self._run(horizon, min(reach, self.stop_at, self._fault_clock() + 1))
        if self._hit:
            self.stop_at = self.now
        if self.listeners:
            events = self.probe.events[: self.probe.state[0]["events"]]
            events = events[np.lexsort((events["core"], events["clock"]))]
            for listener in self.listeners:
                listener(machine, events, machine.changes[changed : host["changed"]])
        return NEVER

    def _stop(self) -> bool:
        state = self.probe.state
        state["stop_clock"], state["stop_core"] = self.now, self._hit.core if self._hit else -1
        self.stop_at, self.interrupted = NEVER, False
        return self.on_stop(self._hit)

    def output(self) -> Array:
        """The signed words so far."""
        words: Array = np.concatenate([*self._output, self.machine.output[: self.machine.host[0]["written"]]])
        return signed(words)

    def _start(self, ledger: Ledger | None) -> None:
        """Without a profile, a ledger with no room for tallies or paths still follows words through ports."""
        machine, watches = self.machine, self.probe.watches
        self.has_started, self.ledger = True, ledger or open_ledger(len(machine.cores))
        watches["asked"] = machine.cores["status"][: len(watches)] != Status.READY.value  # if it is booting
        for listener in self.listeners:
            listener(machine, self.probe.events[:0], machine.changes[:0])
        if ledger:
            self.probe.state["quantum"] = 1
        else:
            tallies, paths = self.ledger.tallies, self.ledger.paths
            self.ledger = self.ledger._replace(
                tallies=tallies[: len(machine.cores)].copy(), paths=paths[:, :0].copy()
            )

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
        return [part.view(np.uint8) for part in parts if part.size]
