"""Checks a boot stream by following it, word by word, through a reset chip.

It shares no logic with `stream.py`. It knows only the opcodes that a loader needs, and runs none of the
image's code: so its verdict holds whatever the cores do once they start, and at any speeds.
"""

from dataclasses import dataclass, field

from simulator.board.protocol import BOOT_PATTERN, BOOT_WORD
from simulator.board.rom import NEXT_FRAME, reset_address
from simulator.errors import Fault
from simulator.image import Image, Node
from simulator.isa import (
    B_MASK,
    DATA_DEPTH,
    IO,
    P_MASK,
    PORT_BIT,
    RAM_WORDS,
    Opcode,
    decode,
    port_names,
)

_JUNK = -1
_RELAY = [Opcode.FETCH_P, Opcode.STORE_B, Opcode.UNEXT, Opcode.NOP]
_FILL = [Opcode.FETCH_P, Opcode.STORE_PLUS, Opcode.UNEXT, Opcode.NOP]


@dataclass(slots=True)
class _Core:
    port: int | None = None  # the one port that it executes; None while it executes them all
    ram: dict[int, int] = field(default_factory=dict)
    a: int = _JUNK
    b: int = IO
    r: int = _JUNK
    io: int | None = None
    stack: list[int] = field(default_factory=list)  # what is known of it

    def push(self, word: int) -> None:
        self.stack = [*self.stack[1 - DATA_DEPTH :], word]

    def pop(self) -> int:
        return self.stack.pop() if self.stack else _JUNK


def rehearse(stream: bytes, image: Image) -> dict[int, int]:
    """The nodes that the stream starts, each with the position of the word that does it, counting from 0.

    Raises Fault unless each core starts just as the image says, and only once all its neighbours in the
    image are loaded, and unless every other node is left as it was at reset.
    """
    return _Rehearsal(image, _words(stream)).run()


def _words(stream: bytes) -> list[int]:
    triples = [stream[at : at + BOOT_WORD] for at in range(0, len(stream), BOOT_WORD)]
    numbers = [int.from_bytes(triple, "little") ^ 0xFFFFFF for triple in triples]
    if len(stream) % BOOT_WORD or any(number & 0x3F != BOOT_PATTERN for number in numbers):
        raise Fault("boot stream: it is not made of three-byte words with the pattern that sets the rate")
    return [number >> 6 for number in numbers]


class _Rehearsal:
    def __init__(self, image: Image, words: list[int]) -> None:
        assert image.chip.serial is not None
        self.image, self.words, self.serial = image, words, image.chip.serial
        self.cores = {name: _Core() for name in image.chip.nodes}
        self.starts: dict[int, int] = {}
        self.at = 0
        self.path = [(self.serial, len(words))]  # the nodes that words pass through, and where each one's end

    def run(self) -> dict[int, int]:
        while self.serial not in self.starts:
            completion, address, count = self.take(), self.take(), self.take()
            if address & PORT_BIT:
                self.relay(address, count)
                self.follow_path()
            else:
                self.fill(address, count)
            if completion != NEXT_FRAME:
                self.start_serial(completion)
        for name, core in self.cores.items():
            if name not in self.starts and (name in self.image.nodes or core.port):
                raise self.fault(f"node {name} is never started")
        return self.starts

    def follow_path(self) -> None:
        while len(self.path) > 1:
            name, end = self.path[-1]
            if self.at == end:
                self.path.pop()
            else:
                self.execute(name, self.take())

    def take(self) -> int:
        name, end = self.path[-1]
        if self.at >= end:
            raise self.fault(f"node {name} waits for a word that is not sent to it")
        if name in self.starts:
            raise self.fault(f"node {name} is sent a word after it has started")
        self.at += 1
        return self.words[self.at - 1]

    def fill(self, address: int, count: int) -> None:
        name = self.path[-1][0]
        if address < 0 or not 0 <= count <= RAM_WORDS - address:
            raise self.fault(f"node {name} stores words outside its RAM")
        self.cores[name].ram |= {address + index: self.take() for index in range(count)}

    def relay(self, address: int, count: int) -> None:
        name, end = self.path[-1]
        ports = port_names(address)
        other = self.image.chip.neighbour(name, ports[0]) if len(ports) == 1 else None
        if other is None or other == self.serial or self.cores[other].port not in (None, address):
            raise self.fault(f"node {name} writes to {address:#05x}, where no node is reading")
        if not 0 <= count <= end - self.at:
            raise self.fault(f"node {name} passes on more words than it is sent")
        self.path.append((other, self.at + count))
        if self.cores[other].port is None:
            word = self.take()
            if decode(word) != [Opcode.CALL] or word & P_MASK != address:
                raise self.fault(f"node {other} is not first told to execute only the port that feeds it")
            self.cores[other].port = address

    def execute(self, name: int, word: int) -> None:
        core, opcodes = self.cores[name], decode(word)
        if opcodes == _RELAY:
            self.relay(core.b, core.r + 1)
        elif opcodes == _FILL:
            self.fill(core.a, core.r + 1)
        elif opcodes != [Opcode.JUMP]:
            for opcode in opcodes:
                self.step(name, opcode)
        elif word & B_MASK != core.port or self.at == self.path[-1][1]:
            self.start(name, word & P_MASK)
        if Opcode.UNEXT in opcodes:
            core.r, core.a = _JUNK, _JUNK if opcodes == _FILL else core.a

    def step(self, name: int, opcode: Opcode) -> None:
        core = self.cores[name]
        if opcode == Opcode.FETCH_P:
            core.push(self.take())
        elif opcode == Opcode.DUP:
            core.stack = core.stack or [_JUNK]
            core.push(core.stack[-1])
        elif opcode == Opcode.XOR and len(core.stack) > 1 and core.stack[-1] == core.stack[-2]:
            core.stack[-2:] = [0]
        elif opcode == Opcode.PUSH:
            core.r = core.pop()
        elif opcode == Opcode.SET_A:
            core.a = core.pop()
        elif opcode == Opcode.SET_B:
            core.b = core.pop()
        elif opcode == Opcode.STORE_B and core.b == IO:
            core.io = core.pop()
        elif opcode != Opcode.NOP:
            raise self.fault(f"node {name} runs `{opcode.mnemonic}` in a way that this check cannot follow")

    def start_serial(self, entry: int) -> None:
        """Words in its RAM beyond the image's are its setup, which runs as it would from a port."""
        if self.at != len(self.words):
            raise self.fault(f"node {self.serial} is sent a word after it has started")
        ram, own = self.cores[self.serial].ram, len(self.wanted(self.serial).ram)
        if entry != own or own not in ram:
            self.start(self.serial, entry)
            return
        last = self.at - 1
        self.words = [*self.words, *(ram.get(address, 0) for address in range(own, max(ram) + 1))]
        self.path = [(self.serial, len(self.words))]
        while self.serial not in self.starts:
            self.execute(self.serial, self.take())
        self.starts[self.serial] = last

    def start(self, name: int, p: int) -> None:
        core, node = self.cores[name], self.wanted(name)
        right = {
            "P": p == node.p,
            "RAM": self.has_ram(name),
            "A": node.a in (None, core.a),
            "B": core.b == (IO if node.b is None else node.b),
            "`io`": core.io == node.io,
            "stack": not node.stack or core.stack[-len(node.stack) :] == list(node.stack),
        }
        if wrong := [part for part, is_right in right.items() if not is_right]:
            raise self.fault(f"node {name} starts with the wrong {' and '.join(wrong)}")
        for other in self.image.chip.neighbours(name).values():
            if name in self.image.nodes and other in self.image.nodes and not self.is_loaded(other):
                raise self.fault(f"core {name} starts, and may write to core {other}, before that is loaded")
        self.starts[name] = self.at - 1

    def is_loaded(self, name: int) -> bool:
        return self.has_ram(name) and (name == self.serial or self.cores[name].port is not None)

    def has_ram(self, name: int) -> bool:
        return dict(enumerate(self.wanted(name).ram)).items() <= self.cores[name].ram.items()

    def wanted(self, name: int) -> Node:
        return self.image.nodes.get(name, Node(p=reset_address(self.image.chip, name)))

    def fault(self, cause: str) -> Fault:
        return Fault(f"boot stream, word {self.at:,}: {cause}")
