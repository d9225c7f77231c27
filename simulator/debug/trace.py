"""`--trace`: a line of text for each opcode."""

from collections.abc import Callable

from simulator.debug.probe import Event, Probe, source_lines
from simulator.engine.state import TICKS_PER_NS, Array, Machine
from simulator.image import Image
from simulator.isa import MNEMONICS, signed

HEADING = f"#{'ns':>11} core address opcode {'T':>7} {'S':>7} {'R':>7}  source\n"
ROW = "%12.3f %4s %#05x.%d %-6s %7d %7d %7d%s\n"


class Trace:
    def __init__(self, write: Callable[[str], None], image: Image, probe: Probe) -> None:
        self._write, self._lines, self._names = write, probe.lines, sorted(image.nodes)
        self._sources = [f"  {line.quoted}" if line else "" for line in source_lines(image)]
        write(HEADING)

    def hear(self, machine: Machine, events: Array, changes: Array) -> None:
        events = events[events["kind"] == Event.OPCODE.value]
        registers: list[Array] = [signed(events[name]) for name in "tsr"]
        columns = (
            (events["clock"] / TICKS_PER_NS).tolist(),
            map(self._names.__getitem__, events["core"].tolist()),
            events["address"].tolist(),
            events["slot"].tolist(),
            map(MNEMONICS.__getitem__, events["opcode"].tolist()),
            *(register.tolist() for register in registers),
            map(self._sources.__getitem__, self._lines[events["home"]].tolist()),
        )
        self._write("".join(map(ROW.__mod__, zip(*columns, strict=True))))
