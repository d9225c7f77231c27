"""What the debugger shows of a chip that stands still."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulator.debug.driver import Driver
from simulator.debug.kernel import SLOTS, home_at, plain_address
from simulator.debug.probe import source_lines
from simulator.disassembler import is_literal, spell_words
from simulator.engine.core import FETCH, load
from simulator.engine.readout import read_result
from simulator.engine.state import NEVER, NO_HOME, TICKS_PER_NS, Status
from simulator.image import Image, Node, Stream
from simulator.isa import (
    IO,
    PORT_BIT,
    RAM_WORDS,
    WAKE_PIN,
    branch_target,
    decode,
    increment,
    port_names,
    signed,
)
from simulator.source_map import SourceLine, printable
from simulator.stall import at_rest
from simulator.tile.explain import explain_queue


@dataclass(frozen=True, slots=True)
class Position:
    """The opcode that a core runs next, or is held up in."""

    address: int
    slot: int
    word: int | None  # None if it has still to come through a port
    line: SourceLine | None


def show_time(clock: int) -> str:
    return f"{clock / TICKS_PER_NS:,.3f}".rstrip("0").rstrip(".") + " ns"


class View:
    def __init__(self, image: Image, driver: Driver) -> None:
        self._image, self._driver, self._machine = image, driver, driver.machine
        self._indices = {name: index for index, name in enumerate(sorted(image.nodes))}
        self._lines = source_lines(image)
        self._result = read_result(self._machine, image, [], 0, self._machine.writes[:0], NEVER)

    def where(self, name: int) -> Iterator[str]:
        at, state = self._position(name), self._result.nodes[name].state
        if at.line:
            yield at.line.quoted
        yield f"{at.address:#05x}  {_instruction(at):24} T={signed(state.t)} S={signed(state.s)}"
        if self._result.nodes[name].wait:
            yield self._doing(name)

    def stacks(self, name: int) -> Iterator[str]:
        state = self._result.nodes[name].state
        yield f"data    T={signed(state.t)} S={signed(state.s)}  {_numbers(state.data_stack)}"
        yield f"return  R={signed(state.r)}  {_numbers(state.return_stack)}"

    def registers(self, name: int) -> Iterator[str]:
        state = self._result.nodes[name].state
        for register in "t", "s", "r", "a", "b", "p", "io":
            word = getattr(state, register)
            ports = ["io"] if word == IO else port_names(word)
            meaning = " ".join(ports) if register in ("a", "b", "p") and word < 4 * PORT_BIT else ""
            yield f"{register.upper():5} {word:#07x} {signed(word):7}  {meaning}".rstrip()
        yield f"carry {state.carry}"

    def ram(self, name: int, first: int, last: int | None) -> Iterator[str]:
        """Without `last`, up to the last word that was loaded or is not zero."""
        ram, at, shown = self._result.nodes[name].state.ram, self._position(name), None
        if last is None:
            last = max(len(self._image.nodes[name].ram) - 1, first, *np.flatnonzero(ram).tolist())
        for address, (text, remark) in list(enumerate(spell_words(Node(ram))))[first : last + 1]:
            arrow = "=>" if address == plain_address(at.address) else ""
            line = None if is_literal(text, remark) else self._line(self._indices[name] * RAM_WORDS + address)
            source = line.quoted if line and line != shown else ""
            yield f"{arrow:2} {address:#04x} {ram[address]:#07x}  {remark or text:22} {source}".rstrip()
            shown = line or shown

    def cores(self, focus: int) -> Iterator[str]:
        roles = {name: printable(source.role) for name, source in self._image.source.items()}
        width = max(map(len, roles.values()), default=0)
        for name in self._indices:
            at = self._position(name)
            start = f"{'*' * (name == focus):1} {name:4}  {roles.get(name, ''):{width}}  {at.address:#05x}"
            yield f"{start}  {at.line.place if at.line else '':16} {self._doing(name)}"

    def blocked(self) -> Iterator[str]:
        asleep = [name for name, core in self._result.nodes.items() if core.wait]
        for name in asleep:
            since = show_time(self._machine.cores[self._indices[name]]["clock"])
            yield f"core {name} {self._doing(name)}, since {since}"
        if not asleep:
            yield "no core is blocked"

    def output(self, most: int) -> Iterator[str]:
        words, given = self._driver.output(), len(self._machine.input)
        if given:
            yield f"input: {self._machine.host[0]['read']:,} of {given:,} read"
        shown = " ".join(map(str, words[-most:].tolist()))
        yield f"output: {len(words):,} written" + f": {'... ' * (len(words) > most)}{shown}" * bool(shown)

    def tiles(self) -> Iterator[str]:
        for number, tile in enumerate(self._result.tiles):
            queue = explain_queue(self._machine.tiles, number, self._driver.now)
            yield f"tile {number}: {len(queue)} of {tile.commands} commands are unfinished"
            yield from (f"  {line}" for line in queue)
            for index, port in enumerate(tile.ports):
                if port.node in self._indices:
                    yield f"  port {index}, at core {port.node}, {port.state}"
        if not self._result.tiles:
            yield "this chip has no tile"

    def _line(self, home: int) -> SourceLine | None:
        return self._lines[self._driver.probe.lines[home]]

    def _position(self, name: int) -> Position:
        index = self._indices[name]
        core = self._machine.cores.view(np.recarray)[index]
        between = core.code == FETCH or core.slot == SLOTS
        address, slot = (int(core.p), 0) if between else (int(core.origin), int(core.slot))
        word = int(load(core, address))
        if address & PORT_BIT and not between:
            word = int((self._machine.plans == core.plan).argmax())  # the core keeps only its plan
        home = home_at(self._driver.ledger.tracks.view(np.recarray), index, address) if word >= 0 else NO_HOME
        return Position(address, slot, word if word >= 0 else None, self._line(home))

    def _doing(self, name: int) -> str:
        core = self._result.nodes[name]
        if self._machine.cores[self._indices[name]]["status"] > Status.ASLEEP:
            return "has a fault"
        if not core.wait:
            return "runs"
        ends = " or ".join(f"{port} ({self._far_end(Stream(name, port))})" for port in core.wait.ports)
        rests = self._image.nodes[name].rest is not None and at_rest(self._image, name, core)
        return f"{'is at rest, and ' * rests}waits to {'write' if core.wait.writing else 'read'} {ends}"

    def _far_end(self, end: Stream) -> str:
        image = self._image
        if wired := image.chip.tile_port(end.node, end.port):
            return "tile {} port {}".format(*wired)
        if (other := image.chip.neighbour(end.node, end.port)) is not None:
            return f"core {other}" + ", unprogrammed" * (other not in image.nodes)
        if end in (image.input, image.output):
            return "the input stream" if end == image.input else "the output stream"
        return f"pin {WAKE_PIN}" if end.port == image.chip.wake_port(end.node) else "not connected"


def _numbers(words: list[int]) -> str:
    return " ".join(str(signed(word)) for word in words)


def _instruction(at: Position) -> str:
    """The word's opcodes, with the next one in brackets."""
    if at.word is None:
        return "(a word from a port)" if at.address & PORT_BIT else "(a word of ROM)"
    opcodes, p = decode(at.word), increment(at.address)
    texts = [opcode.mnemonic for opcode in opcodes]
    for opcode in opcodes:
        p = increment(p) if opcode.advances_p else p
    if opcodes[-1].takes_address:
        texts[-1] += f" {branch_target(len(opcodes) - 1, p, at.word):#05x}"
    return " ".join(f"[{text}]" if slot == at.slot else text for slot, text in enumerate(texts))
