"""Arrays that live on cores of their own.

A memory is a chain of banks behind one port of the core that uses it, its gateway. Each bank serves
the indices that it holds and passes the others on, less its own size. Every access to a writable
memory is an exchange (index out, old value back, new value out), so a bank never has to ask what
kind of access it is serving, and its code stays a few words.

A memory that fills a core exactly has no room even for that code. Its one bank executes its port
instead, and the gateway sends it instructions.
"""

from dataclasses import dataclass
from functools import cache

from chlorophyll.f18a import CoreCode, compile_core
from chlorophyll.ir import WORD, Array, Block, Builder, Kind, Operand, Test, Value
from chlorophyll.mapping.result import Core, port_to
from simulator.chip import Chip
from simulator.isa import MASK, OPCODES, PORTS, RAM_WORDS, encode


def _instruction(text: str) -> int:
    return WORD.wrap(encode([OPCODES[name] for name in text.split()]))


READ = _instruction("@p a! @ !p")
TAKE_INDEX_AND_VALUE = _instruction("@p a! @p")
WRITE = _instruction("!")


@dataclass(frozen=True, slots=True, eq=False)
class Memory:
    array: Array
    writable: bool

    @property
    def executes_port(self) -> bool:
        return _room(self.writable, forwards=False) < self.array.size <= RAM_WORDS

    @property
    def banks(self) -> int:
        if self.executes_port:
            return 1
        beyond_last = max(0, self.array.size - _room(self.writable, forwards=False))
        return 1 + -(-beyond_last // _room(self.writable, forwards=True))

    def load(self, code: Builder, port: str, index: Operand) -> Value:
        """Emits the gateway's side of a read."""
        if self.executes_port:
            code.emit(Kind.SEND, [READ], port=port)
        code.emit(Kind.SEND, [index], port=port)
        value = code.value(Kind.RECV, port=port)
        if self.writable and not self.executes_port:
            code.emit(Kind.SEND, [value], port=port)
        return value

    def store(self, code: Builder, port: str, index: Operand, value: Operand) -> None:
        """Emits the gateway's side of a write."""
        if self.executes_port:
            for word in TAKE_INDEX_AND_VALUE, index, value, WRITE:
                code.emit(Kind.SEND, [word], port=port)
        else:
            code.emit(Kind.SEND, [index], port=port)
            code.value(Kind.RECV, port=port)
            code.emit(Kind.SEND, [value], port=port)

    def cores(self, chip: Chip, gateway: int, chain: list[int]) -> dict[int, Core]:
        """The banks, on a path of `banks` nodes that starts beside the gateway."""
        array, role = self.array, f"memory of {self.array.name}"
        ports = [port_to(chip, node, before) for before, node in zip([gateway, *chain], chain, strict=False)]
        if self.executes_port:
            words = [word & MASK for word in array.initial] + [0] * (array.size - len(array.initial))
            return {chain[0]: Core(role, CoreCode.of_data(words, PORTS[ports[0]], array.span))}
        cores, start = {}, 0
        for node, near, far in zip(chain, ports, [*ports[1:], None], strict=True):
            size = min(_room(self.writable, forwards=True), array.size - start) if far else array.size - start
            share = Array(array.name, WORD, size, array.initial[start : start + size], span=array.span)
            body = _bank(share, self.writable, near, far)
            cores[node] = Core(role, compile_core(body, near, "size"), body)
            start += size
        return cores


def _bank(share: Array, writable: bool, near: str, far: str | None) -> Block:
    code = Builder(share.span)

    def serve(index: Value) -> None:
        code.emit(Kind.SEND, [code.value(Kind.LOAD, index, array=share)], port=near)
        if writable:
            code.emit(Kind.STORE, [index, code.value(Kind.RECV, port=near)], array=share)

    def forward(index: Value) -> None:
        code.emit(Kind.SEND, [index], port=far)
        code.emit(Kind.SEND, [code.value(Kind.RECV, port=far)], port=near)
        if writable:
            code.emit(Kind.SEND, [code.value(Kind.RECV, port=near)], port=far)

    def access() -> None:
        index = code.value(Kind.RECV, port=near)
        if far is None:
            serve(index)
        else:
            onward = code.value(Kind.ADD, index, -share.size)
            code.branch(Test.NEGATIVE, onward, lambda: serve(index), lambda: forward(onward))

    code.loop([], access)
    return Block(ops=tuple(code.ops))


@cache
def _room(writable: bool, forwards: bool) -> int:
    """The most elements that fit beside a bank's code, by the assembler's own count."""
    size = RAM_WORDS - 1
    while True:
        body = _bank(Array("", WORD, size), writable, "right", "left" if forwards else None)
        excess = len(compile_core(body, "right", "size").ram) - RAM_WORDS
        if excess <= 0:
            return size
        size -= excess
