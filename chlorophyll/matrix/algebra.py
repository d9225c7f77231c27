"""Writes values as polynomials.

Sums and products wrap, but they are still exact modulo 2 ** bits for any width up to their type's. So every
question names a width, and an op is looked through only if its type is that wide or it cannot wrap.
That one rule refuses each rewrite that would change a wrapped or truncated value.
"""

from collections.abc import Callable
from itertools import count

from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Op, Operand, Test, Value
from chlorophyll.matrix.polynomial import Atom, Dim, Leaf, Over, Poly
from chlorophyll.matrix.survey import Survey

EXACTLY = 64  # bits; no value is that wide
MOST_TERMS, MOST_FACTORS = 130, 4
RING = (Kind.COPY, Kind.BOUND, Kind.NOT, Kind.ADD, Kind.SUB, Kind.MUL, Kind.SHL, Kind.OR)
_SHOWN = {Test.NONNEGATIVE: (1, 0), Test.NEGATIVE: (-1, -1)}  # x passes if sign * x + offset >= 0


class Algebra:
    """The atoms of one program, and its subscripts, counts and conditions in terms of loop turns."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.ranks = survey, count()
        self._leaves: dict[Value, Leaf] = {}
        self._extremes: dict[Leaf, tuple[int, Poly, Poly] | None] = {}
        self._dims: dict[Op, Dim] = {}
        self._known: dict[tuple[Value, int, bool], Poly] = {}

    def leaf(self, value: Value) -> Poly:
        if value not in self._leaves:
            self._leaves[value] = Leaf(next(self.ranks), value)
        return Poly.of(self._leaves[value])

    def dim(self, loop: Op) -> Dim:
        if loop not in self._dims:
            for frame in self.survey.path[loop]:  # outer loops get lower ranks
                if frame.op.kind is Kind.REPEAT:
                    self.dim(frame.op)
            last = loop.args[0]
            poly, most = self.index(last), self.survey.ranges.at(loop, last).wrap(UNSIGNED_WORD).high + 1
            if poly.number is not None:
                most = UNSIGNED_WORD.wrap(poly.number) + 1
                poly = Poly.of(most - 1)
            self._dims[loop] = Dim(next(self.ranks), poly, most, loop)
        return self._dims[loop]

    def new_dim(self, turns: int) -> Dim:
        return Dim(next(self.ranks), Poly.of(turns - 1), turns)

    def ring(self, op: Op, bits: int, poly_of: Callable[[Operand], Poly]) -> Poly | None:
        """The op's result, if it is a sum or a product of its arguments in so many bits."""
        if op.kind not in RING or (op.results[0].type.bits < bits and self.survey.wraps(op)):
            return None
        ranges = self.survey.ranges
        match op.kind, op.args:
            case Kind.COPY | Kind.BOUND, (x, *_):
                found = poly_of(x)
            case Kind.NOT, (x,):
                found = poly_of(x) * -1 - 1
            case Kind.ADD | Kind.SUB, (x, y):
                found = poly_of(x) + poly_of(y) * (1 if op.kind is Kind.ADD else -1)
            case Kind.OR, (x, y) if not ranges.at(op, x).bits & ranges.at(op, y).bits:
                found = poly_of(x) + poly_of(y)
            case Kind.SHL, (x, int(places)) if 0 <= places < EXACTLY:
                found = poly_of(x) * (1 << places)
            case Kind.MUL, (x, y):
                found = _product(poly_of(x), poly_of(y), self._alone(x), self._alone(y))
            case _:
                return None
        found = found.wrapped(bits)
        return found if len(found.terms) <= MOST_TERMS else None

    def _alone(self, x: Operand) -> Poly:
        return Poly.of(x) if isinstance(x, int) else self.leaf(x)

    def index(self, x: Operand, bits: int = WORD.bits, counting: bool = True) -> Poly:
        """With `counting`, each loop counter is given by its loop's turn; otherwise it stays a leaf."""
        if isinstance(x, int):
            return Poly.of(x)
        if (x, bits, counting) not in self._known:
            op = self.survey.source[x]
            if op.kind is Kind.REPEAT:
                found = self._counter(op, x, bits, counting)
            else:
                found = self.ring(op, bits, lambda arg: self.index(arg, bits, counting))
            self._known[x, bits, counting] = self.leaf(x) if found is None else found
        return self._known[x, bits, counting]

    def _counter(self, loop: Op, x: Value, bits: int, counting: bool) -> Poly | None:
        """A carried value that moves by the same step on every turn, inside its loop or after it."""
        body, after = loop.blocks[0], x in loop.results
        if not (counting or after):
            return None
        place = (loop.results if after else body.params).index(x)
        step = self.index(body.yields[place], bits, counting=False) - self.leaf(body.params[place])
        first, end = self.survey.position[loop], self.survey.end[loop]
        leaves = [atom for atom in step.atoms if isinstance(atom, Leaf)]
        if any(first <= self.survey.position[self.survey.source[it.value]] < end for it in leaves):
            return None
        step = step.replacing({it: self.index(it.value, bits, counting) for it in leaves})
        start = self.index(loop.args[place + 1], bits, counting)
        if not after:
            return start + step * self.dim(loop)
        if bits > WORD.bits and self.survey.ranges.at(loop, loop.args[0]).low < 0:
            return None  # the count is an unsigned word
        return start + step * (self.index(loop.args[0], bits, counting) + 1)

    def margins(self, test: Test, x: Operand) -> list[Poly] | None:
        """Polynomials that are all zero or more just when x passes the test."""
        if isinstance(x, int):
            return [] if test.passes(x) else [Poly.of(-1)]
        if test in _SHOWN:
            sign, offset = _SHOWN[test]
            return self._parted(self.index(x, EXACTLY) * sign + offset)
        op, true = self.survey.source[x], test is Test.NONZERO
        if op.kind in (Kind.LT, Kind.LE):
            return self._margins_of_comparison(op, true)
        if op.kind is Kind.IF:
            return self._margins_of_branch(test, op, op.results.index(x))
        if op.kind is (Kind.AND if true else Kind.OR) and all(self._is_flag(arg) for arg in op.args):
            return _both(*(self.margins(test, arg) for arg in op.args))
        if self.survey.ranges[x].low >= 0:
            return [self.index(x, EXACTLY) - 1 if true else self.index(x, EXACTLY) * -1]
        return None

    def _margins_of_comparison(self, op: Op, true: bool) -> list[Poly]:
        (x, y), ranges, strict = op.args, self.survey.ranges, op.kind is Kind.LT
        cast = self.survey.source.get(x)
        if true and cast and cast.kind is Kind.COPY and cast.results[0].type == UNSIGNED_WORD:
            signed = cast.args[0]  # `(unsigned) i < n` is the usual short form of `0 <= i && i < n`
            if ranges[signed].fits(WORD) and ranges[y].fits(WORD):
                low = self.index(signed, EXACTLY)
                return [low, self.index(y, EXACTLY) - low - strict]
        margin = self.index(y, EXACTLY) - self.index(x, EXACTLY) - strict
        return self._parted(margin if true else margin * -1 - 1)

    def _parted(self, margin: Poly) -> list[Poly]:
        """`min(a, b) >= x` is `a >= x` and `b >= x`, and likewise for a maximum."""
        for atom in margin.atoms:
            found = self.extreme(atom) if len(margin.atoms) <= MOST_FACTORS else None
            if found and found[0] * (margin.stride(atom).number or 0) < 0:
                return [it for choice in found[1:] for it in self._parted(margin.replacing({atom: choice}))]
        return [margin]

    def extreme(self, atom: Atom) -> tuple[int, Poly, Poly] | None:
        """1 and two polynomials if the atom is the greater of them, and -1 if it is the lesser."""
        if not isinstance(atom, Leaf) or (branch := self.survey.source[atom.value]).kind is not Kind.IF:
            return None
        if atom not in self._extremes:
            one, other = (
                self.index(it.yields[branch.results.index(atom.value)], EXACTLY) for it in branch.blocks
            )
            margins = self.margins(branch.test, branch.args[0])
            signs = (sign for sign in (1, -1) if margins in [[(one - other) * sign - tie] for tie in (0, 1)])
            plain = not any(isinstance(it, Leaf) for it in (*one.atoms, *other.atoms))
            self._extremes[atom] = next(((sign, one, other) for sign in signs if plain), None)
        return self._extremes[atom]

    def _is_flag(self, x: Operand) -> bool:
        return self.survey.ranges[x].low >= 0 and self.survey.ranges[x].high <= 1

    def _margins_of_branch(self, test: Test, branch: Op, place: int) -> list[Poly] | None:
        """`a && b`, or `a || b` being false: one arm gives a constant that fails the test."""
        then, otherwise = (block.yields[place] for block in branch.blocks)
        for way, given, other in ((branch.test, then, otherwise), (branch.test.opposite, otherwise, then)):
            if isinstance(other, int) and not test.passes(other):
                return _both(self.margins(way, branch.args[0]), self.margins(test, given))
        return None


def _both(one: list[Poly] | None, other: list[Poly] | None) -> list[Poly] | None:
    return None if one is None or other is None else one + other


def _product(x: Poly, y: Poly, x_alone: Poly, y_alone: Poly) -> Poly:
    """Two sums over loops cannot be multiplied out, since their loops would be confused."""
    summed = all(any(isinstance(atom, Over) for atom in poly.atoms) for poly in (x, y))
    degree = sum(max((sum(isinstance(it, Leaf) for it in t) for t in p.terms), default=0) for p in (x, y))
    if summed or degree > MOST_FACTORS or len(x.terms) * len(y.terms) > MOST_TERMS:
        return x_alone * y_alone
    return x * y
