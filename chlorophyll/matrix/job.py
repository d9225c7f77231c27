"""Turns a sum of products into commands: cuts it to fit the accumulators, and picks each dataflow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from chlorophyll.matrix import prices
from chlorophyll.matrix.polynomial import Atom, Capped, Dim, Poly, When
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.scratchpad import HALF, Scratchpad
from chlorophyll.matrix.steps import Element, Order, Step, for_each, order, provided
from chlorophyll.source import Offload
from simulator.tile.commands import Action

PIECES = (2, 4, 8, 16)  # that a job is tried in, so that results flow out while later ones are computed


@dataclass(frozen=True)
class Product:
    """The sum over some loops of (left * right) >> shift."""

    left: Element
    right: Element
    summed: tuple[Dim, ...] = ()
    shift: int = 0
    whens: tuple[When, ...] = ()


@dataclass(frozen=True)
class Job:
    """On each turn of `dims`, target = (the sum of the products) >> shift."""

    target: Element
    dims: tuple[Dim, ...]
    products: tuple[Product, ...]
    shift: int = 0
    wide: bool = False  # the target has two words


@dataclass(frozen=True)
class _Cut:
    """Cores run the outer loops, and each pass gives the tile a piece."""

    outer: tuple[Dim, ...]
    inner: tuple[Dim, ...]
    meanings: dict[Atom, Poly]


class Issuer:
    def __init__(self, region: Region, scratchpad: Scratchpad, wishes: Offload) -> None:
        self.region, self.scratchpad, self.tile = region, scratchpad, scratchpad.tile
        self.room = min(wishes.sums or self.tile.accumulators, self.tile.accumulators)
        self.pieces = () if wishes.sums else PIECES
        self.dataflows = [it for it in self.tile.dataflows if wishes.dataflow in ("", it)]
        if not self.dataflows:
            raise Refusal(f"this tile cannot run {wishes.dataflow}-stationary")

    def steps(self, job: Job) -> list[Step]:
        """Pieces go in the order of the turns, and each reads all its operands before it writes."""
        size = self.region.size(job.dims)
        rooms = dict.fromkeys(max(min(self.room, -(-size // pieces)), 1) for pieces in (1, *self.pieces))
        ways = (self._pieces(job, cut) for room in rooms for cut in self._cuts(job.dims, room))
        return min(ways, key=lambda steps: prices.of_steps(steps, self.tile).delay)

    def _cuts(self, dims: tuple[Dim, ...], room: int) -> Iterator[_Cut]:
        whole = next(at for at in range(len(dims) + 1) if self.region.size(dims[at:]) <= room)
        yield _Cut(dims[:whole], dims[whole:], {})
        if whole and (most := room // self.region.size(dims[whole:])) > 1:
            dim, rows = dims[whole - 1], self.tile.rows
            widths = [1 << most.bit_length() - 1]
            if dim.last.number is not None:
                even = next(width for width in range(most, 0, -1) if dim.most % width == 0)
                widths = [even, most // rows * rows or most]
            for width in dict.fromkeys(widths):
                strips, strip = self._strips(dim, width)
                meanings: dict[Atom, Poly] = {dim: Poly.of(strips) * width + strip}
                yield _Cut((*dims[: whole - 1], strips), (strip, *dims[whole:]), meanings)

    def _strips(self, dim: Dim, width: int) -> tuple[Dim, Dim]:
        """Loops over strips of the turns, and over one strip. With a run-time count, the width is 2 ** n."""
        algebra, last, count = self.region.algebra, self.region.last(dim), -(-self.region.most(dim) // width)
        strips = algebra.new_dim(count)
        if last.number is None:
            strips = replace(
                strips, last=Poly.of(Capped(strips.rank, last, width.bit_length() - 1, count - 1))
            )
        elif dim.most % width == 0:
            return strips, algebra.new_dim(width)
        left = Capped(next(algebra.ranks), last - Poly.of(strips) * width, 0, width - 1)
        return strips, Dim(next(algebra.ranks), Poly.of(left), width)

    def _pieces(self, job: Job, cut: _Cut) -> list[Step]:
        def moved(element: Element) -> Element:
            return Element(element.array, element.offset.replacing(cut.meanings))

        products = [replace(it, left=moved(it.left), right=moved(it.right)) for it in job.products]
        sums = Element(None, self.region.dense(cut.inner))
        steps = [
            *self._add_up(sums, cut.inner, products),
            *self._drain(sums, cut.inner, moved(job.target), job),
        ]
        return for_each(self.region, cut.outer, steps)

    def _add_up(self, sums: Element, dims: tuple[Dim, ...], products: list[Product]) -> Iterator[Step]:
        one = self.scratchpad.constant(1)
        sure = [it for it in products if not it.whens]
        copies = [it for it in sure if it.right == one and not it.summed and not it.shift]
        if copies or not sure:
            yield from self._fill(sums, copies[0].left if copies else self.scratchpad.constant(0), dims)
        else:
            yield replace(self._multiply(sums, dims, sure[0]), clear=True)
        first = [*copies, *sure][:1]
        for product in products:
            if not any(product is it for it in first):
                yield from provided(product.whens, [self._multiply(sums, dims, product)])

    def _fill(self, sums: Element, source: Element, dims: tuple[Dim, ...]) -> list[Step]:
        """A subscript such as `k * n` has a fixed stride only while cores hold one of its loops still."""
        crossed = [[it for it in term if it in dims] for term in source.offset.terms]
        held = [dim for dim in dims if any(dim in term[:-1] for term in crossed)]
        fill = order(self.region, Action.FILL, [sums, source], [dim for dim in dims if dim not in held])
        return for_each(self.region, held, [fill])

    def _multiply(self, sums: Element, dims: tuple[Dim, ...], product: Product) -> Order:
        sides = (product.left, product.right), (product.right, product.left)
        orders = [order(self.region, Action.MULTIPLY, [sums, *it], [*dims, *product.summed]) for it in sides]
        ways = (
            replace(it, shift=product.shift, weight_stationary=dataflow == "weight")
            for dataflow in self.dataflows
            for it in orders
        )
        return min(ways, key=lambda way: prices.cycles(way, self.tile))

    def _drain(self, sums: Element, dims: Sequence[Dim], target: Element, job: Job) -> Iterator[Order]:
        if job.wide:  # the upper half leaves first, and is then taken off
            upper = Element(target.array, target.offset + 1)
            yield replace(order(self.region, Action.DRAIN, [sums, upper], dims), shift=HALF)
            yield self._multiply(sums, tuple(dims), Product(upper, self.scratchpad.constant(-1 << HALF)))
        yield replace(order(self.region, Action.DRAIN, [sums, target], dims), shift=job.shift)
