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

from chlorophyll.f18a.code import Code, Label
from chlorophyll.ir import WORD, Array, Builder, Kind, Operand, Value
from chlorophyll.mapping.handwritten import Ram, endless_pair, parse, room_before
from chlorophyll.mapping.result import Core, port_to
from simulator.chip import Chip
from simulator.isa import OPCODES, PORTS, RAM_WORDS, encode


def _instruction(text: str) -> int:
    return WORD.wrap(encode([OPCODES[name] for name in text.split()]))


READ = _instruction("@p a! @ !p")
TAKE_INDEX_AND_VALUE = _instruction("@p a! @p")
WRITE = _instruction("!")

_WAIT = Label("wait")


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
        words, cores = contents(array), {}
        for node, near, far in zip(chain, ports, [*ports[1:], ""], strict=True):
            ram, size = Ram(), _room(self.writable, forwards=True) if far else len(words)
            ram.add_data(reversed(words[:size]) if far else words, array.span)
            words = words[size:]
            if self.executes_port:
                cores[node] = Core(role, ram.core(p=PORTS[near], rest=PORTS[near]))
                continue
            wait = ram.add_code(_bank_code(self.writable, node == chain[0], forwards=bool(far)))[_WAIT]
            cores[node] = Core(
                role, ram.core(wait, wait + 1, near, endless_pair(size, PORTS[far]) if far else ())
            )
        return cores


def contents(array: Array) -> tuple[int, ...]:
    return array.initial + (0,) * (array.size - len(array.initial))


def _bank_code(writable: bool, is_first: bool, forwards: bool) -> Code:
    """Between banks an index travels inverted.

    A bank that forwards adds its size to that, and so holds its elements in reverse. If the sum is
    still negative it goes on, and the far port takes the place of the element. The stack gives the
    size and the far port in turn.
    """
    invert = "-" if is_first == forwards else ""
    choose = "+ -if serve  over a! ! dup  serve: a! drop" if forwards else "a!"
    return parse(f"wait: @b {invert} {choose} @ !b {'@b !' if writable else ''} jump wait", wait=_WAIT)


@cache
def _room(writable: bool, forwards: bool) -> int:
    """How many elements fit beside a bank's code."""
    return min(room_before(_bank_code(writable, is_first, forwards)) for is_first in (False, True))
