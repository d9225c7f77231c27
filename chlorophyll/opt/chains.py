"""Finds chains of one associative operation, such as sums and maxima, and builds them in another order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chlorophyll.ir import BOOL, WORD, Block, Kind, Op, Operand, Test, Type, Value
from chlorophyll.opt.rewriter import uses

_MODULAR = (Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR)
MAXIMUM, MINIMUM = "maximum", "minimum"

Operation = Kind | str


class Term(NamedTuple):
    operand: Operand
    negated: bool = False
    depth: int = 0  # how many links lie between it and the chain's result


@dataclass(frozen=True)
class _Link:
    operation: Operation
    terms: tuple[Term, Term]
    ops: tuple[Op, ...]  # the last gives the result

    @property
    def result(self) -> Value:
        return self.ops[-1].results[0]


@dataclass(frozen=True)
class Chain:
    """Three or more terms. No partial result is used outside the chain."""

    operation: Operation
    terms: list[Term]  # as written
    ops: list[Op]
    result: Value
    type: Type  # that serves for any partial result

    def join(self, left: Term, right: Term, is_last: bool) -> tuple[list[Op], Term]:
        """The ops that combine two terms, and the term that they give."""
        result, span = self.result if is_last else Value(self.type), self.ops[0].span
        if left.negated and not right.negated:
            left, right = right, left
        a, b = left.operand, right.operand
        if isinstance(self.operation, Kind):
            kind = self.operation if left.negated == right.negated else Kind.SUB
            return [Op(kind, (a, b), (result,), span=span)], Term(result, left.negated)
        less = Op(Kind.LT, (a, b), (Value(BOOL),), span=span)
        arms = tuple(Block(yields=(x,)) for x in ((b, a) if self.operation == MAXIMUM else (a, b)))
        return [less, Op(Kind.IF, less.results, (result,), arms, span)], Term(result)


def chains_in(block: Block, use_counts: Counter[Operand]) -> Iterator[Chain]:
    """The chains among the block's own ops."""
    sources: dict[Operand, Op] = {result: op for op in block.ops for result in op.results}
    found = (_link(op, sources, use_counts) for op in block.ops if not op.span.place)
    links: dict[Operand, _Link] = {link.result: link for link in found if link}
    while links:
        root = links.popitem()[1]  # the latest, which no other link can absorb
        terms, ops = [], list(root.ops)
        waiting = [(term, root) for term in reversed(root.terms)]
        while waiting:
            term, user = waiting.pop()
            inner = links.get(term.operand)
            if inner and _absorbs(root, user, inner, use_counts):
                ops += links.pop(term.operand).ops
                for x, negated, _ in reversed(inner.terms):
                    waiting.append((Term(x, negated != term.negated, term.depth + 1), inner))
            else:
                terms.append(term)
        type = root.result.type if isinstance(root.operation, Kind) else _common_type(terms)
        if len(terms) > 2 and type:
            yield Chain(root.operation, terms, ops, root.result, type)


def _absorbs(root: _Link, user: _Link, inner: _Link, use_counts: Counter[Operand]) -> bool:
    if inner.operation != root.operation or user.terms[0].operand is user.terms[1].operand:
        return False
    if isinstance(root.operation, Kind) and inner.result.type.bits < root.result.type.bits:
        return False
    return use_counts[inner.result] == sum(x is inner.result for x in uses(Block(ops=user.ops)))


def _common_type(terms: Sequence[Term]) -> Type | None:
    operands = [term.operand for term in terms]
    ends = [end for x in operands for end in ((x,) if isinstance(x, int) else (x.type.low, x.type.high))]
    types = [WORD, *(x.type for x in operands if isinstance(x, Value))]
    return next((type for type in types if type.low <= min(ends) and max(ends) <= type.high), None)


def _link(op: Op, sources: dict[Operand, Op], use_counts: Counter[Operand]) -> _Link | None:
    if op.kind in _MODULAR:
        terms = Term(op.args[0], depth=1), Term(op.args[1], op.kind is Kind.SUB, 1)
        return _Link(Kind.ADD if op.kind is Kind.SUB else op.kind, terms, (op,))
    if op.kind is not Kind.IF or len(op.results) != 1 or any(arm.ops for arm in op.blocks):
        return None
    test = sources.get(op.args[0])
    if op.test in (Test.NEGATIVE, Test.NONNEGATIVE):
        return _extreme((op,), op.args[0], 0)
    if test and test.kind in (Kind.LT, Kind.LE) and use_counts[op.args[0]] == 1:
        return _extreme((test, op), *test.args)
    return None


def _extreme(ops: tuple[Op, ...], low: Operand, high: Operand) -> _Link | None:
    """The last op is a branch on whether `low` is the lesser."""
    branch = ops[-1]
    chosen = tuple(arm.yields[0] for arm in branch.blocks)
    if branch.test in (Test.ZERO, Test.NONNEGATIVE):
        chosen = chosen[::-1]
    operation = {(high, low): MAXIMUM, (low, high): MINIMUM}.get((chosen[0], chosen[1]))
    return _Link(operation, (Term(low, depth=1), Term(high, depth=1)), ops) if operation else None
