"""The checker's own range analysis, by which it justifies the ranges that polished code relies on.

It is plain on purpose. It ignores which way a branch went, so a range holds on every path through the
code, and may be kept with a term wherever that goes. The program is swept until nothing grows. A range
that flows round a loop or into an array grows by whole bits, which soon ends that.

Its only premises are the promises of IN and RECV, and that indices are in bounds. A promise of the whole
program is the source's own. A promise in a core has to follow from those (`check_promises`).
"""

from collections.abc import Callable, Sequence
from functools import reduce

from chlorophyll.ir import WORD, Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.verify.exchange import Exchange
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.reference import exits

Limits = tuple[int, int]  # the least and the greatest value of a signed word
ANY: Limits = WORD.low, WORD.high
MOST_VISITS = 200_000  # to ops; past this, only the promises are known


def hull(x: Limits, y: Limits) -> Limits:
    return min(x[0], y[0]), max(x[1], y[1])


class Bounds:
    """With `counts`, a counter stops where its loop does. That is true of real runs, not of every path."""

    def __init__(self, program: Program, counts: bool = False) -> None:
        self._counts, self._visits, self._has_grown = counts, 0, True
        self._known: dict[Value | Array, Limits] = {}
        for array in program.arrays():
            words = [*array.initial, *[0] * (len(array.initial) < array.size)]
            self._known[array] = min(words), max(words)
        while self._has_grown and self._visits < MOST_VISITS:
            self._has_grown = False
            for body in program.main, *program.functions.values():
                self._block(body)
        if self._has_grown:
            self._known = {op.results[0]: op.promise for op in program.walk() if op.promise}

    def __getitem__(self, x: Operand | Array) -> Limits:
        return (x, x) if isinstance(x, int) else self._known.get(x, ANY)

    def _block(self, block: Block) -> None:
        self._visits += len(block.ops)
        for op in block.ops:
            if op.kind is Kind.IF:
                for arm in op.blocks:
                    self._block(arm)
                self._merge(op.results, [arm.yields for arm in op.blocks])
            elif op.blocks:
                self._loop(op, op.blocks[0])
            elif op.kind is Kind.STORE and op.array:
                self._cover(op.array, self[op.args[1]])
            elif op.results:
                self._known[op.results[0]] = self._first_result(op)

    def _first_result(self, op: Op) -> Limits:
        if op.kind in _RULES:
            return _unless_wrapped(_RULES[op.kind](*(self[x] for x in op.args)))
        return self[op.array] if op.kind is Kind.LOAD and op.array else op.promise or ANY

    def _merge(self, results: Sequence[Value], ways: Sequence[Sequence[Operand]]) -> None:
        for result, column in zip(results, zip(*ways, strict=True), strict=False):
            self._known[result] = reduce(hull, (self[x] for x in column))

    def _loop(self, op: Op, body: Block) -> None:
        strides = _strides(body) if self._counts and op.kind is Kind.REPEAT else {}
        for param, start in zip(body.params, op.args[op.kind is Kind.REPEAT :], strict=True):
            if param in strides:
                least, most = self[op.args[0]]
                reach = _add(self[start], hull((0, 0), (strides[param] * most,) * 2))
                self._known[param] = _unless_wrapped(reach) if least >= 0 else ANY
            else:
                self._cover(param, self[start])
        self._block(body)
        for param, following in zip(body.params, body.yields, strict=True):
            if param not in strides:
                self._cover(param, self[following])
        self._merge(op.results, [it.args[1:] for it in exits(op)] if op.kind is Kind.LOOP else [body.yields])

    def _cover(self, holder: Value | Array, limits: Limits) -> None:
        old = self._known.setdefault(holder, limits)
        low = old[0] if limits[0] >= old[0] else _all_bits(limits)[0]
        high = old[1] if limits[1] <= old[1] else (1 << max(limits[1], 0).bit_length()) - 1
        self._known[holder] = low, high
        self._has_grown |= (low, high) != old


def received_bounds(program: Program, exchange: Exchange) -> dict[Op, Limits]:
    """For each receive that the cores' walk has been through, the range of all that can arrive there."""
    bounds = Bounds(program, counts=True)
    # Values with the same term are the same word, and the first of them has the tightest range.
    by_term = {word: bounds[value] for value, word in reversed(exchange.reference.words.items())}
    return {
        op: reduce(hull, (by_term.get(word, ANY) for word in words))
        for core in exchange.cores.values()
        for op, words in core.received.items()
        if op.kind is Kind.RECV
    }


def check_promises(program: Program, exchange: Exchange) -> None:
    promising = [(node, op) for node, core in exchange.cores.items() for op in core.body.walk() if op.promise]
    justified = received_bounds(program, exchange) if promising else {}
    for node, op in promising:
        if op.promise and hull(op.promise, justified.get(op, ANY)) != op.promise:
            low, high = op.promise
            raise Unproved(f"node {node:03} may receive a word outside {low}..{high} at {op.span}")


def _strides(body: Block) -> dict[Operand, int]:
    """The parameters to which each turn adds a constant."""
    following = dict[Operand, Operand](zip(body.params, body.yields, strict=True))
    return {
        op.args[0]: op.args[1]
        for op in body.ops
        if op.kind is Kind.ADD and isinstance(op.args[1], int) and following.get(op.args[0]) is op.results[0]
    }


def _unless_wrapped(x: Limits) -> Limits:
    return x if hull(x, ANY) == ANY else ANY


def _all_bits(x: Limits) -> Limits:
    """Every number that needs no more bits, and a sign only if one of these does."""
    weight = 1 << max(~x[0], x[1]).bit_length()
    return -weight if x[0] < 0 else 0, weight - 1


def _add(x: Limits, y: Limits) -> Limits:
    return x[0] + y[0], x[1] + y[1]


def _both(x: Limits, y: Limits) -> Limits:
    highs = [high for low, high in (x, y) if low >= 0]
    return (0, min(highs)) if highs else _all_bits(hull(x, y))


def _shift(x: Limits, count: Limits, shift: Callable[[int, int], int]) -> Limits:
    if count[0] < 0 or count[1] >= WORD.bits:
        return ANY
    corners = [shift(end, places) for end in x for places in count]
    return min(corners), max(corners)


def _steps(s: Limits, t: Limits, a: Limits, count: Limits) -> Limits:
    """Of T, to which each step adds S or nothing before it halves the sum."""
    low, high = t
    for _ in range(count[0]):
        low, high = low + min(s[0], 0) >> 1, high + max(s[1], 0) >> 1
    return low, high


_RULES: dict[Kind, Callable[..., Limits]] = {
    Kind.COPY: lambda x: x,
    Kind.AT: lambda x: x,
    Kind.NOT: lambda x: (~x[1], ~x[0]),
    Kind.ADD: _add,
    Kind.SUB: lambda x, y: (x[0] - y[1], x[1] - y[0]),
    Kind.AND: _both,
    Kind.OR: lambda x, y: _all_bits(hull(x, y)),
    Kind.XOR: lambda x, y: _all_bits(hull(x, y)),
    Kind.SHL: lambda x, count: _shift(x, count, int.__lshift__),
    Kind.SHR: lambda x, count: _shift(x, count, int.__rshift__),
    Kind.MULSTEP: _steps,
}
