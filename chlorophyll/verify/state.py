"""One core's machine with its RAM. An executor's also has its stream of code and its memory in banks."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from chlorophyll.ir import Array
from chlorophyll.verify.bounds import ANY, Limits
from chlorophyll.verify.far import Far, Traffic
from chlorophyll.verify.feed import Feed, Words
from chlorophyll.verify.machine import Machine, Stop
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.space import Space
from chlorophyll.verify.terms import Word
from simulator.isa import PORTS, Opcode

LONGEST_ARM = 8  # words


@dataclass
class State:
    machine: Machine
    spaces: list[Space]  # its RAM, and then its memory in banks
    feed: Feed | None = None
    fed: Words = ()  # the answer to its last request for code
    taken: int = 0  # of those words
    far: Far | None = None
    traffic: Traffic = ()
    top: Limits = ANY  # what a branch that it has just made says of T

    def clone(self) -> State:
        spaces = [space.clone() for space in self.spaces]
        return replace(self, machine=self.machine.clone(spaces[0]), spaces=spaces)

    @property
    def position(self) -> Hashable:
        """All that is not among its cells."""
        return self.machine.position, self.fed[self.taken :], self.traffic

    @property
    def cells(self) -> list[Word]:
        return [*(word for space in self.spaces for word in space.contents.values()), *self.machine.registers]

    @cells.setter
    def cells(self, words: list[Word]) -> None:
        rest = iter(words)
        for space in self.spaces:
            space.contents = dict(zip(space.contents, rest, strict=False))
        self.machine.registers = list(rest)

    def forbid_accesses(self) -> None:
        for space in self.spaces:
            space.expected = {}

    def allow(self, accesses: Sequence[tuple[Array, Word]]) -> None:
        for space in self.spaces:
            space.allow(accesses)

    def advance(self) -> Stop:
        """As the machine's, but the traffic with banks is dealt with here."""
        machine, feed, far = self.machine, self.feed, self.far
        while True:
            stop = machine.advance()
            is_access = stop in (Stop.FETCH, Stop.READ, Stop.WRITE)
            if feed and is_access and machine.address == PORTS[feed.port]:
                if stop := self._use_feed(feed, stop):  # type: ignore[assignment]
                    return stop
            elif far and stop is Stop.WRITE and machine.port == far.port:
                self.traffic = far.send(self.spaces[1], self.traffic, machine.take())
            elif far and stop is Stop.READ and machine.port == far.port:
                self.traffic, word = far.receive(self.spaces[1], self.traffic)
                machine.give(word)
            elif feed and stop is Stop.COUNT and self._is_skipping(feed):
                machine.decide(machine.tested == 0)
            else:
                return stop

    def _use_feed(self, feed: Feed, stop: Stop) -> Stop | None:
        has_more = self.taken < len(self.fed)
        if stop is Stop.WRITE and not has_more:
            self.fed, self.taken = feed.answer(self.machine.take()), 0
            return Stop.JUMPED_BACK
        if stop is Stop.FETCH and not has_more:
            return stop
        if stop is Stop.WRITE or not has_more:
            raise Unproved("it is out of step with its code banks")
        self.machine.give(self.fed[self.taken])
        self.taken += 1
        return None

    def _is_skipping(self, feed: Feed) -> bool:
        """Whether the loop at hand throws away a known number of fed words."""
        machine = self.machine
        reads_feed = machine.opcodes[0] is Opcode.FETCH and machine.a == PORTS[feed.port]
        return reads_feed and isinstance(machine.tested, int)

    def both_ways(self) -> tuple[State, State]:
        """From a `-if`, the states for a negative word and for any other, where their ways first meet."""
        first, second = (self._trail(holds) for holds in (True, False))
        for position, state in first.items():
            if position in second:
                return state, second[position]
        raise Unproved(f"the branch at {self.machine.origin:#x} is not the program's")

    def _trail(self, holds: bool) -> dict[Hashable, State]:
        """The state at the start of each word, up to the next stop."""
        state, trail = self.clone(), {}
        state.machine.decide(holds)
        for _ in range(LONGEST_ARM):
            trail[state.position] = state.clone()
            if state.machine.run_word() not in (None, Stop.JUMPED_BACK):
                break
        return trail
