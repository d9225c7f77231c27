"""Picks the cheapest of several ways to compute a number, by emitting each and pricing its ops."""

from collections.abc import Callable, Iterable, Sequence

from chlorophyll.ir import Kind, Op, Operand
from chlorophyll.opt.words.word import Number, Words, operands

Way = Callable[[], Number | None]  # None if the ranges rule this way out

# Roughly nanoseconds, with an allowance for stack moves and for the words that the code takes.
PRICES = {Kind.NOT: 2, Kind.AND: 4, Kind.XOR: 4, Kind.ADD: 7, Kind.SUB: 11, Kind.OR: 10, Kind.IF: 16}
SHIFT, STEP, STEP_SETUP, LITERAL = 3, 4, 6, 9


def cheapest(words: Words, ways: Iterable[Way]) -> Number | None:
    """Emits only the cheapest way, or the first of equals."""
    trials = []
    for way in ways:
        ops: list[Op] = []
        with words.emitting_to(ops):
            result = way()
        if result is not None:
            trials.append((_price(ops, set(operands(result))), ops, result))
    if not trials:
        return None
    _, ops, result = min(trials, key=lambda trial: trial[0])
    words.ops += ops
    return result


def _price(ops: Sequence[Op], live: set[Operand]) -> int:
    total = 0
    for op in reversed(ops):
        if not live.isdisjoint(op.results):
            live.update(op.args, *(block.yields for block in op.blocks))
            total += _own_price(op) + sum(_price(block.ops, live) for block in op.blocks)
    return total


def _own_price(op: Op) -> int:
    *args, count = op.args
    if op.kind in (Kind.SHL, Kind.SHR) and isinstance(count, int):
        return SHIFT * count
    if op.kind is Kind.MULSTEP and isinstance(count, int):
        return (
            STEP_SETUP * (args[1] == 0)
            + STEP * count
            + LITERAL * sum(isinstance(x, int) and x != 0 for x in args)
        )
    return PRICES[op.kind] + LITERAL * sum(isinstance(x, int) for x in op.args)
