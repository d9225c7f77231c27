"""Chooses a command and a port for each load and store that cores make of the tile's arrays.

A command can stand for a whole loop nest. So it is lifted out of as many loops as its subscript and its
dependences allow, and then holds its port until they end. An access that gets no such *run* sends a
command of its own each time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from chlorophyll.ir import Array, Kind, Op
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.conflicts import may_precede
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.ports import inward_ports, outward_ports, side_port
from chlorophyll.matrix.region import Refusal, Region, length
from chlorophyll.matrix.scratchpad import Scratchpad
from chlorophyll.matrix.steps import Element, Order, order
from chlorophyll.opt.rewriter import is_harmless
from chlorophyll.opt.structure import Frame
from simulator.tile.commands import Action
from simulator.tile.description import channel


@dataclass(frozen=True, eq=False)
class Run:
    """One command for some accesses of one block, on all the turns of a region."""

    accesses: Sequence[Op]
    region: Region
    order: Order
    guards: list[Frame]
    early: Op | None  # the branch ahead of which the words are read, whether they are needed or not


class Runs:
    def __init__(
        self,
        algebra: Algebra,
        accesses: list[Op],
        scratchpad: Scratchpad,
        tile: int,
        bases: Mapping[Array, int],
    ) -> None:
        self.algebra, self.survey, self.accesses = algebra, algebra.survey, accesses
        self.scratchpad, self.tile, self.bases = scratchpad, tile, bases
        self.runs: dict[Op, Run] = {}
        self.ports: dict[Op, int] = {}
        for kind in Kind.LOAD, Kind.STORE:
            for _, block in groupby((op for op in accesses if op.kind is kind), self.survey.path.__getitem__):
                self._choose_for_block(list(block))
        for access in accesses:
            if access not in self.runs:
                at = self.survey.position[access]
                self.ports[access] = self._free_ports(access, at, at + 1)[0]

    def _choose_for_block(self, accesses: list[Op]) -> None:
        """Ports work side by side, but a core that only passes words on is quickest with a single one."""
        shares = len(accesses) > len(self._ports(accesses[0])) or all(map(self._is_relayed, accesses))
        while accesses:
            group = self._evenly_spaced(accesses) if shares else accesses[:1]
            if not self._choose(group) and len(group) > 1:
                self._choose(group := group[:1])
            accesses = accesses[len(group) :]

    def _is_relayed(self, access: Op) -> bool:
        if access.kind is Kind.STORE:
            return (source := self.survey.source.get(access.args[1])) is not None and source.kind is Kind.IN
        return all(
            isinstance(it, Op) and it.kind is Kind.OUT for it in self.survey.readers[access.results[0]]
        )

    def _address(self, access: Op) -> Poly:
        assert access.array
        return (
            self.algebra.index(access.args[0]) * self.scratchpad.width(access.array)
            + self.bases[access.array]
        )

    def _evenly_spaced(self, accesses: list[Op]) -> list[Op]:
        """The first few, whose addresses one more loop of a command can step through."""
        first, *rest = accesses
        widths = {op: self.scratchpad.width(op.array) for op in accesses if op.array}
        gaps = [
            (self._address(op) - self._address(first)).number if widths[op] == widths[first] else None
            for op in rest
        ]
        even = (gap is not None and gap == (gaps[0] or 0) * count for count, gap in enumerate(gaps, 1))
        return accesses[: 1 + [*even, False].index(False)]

    def _choose(self, group: list[Op]) -> bool:
        for run in reversed(list(self._runs_for(group))):
            free = self._free_ports(group[0], run.region.start, run.region.end)
            others = (op for op in self.accesses if op.kind is group[0].kind and op not in self.runs)
            needs_spare = any(op not in group and run.region.holds(op) for op in others)
            waiting = len({self.runs[op] for op in self._open_in(run.region.start, run.region.end)}) + 1
            if len(free) > needs_spare and waiting < self.scratchpad.tile.queue:
                self.runs |= dict.fromkeys(group, run)
                self.ports |= dict.fromkeys(group, free[0])
                return True
        return False

    def _ports(self, access: Op) -> range:
        return (outward_ports if access.kind is Kind.LOAD else inward_ports)(self.scratchpad.tile)

    def _open_in(self, start: int, end: int) -> list[Op]:
        return [op for op, run in self.runs.items() if start < run.region.end and run.region.start < end]

    def _free_ports(self, access: Op, start: int, end: int) -> list[int]:
        busy, side = {self.ports[op] for op in self._open_in(start, end)}, side_port(self.scratchpad.tile)
        if any(op.port == channel(self.tile, side) for op in self.survey.ops[start:end]):
            busy.add(side)
        return [port for port in self._ports(access) if port not in busy]

    def _runs_for(self, group: list[Op]) -> Iterator[Run]:
        """From the innermost loop out."""
        for frame in reversed(self.survey.path[group[0]]):
            if frame.op.kind is Kind.LOOP:
                return
            if frame.op.kind is Kind.REPEAT:
                try:
                    yield self._run(group, Region(self.algebra, frame.op, group[0]))
                except Refusal:
                    return

    def _run(self, group: list[Op], region: Region) -> Run:
        first = group[0]
        assert first.array
        index, width = self.algebra.index(first.args[0]), self.scratchpad.width(first.array)
        sure = [region.is_fixed(frame.op.args[0]) for frame in region.frames] + [False]
        outside, inside = region.frames[: sure.index(False)], region.frames[sure.index(False) :]
        guards = [frame for frame in outside if frame.op.kind is Kind.IF]
        if not region.is_linear(index) or (
            inside and not all(self._may_be_early(it, region, inside) for it in group)
        ):
            raise Refusal
        polys = [index, *(Poly.of(region.when(it)) for it in guards), *(dim.last for dim in region.dims)]
        repeated = [
            op for it in filter(None, map(region.slice, polys)) for each in it.ops for op in each.walk()
        ]
        if any(op.kind is Kind.LOAD or (inside and not is_harmless(op)) for op in repeated):
            raise Refusal
        if region.may_stop and self._may_overrun(first.array, index, region):
            raise Refusal
        if any(self._is_passed(access, group, region) for access in group):
            raise Refusal
        member, half = self.algebra.new_dim(len(group)), self.algebra.new_dim(width)
        gap = self._address(group[:2][-1]) - self._address(first)
        element = Element(first.array, index * width + gap * member + half)
        action = Action.STORE if first.kind is Kind.LOAD else Action.LOAD
        command = order(region, action, [element], [*region.dims, member, half])
        return Run(group, region, command, guards, inside[0].op if inside else None)

    def _may_overrun(self, array: Array, index: Poly, region: Region) -> bool:
        """Subscripts past the end are no error if the input ends first, but a command that names them is."""
        moving, anywhere = region.range(index - index.without(region.dims)), region.range(index)
        if anywhere.low >= 0 and anywhere.high < array.size:
            return False
        words, base = self.scratchpad.words(array), self.bases[array]
        return length(moving) > array.size or base + 2 * words > self.scratchpad.tile.scratchpad

    def _is_passed(self, access: Op, group: list[Op], region: Region) -> bool:
        """Whether the command would overtake an access that must come first."""
        assert access.array
        for other in filter(region.holds, self.survey.accesses[access.array]):
            ahead = other in group or (other in self.runs and self.runs[other].region.start <= region.start)
            if not ahead and may_precede(region, other, access):
                return True
        return False

    def _may_be_early(self, access: Op, region: Region, branches: Sequence[Frame]) -> bool:
        """A load on some turns can be made on all of them, if its element exists and nothing writes it."""
        assert access.array
        if access.kind is not Kind.LOAD or any(frame.op.kind is not Kind.IF for frame in branches):
            return False
        low, high, _ = region.range(self.algebra.index(access.args[0]))
        inside = filter(region.holds, self.survey.accesses[access.array])
        return low >= 0 and high < access.array.size and all(op.kind is Kind.LOAD for op in inside)
