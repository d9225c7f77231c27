"""Writes a value as a sum of products, looking through the loops and branches of a region."""

from collections.abc import Container

from chlorophyll.ir import Kind, Op, Operand, Test, Value
from chlorophyll.matrix.polynomial import Dim, Holds, Over, Poly
from chlorophyll.matrix.region import Region
from chlorophyll.opt.structure import Frame


class Sums:
    """Values from before the region stay leaves, as do the `settled` ones that the tile already computes."""

    def __init__(self, region: Region, settled: Container[Value]) -> None:
        self.region, self.algebra, self.settled = region, region.algebra, settled
        self._known: dict[tuple[Value, int], Poly] = {}
        self._overs: dict[Dim, Over] = {}
        self._holds: dict[Poly, Holds] = {}

    def expand(self, x: Operand, bits: int) -> Poly:
        """A polynomial that equals x modulo 2 ** bits."""
        if isinstance(x, int):
            return Poly.of(x).wrapped(bits)
        if (x, bits) not in self._known:
            op, found = self.region.survey.source[x], None
            if self.region.holds(op) and x in op.results and x not in self.settled:
                found = self._result(op, op.results.index(x), bits)
            self._known[x, bits] = self.algebra.leaf(x) if found is None else found
        return self._known[x, bits]

    def over(self, dim: Dim) -> Over:
        if dim not in self._overs:
            self._overs[dim] = Over(next(self.algebra.ranks), dim)
        return self._overs[dim]

    def holds(self, margin: Poly) -> Holds:
        if margin not in self._holds:
            self._holds[margin] = Holds(next(self.algebra.ranks), margin)
        return self._holds[margin]

    def condition(self, frame: Frame, guarded: Poly) -> Poly | None:
        """1 in an arm of a branch and 0 outside it, if the turn alone decides."""
        if self.region.is_fixed(frame.op.args[0]):
            return Poly.of(self.region.when(frame))
        x = frame.op.args[0]
        if (
            frame.test is Test.NONZERO
            and isinstance(x, Value)
            and not guarded.without(self.algebra.leaf(x).atoms)
        ):
            return Poly.of(1)  # the branch only skips products with zero
        margins = self.algebra.margins(frame.test, frame.op.args[0])
        if margins is None or not all(map(self.is_plain_line, margins)):
            return None
        return Poly([(tuple(dict.fromkeys(map(self.holds, margins))), 1)]) * 1

    def is_plain_line(self, poly: Poly) -> bool:
        """Whether it is a constant plus constant multiples of the region's turns."""
        return all(len(term) <= 1 and all(map(self.region.varies, term)) for term in poly.terms)

    def _result(self, op: Op, place: int, bits: int) -> Poly | None:
        if op.kind is Kind.REPEAT:
            return self._total(op, place, bits)
        if op.kind is Kind.IF:
            return self._choice(op, place, bits)
        return self.algebra.ring(op, bits, lambda arg: self.expand(arg, bits))

    def _total(self, loop: Op, place: int, bits: int) -> Poly | None:
        if loop.span.offload and loop.span.offload.side == "grid":
            return None
        body = loop.blocks[0]
        before = self.algebra.leaf(body.params[place])
        added = self.expand(body.yields[place], bits) - before
        if before.atoms[0] in added.atoms:
            return None
        return self.expand(loop.args[place + 1], bits) + added * self.over(self.algebra.dim(loop))

    def _choice(self, branch: Op, place: int, bits: int) -> Poly | None:
        arms = [self.expand(block.yields[place], bits) for block in branch.blocks]
        total = shared = arms[0].keeping(lambda term: arms[0].terms[term] == arms[1].terms.get(term))
        for arm, poly in enumerate(arms):
            if poly != shared:
                if (condition := self.condition(Frame(branch, arm), poly - shared)) is None:
                    return None
                total += (poly - shared) * condition
        return total
