"""Which arrays the tile can hold, in what form, and at which addresses."""

from collections.abc import Collection, Container, Iterable, Mapping

from chlorophyll.ir import WORD, Array, Type
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.region import Refusal, length
from chlorophyll.matrix.steps import Element
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.intervals import Range, spanning, whole
from chlorophyll.source import Span
from simulator.tile.description import Tile

HALF = 16  # an element too wide for a word is two: its low 16 bits, and then the rest
SPARE = 16  # a share of the scratchpad that the program's arrays leave for results and constants


class Scratchpad:
    def __init__(self, tile: Tile, survey: Survey, barred: Container[Array | Span]) -> None:
        self.tile = tile
        self.contents: dict[Array, Range] = dict(survey.ranges.contents)
        self.temporaries: set[Array] = set()  # written before they are read
        self.holdable: list[Array] = []
        self.extents: dict[Array, Range] = {}  # with the margins into which commands read to no effect
        self.free = tile.scratchpad - 1  # one word is the zero that clears arrays
        self._tables: dict[tuple[int, ...], Array] = {}
        self._shared: dict[int, Array] = {}
        for array in survey.accesses:
            fits = self.words(array) <= self.free - tile.scratchpad // SPARE
            if fits and array not in barred and not array.span.place and array.type.bits <= 2 * HALF:
                self.holdable.append(array)
                self.take([array], {})

    def width(self, array: Array) -> int:
        return 1 if array.type.bits <= WORD.bits or self.contents[array].fits(WORD) else 2

    def words(self, array: Array) -> int:
        return array.size * self.width(array)

    def starting_words(self, array: Array) -> list[int]:
        numbers = [*array.initial, *[0] * (array.size - len(array.initial))]
        halves = (half for number in numbers for half in (number & (1 << HALF) - 1, number >> HALF))
        return list(map(WORD.wrap, numbers if self.width(array) == 1 else halves))

    def element(self, array: Array, index: Poly, half: int = 0) -> Element:
        return Element(array, index * self.width(array) + half)

    def table(self, numbers: tuple[int, ...]) -> Array:
        if numbers not in self._tables:
            self._tables[numbers] = Array("constants", WORD, len(numbers), numbers)
            self.contents[self._tables[numbers]] = spanning(numbers)
        return self._tables[numbers]

    def constant(self, number: int) -> Element:
        return Element(self.table((WORD.wrap(number),)), Poly())

    def number_at(self, element: Element) -> int | None:
        array = element.array
        return array.initial[0] if array and array.size == 1 and self.is_table(array) else None

    def is_table(self, array: Array) -> bool:
        return self._tables.get(array.initial) is array

    def is_sent(self, array: Array) -> bool:
        """Whether its starting words come from cores."""
        return any(array.initial) or self.is_table(array)

    def shared(self, size: int) -> Array:
        """For words that are used up before the next are written."""
        if size not in self._shared:
            self._shared[size] = self.temporary("shared", size)
        return self._shared[size]

    def temporary(self, name: str, size: int, type: Type = WORD, zeroed: bool = False) -> Array:
        array = Array(name, type, size)
        self.contents[array] = whole(type)
        if not zeroed:
            self.temporaries.add(array)
        return array

    def check_room(self, words: int) -> None:
        if words > self.free:
            raise Refusal(f"it needs {words:,} words of scratchpad, and {self.free:,} are free")

    def room_for(self, arrays: Iterable[Array], reach: Mapping[Array, Range]) -> int:
        """The words that these arrays add to what is taken."""
        added = (length(self._extent(it, reach)) - length(self.extents.get(it, Range(1, 0))) for it in arrays)
        return sum(added)

    def take(self, arrays: Collection[Array], reach: Mapping[Array, Range]) -> None:
        self.free -= self.room_for(arrays, reach)
        self.extents |= {array: self._extent(array, reach) for array in arrays}

    def _extent(self, array: Array, reach: Mapping[Array, Range]) -> Range:
        own = self.extents.get(array, Range(0, self.words(array) - 1))
        return own.join(reach.get(array, own))

    def lay_out(self, arrays: Iterable[Array]) -> dict[Array, int]:
        """Arrays that start alike lie together, so that one command clears them and one fills them."""
        bases, free = {}, 0
        for array in sorted(arrays, key=lambda array: (self.is_sent(array), array in self.temporaries)):
            extent = self._extent(array, {})
            bases[array], free = free - extent.low, free + length(extent)
        return bases
