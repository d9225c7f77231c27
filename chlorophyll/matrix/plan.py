"""Decides which statements the tile takes, and out of how many loops each is lifted.

For each sum, every larger expression that it is part of is tried against every loop around it. Of the moves
that are legal and fit, the one that gains most over cores is made.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from chlorophyll.ir import Array, Kind, Op, Program, Value
from chlorophyll.matrix import prices
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.legality import check_order, is_needed
from chlorophyll.matrix.move import Move, Placed, finish, slices_of
from chlorophyll.matrix.narrowing import is_one_to_one, unwrapped, wrap_steps
from chlorophyll.matrix.products import Products
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.scratchpad import Scratchpad
from chlorophyll.matrix.seeds import Link, chains
from chlorophyll.matrix.statements import Statement
from chlorophyll.matrix.steps import Element, arrays_of
from chlorophyll.matrix.sums import Sums
from chlorophyll.matrix.survey import Survey
from chlorophyll.matrix.windows import windows
from chlorophyll.matrix.wishes import wishes_for
from chlorophyll.matrix.workshop import Workshop
from chlorophyll.opt.rewriter import is_harmless
from chlorophyll.source import Offload, Span
from simulator.tile.description import Tile

Way = Callable[[Statement], None]
Reasons = dict[tuple[Link, Op], str]  # why a link is not lifted out of a loop


class Refused(NamedTuple):
    """A sum that stays on cores."""

    seed: Op
    reason: str


class Plan:
    def __init__(
        self, program: Program, tile: Tile, barred: Container[Array | Span], slack: float = 1
    ) -> None:
        """`barred` are arrays that stay on cores, and the places of sums that do.

        A sum is taken unless it would then take `slack` times as long.
        """
        self.program, self.tile, self.barred, self.slack = program, tile, barred, slack
        self.survey = Survey(program)
        self.algebra = Algebra(self.survey)
        self.scratchpad = Scratchpad(tile, self.survey, barred)
        self.moves: list[Move] = []
        self.refused: list[Refused] = []
        self.wraps: dict[Op, Placed] = {}  # for stores of raw words, the steps after their nest
        self._regions: dict[tuple[Op, Op], Region] = {}
        for chain in chains(self.survey):
            self._consider(chain)
        taken = {move.link for move in self.moves}
        for op in self.survey.ops:
            if op.kind is Kind.STORE and op not in taken and unwrapped(self.survey, op):
                self._consider_wrapping(op)

    @property
    def arrays(self) -> list[Array]:
        """That commands touch."""
        wrapping = arrays_of(step for placed in self.wraps.values() for step in placed.steps)
        return [*(array for move in self.moves for array in move.arrays), *wrapping]

    def site(self, link: Link) -> Op:
        return link if isinstance(link, Op) else self.survey.source[link]

    def region(self, anchor: Op, site: Op) -> Region:
        if (anchor, site) not in self._regions:
            self._regions[anchor, site] = Region(self.algebra, anchor, site)
        return self._regions[anchor, site]

    def _consider(self, chain: list[Link]) -> None:
        seed, wishes = self.site(chain[0]), wishes_for(self.survey, self.site(chain[0]), self.barred)
        if wishes.side == "grid" or any(move.link in chain for move in self.moves):
            return
        if isinstance(chain[0], Value) and not is_needed(self.survey, chain[0], self.moves):
            return
        reasons: Reasons = {}
        best = max(self._moves(chain, wishes, reasons), key=lambda move: move.gain, default=None)
        if best and (best.on_tile < self.slack * best.on_cores or wishes.side == "mxu"):
            around = (
                it.op for it in reversed(self.survey.path[best.region.anchor]) if it.op.kind is not Kind.IF
            )
            stopped_by = reasons.get((best.link, next(around, seed)), "")
            self.moves.append(replace(best, forced=wishes.side == "mxu", stopped_by=stopped_by))
            self.scratchpad.take(best.arrays, best.reach)
        elif seed.kind is not Kind.STORE and (
            best or reasons
        ):  # a plain store is no sum, and needs no excuse
            self.refused.append(Refused(seed, _excuse(chain[-1], best, reasons)))

    def _moves(self, chain: list[Link], wishes: Offload, reasons: Reasons) -> Iterator[Move]:
        seed = self.site(chain[0])
        for link in reversed(chain):
            for region in self._regions_for(seed, self.site(link)):
                for way in self._ways(link, region):
                    try:
                        yield self._attempt(seed, link, self._statement(region, wishes), way)
                    except Refusal as refusal:
                        if refusal.args:
                            reasons.setdefault((link, region.anchor), str(refusal))

    def _regions_for(self, seed: Op, site: Op) -> Iterator[Region]:
        """From the innermost out. Each holds the seed and at least one loop."""
        path = self.survey.path[site]
        first = [*(frame.op for frame in self.survey.path[seed]), seed][len(path)]
        anchors = [first] if any(op.kind is Kind.REPEAT for op in first.walk()) else []
        for frame in reversed(path):
            if frame.op.kind is Kind.LOOP:
                break
            anchors += [frame.op] if frame.op.kind is Kind.REPEAT else []
        for region in (self.region(anchor, site) for anchor in anchors):
            if not any(op.kind is Kind.EXIT and not region.frames_of(op) for op in region.ops):
                yield region

    def _ways(self, link: Link, region: Region) -> list[Way]:
        if isinstance(link, Value):
            return [partial(Statement.value, x=link, window=it) for it in windows(self.survey, link)]
        assert link.array
        nests = (self.region(frame.op, link) for frame in region.frames if frame.op.kind is Kind.REPEAT)
        own = [nest for nest in nests if sum(map(nest.holds, self.survey.accesses[link.array])) == 2]
        updates = (partial(Statement.update, store=link, nest=nest) for nest in own[:1])
        return [partial(Statement.store, store=link), *updates]

    def _statement(self, region: Region, wishes: Offload) -> Statement:
        ready = [move for move in self.moves if move.region.start <= region.start]
        results = {it.link: it.result for it in ready if isinstance(it.link, Value) and it.result}
        known = {value: factor for move in self.moves for value, factor in move.known.items()}
        constant = {factor.element.array for factor in known.values() if factor.element.array}
        shop = Workshop(Sums(region, results), self.scratchpad, wishes, constant)
        return Statement(Products(shop, results, known))

    def _attempt(self, seed: Op, link: Link, statement: Statement, way: Way) -> Move:
        way(statement)
        move = finish(statement, seed, link)
        self.scratchpad.check_room(self.scratchpad.room_for(move.arrays, move.reach))
        check_order(move, self.moves)
        return move

    def _consider_wrapping(self, store: Op) -> None:
        """Only if nothing in the nest could see the raw words."""
        array, index = store.array, self.algebra.index(store.args[0])
        if not array or not any(array in move.arrays for move in self.moves):
            return
        for region in reversed(list(self._regions_for(store, store))):
            alone = sum(map(region.holds, self.survey.accesses[array])) == 1
            plain = all(it.op.kind is Kind.REPEAT for it in region.frames) and region.is_certain(store)
            if alone and plain and region.is_linear(index) and is_one_to_one(region, index, region.dims):
                shop = Workshop(Sums(region, ()), self.scratchpad, Offload(), set())
                steps = wrap_steps(shop, Element(array, index), region.dims)
                pure = all(it and all(map(is_harmless, it.ops)) for it in slices_of(region, steps))
                pays = prices.of_steps(steps, self.tile).delay < prices.WRAP_NS * region.size(region.dims)
                if pure and pays and self.scratchpad.room_for(arrays_of(steps), {}) <= self.scratchpad.free:
                    self.scratchpad.take(arrays_of(steps), {})
                    self.wraps[store] = Placed(region, steps)
                    return


def _excuse(whole: Link, best: Move | None, reasons: Reasons) -> str:
    """What stops the whole statement says more than what a part of it would cost."""
    if not best:
        return next(iter(reasons.values()))
    costs = f"cores are faster: about {best.on_cores:,.0f} ns against {best.on_tile:,.0f}"
    return reasons.get((whole, best.region.anchor), costs)
