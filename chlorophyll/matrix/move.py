"""One statement that the tile takes, with what it needs and what it is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from chlorophyll.ir import Array, Kind, Op, Value
from chlorophyll.matrix import prices
from chlorophyll.matrix.job import Job
from chlorophyll.matrix.region import Refusal, Region, Slice
from chlorophyll.matrix.seeds import Link, feeding
from chlorophyll.matrix.statements import Statement, own_result
from chlorophyll.matrix.steps import Result, Step, arrays_of, polys_of, walk
from chlorophyll.matrix.workshop import Factor
from chlorophyll.opt.intervals import Range

PASSES = 16  # assumed for the loops around a region, which share the cost of its setup


class Placed(NamedTuple):
    """Steps that belong next to a region's anchor."""

    region: Region
    steps: list[Step]


@dataclass(frozen=True, eq=False)
class Move:
    seed: Op  # where the sum starts
    link: Link  # what the tile computes or stores
    region: Region
    job: Job
    steps: list[Step]
    setup: list[Step]
    result: Result | None
    update: Placed | None  # what cores do in place of a store
    old: Op | None  # the load of the element that a store adds to
    reach: dict[Array, Range]
    known: dict[Value, Factor]  # what the setup leaves for later statements
    loads: list[Op]  # that are made ahead of the region
    inputs: frozenset[Value]
    on_cores: float  # ns for one pass through the region
    on_tile: float
    forced: bool = False
    stopped_by: str = ""  # why it is not lifted out of the next loop too

    @property
    def arrays(self) -> list[Array]:
        return arrays_of([*self.setup, *self.steps])

    @property
    def accesses(self) -> list[Op]:
        return [*self.loads, self.link] if isinstance(self.link, Op) and not self.update else self.loads

    @property
    def gain(self) -> float:
        """For each turn of the sum, so that moves out of different loops can be compared."""
        return (self.on_cores - self.on_tile) / prices.runs(self.region, self.seed)


def finish(statement: Statement, seed: Op, link: Link) -> Move:
    """The statement has written its steps."""
    shop, products, region, job = statement.shop, statement.products, statement.region, statement.job
    assert job
    needs = _needs(region, shop.steps)
    later = _needs(*statement.updating) if statement.updating else Slice()
    if statement.old and statement.old in _loads(needs):
        raise own_result(statement.old)
    if _loads(later):
        raise Refusal("the element that it adds to depends on an array")
    constant = {x: it for (x, _), it in products.factors.items() if it.element.array in shop.constant}
    return Move(
        seed,
        link,
        region,
        job,
        shop.steps,
        shop.setup,
        statement.result,
        Placed(*statement.updating) if statement.updating else None,
        statement.old,
        shop.reach(),
        {} if shop.renaming else constant,
        sorted({*products.loads, *_loads(needs)}, key=region.survey.position.__getitem__),
        needs.inputs | later.inputs,
        on_cores=sum(prices.of_op(op) * prices.runs(region, op) for op in feeding(region, link)),
        on_tile=_on_tile(statement, job) + sum(_repeating(region, op) for op in needs.ops),
    )


def slices_of(region: Region, steps: Sequence[Step]) -> Iterator[Slice | None]:
    return (region.slice(poly) for step, _ in walk(steps) for poly in polys_of(step))


def _needs(region: Region, steps: Sequence[Step]) -> Slice:
    return reduce(Slice.join, filter(None, slices_of(region, steps)), Slice())


def _loads(needs: Slice) -> set[Op]:
    return {inner for op in needs.ops for inner in op.walk() if inner.kind is Kind.LOAD}


def _on_tile(statement: Statement, job: Job) -> float:
    """With the transfers of its results to cores, and back."""
    region, shop = statement.region, statement.shop
    steps, setup = (prices.of_steps(it, shop.scratchpad.tile).ns for it in (shop.steps, shop.setup))
    total = steps + setup / (PASSES if region.survey.path[region.anchor] else 1)
    if not (statement.result or statement.updating):
        return total
    words = 3 * region.size(job.dims) if statement.updating else prices.runs(region, region.site)
    return total + prices.TRANSFER_NS + prices.WORD_NS * words * (1 + job.wide)


def _repeating(region: Region, op: Op) -> int:
    found = region.slice(op.results[0])
    return sum(map(prices.of_op, op.walk())) * region.size(tuple(found.dims if found else ()))
