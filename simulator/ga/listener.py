"""Listens to node 708's serial line as the `ga` command does after loading a program."""

from simulator.board.line import add_output
from simulator.board.protocol import Host
from simulator.board.uart import Receiver
from simulator.engine.readout import next_clock
from simulator.engine.state import TICKS_PER_NS, Ledger, Machine
from simulator.errors import Fault
from simulator.ga.load import SERIAL_NODE
from simulator.image import Image
from simulator.run import Drive


class Listener:
    """A `Drive` around another. The words that it hears are the output, and the frame `exit` ends the run."""

    def __init__(self, image: Image, baud: int, drive: Drive) -> None:
        self.fault: str | None = None  # why it ended the run, if the line was garbled
        self._index, self._drive = sorted(image.nodes).index(SERIAL_NODE), drive
        self._receiver, self._host = Receiver(1e9 * TICKS_PER_NS / baud), Host(greeted=True)

    def __call__(self, machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> int:
        end = self._drive(machine, ledger, horizon, reach)
        for clock, index, _, io in machine.writes[: machine.host[0]["logged"]].tolist():
            if index == self._index:
                self._receiver.follow_io(clock, io)
        try:
            for time, byte in self._receiver.take(next_clock(machine)):
                self._host.hear(byte)
                if self._host.ended:
                    return min(end, int(time))
                if self._host.output:
                    add_output(machine, self._host.output.pop(), int(time))
        except Fault as fault:
            self.fault = f"node {SERIAL_NODE}'s serial line: {fault}; --baud 0 leaves it unread"
            return min(end, horizon)
        return end
