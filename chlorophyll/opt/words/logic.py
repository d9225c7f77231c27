"""Replaces each tree of bitwise ops on at most three words by the cheapest formula with its truth table.

So `b & c | ~b & d` becomes `d ^ b & (c ^ d)`, and likewise the other mixers that hashes use.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from chlorophyll.ir import Block, Builder, Kind, Op, Operand, Program
from chlorophyll.ir.meaning import EXACT
from chlorophyll.opt.rewriter import rebuilt, uses
from chlorophyll.opt.words.cost import LITERAL, PRICES

LEAVES = (0b11110000, 0b11001100, 0b10101010)  # the truth table of each leaf
ROWS = 0xFF
DEEPEST = 4
_KINDS = (Kind.NOT, Kind.AND, Kind.XOR, Kind.OR)


class _Formula(NamedTuple):
    price: int
    kind: Kind = Kind.COPY
    parts: tuple[int, ...] = ()  # truth tables


class _Tree(NamedTuple):
    ops: tuple[Op, ...]  # each after those it uses
    leaves: tuple[Operand, ...]


def cheapen_logic(program: Program) -> Program:
    """Takes word-level IR without dead code."""
    bodies = {name: _block(body, Counter(uses(body))) for name, body in program.functions.items()}
    return Program(_block(program.main, Counter(uses(program.main))), bodies)


def _block(block: Block, used: Counter[Operand]) -> Block:
    inner: dict[Operand, Op] = {
        op.results[0]: op for op in block.ops if op.kind in _KINDS and used[op.results[0]] == 1
    }
    replaced: set[Op] = set()
    backward: list[Op] = []
    for op in reversed(block.ops):
        if op.blocks:
            backward.append(rebuilt(op, op.args, op.results, [_block(part, used) for part in op.blocks]))
        elif op not in replaced:
            old, new = _best_rewrite(op, inner) if op.kind in _KINDS else ((), [op])
            replaced.update(old)
            backward += reversed(new)
    return Block(block.params, tuple(reversed(backward)), block.yields)


def _best_rewrite(root: Op, inner: dict[Operand, Op]) -> tuple[tuple[Op, ...], list[Op]]:
    """The ops to remove, and those that take their place."""
    rewrites = [((root,), [root]), *((tree.ops, _rewrite(tree)) for tree in _trees(root, inner, DEEPEST))]
    return max(rewrites, key=lambda rewrite: _price(rewrite[0]) - _price(rewrite[1]))


def _price(ops: tuple[Op, ...] | list[Op]) -> int:
    return sum(PRICES[op.kind] + LITERAL * sum(isinstance(x, int) for x in op.args) for op in ops)


def _trees(root: Op, inner: dict[Operand, Op], depth: int) -> Iterator[_Tree]:
    joinable = [x for x in root.args if x in inner and inner[x].span.place is root.span.place]
    choices = [
        [_Tree((), (x,)), *(_trees(inner[x], inner, depth - 1) if depth and x in joinable else ())]
        for x in root.args
    ]
    for parts in product(*choices):
        leaves = tuple(dict.fromkeys(leaf for part in parts for leaf in part.leaves))
        if len(leaves) <= len(LEAVES):
            yield _Tree((*(op for part in parts for op in part.ops), root), leaves)


def _rewrite(tree: _Tree) -> list[Op]:
    root, tables = tree.ops[-1], dict(zip(tree.leaves, LEAVES, strict=False))
    if len(tree.ops) == 1:
        return [root]
    made = dict(zip(LEAVES, (*tree.leaves, 0, 0), strict=False))
    for op in tree.ops:
        tables[op.results[0]] = EXACT[op.kind](*(tables[x] for x in op.args)) & ROWS
    b = Builder(root.span)

    def make(table: int) -> Operand:
        if table not in made:
            formula = _formulas()[table]
            made[table] = b.value(formula.kind, *map(make, formula.parts))
        return made[table]

    result = make(tables[root.results[0]])
    if not b.ops:
        return [Op(Kind.XOR, (result, 0), root.results, span=root.span)]  # word-level IR has no COPY
    return [*b.ops[:-1], rebuilt(b.ops[-1], b.ops[-1].args, root.results)]


@cache
def _formulas() -> dict[int, _Formula]:
    """The cheapest formula for every truth table, found cheapest first."""
    best = {leaf: _Formula(0) for leaf in LEAVES}
    queue, settled = sorted((0, leaf) for leaf in LEAVES), []

    def offer(kind: Kind, *parts: int) -> None:
        table, price = EXACT[kind](*parts) & ROWS, PRICES[kind] + sum(best[part].price for part in parts)
        if table not in best or price < best[table].price:
            best[table] = _Formula(price, kind, parts)
            heapq.heappush(queue, (price, table))

    while queue:
        price, table = heapq.heappop(queue)
        if price == best[table].price:
            settled.append(table)
            offer(Kind.NOT, table)
            for other, kind in product(settled, (Kind.AND, Kind.XOR)):
                offer(kind, table, other)
    return best
