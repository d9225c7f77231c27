"""An F18A that runs its final words on terms.

It stops wherever it needs its user: at a port, at a branch that depends on data, and after a jump back.
Whatever the image leaves unset is a fresh symbol, and the stacks are rings as on the chip. So a cell
that is lost to overflow, or read before it is set, turns up as a term that equals nothing.
"""

from __future__ import annotations

from copy import copy
from enum import Enum, auto
from functools import cache
from typing import Protocol

from chlorophyll.verify.outcome import Broken, Budget, Unproved
from chlorophyll.verify.terms import Terms, Word, low_bits
from simulator import isa
from simulator.image import Node
from simulator.isa import B_MASK, DATA_DEPTH, EXTENDED, MASK, PORT_BIT, RETURN_DEPTH, ROM_BIT, Opcode

LONGEST_SHIFT = 64  # turns of a `unext` loop of shifts that are simply run
_SHIFTS = frozenset({Opcode.SHIFT_LEFT, Opcode.SHIFT_RIGHT, Opcode.MULTIPLY_STEP})


class Memory(Protocol):
    """RAM. A constant address is below 64; the memory must show that any other is."""

    def fetch(self, address: int) -> Word:
        """A read through P."""

    def read(self, address: Word) -> Word: ...

    def write(self, address: Word, word: Word) -> None: ...


class Stop(Enum):
    FETCH = auto()  # of an instruction from a port; go on with `give`
    READ = auto()  # go on with `give`
    WRITE = auto()  # go on with `take`
    ZERO = auto()  # `if`; go on from this and the next two with `decide`
    SIGN = auto()  # `-if`
    COUNT = auto()  # `next` or `unext`
    JUMPED_BACK = auto()  # outside any subroutine


@cache
def _opcodes(word: int) -> tuple[Opcode, ...]:
    return tuple(isa.decode(word))


class Machine:
    def __init__(self, node: Node, memory: Memory, terms: Terms, budget: Budget) -> None:
        self.memory, self.terms, self.budget = memory, terms, budget
        self.data: list[Word] = [terms.symbol() for _ in range(DATA_DEPTH - len(node.stack))]
        self.data += node.stack
        self.returns: list[Word] = [terms.symbol() for _ in range(RETURN_DEPTH)]  # the top is last in both
        self.a: Word = terms.symbol() if node.a is None else node.a
        self.b: Word = isa.IO if node.b is None else node.b  # all 18 bits; the high ones are ignored in use
        self.p = self.origin = node.p
        self.word, self.slot, self.settled = 0, 0, True
        self.opcodes: tuple[Opcode, ...] = ()
        self.calls = 0  # how deep in subroutines it seems to be
        self.address = 0  # of the port at which it has stopped

    def clone(self, memory: Memory) -> Machine:
        twin = copy(self)
        twin.memory, twin.data, twin.returns = memory, self.data[:], self.returns[:]
        return twin

    @property
    def position(self) -> tuple[int, bool, int, int]:
        """All of its state but the registers and RAM."""
        within = self.slot < len(self.opcodes)
        return self.p, self.settled, self.word if within else -1, self.slot if within else 0

    @property
    def registers(self) -> list[Word]:
        return [*self.data, *self.returns, self.a, self.b]

    @registers.setter
    def registers(self, words: list[Word]) -> None:
        self.data, self.returns, self.a, self.b = words[:DATA_DEPTH], words[DATA_DEPTH:-2], *words[-2:]

    @property
    def port(self) -> str:
        """The one at which it has stopped."""
        if self.address not in _PORT_NAMES:
            raise Unproved(f"address {self.address:#x} is not that of one port")
        return _PORT_NAMES[self.address]

    def push(self, word: Word) -> None:
        self.data.append(word)
        del self.data[0]

    def pop(self) -> Word:
        self.data.insert(0, self.data[-3])
        return self.data.pop()

    def push_return(self, word: Word) -> None:
        self.returns.append(word)
        del self.returns[0]

    def pop_return(self) -> Word:
        self.returns.insert(0, self.returns[-2])
        return self.returns.pop()

    def advance(self) -> Stop:
        """Runs to the next stop. Until that is dealt with, it gives the same stop again."""
        while not (stop := self.run_word()):
            pass
        return stop

    def run_word(self) -> Stop | None:
        """Runs to the end of a word, unless it has to stop."""
        if self.slot == len(self.opcodes):
            if self.p & PORT_BIT:
                self.address = self.p & B_MASK
                return Stop.FETCH
            if self.p & ROM_BIT:
                raise Broken(f"the word at {self.origin:#x} leads into ROM")
            self._begin(self.memory.fetch(self.p % isa.RAM_WORDS))
        while self.slot < len(self.opcodes):
            opcode = self.opcodes[self.slot]
            if opcode >= Opcode.MULTIPLY_STEP:
                self._compute(opcode)
            elif stop := self._access(opcode) if opcode >= Opcode.FETCH_P else self._control(opcode):
                return stop
        return None

    def give(self, word: Word) -> None:
        if self.slot == len(self.opcodes):
            self._begin(word)
        else:
            self.push(word)
            self._end_access()

    def take(self) -> Word:
        self._end_access()
        return self.pop()

    @property
    def tested(self) -> Word:
        """The word on which the branch at hand depends."""
        return self.returns[-1] if self.opcodes[self.slot] <= Opcode.NEXT else self.data[-1]

    def decide(self, holds: bool) -> None:
        """`holds` if the word tested is zero or, for `-if`, negative."""
        opcode = self.opcodes[self.slot]
        if opcode <= Opcode.NEXT:
            if holds:
                self.pop_return()
            else:
                self.returns[-1] = self.terms.add(self.returns[-1], MASK)
        if opcode is Opcode.UNEXT:
            self.budget.spend()
            self.slot, self.settled = self.slot + 1 if holds else 0, True
        else:
            self._go(self._target() if holds == (opcode is Opcode.IF) else self.p)

    def _begin(self, word: Word) -> None:
        if not isinstance(word, int):
            raise Unproved(f"the instruction at {self.p:#x} is not a constant")
        self.budget.spend()
        self.word, self.opcodes, self.slot = word, _opcodes(word), 0
        self.origin, self.p = self.p, isa.increment(self.p)

    def _target(self) -> int:
        return isa.branch_target(self.slot, self.p, self.word)

    def _go(self, target: Word) -> None:
        if not isinstance(target, int):
            raise Unproved(f"the word at {self.origin:#x} returns to an unknown address")
        self.settled = not (target ^ self.p) & EXTENDED
        self.p, self.slot = target & isa.P_MASK, len(self.opcodes)

    def _control(self, opcode: Opcode) -> Stop | None:
        if opcode is Opcode.UNEXT and self._finish_shift():
            return None
        if opcode >= Opcode.UNEXT:
            return (
                Stop.ZERO if opcode is Opcode.IF else Stop.SIGN if opcode is Opcode.MINUS_IF else Stop.COUNT
            )
        target = self.pop_return() if opcode <= Opcode.EX else self._target()
        if opcode in (Opcode.EX, Opcode.CALL):
            self.push_return(self.p)
        self.calls = max(0, self.calls + (opcode is Opcode.CALL) - (opcode is Opcode.RETURN))
        self._go(target)
        is_back = opcode is Opcode.JUMP and not self.calls and self.p <= self.origin < PORT_BIT
        return Stop.JUMPED_BACK if is_back else None

    def _finish_shift(self) -> bool:
        """Deals with a `unext` whose loop only shifts, since no loop of the IR stands for it."""
        body, turns = self.opcodes[: self.slot], self.returns[-1]
        if body[:2] == (Opcode.DUP, Opcode.SET_A) and body[2:] in (
            (Opcode.SHIFT_LEFT,),
            (Opcode.SHIFT_RIGHT,),
        ):
            # A turn has just run. So T is A shifted once, and further turns change nothing else.
            shift = self.terms.shift_left if body[2] is Opcode.SHIFT_LEFT else self.terms.shift_right
            self.a = shift(self.a, turns)
            self.data[-1] = shift(self.a, 1)
            self.decide(True)
            return True
        work = set(body) - {Opcode.NOP}
        if work and work <= _SHIFTS and isinstance(turns, int) and turns < LONGEST_SHIFT:
            self.decide(turns == 0)
            return True
        return False

    def _access(self, opcode: Opcode) -> Stop | None:
        address, writes = (self.p, self.a, self.b, self.a)[opcode & 3], opcode >= Opcode.STORE_P
        address = address & B_MASK if isinstance(address, int) else low_bits(address, B_MASK)
        if isinstance(address, int):
            if address & PORT_BIT:
                self.address = address
                return Stop.WRITE if writes else Stop.READ
            if address & ROM_BIT:
                raise Unproved(f"the word at {self.origin:#x} uses an address in ROM")
            address %= isa.RAM_WORDS
        if writes:
            self.memory.write(address, self.take())
        elif opcode is Opcode.FETCH_P and isinstance(address, int):
            self.give(self.memory.fetch(address))
        else:
            self.give(self.memory.read(address))
        return None

    def _end_access(self) -> None:
        register = self.opcodes[self.slot] & 3
        if register == 0:
            self.p = isa.increment(self.p)
        elif register == 1:  # an unknown address has been shown to be below 64, so it does not wrap
            low = low_bits(self.a, B_MASK)
            self.a = self.terms.add(self.a, isa.increment(low) - low & MASK if isinstance(low, int) else 1)
        self.slot, self.settled = self.slot + 1, False

    def _compute(self, opcode: Opcode) -> None:
        data, terms = self.data, self.terms
        if opcode is Opcode.NOP:
            self.slot, self.settled = self.slot + 1, True
            return
        if opcode is Opcode.ADD or opcode is Opcode.MULTIPLY_STEP:
            if opcode.needs_settling(self.slot) and not self.settled:
                raise Broken(f"`{opcode.mnemonic}` in the word at {self.origin:#x} has no time to settle")
            if self.p & EXTENDED:
                raise Unproved(f"the word at {self.origin:#x} uses the carry")
        self.slot, self.settled = self.slot + 1, False
        match opcode:
            case Opcode.DUP | Opcode.OVER:
                self.push(data[-1] if opcode is Opcode.DUP else data[-2])
            case Opcode.DROP:
                self.pop()
            case Opcode.SET_A:
                self.a = self.pop()
            case Opcode.SET_B:
                self.b = self.pop()
            case Opcode.A:
                self.push(self.a)
            case Opcode.PUSH:
                self.push_return(self.pop())
            case Opcode.POP:
                self.push(self.pop_return())
            case Opcode.NOT:
                data[-1] = terms.invert(data[-1])
            case Opcode.SHIFT_LEFT:
                data[-1] = terms.shift_left(data[-1], 1)
            case Opcode.SHIFT_RIGHT:
                data[-1] = terms.shift_right(data[-1], 1)
            case Opcode.MULTIPLY_STEP:
                data[-1], self.a = terms.steps(data[-2], data[-1], self.a, 1)
            case _:
                top = self.pop()
                data[-1] = _BINARY[opcode](terms, data[-1], top)


_BINARY = {Opcode.ADD: Terms.add, Opcode.AND: Terms.both, Opcode.XOR: Terms.xor}
_PORT_NAMES = {address: name for name, address in isa.PORTS.items()} | {isa.IO: "io"}
