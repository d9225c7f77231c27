"""The ways in which the tile can take over one statement, for all the turns of some loops around it."""

from chlorophyll.ir import WORD, Kind, Op, Value
from chlorophyll.matrix.conflicts import may_meet_apart
from chlorophyll.matrix.job import Job, Product
from chlorophyll.matrix.narrowing import is_one_to_one, wrap_steps
from chlorophyll.matrix.polynomial import Atom, Dim, Leaf, Poly, When, in_order
from chlorophyll.matrix.products import Products
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.scratchpad import HALF
from chlorophyll.matrix.steps import Result, Step, Update, for_each, provided
from chlorophyll.matrix.windows import Window


class Statement:
    """Each method appends the steps of one way to the workshop, or raises Refusal."""

    def __init__(self, products: Products) -> None:
        self.products, self.shop, self.region = products, products.shop, products.region
        self.sums, self.scratchpad = self.shop.sums, self.shop.scratchpad
        self.job: Job | None = None
        self.twins: dict[Atom, Poly] = {}  # loops made up for the result, and the turns that they stand for
        self.result: Result | None = None
        self.updating: tuple[Region, list[Step]] | None = None
        self.old: Op | None = None  # the load of the element that an accumulating store adds to

    def value(self, x: Value, window: Window) -> None:
        """The tile computes a value for every turn, also those that a branch skips."""
        poly = self.sums.expand(x, window.bits)
        if (running := self._running(poly, window.bits)) or window.shift or window.bits > WORD.bits:
            self.result = self._result(x, window, self.products.of_poly(running or poly, window.bits))
        else:
            self.result = self._result(x, window, *self.products.of_value(x, window.bits))

    def _running(self, poly: Poly, bits: int) -> Poly | None:
        """A sum so far is a sum over all the turns, of those that are not later than this one."""
        for dim in self.region.dims:
            assert dim.loop
            body = dim.loop.blocks[0]
            for param, start, following in zip(body.params, dim.loop.args[1:], body.yields, strict=True):
                before, after = self.region.algebra.leaf(param), self.sums.expand(following, bits)
                if after.stride(before.atoms[0]) == Poly.of(1) and poly == after and dim.last.number:
                    now = self.region.algebra.new_dim(dim.most)
                    self.twins[now] = Poly.of(dim)
                    earlier = self.sums.holds(Poly.of(now) - dim)
                    return self.sums.expand(start, bits) + (after - before) * self.sums.over(dim) * earlier
        return None

    def _result(self, x: Value, window: Window, products: list[Product], shift: int = 0) -> Result:
        dims, wide = self.shop.free_dims(products), window.bits - window.shift > WORD.bits
        self.scratchpad.check_room(self.region.size(dims) * (1 + wide))
        array = self.scratchpad.temporary(
            x.name or "result", self.region.size(dims), x.type if wide else WORD
        )
        index = self.region.dense(dims)
        self._finish(
            Job(self.scratchpad.element(array, index), dims, tuple(products), window.shift + shift, wide)
        )
        originals = {twin.atoms[0]: Poly.of(dim) for dim, twin in self.shop.renaming.items()}
        return Result(array, index.replacing(originals | self.twins), *window)

    def _finish(self, job: Job, wraps: bool = False) -> None:
        self.job, shop = job, self.shop
        shop.steps += shop.issuer.steps(job) + (wrap_steps(shop, job.target, job.dims) if wraps else [])
        shop.steps = provided(self._guards(self.region), shop.steps)

    def _guards(self, region: Region) -> list[When]:
        branches = (frame for frame in region.frames if frame.op.kind is Kind.IF)
        return [region.when(frame) for frame in branches if region.is_fixed(frame.op.args[0])]

    def store(self, store: Op) -> None:
        """The tile writes the array itself."""
        region, array, x = self.region, store.array, store.args[1]
        if array is None or array not in self.scratchpad.holdable:
            raise Refusal(f"the scratchpad cannot hold `{array and array.name}`")
        index, wide = region.algebra.index(store.args[0]), self.scratchpad.width(array) == 2
        if not region.is_linear(index):
            raise Refusal(f"a subscript of `{array.name}` does not move by a fixed step")
        bits = array.type.bits if wide else WORD.bits
        fits = region.survey.ranges.at(store, x).fits(array.type)
        wraps = array.type.bits < bits and (
            not fits or self.sums.expand(x, bits) != self.sums.expand(x, array.type.bits)
        )
        bits = array.type.bits if wraps else bits
        poly, dims, shift = self.sums.expand(x, bits), region.dims, 0
        if (old := self._old_value(store, poly)) and (found := self._accumulated(store, poly - old, index)):
            added, dims = found
            products = self.products.of_poly(added, bits)
            if self.old in self.products.loads:
                raise own_result(store)
            products += self.products.of_poly(old, bits)
        elif not region.is_certain(store):
            raise Refusal(f"only some turns store to `{array.name}`")
        else:
            self.old = None
            products, shift = self.products.of_value(x, bits)
        target = self.scratchpad.element(array, self.shop.boxed(index))
        if wraps and not (array.type.bits > 1 and is_one_to_one(region, target.offset, dims)):
            raise Refusal(f"what is stored in `{array.name}` must first wrap to {array.type.bits} bits")
        self._finish(Job(target, dims, tuple(products), shift, wide), wraps)

    def _old_value(self, store: Op, poly: Poly) -> Poly | None:
        survey, index = self.region.survey, self.region.algebra.index
        own = index(store.args[0])
        for leaf in (it for it in poly.atoms if isinstance(it, Leaf) and poly.stride(it) == Poly.of(1)):
            load = survey.source[leaf.value]
            beside = load.array is store.array and survey.path[load] == survey.path[store]
            if load.kind is Kind.LOAD and beside and self.region.holds(load) and index(load.args[0]) == own:
                self.old = load
                return Poly.of(leaf)
        return None

    def _accumulated(self, store: Op, added: Poly, index: Poly) -> tuple[Poly, tuple[Dim, ...]] | None:
        """All that the region adds to one element, and the loops over the elements. None for one addition."""
        region, shop = self.region, self.shop
        dims = [dim for dim in region.dims if dim in index.dims]
        summed = [dim for dim in region.dims if dim not in dims]
        apart = is_one_to_one(region, index, dims) or not may_meet_apart(region, store, store, dims)
        if apart and not summed and region.is_certain(store):
            return None
        added *= self._conditions(added)
        for dim in dims:
            added *= 1 if shop.is_boxed(dim) else self.sums.holds(dim.last - dim)
        if not region.is_certain(store):
            shop.loose.add(store.array)
        while not apart and (pair := _overlapping(region, index, dims)):
            added *= self._gather(*pair)
            summed.append(pair[0])
            dims = [dim for dim in dims if dim not in pair[:2]]
        dims = list(region.dims_in(shop.boxed(index)))
        if not (apart and region.is_certain(store)) and not is_one_to_one(region, shop.boxed(index), dims):
            raise Refusal(f"different turns add to the same element of `{store.array and store.array.name}`")
        for dim in summed:
            added *= self.sums.over(dim)
        return added, tuple(dims)

    def _conditions(self, added: Poly) -> Poly:
        """Of the branches around the statement that some turns take and others do not."""
        total = Poly.of(1)
        for frame in self.region.frames:
            if frame.op.kind is Kind.IF and not self.region.is_fixed(frame.op.args[0]):
                if (condition := self.sums.condition(frame, added)) is None:
                    raise Refusal("the data decide which turns count")
                total *= condition
        return total

    def _gather(self, outer: Dim, inner: Dim, ratio: int) -> Poly:
        """`c[i + j] += ...` becomes a loop over `u = i + j`, and a sum over each `i` with `j` in range."""
        line = Poly.of(outer) * ratio + inner
        low, high, _ = self.region.range(line)
        self.shop.renaming[inner] = Poly.of(self.region.algebra.new_dim(high - low + 1)) + low - line + inner
        return Poly.of(self.sums.holds(Poly.of(inner))) * self.sums.holds(inner.last - inner)

    def update(self, store: Op, nest: Region) -> None:
        """The tile computes all that the nest adds to each element, and cores add that once."""
        array, x = store.array, store.args[1]
        assert array
        window, index = Window(0, array.type.bits), self.region.algebra.index(store.args[0])
        poly = self.sums.expand(x, window.bits)
        old, summed = self._old_value(store, poly), [dim for dim in nest.dims if dim not in index.dims]
        if not (old and summed and isinstance(x, Value) and nest.is_linear(index) and nest.is_certain(store)):
            raise Refusal  # no sum over a loop, which is no reason to give
        if window.bits > 2 * HALF or not self.region.is_certain(store):
            raise Refusal("only some turns add to the sum")
        added = poly - old
        for dim in summed:
            added *= self.sums.over(dim)
        result = self._result(
            Value(array.type, array.name), window, self.products.of_poly(added, window.bits)
        )
        dims = in_order(dim for dim in nest.dims if dim not in summed)
        self.updating = (
            nest,
            provided(self._guards(nest), for_each(nest, dims, [Update(array, index, result)])),
        )


def own_result(access: Op) -> Refusal:
    return Refusal(f"it reads elements of `{access.array and access.array.name}` that it also writes")


def _overlapping(region: Region, index: Poly, dims: list[Dim]) -> tuple[Dim, Dim, int] | None:
    """Two loops, and how many turns of the second make a turn of the first, if that is less than it has."""
    strides = {dim: index.stride(dim).number or 0 for dim in dims if dim.last.number is not None}
    pairs = [
        (outer, inner, strides[outer] // strides[inner])
        for outer in strides
        for inner in strides
        if outer is not inner and strides[outer] and strides[inner] and strides[outer] % strides[inner] == 0
    ]
    found = [pair for pair in pairs if abs(pair[2]) < pair[1].most]
    return min(found, key=lambda pair: (abs(pair[2]), pair[0].most), default=None)
