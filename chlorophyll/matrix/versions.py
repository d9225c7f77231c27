"""Where a nest's size is known only at run time, keeps a copy on cores for the sizes at which they win."""

from dataclasses import replace
from itertools import count
from math import prod
from typing import NamedTuple

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Test
from chlorophyll.matrix import prices
from chlorophyll.matrix.emitter import Emitter
from chlorophyll.matrix.move import Move
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.seeds import feeding
from chlorophyll.opt.rewriter import is_harmless
from chlorophyll.source import Offload

ALONE = 2  # times its usual price, for an op whose loop is too short to overlap its turns


class CutOff(NamedTuple):
    region: Region
    lasts: list[Poly]  # of the loops whose counts vary
    turns: int  # cores take the nest while those add up to less than this


def cut_offs(plan: Plan) -> dict[Op, CutOff]:
    found: dict[Op, CutOff] = {}
    for move in plan.moves:
        anchor = move.region.anchor
        inside = [it for it in plan.moves if it.region.anchor in plan.survey.inside(anchor)]
        outermost = not any(it.region.holds(anchor) and it.region.anchor is not anchor for it in plan.moves)
        if outermost and anchor.kind is Kind.REPEAT and not any(it.forced for it in inside):
            lasts = _varying_counts(move.region)
            turns = next(n for n in count() if not lasts or not _cores_win(plan, inside, n + 1))
            found |= {anchor: CutOff(move.region, lasts, turns)} if turns else {}
    return found


def _varying_counts(region: Region) -> list[Poly]:
    lasts = (region.algebra.dim(op).last for op in region.anchor.walk() if op.kind is Kind.REPEAT)
    slices = {last: region.slice(last) for last in lasts if last.number is None and region.is_fixed(last)}
    return [last for last, found in slices.items() if found and all(map(is_harmless, found.ops))]


def _cores_win(plan: Plan, moves: list[Move], size: int) -> bool:
    """With each run-time count at this size. Commands cost the same for any, and outweigh small products."""
    cores, tile, reached = 0.0, 0.0, False
    for move in moves:
        for op in feeding(move.region, move.link):
            dims = [plan.algebra.dim(it.op) for it in move.region.frames_of(op) if it.op.kind is Kind.REPEAT]
            cores += (
                ALONE * prices.of_op(op) * prod(size if it.last.number is None else it.most for it in dims)
            )
            cores += prices.WORD_NS * 2 * (1 + len(dims)) * (op.array is not None)
            reached |= any(it.last.number is None and size <= move.region.most(it) for it in dims)
        words = sum(step.words for step, _ in prices.orders_in(move.steps)) + 2 * (1 + len(move.job.dims))
        tile += prices.WORD_NS * words + prices.TRANSFER_NS
    return reached and cores < tile


def both_versions(plan: Plan, cuts: dict[Op, CutOff]) -> Program:
    return _Versions(cuts).rewrite(plan.program)


class _Versions(Emitter):
    def __init__(self, cuts: dict[Op, CutOff]) -> None:
        super().__init__(0, {})
        self.cuts = cuts

    def visit(self, op: Op) -> None:
        if op not in self.cuts:
            super().visit(op)
            return
        region, lasts, turns = self.cuts[op]
        small = replace(op, span=replace(op.span, offload=Offload("grid")))
        large = replace(op)  # a new op, so that copying it does not split it again
        arms = [Block((), (it,), op.results) for it in (small, large)]
        margin: Operand = self.poly(region, sum(lasts, Poly.of(-turns)))
        blocks = tuple(self.copy(arm) for arm in arms)
        types = [x.type for x in op.results]
        self.bind(op.results, self.emit(Kind.IF, [margin], types, blocks=blocks, test=Test.NEGATIVE))
