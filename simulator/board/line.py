"""The two wires between the host's UART and the serial node of a running engine."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from simulator.board.rom import COLD, reset_address
from simulator.board.uart import FRAME_BITS, RECEIVE_PIN, Receiver, edges
from simulator.chip import Chip
from simulator.engine.readout import next_clock
from simulator.engine.state import CHANGE, NEVER, TICKS_PER_NS, Array, Machine
from simulator.image import Image, Node
from simulator.isa import MASK


def reset_chip(chip: Chip, names: Iterable[int]) -> Image:
    """These nodes just after a reset. The chip loses its serial node, so that the engine runs it as it is."""
    nodes = {name: Node(p=COLD if name == chip.serial else reset_address(chip, name)) for name in names}
    return Image(nodes, replace(chip, serial=None))


def add_output(machine: Machine, word: int, clock: int) -> None:
    """Counts a word that came over the line as the run's output."""
    host = machine.host[0]
    at, host["written"] = host["written"], host["written"] + 1
    machine.output[at], machine.output_clocks[at] = word & MASK, clock


class Line:
    """Run the engine on `machine`, whose changes to pins include the host's bits, and then call `listen`."""

    def __init__(self, machine: Machine, index: int, baud: int) -> None:
        """`index` is that of the serial node's core."""
        self.machine = machine._replace(changes=machine.changes.copy())
        self.bit_ticks = 1e9 * TICKS_PER_NS / baud
        self._index, self._receiver = index, Receiver(self.bit_ticks)

    def send(self, data: bytes, clock: int) -> int:
        """Sends bytes back to back from this time on, and returns when they end."""
        bits, levels = np.array(list(edges(data)), np.int64).reshape(-1, 2).T
        sent = np.zeros(len(bits), CHANGE)
        sent["clock"], sent["high"] = clock + (bits * self.bit_ticks).astype(np.int64), levels
        sent["pad"], sent["pin"], sent["held"] = (
            self.machine.cores["pad"][self._index],
            1 << RECEIVE_PIN,
            True,
        )
        changes = np.concatenate([self.machine.changes, sent])
        self.machine = self.machine._replace(changes=changes[np.argsort(changes["clock"], kind="stable")])
        return clock + int(len(data) * FRAME_BITS * self.bit_ticks)

    def listen(self) -> Iterable[tuple[float, int]]:
        """The bytes that have arrived, with their times. The line's edges leave the log of writes."""
        machine, host = self.machine, self.machine.host[0]
        self.machine, host["changed"] = machine._replace(changes=machine.changes[host["changed"] :]), 0
        if host["logged"]:
            writes: Array = machine.writes[: host["logged"]]
            own = writes["core"] == self._index
            for clock, _, _, io in writes[own].tolist():
                self._receiver.follow_io(clock, io)
            others = writes[~own]
            writes[: len(others)], host["logged"] = others, len(others)
        now = next_clock(self.machine)
        return self._receiver.take(np.inf if now == NEVER else now)
