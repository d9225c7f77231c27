"""Wraps elements to a narrow type in the tile, where that costs a tenth of what it costs on cores."""

from collections.abc import Sequence

from chlorophyll.ir import WORD, Kind, Op, Value
from chlorophyll.matrix.job import Job, Product
from chlorophyll.matrix.polynomial import Dim, Poly
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.steps import Element, Step
from chlorophyll.matrix.survey import Survey
from chlorophyll.matrix.workshop import Workshop


def wrap_steps(shop: Workshop, target: Element, dims: Sequence[Dim]) -> list[Step]:
    """A product moves the type's bits to the top of a word, and a shift brings them back with their sign."""
    assert target.array
    type, constant = target.array.type, shop.scratchpad.constant
    spare, middle = WORD.bits - type.bits, type.low + (1 << type.bits - 1)
    up, down = [Product(target, constant(1 << spare))], [Product(target, constant(1))]
    if middle:  # an unsigned number is a signed one plus half its range
        up.append(Product(constant(-middle), constant(1 << spare)))
        down.append(Product(constant(WORD.low), constant(-1)))
    jobs = Job(target, tuple(dims), tuple(up)), Job(target, tuple(dims), tuple(down), spare)
    return [step for job in jobs for step in shop.issuer.steps(job)]


def unwrapped(survey: Survey, store: Op) -> Value | None:
    """The word that is cut down to a narrow array's type for this store alone."""
    x = store.args[1]
    if not store.array or not 1 < store.array.type.bits < WORD.bits or isinstance(x, int):
        return None
    op = survey.source[x]
    if (
        op.kind is Kind.COPY
        and x.type == store.array.type
        and survey.wraps(op)
        and survey.readers[x] == [store]
    ):
        return op.args[0] if isinstance(op.args[0], Value) else None
    return None


def is_one_to_one(region: Region, index: Poly, dims: Sequence[Dim]) -> bool:
    """Whether each stride steps over all that the smaller ones reach."""
    if len(dims) == 2:  # rows whose length is known only at run time
        for rows, columns in (dims, dims[::-1]):
            if index.stride(columns) == Poly.of(1) and index.stride(rows) == columns.last + 1:
                return True
    span = 0
    for stride, turns in sorted((abs(index.stride(dim).number or 0), region.most(dim)) for dim in dims):
        if stride <= span:
            return False
        span += stride * (turns - 1)
    return True
