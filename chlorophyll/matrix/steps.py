"""What runs ahead of a loop nest in its stead: tile commands, and the loops, tests and stores around them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from chlorophyll.ir import UNSIGNED_WORD, Array
from chlorophyll.matrix.polynomial import Dim, Poly, When
from chlorophyll.matrix.region import Refusal, Region
from simulator.tile.commands import MOST_LOOPS, Action, Loop


class Element(NamedTuple):
    """A word of the scratchpad, counted from the start of an array. Without an array, an accumulator."""

    array: Array | None
    offset: Poly


@dataclass(frozen=True)
class Order:
    """One command."""

    action: Action
    bases: tuple[Element, ...]
    loops: tuple[Loop[Poly], ...]
    turns: tuple[int, ...]  # the most for each loop
    shift: int = 0
    clear: bool = False
    weight_stationary: bool = False

    @property
    def words(self) -> int:
        return (1 + len(self.bases)) * (1 + len(self.loops))

    @property
    def size(self) -> int:
        return prod(self.turns)

    @property
    def outline(self) -> list[Loop[int]]:
        """The loops at their longest, with 1 for each stride that is not 0. It gives a product's shape."""
        pairs = zip(self.loops, self.turns, strict=True)
        return [Loop(turns - 1, tuple(int(bool(it)) for it in loop.strides)) for loop, turns in pairs]


@dataclass(frozen=True)
class Each:
    """A loop that cores run."""

    dim: Dim
    last: Poly
    turns: int  # the most
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Provided:
    when: When
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Put:
    """Cores compute a value and store it."""

    array: Array
    index: Poly
    value: Poly


@dataclass(frozen=True)
class Result:
    """Where cores find a value that the tile has computed: its bits from `shift` up to `bits`."""

    array: Array
    index: Poly
    shift: int
    bits: int


@dataclass(frozen=True)
class Update:
    """Cores add a result to an element."""

    array: Array
    index: Poly
    result: Result


Step = Order | Each | Provided | Put | Update


def order(region: Region, action: Action, elements: Sequence[Element], dims: Iterable[Dim]) -> Order:
    """Drops loops with one turn, and joins each loop that goes on where the one inside it ends."""
    dims = [*dims]
    loops: list[Loop[Poly]] = []
    turns: list[int] = []
    for dim in dims:
        last, strides, most = (
            region.last(dim),
            tuple(it.offset.stride(dim) for it in elements),
            region.most(dim),
        )
        if most == 1:
            continue
        joins = loops and last.number is not None and turns[-1] * most <= UNSIGNED_WORD.high
        if joins and loops[-1].strides == tuple(it * most for it in strides):
            last, most = (loops.pop().last + 1) * most - 1, turns.pop() * most
        loops.append(Loop(last, strides))
        turns.append(most)
    if len(loops) > MOST_LOOPS:
        raise Refusal(f"it has more than {MOST_LOOPS} loops")
    bases = tuple(Element(it.array, it.offset.without(dims)) for it in elements)
    return Order(action, bases, tuple(loops), tuple(turns))


def for_each(region: Region, dims: Sequence[Dim], steps: Sequence[Step]) -> list[Step]:
    for dim in reversed(dims):
        steps = [Each(dim, region.last(dim), region.most(dim), tuple(steps))]
    return list(steps)


def provided(whens: Iterable[When], steps: Sequence[Step]) -> list[Step]:
    for when in sorted(set(whens), key=lambda when: (-when.position, when.rank)):
        steps = [Provided(when, tuple(steps))]
    return list(steps)


def walk(steps: Iterable[Step], times: int = 1) -> Iterator[tuple[Step, int]]:
    """Every step, with the most times that it runs."""
    for step in steps:
        yield step, times
        if isinstance(step, Each | Provided):
            yield from walk(step.steps, times * step.turns if isinstance(step, Each) else times)


def polys_of(step: Step) -> list[Poly]:
    """All that cores compute for the step itself."""
    match step:
        case Order():
            loops = (poly for loop in step.loops for poly in (loop.last, *loop.strides))
            return [*(base.offset for base in step.bases), *loops]
        case Each():
            return [step.last]
        case Provided():
            return [Poly.of(step.when)]
        case Put():
            return [step.index, step.value]
        case Update():
            return [step.index, step.result.index]


def arrays_of(steps: Iterable[Step]) -> list[Array]:
    """That commands touch."""
    orders = (step for step, _ in walk(steps) if isinstance(step, Order))
    return list(dict.fromkeys(base.array for it in orders for base in it.bases if base.array))
