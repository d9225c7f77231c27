"""The host's UART: 8 data bits, lowest first, no parity and one stop bit.

At the chip's pins the line rests low, a start bit is high, and a data bit is high for 0. Times are in
any one unit.
"""

from bisect import bisect_right
from collections.abc import Iterator

from simulator.errors import Fault

RECEIVE_PIN, TRANSMIT_PIN = 17, 1  # of the serial node
FRAME_BITS = 10


def edges(data: bytes) -> Iterator[tuple[int, bool]]:
    """Each change of the line: after how many bits, and whether it goes high."""
    for index, byte in enumerate(data):
        levels = (byte ^ 0xFF) << 1 | 1
        changes = levels ^ levels << 1
        for bit in range(FRAME_BITS):
            if changes >> bit & 1:
                yield index * FRAME_BITS + bit, bool(levels >> bit & 1)


class Receiver:
    """Starts at a rising edge, and samples the middle of each bit by its own clock."""

    def __init__(self, bit_time: float) -> None:
        self._bit_time = bit_time
        self._edges: list[float] = []  # not yet decoded; the first rises

    def follow(self, time: float, high: bool) -> None:
        """Takes the line's level from this time on."""
        if high != len(self._edges) % 2:
            self._edges.append(time)

    def follow_io(self, time: float, io: int) -> None:
        """Takes a write of the serial node to `io`. 3 in a pin's two bits drives it high."""
        self.follow(time, io >> TRANSMIT_PIN - 1 & 3 == 3)

    def take(self, now: float) -> Iterator[tuple[float, int]]:
        """The bytes that are complete before `now`, each with the time of the middle of its stop bit."""
        while self._edges and (end := self._edges[0] + (FRAME_BITS - 0.5) * self._bit_time) < now:
            middles = (self._edges[0] + (bit + 0.5) * self._bit_time for bit in range(FRAME_BITS))
            start, *data, stop = (bisect_right(self._edges, middle) for middle in middles)
            if start % 2 == 0 or stop % 2 == 1:
                raise Fault("garbled frame: the chip sent a byte without a whole start bit or stop bit")
            del self._edges[:stop]
            yield end, sum((1 - edges_before % 2) << bit for bit, edges_before in enumerate(data))
