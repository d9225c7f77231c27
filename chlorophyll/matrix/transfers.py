"""Turns the loads and stores that cores make of the tile's arrays into words on its data ports.

Each needs a command, and a command can stand for a whole loop nest. So the command is lifted out of as many
loops as its subscript and its dependences allow, and then holds its port until they end. Only the words stay
in the loop, with no addresses.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from chlorophyll.ir import WORD, Array, Kind, Op, Operand, Program, Value
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.conflicts import may_precede
from chlorophyll.matrix.emitter import Emitter
from chlorophyll.matrix.lift import MARK, is_copied
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.polynomial import Poly
from chlorophyll.matrix.ports import inward_ports, outward_ports, side_port
from chlorophyll.matrix.region import Refusal, Region
from chlorophyll.matrix.scratchpad import HALF
from chlorophyll.matrix.steps import Element, Order, order
from chlorophyll.matrix.survey import Frame, Survey
from chlorophyll.opt.rewriter import is_harmless
from simulator.tile.commands import Action, Command, Loop
from simulator.tile.description import channel


@dataclass(frozen=True)
class _Run:
    """One command for all the turns of a region."""

    access: Op
    region: Region
    order: Order
    early: Op | None  # the branch ahead of which the word is read, whether it is needed or not


def stream_accesses(program: Program, plan: Plan, tile: int, bases: Mapping[Array, int]) -> Program:
    return _Streamer(program, plan, tile, bases).rewrite(program)


class _Streamer(Emitter):
    def __init__(self, program: Program, plan: Plan, tile: int, bases: Mapping[Array, int]) -> None:
        super().__init__(tile, bases)
        self.scratchpad, self.survey = plan.scratchpad, Survey(program)
        self.algebra = Algebra(self.survey)
        marks = {op.results[0] for op in self.survey.ops if op.kind is Kind.RECV and op.port == MARK}
        held = [op for op in self.survey.ops if op.kind in (Kind.LOAD, Kind.STORE) and op.array in bases]
        self.marks = {op for op in held if op.args[0] in marks}
        self.accesses = [
            op for op in held if op.array and not is_copied(plan, op.array) and op not in self.marks
        ]
        self.runs: dict[Op, _Run] = {}
        self.ports: dict[Op, int] = {}
        self.opening: defaultdict[Op, list[_Run]] = defaultdict(list)
        self.early: defaultdict[Op, list[Op]] = defaultdict(list)
        self.words: dict[Op, Operand] = {}  # of the loads that have been made early
        for access in sorted(self.accesses, key=lambda op: op.kind is Kind.STORE):
            self._choose(access)
        for access in self.accesses:
            if access not in self.runs:
                self.ports[access] = self._free_ports(access, self.survey.position[access], None)[0]

    def _choose(self, access: Op) -> None:
        for run in reversed(list(self._runs_for(access))):
            region = run.region
            free = self._free_ports(access, region.start, region.end)
            others = (op for op in self.accesses if op.kind is access.kind and op not in self.runs)
            if len(free) > any(
                op is not access and region.holds(op) for op in others
            ):  # they need a port too
                self.runs[access], self.ports[access] = run, free[0]
                self.opening[region.anchor].append(run)
                if run.early:
                    self.early[run.early].append(access)
                return

    def _free_ports(self, access: Op, start: int, end: int | None) -> list[int]:
        tile, end = self.scratchpad.tile, end or start + 1
        busy = {
            self.ports[it]
            for it, run in self.runs.items()
            if start < run.region.end and run.region.start < end
        }
        if any(op.port == channel(self.tile, side_port(tile)) for op in self.survey.ops[start:end]):
            busy.add(side_port(tile))
        return [
            it for it in (outward_ports if access.kind is Kind.LOAD else inward_ports)(tile) if it not in busy
        ]

    def _runs_for(self, access: Op) -> Iterator[_Run]:
        """From the innermost loop out."""
        for frame in reversed(self.survey.path[access]):
            if frame.op.kind is Kind.LOOP:
                return
            if frame.op.kind is Kind.REPEAT:
                try:
                    yield self._run(access, Region(self.algebra, frame.op, access))
                except Refusal:
                    return

    def _run(self, access: Op, region: Region) -> _Run:
        assert access.array
        index, width = self.algebra.index(access.args[0]), self.scratchpad.width(access.array)
        unsure = [frame.op for frame in region.frames if not region.is_fixed(frame.op.args[0])]
        early = unsure[0] if unsure else None
        polys = [
            index,
            *(Poly.of(region.when(it)) for it in self._guards(region, early)),
            *(d.last for d in region.dims),
        ]
        needs = [region.slice(poly) for poly in polys]
        if not region.is_linear(index) or (early and not self._may_be_early(access, region, early, index)):
            raise Refusal
        repeated = [op for found in needs if found for each in found.ops for op in each.walk()]
        if any(op.kind is Kind.LOAD for op in repeated) or (early and not all(map(is_harmless, repeated))):
            raise Refusal
        for other in filter(region.holds, self.survey.accesses[access.array]):
            ahead = other in self.runs and self.runs[other].region.start <= region.start
            if other is not access and not ahead and may_precede(region, other, access):
                raise Refusal
        half = self.algebra.new_dim(width)
        action = Action.STORE if access.kind is Kind.LOAD else Action.LOAD
        command = order(region, action, [Element(access.array, index * width + half)], [*region.dims, half])
        return _Run(access, region, command, early)

    def _guards(self, region: Region, early: Op | None) -> list[Frame]:
        ops = [frame.op for frame in region.frames]
        return [it for it in region.frames[: ops.index(early) if early else None] if it.op.kind is Kind.IF]

    def _may_be_early(self, access: Op, region: Region, branch: Op, index: Poly) -> bool:
        """A load on some turns can be made on all of them, if its element exists and nothing writes it."""
        assert access.array
        inside = self.survey.path[access][len(self.survey.path[branch]) :]
        if access.kind is not Kind.LOAD or any(frame.op.kind is not Kind.IF for frame in inside):
            return False
        low, high, _ = region.range(index)
        written = any(
            op.kind is Kind.STORE for op in filter(region.holds, self.survey.accesses[access.array])
        )
        return low >= 0 and high < access.array.size and not written

    def visit(self, op: Op) -> None:
        for run in self.opening.get(op, ()):
            self.span = run.access.span
            self._open(run, self._guards(run.region, run.early))
        for load in self.early.get(op, ()):
            self.span = load.span
            self.words[load] = self._receive(load)
        self.span = op.span
        if op in self.marks or op.port == MARK:
            self.bind(op.results, [0] * len(op.results))
        elif op not in self.ports:
            super().visit(op)
        else:
            if op not in self.runs:
                self._open_single(op)
            if op.kind is Kind.STORE:
                self._send(op)
            else:
                self.bind(op.results, [self.words.pop(op) if op in self.words else self._receive(op)])

    def _open(self, run: _Run, guards: list[Frame]) -> None:
        if not guards:
            self.issue(run.region, run.order, self.ports[run.access])
        else:
            x = self.atom(run.region, run.region.when(guards[0]))
            self.branch(guards[0].test, x, lambda: self._open(run, guards[1:]), lambda: ())

    def _open_single(self, access: Op) -> None:
        assert access.array
        width, action = self.scratchpad.width(access.array), Action.STORE if access.results else Action.LOAD
        offset = self.value(Kind.MUL, self.operand(access.args[0]), width)
        address = self.value(Kind.ADD, offset, self.bases[access.array])
        self.send(Command(action, (address,), (Loop[Operand](1, (1,)),) * (width - 1), self.ports[access]))

    def _send(self, store: Op) -> None:
        assert store.array
        x = self.operand(store.args[1])
        if self.scratchpad.width(store.array) == 2:
            self.put(self.ports[store], self.value(Kind.AND, x, (1 << HALF) - 1))
            x = self.value(Kind.SHR, x, HALF, type=store.array.type)
        self.put(self.ports[store], x)

    def _receive(self, load: Op) -> Value:
        array, port = load.array, channel(self.tile, self.ports[load])
        assert array
        x, (low, high, _) = self.value(Kind.IN, port=port), self.scratchpad.contents[array]
        if self.scratchpad.width(array) == 2:
            upper = self.value(Kind.SHL, self.value(Kind.IN, port=port), HALF, type=array.type)
            x = self.value(Kind.OR, upper, self.value(Kind.BOUND, x, 0, (1 << HALF) - 1), type=array.type)
        elif not self.scratchpad.contents[array].fits(WORD):
            x = self.value(Kind.COPY, x, type=array.type)
        return self.value(
            Kind.COPY, self.value(Kind.BOUND, x, low, high, type=x.type), type=load.results[0].type
        )
