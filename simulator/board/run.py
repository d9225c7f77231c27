"""Runs an image as a board would: from its boot stream, in a reset chip, over a line timed bit by bit.

`simulate` runs the reset chip, and the host is its `Drive`. Time 0 is the start of the word that starts
the first core. The part of the stream before that is run first, and then the clocks and counts are zeroed.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simulator.board.line import Line, add_output, reset_chip
from simulator.board.protocol import BOOT_WORD, DEFAULT_BAUD, Host, is_compiled, refuse_other_streams
from simulator.board.rehearsal import rehearse
from simulator.board.rom import boot_rom
from simulator.board.stream import boot_stream, with_relays
from simulator.board.uart import FRAME_BITS
from simulator.engine.readout import next_clock
from simulator.engine.scheduler import advance
from simulator.engine.state import NEVER, TICKS_PER_NS, UNPROGRAMMED, Array, Ledger, Machine, Status, ticks
from simulator.errors import Fault
from simulator.image import Image
from simulator.isa import MASK, PORTS
from simulator.pins import PinChange
from simulator.result import Result, RunFault
from simulator.rom import Rom
from simulator.run import Drive, simulate
from simulator.source_map import NodeSource

TURN_AROUND = ticks(1e6)  # from a request to the host's answer, as with a USB adapter
BYTES_AT_ONCE = 3000  # while booting, so that Python sees an interrupt


def simulate_board(
    image: Image,
    words: Sequence[int] = (),
    *,
    pins: Sequence[PinChange] = (),
    rom: Rom | None = None,
    drive: Drive | None = None,
    baud: int = DEFAULT_BAUD,
    stream: bytes | None = None,
    **options: Any,
) -> Result:
    """Takes the options of `simulate`. The cores that a `drive` sees are those of `with_relays(image)`.

    A `stream` in place of the image's own must pass through the same nodes. Raises Fault, before anything
    runs, if the stream would load the image wrongly or start a core too soon.
    """
    chip, serial = image.chip, image.chip.serial
    assert serial is not None
    refuse_other_streams(image)
    if any(change.node == serial for change in pins):
        raise Fault(f"the pins of node {serial} cannot be driven, since they are {chip.name}'s serial line")
    stream = boot_stream(image) if stream is None else stream
    host = _SimulatedHost(image, stream, words, baud, drive, keeps_rom=serial in (rom or {}))
    roms = {serial: boot_rom(chip, serial), **(rom or {})}
    try:
        result, fault = simulate(_at_reset(image), pins=pins, rom=roms, drive=host, **options), None
    except RunFault as stopped:
        result, fault = stopped.result, stopped.message
    result = _without_relays(result, image)
    if fault := host.fault or fault:
        raise RunFault(fault, result)
    if host.is_cut_short():
        raise RunFault("the serial line: the chip has stopped before its greeting, or within a word", result)
    return result


class _SimulatedHost:
    """A `Drive`: it runs one stretch, and then does what `chlorc load` would."""

    def __init__(
        self,
        image: Image,
        stream: bytes,
        words: Sequence[int],
        baud: int,
        drive: Drive | None,
        keeps_rom: bool,
    ) -> None:
        """`keeps_rom` says that the serial node has the user's dump, which its code may call."""
        self.fault: str | None = None
        self._image, self._names = image, sorted(with_relays(image).nodes)
        self._stream, self._starts = stream, rehearse(stream, image)
        self._words, self._given = words, 0
        self._baud, self._drive, self._keeps_rom = baud, drive, keeps_rom
        self._host = Host(greeted=not is_compiled(image))
        self._line: Line | None = None
        self._due: deque[tuple[int, int]] = deque()  # when each node is past booting, in order

    def __call__(self, machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> int:
        if self._line:
            end = self._run(self._line, ledger, horizon, reach)
        else:
            self._line, end = self._boot(machine), NEVER
        # `simulate` looks at its own list of changes to see whether anything is still to come.
        machine.changes["clock"][0] = self._line.machine.changes["clock"][0]
        return end

    def _boot(self, machine: Machine) -> Line:
        """Runs up to time 0, and puts the rest of the stream on the line."""
        index, first = self._names.index(self._image.chip.serial or 0), min(self._starts.values())
        early = Line(machine._replace(changes=machine.changes[-1:]), index, self._baud)
        before, clock, writes = self._stream[: first * BOOT_WORD], TURN_AROUND, [machine.writes[:0]]
        for start in range(0, len(before), BYTES_AT_ONCE):
            clock = early.send(before[start : start + BYTES_AT_ONCE], clock)
            advance(early.machine, None, clock, clock)
            early.listen()
            writes.append(machine.writes[: machine.host[0]["logged"]].copy())
        _zero_clocks(machine, clock, np.concatenate(writes))
        line = Line(machine, index, self._baud)
        end = line.send(self._stream[len(before) :], 0)
        if not self._host.greeted:
            line.send(self._host.start(), end)
        word_ticks = BOOT_WORD * FRAME_BITS * line.bit_ticks
        # By the middle of the word that starts it, a node has passed on all that it is to.
        times = {name: int((at - first + 0.5) * word_ticks) for name, at in self._starts.items()}
        times[self._names[index]] = end
        self._due = deque(sorted((time, name) for name, time in times.items() if name in self._image.nodes))
        return line

    def _run(self, line: Line, ledger: Ledger | None, horizon: int, reach: int) -> int:
        now = next_clock(line.machine)
        while self._due and self._due[0][0] <= now:
            self._guard(line.machine, self._due.popleft()[1])
        horizon = min(horizon, now + TURN_AROUND, self._due[0][0] if self._due else NEVER)
        if self._drive:
            end = self._drive(line.machine, ledger, horizon, reach)
        else:
            advance(line.machine, ledger, horizon, reach)
            end = NEVER
        try:
            for clock, byte in line.listen():
                self._hear(line, int(clock), byte)
                if self._host.ended and not is_compiled(self._image):  # it may well run off its end now
                    return min(end, int(clock))
        except Fault as fault:
            if line.machine.cores["status"].max() <= Status.ASLEEP:  # or else that core's fault is the cause
                self.fault = f"the serial line, by {horizon / TICKS_PER_NS:,.0f} ns: {fault}"
                return min(end, horizon)
        return end

    def is_cut_short(self) -> bool:
        """Whether the chip has stopped where `chlorc load` would give up on it."""
        stopped = self._line is not None and next_clock(self._line.machine) == NEVER
        return stopped and (self._host.in_word or not self._host.greeted)

    def _guard(self, machine: Machine, name: int) -> None:
        """From now on the core runs its own code, which must leave unused nodes and the boot ROM alone."""
        core, chip = machine.cores[self._names.index(name)], self._image.chip
        for side, port in enumerate(PORTS):
            if (other := chip.neighbour(name, port)) is not None and other not in self._image.nodes:
                core["neighbours"][side] = UNPROGRAMMED
        if name == chip.serial:
            core["has_rom"] = self._keeps_rom

    def _hear(self, line: Line, clock: int, byte: int) -> None:
        host = self._host
        host.hear(byte)
        if host.output:
            add_output(line.machine, host.output.pop(), clock)
        if batch := [int(word) & MASK for word in self._words[self._given : self._given + host.room]]:
            self._given += len(batch)
            line.send(host.answer(batch), clock + TURN_AROUND)


def _at_reset(image: Image) -> Image:
    """It keeps what only the reports read: where cores may rest, and where their code is from."""
    whole = with_relays(image)
    reset = reset_chip(image.chip, whole.nodes)
    nodes = {name: replace(node, rest=whole.nodes[name].rest) for name, node in reset.nodes.items()}
    relays = {name: NodeSource("boot relay") for name in nodes if name not in image.nodes}
    return replace(reset, nodes=nodes, source=image.source | relays)


def _zero_clocks(machine: Machine, now: int, writes: Array) -> None:
    """Makes `now` time 0. The writes that have changed pins so far are logged as made then."""
    cores, turns = machine.cores, machine.turns
    cores["clock"] = cores["slept"] = np.maximum(cores["clock"] - now, 0)
    cores["steps"], cores["extra"], cores["unexts"] = -cores["slot"], 0, 0
    turns[turns != NEVER] -= now
    writes["clock"] = 0
    machine.writes[: len(writes)], machine.host[0]["logged"] = writes, len(writes)


def _without_relays(result: Result, image: Image) -> Result:
    def own(table: dict[int, Any]) -> dict[int, Any]:
        return {name: item for name, item in table.items() if name in image.nodes}

    profile, timeline = result.profile, result.timeline
    if profile and timeline:
        lines = [line for line in profile.lines if any(name in image.nodes for name in line.cores)]
        profile = replace(profile, cores=own(profile.cores), lines=lines)
        timeline = replace(timeline, cores=own(timeline.cores))
    return replace(result, nodes=own(result.nodes), profile=profile, timeline=timeline)
