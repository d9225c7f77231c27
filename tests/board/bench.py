"""A whole reset chip that knows nothing but the bytes on its line, and a few builds to send to it."""

import os
import select
import threading
import tty
from contextlib import contextmanager
from functools import cache

from chlorophyll.driver import Options, build
from chlorophyll.front import Settings, parse_program
from simulator.board.line import Line, reset_chip
from simulator.board.protocol import FASTEST_BAUD
from simulator.board.rom import boot_rom, reset_address
from simulator.chip import load_chip
from simulator.engine.boot import boot
from simulator.engine.readout import last_clock, next_clock
from simulator.engine.scheduler import advance
from simulator.engine.state import NEVER, Status, ticks
from simulator.isa import RAM_WORDS, Opcode, encode

EVAL = load_chip("ga144-eval")
SERIAL_INDEX = EVAL.nodes.index(EVAL.serial)
TRIPLE = "void main() { for (;;) out(in() * 3); }"
SQUARES = "void main() { for (int i = 0; i < 40; i++) out(i * i - 700); }"
COUNTER = "void main() { for (int i = 0; ; i++) out(i); }"
BLINK = """void main() {
    for (int i = 0; i < 3; i++) { set_io(600, HIGH); delay_unext(600, 999); set_io(600, LOW); }
}"""


@cache
def built(text, chip=EVAL):
    return build(parse_program(text, "app.cl", {}, Settings(chip)), Options(chip, effort=0))


class Board:
    """Every node's ROM has `warm`, which the streams of ga-tools call."""

    def __init__(self, seed=None, chip=EVAL, baud=FASTEST_BAUD):
        rom = {name: _rom(name) for name in EVAL.nodes}
        machine = boot(reset_chip(chip, chip.nodes), [], [], rom, seed, 1)
        self.cores, self.line = machine.cores, Line(machine, SERIAL_INDEX, baud)

    def set_baud(self, baud):
        self.line = Line(self.line.machine, SERIAL_INDEX, baud)

    def exchange(self, data, most=10**6):
        """Sends bytes, and returns what the chip sends until it is asleep, or has sent the most."""
        self.line.send(data, last_clock(self.line.machine) + ticks(1e5))
        heard = bytearray()
        while (now := next_clock(self.line.machine)) != NEVER and len(heard) < most:
            advance(self.line.machine, None, now + ticks(1e6), now + ticks(1e6))
            heard += bytes(byte for _, byte in self.line.listen())
        assert self.cores["status"].max() <= Status.ASLEEP
        return bytes(heard)


def _rom(name):
    if name == EVAL.serial:
        return boot_rom(EVAL, name)
    return [encode([Opcode.JUMP], reset_address(EVAL, name))] * RAM_WORDS


@contextmanager
def terminal(respond):
    """A pseudo-terminal's name. `respond` gets what is written to it, or nothing, and gives the answer."""
    master, slave = os.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    stop, errors = threading.Event(), []

    def serve():
        unsent = b""
        while not stop.is_set():
            readable, writable, _ = select.select([master], [master] * bool(unsent), [], 0.002)
            if writable:
                unsent = unsent[os.write(master, unsent) :]
            elif readable or not unsent:
                unsent += respond(os.read(master, 1 << 16) if readable else b"")

    def guarded():
        try:
            serve()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=guarded)
    thread.start()
    try:
        yield os.ttyname(slave)
    finally:
        stop.set()
        thread.join()
        os.close(master)
        os.close(slave)
    assert not errors
