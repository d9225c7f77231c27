"""Turns a polynomial into products of two words of the scratchpad each, which is all that the tile adds up.

What is not yet such a word becomes one ahead of the job: the tile computes it if it can, and else cores do.
Up to 18 bits a word need only agree with its number in those bits. Beyond, it must be the very number.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from chlorophyll.ir import WORD, Array, Kind, Op, Operand, Value
from chlorophyll.matrix.job import Product
from chlorophyll.matrix.padding import pad
from chlorophyll.matrix.polynomial import Atom, Dim, Holds, Leaf, Over, Poly, Term, When, in_order
from chlorophyll.matrix.region import Refusal
from chlorophyll.matrix.scratchpad import HALF
from chlorophyll.matrix.stencils import join_stencils
from chlorophyll.matrix.steps import Element, Put, Result, for_each, provided
from chlorophyll.matrix.tables import straighten
from chlorophyll.matrix.workshop import Factor, Workshop
from chlorophyll.opt.intervals import Range, multiply, whole
from simulator.tile.commands import SUM_BITS

SHARED = 4  # results, for which a sum is worth computing once
LONG_SUM = 24  # terms; a shorter sum is repeated in less time than its result takes to leave
TOO_WIDE = "a factor needs more than 18 bits"


@dataclass(frozen=True, eq=False)
class _Half(Atom):
    """One word of a wide element."""

    factor: Factor


class _Truncated(NamedTuple):
    """(left * right) >> shift. A product that wraps is first cut to a word, by a shift of its own."""

    left: Operand
    right: Operand
    shift: int
    wrapping: int = 0


class Products:
    def __init__(
        self, shop: Workshop, results: Mapping[Value, Result], known: Mapping[Value, Factor]
    ) -> None:
        """`results` are ready when the region starts, and `known` factors when the program does."""
        self.shop, self.region, self.scratchpad = shop, shop.region, shop.scratchpad
        self.survey, self.algebra, self.results = shop.region.survey, shop.region.algebra, results
        self.known, self.factors = known, dict[tuple[Value, tuple[When, ...]], Factor]()
        self.loads: dict[Op, None] = {}  # that commands make instead

    def of_value(self, x: Operand, bits: int) -> tuple[list[Product], int]:
        """Products, and the shift of their sum, that give so many low bits of x."""
        poly = self.shop.sums.expand(x, bits)
        shifted = self._shifted(_alone(poly)) if _alone(poly) and bits <= WORD.bits else None
        if shifted:
            inner = self.shop.sums.expand(shifted[0], needed := min(shifted[1] + bits, SUM_BITS))
            if not _alone(inner):
                return self.of_poly(inner, needed), shifted[1]
        return self.of_poly(poly, bits), 0

    def of_poly(self, poly: Poly, bits: int) -> list[Product]:
        halves = {it: self._halves(it, bits) for it in poly.atoms if isinstance(it, Leaf)}
        grouped: defaultdict[Term, Poly] = defaultdict(Poly)
        for term, number in (
            poly.replacing({it: p for it, p in halves.items() if p}).wrapped(bits).terms.items()
        ):
            scalars = tuple(filter(self._is_scalar, term))
            grouped[tuple(it for it in term if it not in scalars)] += Poly([(scalars, number)])
        outer, products = self.shop.whens, []
        for term, coefficient in grouped.items():
            whens = tuple(atom for atom in term if isinstance(atom, When))
            self.shop.whens = outer + whens
            products.append(replace(self._product(term, coefficient, bits), whens=whens))
        self.shop.whens = outer
        products = join_stencils(self.shop, products)
        size = self.region.size(self.shop.free_dims(products))
        return [part for product in products for part in self._once(product, size, bits)]

    def _once(self, product: Product, size: int, bits: int) -> list[Product]:
        """A sum that is the same for many results, such as a row's sum of squares, is computed ahead."""
        own = self.region.size(self.shop.free_dims([product]))
        long = self.region.size(product.summed) > LONG_SUM
        if not long or product.whens or SHARED * own > size or bits > HALF + WORD.bits:
            return [product]
        low, constant = self.shop.compute([product], wide=bits > WORD.bits), self.scratchpad.constant
        high = Product(Element(low.array, low.offset + 1), constant(1 << HALF))
        return [Product(low, constant(1)), high][: 1 + (bits > WORD.bits)]

    def _is_scalar(self, atom: Atom) -> bool:
        if (
            not isinstance(atom, Leaf)
            or self._stored(atom.value)
            or not (found := self.region.slice(atom.value))
        ):
            return False
        return self.region.is_fixed(atom.value) and not any(op.kind is Kind.MUL for op in found.ops)

    def _product(self, term: Term, coefficient: Poly, bits: int) -> Product:
        shop, exact = self.shop, bits > WORD.bits
        summed, margins = self._loops(term)
        atoms = [atom for atom in term if isinstance(atom, Leaf | _Half)]
        scale = [] if coefficient == Poly.of(1) else [self._scalar(coefficient)]
        if (
            len(atoms) == 1
            and isinstance(atoms[0], Leaf)
            and (parts := self._truncated(atoms[0].value, bits))
        ):
            sides = pad(shop, [self.factor(x, exact=True) for x in parts[:2]], margins)
            if parts.wrapping:
                sides = [self._total(self._reduced(sides, (), True, parts.wrapping), whole(WORD))]
            product = self._reduced(sides, summed, True, parts.shift)
            if not scale:
                return product
            factors, summed = [self._total(product, self.survey.ranges[atoms[0].value]), *scale], ()
        else:
            found = [it.factor if isinstance(it, _Half) else self.factor(it.value, exact) for it in atoms]
            factors = [*pad(shop, found, margins), *scale]
        return self._reduced(factors, summed, exact)

    def _loops(self, term: Term) -> tuple[tuple[Dim, ...], list[Poly]]:
        """The loops that a term is summed over, and its conditions on their turns."""
        boxed, dims = self.shop.boxed, [atom.dim for atom in term if isinstance(atom, Over)]
        margins = [atom.margin for atom in term if isinstance(atom, Holds)]
        margins += [dim.last - dim for dim in dims if not self.shop.is_boxed(dim)]
        return in_order(boxed(Poly.of(dim)).dims[0] for dim in dims), list(map(boxed, margins))

    def _reduced(
        self, factors: list[Factor], summed: tuple[Dim, ...], exact: bool, shift: int = 0
    ) -> Product:
        """Multiplies factors ahead, always those with the smallest product, until two are left."""
        if exact and not all(factor.range.fits(WORD) for factor in factors):
            raise Refusal(TOO_WIDE)
        if len(factors) <= 2:
            left, right = (factors + [self.shop.constant_factor(1)] * 2)[:2]
            if self.scratchpad.number_at(left.element) is not None:
                left, right = right, left
            return Product(left.element, right.element, summed, shift)
        if shift:
            raise Refusal("a truncated product counts only on some turns")
        ways: list[tuple[Sequence[int], tuple[Dim, ...]]] = [
            (it, ()) for it in combinations(range(len(factors)), 2)
        ]
        inner = [i for i, it in enumerate(factors) if not set(summed).isdisjoint(it.element.offset.dims)]
        ways += [(inner, summed)] if 0 < len(inner) <= 2 else []
        parts = []
        for chosen, over in ways:
            part = self._reduced([factors[i] for i in chosen], over, exact)
            span = reduce(multiply, (factors[i].range for i in chosen))
            if not exact or self._range_of_total(part, span).fits(WORD):
                parts.append((self.region.size(self.shop.free_dims([part])), part, span, chosen))
        if not parts:
            raise Refusal(TOO_WIDE)
        _, part, span, chosen = min(parts, key=lambda it: it[0])
        rest = [factor for i, factor in enumerate(factors) if i not in chosen]
        return self._reduced([self._total(part, span), *rest], () if part.summed else summed, exact)

    def _total(self, product: Product, each: Range) -> Factor:
        return Factor(self.shop.compute([product]), self._range_of_total(product, each))

    def _range_of_total(self, product: Product, each: Range) -> Range:
        return multiply(each, Range(1, self.region.size(product.summed)))

    def _scalar(self, poly: Poly) -> Factor:
        if poly.number is not None:
            return self.shop.constant_factor(poly.number)
        return Factor(self._put(poly, ()), self.region.range(poly))

    def _put(self, poly: Poly, dims: tuple[Dim, ...]) -> Element:
        array, index = self.shop.temporary("operand", self.region.size(dims)), self.region.dense(dims)
        self.shop.steps += provided(self.shop.whens, for_each(self.region, dims, [Put(array, index, poly)]))
        return Element(array, index)

    def _shifted(self, x: Value | None) -> tuple[Operand, int] | None:
        op = self.survey.source[x] if x and x not in self.results else None
        if not op or op.kind is not Kind.SHR or not self.region.holds(op) or self.survey.wraps(op):
            return None
        whole, places = op.args
        return (whole, places) if isinstance(places, int) and 0 <= places < SUM_BITS else None

    def _truncated(self, x: Value, bits: int) -> _Truncated | None:
        """If cells can make so many low bits of x out of two words."""
        if not (shifted := self._shifted(x)):
            return None
        (shifting, shift), op = shifted, self.survey.source[shifted[0]]
        multiplies = op.kind is Kind.MUL and self.region.holds(op)
        if multiplies and all(self.survey.ranges[it].fits(WORD) for it in op.args):
            (left, right), type = op.args, op.results[0].type
            if not self.survey.wraps(op) or shift + bits <= type.bits:
                return _Truncated(left, right, shift)
            if type.signed and 0 < (first := type.bits - WORD.bits) <= shift:
                return _Truncated(left, right, shift - first, first)
        return _Truncated(shifting, 1, shift) if self.survey.ranges[shifting].fits(WORD) else None

    def _stored(self, x: Value) -> tuple[Array, Poly, int] | None:
        """The array and index at which the tile has x, and how many of its bits are right."""
        if result := self.results.get(x):
            return (
                (result.array, result.index, result.bits)
                if not result.shift and result.bits >= WORD.bits
                else None
            )
        op = self.survey.source[x]
        if op.kind is Kind.LOAD and op.array in self.scratchpad.holdable and self.region.holds(op):
            assert op.array
            return (
                (op.array, self.algebra.index(op.args[0]), x.type.bits) if x.type == op.array.type else None
            )
        return None

    def _element(self, x: Value, array: Array, offset: Poly) -> Element:
        element, op = straighten(self.shop, array, offset), self.survey.source[x]
        if x not in self.results:
            self.loads[op] = None
        if not self.region.is_certain(op) or any(dim in self.shop.renaming for dim in offset.dims):
            self.shop.loose.add(array)
        return element

    def _halves(self, leaf: Leaf, bits: int) -> Poly | None:
        stored = self._stored(leaf.value)
        if not stored or self.scratchpad.width(stored[0]) == 1 or bits > stored[2]:
            return None
        array, offset = self.scratchpad.element(*stored[:2])
        assert array
        low = Factor(self._element(leaf.value, array, offset), Range(0, (1 << HALF) - 1))
        high = Factor(self._element(leaf.value, array, offset + 1), whole(WORD))
        return Poly.of(_Half(next(self.algebra.ranks), high)) * (1 << HALF) + _Half(
            next(self.algebra.ranks), low
        )

    def factor(self, x: Operand, exact: bool) -> Factor:
        if exact and not self.survey.ranges[x].fits(WORD):
            raise Refusal(TOO_WIDE)
        if isinstance(x, int):
            return self.shop.constant_factor(x)
        if x in self.known and self._suits(self.known[x].element.offset):
            return self.known[x]
        if (key := (x, self.shop.whens)) not in self.factors:
            self.factors[key] = Factor(self._word_for(x), self.survey.ranges[x])
        return self.factors[key]

    def _suits(self, offset: Poly) -> bool:
        """Whether what was laid out for other loops can be read as it is by these."""
        plain = (
            self.shop.is_boxed(it) and it not in self.shop.renaming for it in self.region.dims_in(offset)
        )
        return self.region.is_linear(offset) and all(plain)

    def _word_for(self, x: Value) -> Element:
        stored, why = self._stored(x), Refusal(self._obstacle(x))
        if stored and self.scratchpad.width(stored[0]) == 1:
            try:
                return self._element(x, *stored[:2])
            except Refusal as refusal:
                why = refusal
        elif stored or _alone(self.shop.sums.expand(x, WORD.bits)) is not x or self._shifted(x):
            whens = self.shop.whens
            with suppress(Refusal):
                return self.shop.compute(*self._parts_of(x))
            self.shop.whens = whens
        found = self.region.slice(x)
        if found is None or self.region.is_risky(found) or any(it in self.shop.renaming for it in found.dims):
            raise why
        if not all(map(self.shop.is_boxed, found.dims)):
            raise why
        return self._put(self.algebra.leaf(x), in_order(found.dims))

    def _obstacle(self, x: Value) -> str:
        op = self.survey.source[x]
        if op.kind is Kind.IF:
            return f"the condition on line {op.span.line} is no plain bound on the loops' counters"
        if op.kind is Kind.LOAD and op.array:
            return f"the scratchpad does not hold `{op.array.name}`"
        if op.blocks and op.span.offload and op.span.offload.side == "grid":
            return f"`@grid` keeps the loop on line {op.span.line} on cores"
        if op.blocks:
            return "what the loop carries from turn to turn is no plain sum, or wraps early"
        return "a factor depends on input, or on an earlier turn"

    def _parts_of(self, x: Value) -> tuple[list[Product], int]:
        if self._shifted(x) and not self._truncated(x, WORD.bits):
            whole, places = self._shifted(x) or (0, 0)
            bits = min(places + WORD.bits, SUM_BITS)
            return self.of_poly(self.shop.sums.expand(whole, bits), bits), places
        return self.of_value(x, WORD.bits)


def _alone(poly: Poly) -> Value | None:
    """The value, if the polynomial is nothing but its leaf."""
    atoms = poly.atoms
    return atoms[0].value if atoms and isinstance(atoms[0], Leaf) and poly == Poly.of(atoms[0]) else None
