"""Proves that a core's words do what its IR says.

Both are run side by side from one branch to the next. Over each such stretch the words must make the
same transfers, of the same terms, and end in a branch on the same condition. Just after each branch a
Relation collects what the machine's cells and the IR's values have in common. A stretch is run again
whenever the relation at its start has widened, so when nothing changes, every path has been covered,
however often a loop turns.

The two need not branch alike. The words may branch alone, on a constant or to spread a sign; and where
the words cannot be followed to the IR's next branch, the IR takes that one alone.

The words may rely on the ranges of the IR's values. Every term is made of symbols and loads, so only
those are given ranges, each that of a value which it stands for on every path. What a branch says
of a word holds on one path only, so there the word is replaced by a new symbol with that range.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from chlorophyll.ir import Kind
from chlorophyll.verify.bounds import ANY, Bounds, Limits, hull
from chlorophyll.verify.flat import Condition, Do, Faulty, Flat, Run, constant_holds
from chlorophyll.verify.machine import Stop
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.relation import Relation
from chlorophyll.verify.solver import Solver
from chlorophyll.verify.state import State
from chlorophyll.verify.terms import Form, Term, Word
from simulator.isa import WORD_BITS, port_names

MOST_ALONE = 24  # branches in a row that the IR may take alone
FORK = 8  # what one of those counts as, if it may go either way
MOST_STOPS = 600  # jumps and branches that the words may take alone in one stretch
CELLS_A_STEP = 8  # that a relation handles for one step of the budget

_TESTED = {(Stop.ZERO, True): (0, 0), (Stop.SIGN, True): (ANY[0], -1), (Stop.SIGN, False): (0, ANY[1])}

Transfer = tuple[Stop, str, Word]


@dataclass(frozen=True)
class Surroundings:
    streams: Mapping[Kind, str]  # the ports of IN and OUT, if this core has them
    rest: Collection[int] | None
    busy: Collection[str] = ()  # ports from which a core that halted there might be sent a word


@dataclass
class _Point:
    """A place in the IR, with a place in the words."""

    run: Run
    registers: list[int]
    state: State
    relation: Relation
    is_waiting: bool = False


@dataclass
class CoreCheck:
    flat: Flat
    surroundings: Surroundings
    solver: Solver
    thorough: bool  # whether to look for cells that equal a value of the IR but differ from it in form
    bounds: Bounds | None = None
    heeds_branches: bool = False  # at the price of forgetting how each tested word was computed
    _points: dict[Hashable, _Point] = field(default_factory=dict)
    _waiting: list[tuple[int, int, Hashable]] = field(default_factory=list)
    _visits: int = 0

    def prove(self, state: State) -> None:
        """Raises Unproved or Broken."""
        self._arrive(self.flat.start(), state)
        while self._waiting:
            point = self._points[heapq.heappop(self._waiting)[2]]
            point.is_waiting, cells = False, point.relation.cells
            for index, register in enumerate(point.registers if self.bounds else ()):
                if symbol := point.relation.symbols.get(index):
                    self.solver.assume(symbol, *self._limits.get(register, ANY))
            state = point.state.clone()
            state.cells = cells[len(point.registers) :]
            if self.heeds_branches and state.top != ANY:
                cells = self._narrowed(cells, state.machine.data[-1], state.top)
                state.cells = cells[len(point.registers) :]
            state.top = ANY
            run = Run(self.flat, point.run.at, dict(zip(point.registers, cells, strict=False)))
            for arrival in self._follow(run, [], state, MOST_ALONE):
                self._arrive(*arrival)

    @cached_property
    def _limits(self) -> dict[int, Limits]:
        """By register."""
        assert self.bounds
        values = {register: self.bounds[value] for value, register in self.flat.registers.items()}
        return values | {register: self.bounds[array] for (array, _), register in self.flat.elements.items()}

    def _narrowed(self, cells: list[Word], tested: Word, limits: Limits) -> list[Word]:
        if isinstance(tested, int):
            return cells
        terms, new = self.flat.terms, 0 if limits == (0, 0) else self.flat.terms.symbol()
        if isinstance(new, Term):
            self.solver.assume(new, *limits)

        def narrowed(cell: Word) -> Word:
            for factor in 1, -1:
                if isinstance(rest := terms.add(cell, tested, -factor), int):
                    return terms.add(rest, new, factor)
            return cell

        return [narrowed(cell) for cell in cells]

    def _arrive(self, run: Run, state: State) -> None:
        if state.traffic:
            raise Unproved("it branches in the middle of an access to its memory")
        key = run.at, state.position
        point = self._points.get(key)
        registers = point.registers if point else run.live()
        values, cells = [run.words[register] for register in registers], state.cells
        self.flat.budget.spend((len(values) + len(cells)) // CELLS_A_STEP)
        if self.bounds:  # two of the IR's own values may now be equal too
            cells = self._reworded(values + cells, values)
        else:
            cells = values + (self._reworded(cells, values) if self.thorough else cells)
        if point is None:
            point = self._points[key] = _Point(run, registers, state, Relation(cells, self.flat.terms))
        elif self.heeds_branches and (top := hull(point.state.top, state.top)) != point.state.top:
            point.state.top = top
            point.relation.widen(cells)
        elif not point.relation.widen(cells):
            return
        if not point.is_waiting:
            point.is_waiting, self._visits = True, self._visits + 1
            heapq.heappush(self._waiting, (run.at, self._visits, key))

    def _reworded(self, cells: list[Word], values: list[Word]) -> list[Word]:
        solver, forms = self.solver, [*values, *map(self.flat.terms.invert, values)]
        alike, known = {solver.fingerprint(form): form for form in forms}, set(forms)

        def reworded(cell: Word) -> Word:
            if isinstance(cell, int) or (not self.bounds and (cell.form is Form.SYMBOL or cell in known)):
                return cell
            form = alike.get(solver.fingerprint(cell), cell)
            return form if solver.equal(cell, form) else cell

        return [reworded(cell) for cell in cells]

    def _follow(
        self, run: Run, transfers: list[Transfer], state: State, alone: int
    ) -> list[tuple[Run, State]]:
        """Where the two can be after their next common branch. `state` is left as it is."""
        try:
            transfers = transfers + self._run_program(run)
        except Faulty:
            return []
        try:
            return self._run_words(run, deque(transfers), state.clone())
        except Unproved as failure:
            if run.step.do not in (Do.BRANCH, Do.COUNT):
                raise
            ways = _ways(run.conditions()[0])
            alone -= FORK if len(ways) > 1 else 1
            if alone < 0:
                raise
            arrivals = []
            try:
                for jumps in ways:
                    (onward := run.clone()).decide(jumps)
                    arrivals += self._follow(onward, transfers, state, alone)
            except Unproved:
                raise failure from None
            return arrivals

    def _run_program(self, run: Run) -> list[Transfer]:
        transfers: list[Transfer] = []
        while (step := run.advance()).do is Do.OP:
            port = step.op.port or self.surroundings.streams.get(step.op.kind, "")
            if step.results:
                transfers.append((Stop.READ, port, word := self.flat.terms.symbol()))
                if self.bounds:
                    self.solver.assume(word, *self.bounds[step.op.results[0]])
                run.receive(word)
            else:
                transfers.append((Stop.WRITE, port, run.args[0]))
                run.finish()
        # A load's term outlives the path, so it may get no range where a branch has narrowed anything.
        for register, loaded in run.words.items() if self.bounds and not self.heeds_branches else ():
            if isinstance(loaded, Term) and loaded.form is Form.LOAD:
                self.solver.assume(loaded, *self._limits.get(register, ANY))
        return transfers

    def _run_words(self, run: Run, transfers: deque[Transfer], state: State) -> list[tuple[Run, State]]:
        # An index may be out of bounds in a part that the run never reaches, as its input has ended.
        # So an access is allowed only after the receives that come before it.
        signs, do, accesses = run.signs[:], run.step.do, run.accesses_by_receive()
        state.forbid_accesses()
        state.allow(next(accesses))
        # A shared tail may put the jump back in the middle of a turn, so a turn can also end at the next
        # one's first transfer. Not so a turn that has none, or that transfer would never be checked.
        turn_ends = (Stop.JUMPED_BACK, Stop.READ, Stop.WRITE) if transfers else (Stop.JUMPED_BACK,)
        for _ in range(len(transfers) + MOST_STOPS):
            stop = state.advance()
            if stop in turn_ends and do is Do.AGAIN and not transfers:
                run.decide(True)
                return [(run, state)]
            if stop in (Stop.READ, Stop.WRITE):
                self._transfer(stop, transfers, state)
                if stop is Stop.READ:
                    state.allow(next(accesses))
            elif stop is Stop.FETCH:
                self._halt(state, is_due=do is Do.END and not transfers)
                return []
            elif stop is not Stop.JUMPED_BACK:
                is_due = do in (Do.BRANCH, Do.COUNT) and not transfers
                spreads = stop is Stop.SIGN and self._spreads_sign(state.machine.tested, signs)
                if is_due and not spreads and (condition := self._shared(stop, state, run)):
                    return [_branched(run, state, stop, jumps, condition) for jumps in _ways(condition)]
                state = self._branch_alone(stop, state)
        raise Unproved(f"it keeps looping at {state.machine.origin:#x}")

    def _transfer(self, stop: Stop, transfers: deque[Transfer], state: State) -> None:
        machine = state.machine
        if not transfers or transfers[0][:2] != (stop, machine.port):
            raise Unproved(f"the word at {machine.origin:#x} uses the {machine.port} port out of turn")
        word = transfers.popleft()[2]
        if stop is Stop.READ:
            machine.give(word)
        elif not self.solver.equal(machine.take(), word):
            raise Unproved(f"the word at {machine.origin:#x} may send the wrong value")

    def _halt(self, state: State, is_due: bool) -> None:
        machine, rest = state.machine, self.surroundings.rest
        ports = port_names(machine.address)
        if not is_due or not ports or set(ports) & set(self.surroundings.busy) or state.traffic:
            raise Unproved(f"the word at {machine.origin:#x} leaves the core's own code")
        if rest is not None and machine.p not in rest:
            raise Unproved(f"it halts at {machine.p:#x}, which is not its place of rest")

    def _spreads_sign(self, word: Word, signs: list[Word]) -> bool:
        for form in word, self.flat.terms.invert(word):
            if form in signs:
                signs.remove(form)
                return True
        return False

    def _shared(self, stop: Stop, state: State, run: Run) -> Condition | None:
        """The form of the IR's branch that the machine is testing."""
        if stop is Stop.COUNT and run.step.do is not Do.COUNT:
            return None
        forms = [form for form in run.conditions() if form.on_sign == (stop is Stop.SIGN)]
        return next((form for form in forms if self.solver.equal(state.machine.tested, form.word)), None)

    def _branch_alone(self, stop: Stop, state: State) -> State:
        word, terms = state.machine.tested, self.flat.terms
        if isinstance(word, int):
            state.machine.decide(constant_holds(stop is Stop.SIGN, word))
            return state
        if stop is not Stop.SIGN:
            raise Unproved(f"the branch at {state.machine.origin:#x} is not the program's")
        negative, other = state.both_ways()
        mask = terms.shift_right(word, WORD_BITS - 1)
        pairs = zip(negative.cells, other.cells, strict=True)
        other.cells = [y if x == y else terms.xor(y, terms.both(terms.xor(x, y), mask)) for x, y in pairs]
        return other


def prove_words(flat: Flat, surroundings: Surroundings, solver: Solver, state: State) -> None:
    """Raises Unproved or Broken. Nearly every core passes the first and cheapest check."""
    check = partial(CoreCheck, flat, surroundings, solver)
    for thorough in False, True:
        with suppress(Unproved):
            return check(thorough).prove(state)
    bounds = Bounds(flat.program)
    try:
        check(True, bounds).prove(state)
    except Unproved as doubt:
        with suppress(Unproved):
            return check(True, bounds, heeds_branches=True).prove(state)
        raise doubt from None


def _ways(condition: Condition) -> list[bool]:
    """Whether the branch may jump, or not."""
    on_sign, word, jumps_if = condition
    return [constant_holds(on_sign, word) == jumps_if] if isinstance(word, int) else [False, True]


def _branched(run: Run, state: State, stop: Stop, jumps: bool, condition: Condition) -> tuple[Run, State]:
    run, state = run.clone(), state.clone()
    run.decide(jumps)
    state.machine.decide(holds := jumps == condition.jumps_if)
    state.top = _TESTED.get((stop, holds), ANY)
    return run, state
