"""Proves that some banks, with the routines that their gateway runs, are an array.

A routine is run with a symbolic index that stands for a set of indices, at first all of them. Where a
branch divides the set, the routine is run again for each part. Every run must use just one word of
one bank, and read or replace it. Then it is enough that each index has a word of its own, the same in
all routines, which is not code and starts with the right value.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chlorophyll.ir import Array, Kind, Program
from chlorophyll.verify.banks import Banks, Request
from chlorophyll.verify.flat import Do, Flat, constant_holds
from chlorophyll.verify.outcome import Budget, Unproved
from chlorophyll.verify.routine import Routine
from chlorophyll.verify.solver import evaluate
from chlorophyll.verify.terms import Term, Word
from simulator.isa import MASK, RAM_WORDS, SIGN

UNUSED = -1


class _Divided(Exception):
    def __init__(self, part: Any) -> None:
        self.part = part


class _Access(Request):
    def __init__(self, index: Word, indices: Any, old: Word) -> None:
        self.indices, self.word = indices, old
        self.known: dict[Term, Any] = {index: indices} if isinstance(index, Term) else {}
        self.place: tuple[int, Word] | None = None

    def values(self, word: Word) -> Any:
        """For each index."""

        def unknown(*_: object) -> None:
            raise Unproved("a bank is steered by something other than the index")

        return evaluate(word, self.known, unknown)

    def read(self, node: int, ram: object, address: Word) -> Word:
        if self.place not in (None, (node, address)):
            raise Unproved("one access uses two words of the banks")
        self.place = node, address
        return self.word

    def write(self, node: int, address: Word, word: Word) -> None:
        self.read(node, None, address)
        self.word = word

    def holds(self, on_sign: bool, word: Word) -> bool:
        if isinstance(word, int):
            return constant_holds(on_sign, word)
        part = self.values(word) >= SIGN if on_sign else self.values(word) == 0
        if part.any() != part.all():
            raise _Divided(part)
        return bool(part[0])


class Storage:
    def __init__(self, banks: Banks, budget: Budget) -> None:
        self.banks, self.terms, self.budget = banks, banks.terms, budget
        self.places: dict[tuple[int, Array], Any] = {}  # by gateway: node * RAM_WORDS + address, by index
        self.written: set[Array] = set()

    def prove(self, gateway: int, array: Array, routine: Routine) -> None:
        self.places.setdefault((gateway, array), np.full(array.size, UNUSED))
        if routine.stores:
            self.written.add(array)
        flat = Flat(Program(routine.block), self.terms, self.budget)
        self.banks.serve(lambda: self._try_all(gateway, array, routine, flat))

    def _try_all(self, gateway: int, array: Array, routine: Routine, flat: Flat) -> None:
        index, value = (self.terms.symbol() if x is None else x for x in (routine.index, routine.value))
        value = index if routine.stores_index else value
        old, places = self.terms.symbol(), self.places[gateway, array]
        everything = np.arange(array.size)
        waiting = [everything if routine.index is None else everything[routine.index : routine.index + 1]]
        while waiting and len(indices := waiting.pop()):
            access = _Access(index, indices, old)
            try:
                results = self._run(gateway, flat, access, [index, value])
            except _Divided as divided:
                waiting += [indices[divided.part], indices[~divided.part]]
                continue
            if not access.place or access.word != (value if routine.stores else old) or set(results) - {old}:
                raise Unproved(f"an access to `{array.name}` does not read or write what it should")
            node, addresses = access.place[0], access.values(access.place[1])
            found = node * RAM_WORDS + addresses
            if np.any(addresses >= RAM_WORDS) or np.any(
                (places[indices] != UNUSED) & (places[indices] != found)
            ):
                raise Unproved(f"the accesses to `{array.name}` do not agree on where it is")
            places[indices] = found

    def _run(self, gateway: int, flat: Flat, access: _Access, args: Sequence[Word]) -> list[Word]:
        banks, run = self.banks, flat.start(args)
        banks.begin(access)
        while (step := run.advance()).do is not Do.END:
            if step.do is not Do.OP:
                on_sign, word, jumps_if = run.conditions()[0]
                run.decide(access.holds(on_sign, word) == jumps_if)
            elif step.op.kind is Kind.SEND:
                banks.send(banks.image.chip.neighbour(gateway, step.op.port), step.op.port, run.args[0])
                run.finish()
            else:
                run.finish(banks.receive(banks.image.chip.neighbour(gateway, step.op.port), step.op.port))
        banks.end()
        return run.args

    def confirm(self) -> None:
        """Call once the banks have been confirmed."""
        users: dict[int, tuple[int, Array]] = {}
        for (_, array), places in self.places.items():
            is_written, initial = array in self.written, array.initial
            if is_written and sum(array is other for _, other in self.places) > 1:
                raise Unproved(f"`{array.name}` is written, but has two gateways")
            for index, place in enumerate(places.tolist()):
                if place == UNUSED:
                    continue
                ram, address = self.banks.rams[place // RAM_WORDS], place % RAM_WORDS
                if ram.words[address : address + 1] != (
                    initial[index] & MASK if index < len(initial) else 0,
                ):
                    raise Unproved(f"`{array.name}[{index}]` starts with the wrong value")
                is_shared = users.setdefault(place, (index, array)) != (index, array)
                if (is_written and address in ram.fixed) or (
                    is_shared and {array, users[place][1]} & self.written
                ):
                    raise Unproved(f"`{array.name}[{index}]` has no word of its own")
