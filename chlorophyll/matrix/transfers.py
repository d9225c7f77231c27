"""Turns the loads and stores that cores make of the tile's arrays into words on its data ports.

Where an access has a run, only its words stay in the loop, with no addresses.
"""

from collections.abc import Mapping, Sequence

from chlorophyll.ir import WORD, Array, Kind, Op, Operand, Program, Value
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.emitter import Emitter
from chlorophyll.matrix.lift import MARK, is_copied
from chlorophyll.matrix.plan import Plan
from chlorophyll.matrix.runs import Run, Runs
from chlorophyll.matrix.scratchpad import HALF
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.structure import Frame
from simulator.tile.commands import Action, Command, Loop
from simulator.tile.description import channel


def stream_accesses(program: Program, plan: Plan, tile: int, bases: Mapping[Array, int]) -> Program:
    return _Streamer(program, plan, tile, bases).rewrite(program)


class _Streamer(Emitter):
    def __init__(self, program: Program, plan: Plan, tile: int, bases: Mapping[Array, int]) -> None:
        super().__init__(tile, bases)
        self.scratchpad, survey = plan.scratchpad, Survey(program)
        marks = {op.results[0] for op in survey.ops if op.kind is Kind.RECV and op.port == MARK}
        held = [op for op in survey.ops if op.kind in (Kind.LOAD, Kind.STORE) and op.array in bases]
        self.marks = {op for op in held if op.args[0] in marks}
        accesses = [op for op in held if op.array and not is_copied(plan, op.array) and op not in self.marks]
        chosen = Runs(Algebra(survey), accesses, plan.scratchpad, tile, bases)
        self.ports, self.runs = chosen.ports, list(dict.fromkeys(chosen.runs.values()))
        self.singles = set(accesses).difference(chosen.runs)
        self.words: dict[Op, Operand] = {}  # of the loads that have been made early

    def visit(self, op: Op) -> None:
        for run in self.runs:
            self.span = run.accesses[0].span
            if run.region.anchor is op:
                self._open(run, run.guards)
            if run.early is op:
                self.words |= {load: self._receive(load) for load in run.accesses}
        self.span = op.span
        if op in self.singles:
            self._open_single(op)
        if op in self.marks or op.port == MARK:
            self.bind(op.results, [0] * len(op.results))
        elif op not in self.ports:
            super().visit(op)
        elif op.kind is Kind.STORE:
            self._send(op)
        else:
            self.bind(op.results, [self.words.pop(op) if op in self.words else self._receive(op)])

    def _open(self, run: Run, guards: Sequence[Frame]) -> None:
        if not guards:
            self.issue(run.region, run.order, self.ports[run.accesses[0]])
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
