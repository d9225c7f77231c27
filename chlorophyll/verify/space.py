"""A memory as the core check sees it: arrays at their bases, and single words everywhere else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy

from chlorophyll.ir import Array
from chlorophyll.verify.outcome import Broken, Unproved
from chlorophyll.verify.solver import Solver
from chlorophyll.verify.terms import Terms, Word


class Space:
    """An unknown address is accepted only as an array's base plus an index that the IR has just used.

    The IR's index is in bounds, or the program is at fault. So no such access can reach code, or any
    other word outside that array.
    """

    def __init__(
        self, words: Sequence[int], bases: Mapping[Array, int], terms: Terms, solver: Solver
    ) -> None:
        self.bases, self.terms, self.solver = bases, terms, solver
        self.owners = {base + index: array for array, base in bases.items() for index in range(array.size)}
        in_range = all(0 <= address < len(words) for address in self.owners)
        if not in_range or len(self.owners) < sum(array.size for array in bases):
            raise Unproved("its arrays overlap, or lie outside its memory")
        self.contents: dict[int | Array, Word] = {
            **{address: word for address, word in enumerate(words) if address not in self.owners},
            **{
                array: terms.table(words[base : base + array.size], array.size)
                for array, base in bases.items()
            },
        }
        self.expected: dict[Word, tuple[Array, Word]] = {}  # the IR's accesses, by their addresses

    def allow(self, accesses: Sequence[tuple[Array, Word]]) -> None:
        own = (access for access in accesses if access[0] in self.bases)
        more = {self.terms.add(index, self.bases[array]): (array, index) for array, index in own}
        self.expected = self.expected | more

    def clone(self) -> Space:
        twin = copy(self)
        twin.contents = dict(self.contents)
        return twin

    def fetch(self, address: int) -> Word:
        if address not in self.contents and address not in self.owners:
            raise Broken(f"it runs on to address {address:#x}, where nothing is loaded")
        return self.read(address)

    def read(self, address: Word) -> Word:
        if isinstance(address, int) and address in self.contents:
            return self.contents[address]
        array, index = self._element(address)
        return self.terms.load(self.contents[array], index)

    def write(self, address: Word, word: Word) -> None:
        if isinstance(address, int) and address in self.contents:
            self.contents[address] = word
        else:
            array, index = self._element(address)
            self.contents[array] = self.terms.store(self.contents[array], index, word)

    def _element(self, address: Word) -> tuple[Array, Word]:
        if isinstance(address, int) and address in self.owners:
            return self.owners[address], address - self.bases[self.owners[address]]
        if address in self.expected:
            return self.expected[address]
        for other, element in self.expected.items():
            if self.solver.equal(address, other):
                return element
        raise Unproved("it uses an address that its program does not")
