"""`--vcd`: each core's ports and pins, for a waveform viewer."""

from collections.abc import Collection
from heapq import merge
from typing import Any

from vcd import VCDWriter

from simulator.debug.probe import Event
from simulator.engine.state import TYPICAL_PACE, Array, Machine, Status
from simulator.image import Image
from simulator.isa import DAC_MASK, IO, IO_AT_RESET, PORTS, WORD_BITS, port_names
from simulator.pins import DAC, FLOATING, PULLED_DOWN, written_changes

COUNTER_BITS = 32


class _Core:
    """One core's signals."""

    def __init__(self, writer: VCDWriter, image: Image, name: int) -> None:
        def signal(label: str, size: int, start: int | str) -> Any:
            return writer.register_var(("chip", f"core_{name:03}"), label, "wire", size, start)

        self.writer, self.name, self.role = writer, name, image.chip.role(name)
        self.asking = {
            (port, writing): signal(f"{port}_{verb}", 1, 0)
            for port in PORTS
            for writing, verb in enumerate(("read", "write"))
        }
        self.words = signal("received", WORD_BITS, "x"), signal("sent", WORD_BITS, "x")
        self.counter, self.transfers = signal("transfers", COUNTER_BITS, 0), 0
        self.pins = {pin: signal(f"pin{pin}", 1, 0) for pin in dict.fromkeys(self.role.pins)}
        self.dac = signal(DAC, DAC_MASK.bit_length(), 0) if self.role.analog else None
        self.inside: dict[int | str, int | str] = dict.fromkeys(self.role.pins, PULLED_DOWN)
        self.outside: dict[int, int | str] = dict.fromkeys(self.role.pins, FLOATING)
        self.io = IO_AT_RESET

    def ask(self, time: int, address: int, writing: int, word: int) -> None:
        for port in port_names(address):
            self.writer.change(self.asking[port, writing], time, 1)
        if writing and address == IO:
            self.write_io(time, word)
        elif writing:
            self.writer.change(self.words[writing], time, word)

    def finish(self, time: int, address: int, writing: int, word: int) -> None:
        if address == IO:
            return
        for port in port_names(address):
            self.writer.change(self.asking[port, writing], time, 0)
        self.transfers += 1
        self.writer.change(self.words[writing], time, word)
        self.writer.change(self.counter, time, self.transfers % (1 << COUNTER_BITS))

    def write_io(self, time: int, word: int) -> None:
        for change in written_changes(0, self.name, self.role, self.io, word):
            if change.pin == DAC:
                self.writer.change(self.dac, time, change.level)
            else:
                self.inside[change.pin] = change.level
                self.show_pin(time, int(change.pin))
        self.io = word

    def show_pin(self, time: int, pin: int) -> None:
        """The node's own drive wins, then the outside's, then the pull-down."""
        inside, outside = self.inside[pin], self.outside[pin]
        undriven = 0 if inside == PULLED_DOWN and outside == FLOATING else outside
        self.writer.change(self.pins[pin], time, inside if isinstance(inside, int) else undriven)


class Waves:
    def __init__(self, file: Any, image: Image, names: Collection[int]) -> None:
        self._writer = VCDWriter(file, timescale="1 ps", date="", version="chlorsim")
        order = enumerate(sorted(image.nodes))
        self._cores = {index: _Core(self._writer, image, name) for index, name in order if name in names}
        self._has_started = False

    def _start(self, machine: Machine) -> None:
        self._has_started = True
        for index, core in self._cores.items():
            record = machine.cores[index]
            core.write_io(0, int(record["io"]))
            if record["status"] == Status.ASLEEP:
                core.ask(0, int(record["address"]), int(record["writing"]), int(record["t"]))

    def hear(self, machine: Machine, events: Array, changes: Array) -> None:
        if not self._has_started:
            self._start(machine)
        inside = events[events["kind"] != Event.OPCODE.value]
        accesses = inside[["clock", "core", "kind", "address", "opcode", "t"]].tolist()
        for row in merge(changes.tolist(), accesses, key=lambda row: row[0]) if len(changes) else accesses:
            if len(row) == len(changes.dtype):
                self._drive(machine, *row)
            else:
                clock, index, kind, address, writing, word = row
                core = self._cores[index]
                (core.ask if kind == Event.ASKS else core.finish)(
                    clock // TYPICAL_PACE, address, writing, word
                )

    def _drive(self, machine: Machine, clock: int, pad: int, bit: int, held: int, high: int) -> None:
        pin, pads = bit.bit_length() - 1, machine.cores["pad"]
        for index, core in self._cores.items():
            if pin in core.pins and pads[index] == pad:
                core.outside[pin] = high if held else FLOATING
                core.show_pin(clock // TYPICAL_PACE, pin)

    def close(self) -> None:
        self._writer.close()
