"""Reads a table at a subscript that is no straight line, such as a Fourier transform's `(k * n) % size`."""

from chlorophyll.ir import Array, Kind, Op, Value
from chlorophyll.matrix.algebra import EXACTLY
from chlorophyll.matrix.job import Product
from chlorophyll.matrix.polynomial import Dim, Leaf, Poly
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.steps import Element
from chlorophyll.matrix.workshop import Workshop
from chlorophyll.opt.algebra import power_of_two

MIRRORED = 12  # the shortest period at which that saves commands


def straighten(shop: Workshop, array: Array, index: Poly) -> Element:
    """An element with a fixed stride for each loop, that holds the same as this one."""
    region = shop.region
    moving = [it for it in index.atoms if isinstance(it, Leaf) and not region.is_fixed(it.value)]
    if len(moving) > 1:
        raise _not_affine(array)
    element = _periodic(shop, array, index, moving[0]) if moving else Element(array, shop.boxed(index))
    if region.is_linear(element.offset):
        return element
    return shop.compute([Product(element, shop.scratchpad.constant(1))])


def _not_affine(array: Array) -> Refusal:
    return Refusal(f"a subscript of `{array.name}` does not move by a fixed step")


def _periodic(shop: Workshop, array: Array, index: Poly, leaf: Leaf) -> Element:
    region, stride, start = shop.region, index.stride(leaf).number, index.without([leaf])
    found = _remainder(region, leaf.value)
    if not found or not stride or region.dims_in(start) or not region.has_fixed_leaves(found[0]):
        raise _not_affine(array)
    place, entry = shop.boxed(found[0]), region.algebra.new_dim(found[1])
    shop.loose.add(array)
    table = Element(array, start + Poly.of(entry) * stride)
    return _mirrored(shop, table, entry, place) or _repeated(shop, table, entry, place)


def _repeated(shop: Workshop, table: Element, entry: Dim, place: Poly) -> Element:
    """The table written out several times in a row needs no remainder."""
    region, period = shop.region, entry.most
    place -= region.range(place).low // period * period
    laps = region.algebra.new_dim(region.range(place).high // period + 1)
    shop.scratchpad.check_room(size := laps.most * period)
    # A subscript that is not straight even now is gathered at once, and the next table can take this place.
    constant = table.array and not region.survey.is_written(table.array) and table.offset.atoms == (entry,)
    counted = tuple(dim for dim in region.dims_in(place) if dim.last.number is not None)
    shared = constant and not region.is_linear(place) and counted == place.atoms
    repeated = shop.scratchpad.shared(size) if shared else shop.temporary("repeated", size)
    shop.copy(Element(repeated, region.dense((laps, entry))), (laps, entry), table)
    return Element(repeated, place)


def _mirrored(shop: Workshop, table: Element, entry: Dim, place: Poly) -> Element | None:
    """Each row of the matrix at `k * n` costs a command, but row `period - k` is row `k` read backwards."""
    region, period, dims = shop.region, entry.most, shop.region.dims_in(place)
    if (
        len(dims) != 2
        or set(place.terms) - {()} != {dims}
        or any(it.last.number != period - 1 for it in dims)
    ):
        return None
    if period < MIRRORED:
        return None
    new_dim, half, pitch = region.algebra.new_dim, period // 2, period + 1
    matrix, (k, n) = shop.temporary("matrix", period * pitch), dims
    row, column, rest = new_dim(half + 1), new_dim(pitch), new_dim(period - half - 1)
    first = _repeated(shop, table, entry, place.replacing({k: Poly.of(row), n: Poly.of(column)}))
    shop.copy(Element(matrix, Poly.of(row) * pitch + column), (row, column), first)
    mirror = Element(matrix, (Poly.of(rest.most) - rest) * pitch + period - column)
    shop.copy(Element(matrix, (Poly.of(rest) + half + 1) * pitch + column), (rest, column), mirror)
    return Element(matrix, Poly.of(k) * pitch + n)


def _remainder(region: Region, x: Value) -> tuple[Poly, int] | None:
    """A polynomial and a period, if x is the one modulo the other."""
    survey, algebra = region.survey, region.algebra
    op = survey.source[x]
    if op.kind is Kind.REPEAT and x in op.blocks[0].params:
        return _phase(region, op, op.blocks[0].params.index(x))
    match op.kind, op.args:
        case Kind.REM, (whole, int(period)) if period > 0 and survey.ranges.at(op, whole).low >= 0:
            return algebra.index(whole, EXACTLY), period
        case Kind.AND, (whole, int(mask)) if (bits := power_of_two(mask + 1)) and mask <= x.type.high:
            return algebra.index(whole, bits + 1), mask + 1
    return None


def _phase(region: Region, loop: Op, place: int) -> tuple[Poly, int] | None:
    """`p = (p + step) % size` on each turn."""
    body, start, algebra = loop.blocks[0], loop.args[place + 1], region.algebra
    following = body.yields[place]
    if isinstance(following, int) or region.survey.source[following].kind is Kind.REPEAT:
        return None
    whole, period = _remainder(region, following) or (Poly(), 0)
    step, (low, high, _) = whole - algebra.leaf(body.params[place]), region.survey.ranges[start]
    if not 0 <= low <= high < period or not Region(algebra, loop, loop).is_fixed(step):
        return None
    return algebra.index(start, EXACTLY) + step * algebra.dim(loop), period
