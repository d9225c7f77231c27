"""An executor's memory in banks, as a space like its RAM.

The routines of the memory are proved once, against the banks. Here the executor's traffic on that port
is only matched with them, word by word.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from chlorophyll.ir import Block, Kind, Operand
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.routine import Routine
from chlorophyll.verify.space import Space
from chlorophyll.verify.terms import Word
from simulator.isa import MASK

Traffic = tuple[Word | None, ...]  # the words sent since the last access ended, and None for each received


@dataclass(frozen=True)
class Far:
    """Each routine takes an index and a value. It only sends and receives, and receives the old value."""

    load: Block
    store: Block | None

    @property
    def port(self) -> str:
        return self.load.ops[0].port

    def routines(self) -> list[Routine]:
        """What is taken for granted here."""
        routines = []
        for block in filter(None, (self.load, self.store)):
            if any(op.port != self.port for op in block.ops):
                raise Unproved("its memory is reached by more than transfers on one port")
            received = tuple(value for op in block.ops for value in op.results)
            routines.append(Routine(replace(block, yields=received), stores=block is self.store))
        return routines

    def send(self, space: Space, traffic: Traffic, word: Word) -> Traffic:
        return self._go_on(space, (*traffic, word))[0]

    def receive(self, space: Space, traffic: Traffic) -> tuple[Traffic, Word]:
        traffic, index = self._go_on(space, (*traffic, None))
        if index is None:
            raise Unproved("it reads its memory before it has named an index")
        return traffic, space.read(index)

    def _go_on(self, space: Space, traffic: Traffic) -> tuple[Traffic, Word | None]:
        """Returns what is still open of the traffic, and the index. A store may also serve as a load."""
        for routine in filter(None, (self.store, self.load)):
            if (words := _match(routine, traffic, space)) is not None:
                index, value = (words.get(param) for param in routine.params)
                if len(traffic) < len(routine.ops):
                    return traffic, index
                if index is not None and value is not None:
                    space.write(index, value)
                return (), index
        raise Unproved("it does not speak to its memory as the banks expect")


def _match(routine: Block, traffic: Sequence[Word | None], space: Space) -> dict[Operand, Word] | None:
    """The words that the routine's values must have, if it starts with this traffic."""
    words: dict[Operand, Word] = {}
    for op, word in zip(routine.ops, traffic, strict=False):
        if op.kind is not (Kind.RECV if word is None else Kind.SEND):
            return None
        if word is None:
            if routine.params[0] in words:
                words[op.results[0]] = space.read(words[routine.params[0]])
        elif word != (x & MASK if isinstance(x := op.args[0], int) else words.setdefault(x, word)):
            return None
    return words if len(traffic) <= len(routine.ops) else None
