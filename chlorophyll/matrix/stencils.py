"""Joins the terms of a stencil, such as `a[i - 1] + 2 * a[i] + a[i + 1]`, into one product with a kernel."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import gcd

from chlorophyll.matrix.job import Product
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.steps import Element
from chlorophyll.matrix.workshop import Workshop

SPARSEST = 3  # entries of a kernel for each that is not zero

Axis = tuple[int, int, int]  # the first offset, the step and the number of steps


def join_stencils(shop: Workshop, products: Sequence[Product]) -> list[Product]:
    groups: defaultdict[Product, dict[int, Product]] = defaultdict(dict)  # by offset
    joined = []
    for product in products:
        array, offset = product.left
        shape = replace(product, left=Element(array, offset - offset.constant), right=Element(None, Poly()))
        if shop.scratchpad.number_at(product.right) is None or offset.constant in groups[shape]:
            joined.append(product)
        else:
            groups[shape][offset.constant] = product
    for shape, group in groups.items():
        joined += _joined(shop, shape, group) if len(group) > 1 else group.values()
    return joined


def _joined(shop: Workshop, shape: Product, group: dict[int, Product]) -> list[Product]:
    rows, columns = min(_grids(sorted(group)), key=lambda grid: grid[0][2] * grid[1][2])
    if rows[2] * columns[2] > SPARSEST * len(group):
        return list(group.values())
    offsets = [row + column for row in _offsets(rows) for column in _offsets(columns)]
    weights = tuple(shop.scratchpad.number_at(group[at].right) or 0 if at in group else 0 for at in offsets)
    row, column = (shop.region.algebra.new_dim(axis[2]) for axis in (rows, columns))
    offset = shape.left.offset + offsets[0] + Poly.of(row) * rows[1] + Poly.of(column) * columns[1]
    if len(offsets) > len(group):
        shop.loose.add(shape.left.array)
    kernel = Element(shop.scratchpad.table(weights), shop.region.dense((row, column)))
    left = Element(shape.left.array, offset)
    return [replace(shape, left=left, right=kernel, summed=(*shape.summed, row, column))]


def _grids(offsets: list[int]) -> Iterator[tuple[Axis, Axis]]:
    """Each way to see the offsets as rows and columns, in which no two places have one offset."""
    yield (0, 0, 1), _axis(offsets)
    for pitch in (offset - offsets[0] for offset in offsets[1:]):
        starts = [(offset - offsets[0] + pitch // 2) // pitch * pitch for offset in offsets]
        yield _axis(starts), _axis([offset - start for offset, start in zip(offsets, starts, strict=True)])


def _axis(offsets: list[int]) -> Axis:
    first = min(offsets)
    step = gcd(*(offset - first for offset in offsets)) or 1
    return first, step, (max(offsets) - first) // step + 1


def _offsets(axis: Axis) -> range:
    first, step, count = axis
    return range(first, first + max(step, 1) * count, max(step, 1))
