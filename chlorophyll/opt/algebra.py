"""Identities that turn one pure op, or one test, into something cheaper.

A rule sees an op whose result is not constant and whose only constant, if the op commutes, is on the
right. No rule turns an op that is allowed at word level into one that is not.
"""

from collections.abc import Callable

from chlorophyll.ir import WORD, Kind, Operand, Test, Type
from chlorophyll.ir.meaning import EXACT
from chlorophyll.opt.facts import Facts

Form = tuple[Kind, *tuple[Operand, ...]]  # an op without its result

COMMUTATIVE = frozenset({Kind.ADD, Kind.MUL, Kind.AND, Kind.OR, Kind.XOR, Kind.EQ, Kind.NE})


def power_of_two(x: Operand) -> int | None:
    """The exponent, if x is a constant power of two."""
    return x.bit_length() - 1 if isinstance(x, int) and x > 0 and not x & x - 1 else None


def cheaper_form(facts: Facts, kind: Kind, args: tuple[Operand, ...], type: Type) -> Form | None:
    rule = _RULES.get(kind)
    return rule(_Site(facts, kind, type), *args) if rule else None


def form_of(facts: Facts, x: Operand, bits: int | None = None) -> Form | None:
    """The op whose exact result is x or, if `bits` is given, agrees with x in so many low bits."""
    op = facts.definitions.get(x)
    if op is None:
        return None
    type = op.results[0].type
    if (bits and type.bits >= bits) or facts.exact(op.kind, op.args).fits(type):
        return (op.kind, *op.args)
    return None


class _Site:
    """The op that a rule is asked about."""

    def __init__(self, facts: Facts, kind: Kind, type: Type) -> None:
        self.facts, self.kind, self.type = facts, kind, type

    def low_form(self, x: Operand) -> Form | None:
        """Enough for ops whose result depends only on the low bits of x."""
        return form_of(self.facts, x, self.type.bits)

    def constant(self, number: int) -> int:
        """A number with the same low bits, which at word level is a word."""
        return number if self.type.wrap(number) == number else Type(self.type.bits, signed=True).wrap(number)

    def merge_constants(self, x: Operand, y: Operand) -> Form | None:
        match self.low_form(x), y:
            case (self.kind, inner, int(first)), int(second):
                return self.kind, inner, self.constant(EXACT[self.kind](first, second))
        return None


def _copy(site: _Site, x: Operand) -> Form | None:
    match site.low_form(x):
        case (Kind.COPY, inner):
            return Kind.COPY, inner
    return None


def _not(site: _Site, x: Operand) -> Form | None:
    match site.low_form(x):
        case (Kind.NOT, inner):
            return Kind.COPY, inner
        case (Kind.SUB, int(c), inner):
            return Kind.ADD, inner, site.constant(~c)
        case (Kind.XOR, inner, int(c)):
            return Kind.XOR, inner, site.constant(~c)
    return None


def _add(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y == 0:
        return Kind.COPY, x
    for one, other in ((x, y), (y, x)):
        match site.low_form(one):
            case (Kind.SUB, int(c), inner) if isinstance(other, int):
                return Kind.SUB, site.constant(c + other), inner
            case (Kind.SUB, 0, inner):
                return Kind.SUB, other, inner
            case (Kind.SUB, left, right) if right is other:
                return Kind.COPY, left
    return site.merge_constants(x, y)


def _subtract(site: _Site, x: Operand, y: Operand) -> Form | None:
    if isinstance(y, int):
        return Kind.ADD, x, site.constant(-y)
    if x == -1:
        return Kind.NOT, y
    match site.low_form(x), site.low_form(y):
        case (Kind.ADD, a, b), _ if y in (a, b):
            return Kind.COPY, b if a is y else a
        case _, (Kind.ADD, a, b) if x in (a, b):
            return Kind.SUB, 0, b if a == x else a
        case _, (Kind.ADD, a, int(c)) if isinstance(x, int):
            return Kind.SUB, site.constant(x - c), a
        case _, (Kind.SUB, int(c), b) if isinstance(x, int):
            return Kind.ADD, b, site.constant(x - c)
        case _, (Kind.SUB, 0, b):
            return Kind.ADD, x, b
        case _, (Kind.SUB, a, b) if a is x:
            return Kind.COPY, b
        case _, (Kind.NOT, b) if isinstance(x, int):
            return Kind.ADD, b, site.constant(x + 1)
        case (Kind.NOT, a), (Kind.NOT, b):
            return Kind.SUB, b, a
    return None


def _multiply(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y == -1:
        return Kind.SUB, 0, x
    if (count := power_of_two(y)) is not None and count < site.type.bits:
        return Kind.SHL, x, count
    return site.merge_constants(x, y)


def _divide(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y in (1, -1):
        return Kind.MUL, x, y
    count = power_of_two(y)
    if count and count < site.type.bits and site.facts[x].low >= 0:
        return Kind.SHR, x, count
    return None


def _remainder(site: _Site, x: Operand, y: Operand) -> Form | None:
    if site.facts[x].low < 0:
        return None
    if site.facts.difference(x, y).high < 0:
        return Kind.COPY, x
    return (Kind.AND, x, y - 1) if isinstance(y, int) and power_of_two(y) else None


def _and(site: _Site, x: Operand, y: Operand) -> Form | None:
    if x is y:
        return Kind.COPY, x
    if not isinstance(y, int):
        return None
    if not site.facts[x].bits & ~y & (1 << site.type.bits) - 1:
        return Kind.COPY, x
    match site.low_form(x):
        case (Kind.OR | Kind.XOR, a, b) if not site.facts[b].bits & y:
            return Kind.AND, a, y
        case (Kind.OR | Kind.XOR, a, b) if not site.facts[a].bits & y:
            return Kind.AND, b, y
    match form_of(site.facts, x, y.bit_length()) if y > 0 else None:
        case (Kind.COPY, inner):
            return Kind.AND, inner, y
    return site.merge_constants(x, y)


def _or(site: _Site, x: Operand, y: Operand) -> Form | None:
    if x is y or y == 0:
        return Kind.COPY, x
    if site.type == WORD and not site.facts[x].bits & site.facts[y].bits:
        return Kind.XOR, x, y  # the chip has no inclusive or
    return site.merge_constants(x, y)


def _xor(site: _Site, x: Operand, y: Operand) -> Form | None:
    if x is y or y == 0:
        return Kind.COPY, 0 if x is y else x
    if y == -1:
        return Kind.NOT, x
    for one, other in ((x, y), (y, x)):
        match site.low_form(one):
            case (Kind.XOR, a, b) if other in (a, b):
                return Kind.COPY, b if a == other else a
            case (Kind.NOT, a) if isinstance(other, int):
                return Kind.XOR, a, site.constant(~other)
    return site.merge_constants(x, y)


def _shift_left(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y == 0:
        return Kind.COPY, x
    match site.low_form(x), y:
        case (Kind.SHL, inner, int(first)), int(second) if first + second < site.type.bits:
            return Kind.SHL, inner, first + second
        case (Kind.SHR, inner, int(first)), int(second) if first == second:
            return Kind.AND, inner, -1 << first
    return None


def _shift_right(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y == 0:
        return Kind.COPY, x
    match form_of(site.facts, x), y:
        case (Kind.SHR, inner, int(first)), int(second) if first + second < site.type.bits:
            return Kind.SHR, inner, first + second
        case (Kind.SHL, inner, int(first)), int(second) if first - second < site.type.bits:
            return (Kind.SHL, inner, first - second) if first > second else (Kind.SHR, inner, second - first)
    return None


def _equality(site: _Site, x: Operand, y: Operand) -> Form | None:
    if y not in (0, 1) or site.facts[x][:2] != (0, 1):
        return None
    if (site.kind is Kind.EQ) == (y == 1):
        return Kind.COPY, x
    match form_of(site.facts, x):
        case (Kind.EQ | Kind.NE as kind, a, b):
            return Kind.NE if kind is Kind.EQ else Kind.EQ, a, b
        case (Kind.LT | Kind.LE as kind, a, b):
            return Kind.LE if kind is Kind.LT else Kind.LT, b, a
    return None


_RULES: dict[Kind, Callable[..., Form | None]] = {
    Kind.COPY: _copy,
    Kind.NOT: _not,
    Kind.ADD: _add,
    Kind.SUB: _subtract,
    Kind.MUL: _multiply,
    Kind.DIV: _divide,
    Kind.REM: _remainder,
    Kind.AND: _and,
    Kind.OR: _or,
    Kind.XOR: _xor,
    Kind.SHL: _shift_left,
    Kind.SHR: _shift_right,
    Kind.EQ: _equality,
    Kind.NE: _equality,
}


def cheapest_test(facts: Facts, test: Test, x: Operand) -> tuple[Test, Operand]:
    """The same test, made on the earliest value that decides it."""
    while True:
        positive = test in (Test.NONZERO, Test.NEGATIVE)
        found = (_nonzero_test if test in (Test.NONZERO, Test.ZERO) else _negative_test)(facts, x)
        if not found:
            return test, x
        test, x = found[0] if positive else found[0].opposite, found[1]


def _nonzero_test(facts: Facts, x: Operand) -> tuple[Test, Operand] | None:
    match form_of(facts, x):
        case (Kind.NE, a, 0) | (Kind.SUB, 0, a) | (Kind.SHL, a, int()):
            return Test.NONZERO, a
        case (Kind.EQ, a, 0):
            return Test.ZERO, a
        case (Kind.LT, a, 0) | (Kind.LE, a, -1):
            return Test.NEGATIVE, a
        case (Kind.LE, 0, a) | (Kind.LT, -1, a):
            return Test.NONNEGATIVE, a
        case (Kind.LT, 0, a) | (Kind.LE, 1, a) if facts[a].low >= 0:
            return Test.NONZERO, a
        case (Kind.XOR, a, 1) if facts[a][:2] == (0, 1):
            return Test.ZERO, a
        case (Kind.AND, a, int(mask)) if mask and facts[a][:2] == (-1, 0):
            return Test.NEGATIVE, a
        case (Kind.AND, a, WORD.low) if facts[a].fits(WORD):
            return Test.NEGATIVE, a
        case (Kind.SHR | Kind.NOT, *_) if facts[x][:2] == (-1, 0):
            return Test.NEGATIVE, x
    return None


def _negative_test(facts: Facts, x: Operand) -> tuple[Test, Operand] | None:
    match form_of(facts, x):
        case (Kind.NOT, a):
            return Test.NONNEGATIVE, a
        case (Kind.SHR, a, _):
            return Test.NEGATIVE, a
        case (Kind.AND, a, int(mask)) if mask < 0:
            return Test.NEGATIVE, a
    return None
