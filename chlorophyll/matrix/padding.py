"""Makes conditions on the turn into zeros in an operand.

A term that counts only while `0 <= y + dy < height` reads a copy of its image with zeros all round. One that
counts only while `j <= i` is multiplied by a row of zeros and ones, read at `i - j`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.region import Refusal, length
from chlorophyll.matrix.steps import Element
from chlorophyll.matrix.workshop import Factor, Workshop
from chlorophyll.opt.intervals import Range, exactly


class _Band(NamedTuple):
    """The term counts while a sum of multiples of turns lies within `valid`."""

    line: Poly
    whole: Range
    valid: Range

    def stride_in(self, offset: Poly) -> int | None:
        """How far the offset moves with the line, if it depends on the line's loops in no other way."""
        dim = self.line.dims[0]
        stride = (offset.stride(dim).number or 0) // self.line.stride(dim).constant
        return stride if set(self.line.dims).isdisjoint((offset - self.line * stride).dims) else None


def pad(shop: Workshop, factors: Sequence[Factor], margins: Sequence[Poly]) -> list[Factor]:
    """Factors whose product is that of these wherever no margin is negative, and zero elsewhere."""
    bands = _bands(shop, margins)
    if any(band.valid.empty for band in bands):
        return [shop.constant_factor(0)]
    padded = []
    for factor in factors:
        own = [band for band in bands if band.stride_in(factor.element.offset)]
        bands = [band for band in bands if band not in own]
        padded.append(_padded(shop, factor, own) if own else factor)
    return [*padded, _padded(shop, shop.constant_factor(1), bands)] if bands else padded


def _bands(shop: Workshop, margins: Sequence[Poly]) -> list[_Band]:
    span, bands = shop.region.range, dict[Poly, _Band]()
    margins = list(dict.fromkeys(margins))
    for margin in margins:
        if span(margin).low >= 0 or any(it != margin and span(margin - it).low >= 0 for it in margins):
            continue  # it always holds, or another implies it
        if not margin.dims:
            return [_Band(margin, Range(0, 0), Range(1, 0))]
        rising = margin.stride(margin.dims[0]).constant > 0
        line = (margin - margin.constant) * (1 if rising else -1)
        _, whole, valid = bands.get(line) or _Band(line, span(line), span(line))
        allowed = Range(-margin.constant, whole.high) if rising else Range(whole.low, margin.constant)
        bands[line] = _Band(line, whole, valid.meet(allowed))
    dims = [dim for line in bands for dim in line.dims]
    if len(set(dims)) < len(dims):
        raise Refusal("several conditions depend on one loop")
    return list(bands.values())


def _padded(shop: Workshop, factor: Factor, bands: Sequence[_Band]) -> Factor:
    region, (array, source) = shop.region, factor.element
    rest = region.dims_in(source.without(dim for band in bands for dim in band.line.dims))
    size, dims = region.size(rest), list(rest)
    written = read = region.dense(rest)
    for band in bands:
        width, dim = length(band.whole), region.algebra.new_dim(length(band.valid))
        place = Poly.of(dim) + band.valid.low
        source += (place - band.line) * (band.stride_in(factor.element.offset) or 0)
        written, read = written * width + place - band.whole.low, read * width + band.line - band.whole.low
        size, dims = size * width, [*dims, dim]
    padded = shop.temporary("padded", size, zeroed=True)
    shop.loose.add(array)
    shop.copy(Element(padded, written), dims, Element(array, source))
    return Factor(Element(padded, read), factor.range.join(exactly(0)))
