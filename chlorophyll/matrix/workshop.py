"""Collects the steps of one statement: intermediate arrays, and the jobs that fill them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chlorophyll.ir import Array
from chlorophyll.matrix.job import Issuer, Job, Product
from chlorophyll.matrix.polynomial import Atom, Capped, Dim, Poly, When, in_order
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.scratchpad import Scratchpad
from chlorophyll.matrix.steps import Each, Element, Order, Step, polys_of, provided, walk
from chlorophyll.matrix.sums import Sums
from chlorophyll.opt.intervals import Range, add, exactly, multiply
from chlorophyll.source import Offload


class Factor(NamedTuple):
    """The word equals the number in its low 18 bits, and so altogether if the range fits a word."""

    element: Element
    range: Range


class Workshop:
    def __init__(self, sums: Sums, scratchpad: Scratchpad, wishes: Offload, constant: set[Array]) -> None:
        self.sums, self.scratchpad = sums, scratchpad
        self.region: Region = sums.region
        self.issuer = Issuer(self.region, scratchpad, wishes)
        self.steps: list[Step] = []  # for each pass through the region
        self.setup: list[Step] = []  # once, when the program starts
        self.constant = set(constant)  # intermediate arrays that `setup` fills
        self.whens: tuple[When, ...] = ()  # under which the present term counts
        self.renaming: dict[Atom, Poly] = {}
        self.loose: set[Array | None] = set()  # read beyond what the program reads, to no effect

    def constant_factor(self, number: int) -> Factor:
        return Factor(self.scratchpad.constant(number), exactly(number))

    def is_boxed(self, dim: Dim) -> bool:
        """Whether the loop has a count that can be known ahead of the region."""
        if dim.loop is None or dim.last.number is not None:
            return True
        return self.region.is_fixed(dim.last) and self.region.is_certain(dim.loop)

    def boxed(self, poly: Poly) -> Poly:
        """Each triangular loop gives way to one that always makes the most turns."""
        for dim in self.region.dims_in(poly):
            if dim not in self.renaming and not self.is_boxed(dim):
                if not self.sums.is_plain_line(dim.last):
                    raise Refusal("the count of an inner loop changes from turn to turn")
                self.renaming[dim] = Poly.of(self.region.algebra.new_dim(self.region.most(dim)))
        return poly.replacing(self.renaming)

    def free_dims(self, products: Iterable[Product]) -> tuple[Dim, ...]:
        sides = ((it, side.offset) for it in products for side in (it.left, it.right))
        return in_order(
            dim for it, side in sides for dim in self.region.dims_in(side) if dim not in it.summed
        )

    def temporary(self, name: str, size: int, zeroed: bool = False) -> Array:
        self.scratchpad.check_room(size)
        return self.scratchpad.temporary(name, size, zeroed=zeroed)

    def compute(self, products: Sequence[Product], shift: int = 0, wide: bool = False) -> Element:
        """An intermediate array with the sum of these products."""
        dims, words = self.free_dims(products), 1 + wide
        target = Element(
            self.temporary("part", self.region.size(dims) * words), self.region.dense(dims) * words
        )
        self.prepare(Job(target, dims, tuple(products), shift, wide))
        return target

    def copy(self, target: Element, dims: Sequence[Dim], source: Element) -> None:
        self.prepare(Job(target, tuple(dims), (Product(source, self.scratchpad.constant(1)),)))

    def prepare(self, job: Job) -> None:
        """What depends on constants alone is done once, at the start."""
        steps, target = self.issuer.steps(job), job.target.array
        assert target
        sources = [side.array for it in job.products for side in (it.left, it.right) if side.array]
        if all(map(self._never_changes, sources)) and _stands_alone(steps):
            self.setup += steps
            self.constant.add(target)
        else:
            self.steps += provided(self.whens, steps)
            self.constant.discard(target)

    def _never_changes(self, array: Array) -> bool:
        survey = self.region.survey
        own = array in survey.accesses and not survey.is_written(array)
        return own or array in self.constant or self.scratchpad.is_table(array)

    def reach(self) -> dict[Array, Range]:
        """The words that commands may touch, for each array that they can overstep."""
        found: dict[Array, Range] = {}
        for step, _ in walk([*self.setup, *self.steps]):
            for place, base in enumerate(step.bases if isinstance(step, Order) else ()):
                if (
                    isinstance(step, Order)
                    and base.array
                    and (base.array in self.loose or self.region.may_stop)
                ):
                    span = self.region.range(base.offset)
                    for loop, turns in zip(step.loops, step.turns, strict=True):
                        span = add(
                            span, multiply(self.region.range(loop.strides[place]), Range(0, turns - 1))
                        )
                    found[base.array] = found.get(base.array, span).join(span)
        return found


def _stands_alone(steps: Sequence[Step]) -> bool:
    """Whether the steps need no value but the turns of their own loops."""
    found = [step for step, _ in walk(steps)]
    own = {step.dim for step in found if isinstance(step, Each)}
    atoms = (atom for step in found for poly in polys_of(step) for atom in poly.atoms)
    return all(own.issuperset(it.word.atoms if isinstance(it, Capped) else [it]) for it in atoms)
