"""A beam search for the code of a run of straight-line steps.

Each round extends every path by one step, in a few ways. That step is the next in order, or else one
that is ready and uses the value on top of the stack. The best paths survive, judged by what they have
spent beyond the bare price of their steps, and by their outlook.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

from chlorophyll.f18a.arrange import outcomes
from chlorophyll.f18a.code import Label
from chlorophyll.f18a.cost import Pen, price
from chlorophyll.f18a.forms import Form, forms_of
from chlorophyll.f18a.order import dependencies
from chlorophyll.f18a.outlook import Future, Outlook, needs_of
from chlorophyll.f18a.paths import Path, Piece
from chlorophyll.f18a.state import DATA_CELLS, Moves, State
from chlorophyll.f18a.steps import JUNK, PORT, Body, Do, Step

MARGIN = 5.0  # paths that are this many slots behind the best are given up
SLOT_NS = 1.7  # the time of a typical slot
JUMP_AHEAD = 16  # how far a step may move before others


class Crowded(Exception):
    """More is live than the search can keep on the stacks."""


@dataclass(frozen=True, slots=True)
class Effort:
    speed: float  # slots that a nanosecond is worth in the code that runs most
    width: int  # of the beam
    loop_steps: int  # how many steps may be compiled to try out layouts for one loop
    stack_values: int = 12  # when more are live, some are kept in RAM
    cells: int = DATA_CELLS

    def with_fewer_than(self, values: int) -> Effort:
        assert self.stack_values > 0, "a step's own operands always fit"
        return replace(self, stack_values=min(self.stack_values, values) * 5 // 6)


@dataclass(slots=True, eq=False)
class _Stage:
    """A set of steps that are done, and what is known of going on from there."""

    done: int  # a mask
    live: frozenset[int]
    useful: frozenset[int]  # those, and constants that may as well be kept
    credit: float  # the bare price of those steps
    outlook: Outlook
    options: dict[State, list[_Option]] = field(default_factory=dict)
    after: dict[int, _Stage] = field(default_factory=dict)


_Option = tuple[Moves, Step, State, _Stage, float, float]  # and a penalty, and what to add for ranking


class _Run:
    def __init__(self, beam: Beam, steps: Sequence[Step], live_after: frozenset[int]) -> None:
        self.beam, self.steps, self.live_after = beam, list(steps), live_after
        self.heat = beam.heat(steps[0].runs)
        self.forms = [forms_of(step, self.heat) for step in steps]
        self.earlier = [sum(1 << other for other in others) for others in dependencies(steps)]
        if steps[-1].blocks:
            self.earlier[-1] = (1 << len(steps) - 1) - 1
        self.users: dict[int, int] = defaultdict(int)
        for index, step in enumerate(steps):
            for arg in step.args:
                self.users[arg] |= 1 << index
        # `+*` leaves its multiplicand on the stack, where it can serve again.
        self.multiplicands = {step.args[0] for step in steps if step.do is Do.MULSTEP and step.args[0] < 0}
        made = {result for step in steps for result in step.results}
        live = live_after.union(value for value in self.users if value > 0) - made
        self.start = _Stage(0, live, live, 0.0, Outlook([]))
        self.stages = {0: self.start}

    def options(self, stage: _Stage, state: State) -> list[_Option]:
        found = []
        scale = 1 + SLOT_NS * self.heat
        for index, penalty in self.choices(stage.done, state):
            after, step = stage.after.get(index) or self.stage_after(stage, index), self.steps[index]
            for moves, new in outcomes(
                state, self.forms[index], after.live, after.useful, self.beam.effort.cells
            ):
                rank = scale * after.outlook.distance(new) - after.credit
                found.append((moves, step, new, after, penalty, rank))
        stage.options[state] = found
        return found

    def choices(self, done: int, state: State) -> Iterator[tuple[int, float]]:
        """The steps to try next, each with the price of keeping a neighbour waiting for it."""
        first = _lowest(~done)
        yield first, 0.0
        top = next((value for value in state.data[:-3:-1] if value != JUNK), JUNK)
        users = self.users.get(top, 0) & ~done & (1 << JUMP_AHEAD) - 2 << first if top > 0 else 0
        while users:
            index = _lowest(users)
            users &= users - 1
            if self.steps[index].memory != PORT and not self.earlier[index] & ~done:
                passed = (self.steps[other] for other in range(first, index) if not done >> other & 1)
                delays = any(step.do is Do.WRITE and step.memory == PORT for step in passed)
                yield index, delays * self.heat * _bare_price(self.forms[index][0])[1]
                return

    def stage_after(self, stage: _Stage, index: int) -> _Stage:
        done, step = stage.done | 1 << index, self.steps[index]
        if done not in self.stages:
            touched = [value for value in step.args + step.results if value not in self.live_after]
            live = stage.live.union(step.results).difference(v for v in touched if not self.users[v] & ~done)
            useful = live.union(value for value in self.multiplicands if self.users[value] & ~done)
            left = (self.steps[i] for i in range(_lowest(~done), len(self.steps)) if not done >> i & 1)
            needs = (need for later in left for need in needs_of(later))
            slots, time = _bare_price(self.forms[index][0])
            outlook = self.beam.future.outlook(needs, self.steps[-1], useful)
            self.stages[done] = _Stage(done, live, useful, stage.credit + slots + self.heat * time, outlook)
        stage.after[index] = self.stages[done]
        return self.stages[done]


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _bare_price(form: Form) -> tuple[int, float]:
    literals = tuple(value for value in (*form.takes, form.a, form.b) if value < 0)
    return price(literals + form.code, Pen())[:2]


class Beam:
    def __init__(self, body: Body, effort: Effort) -> None:
        self.effort, self.future = effort, Future(body)
        self.most_runs = max((block.runs for step in body.walk() for block in step.blocks), default=1.0)
        self.runs: dict[tuple[Step, frozenset[int]], _Run] = {}

    def heat(self, runs: float) -> float:
        """How many slots a nanosecond is worth in code that runs so often."""
        return self.effort.speed * runs / self.most_runs

    def extend(self, path: Path, moves: Moves, step: Step, runs: float, label: Label | None = None) -> Path:
        """Adds moves whose effect on the state is the caller's business."""
        if not moves:
            return path
        slots, time, pen = price(moves, path.pen)
        code = Piece(path.code, moves, step, label)
        return Path(path.cost + slots + self.heat(runs) * time, path.state, pen, code, path.exits)

    def advance(self, paths: list[Path], steps: Sequence[Step], live: frozenset[int]) -> list[Path]:
        """Paths, best first, that go on to do `steps` and then hold `live`. Only the last step may branch."""
        if (steps[0], live) not in self.runs:
            self.runs[steps[0], live] = _Run(self, steps, live)
        run = self.runs[steps[0], live]
        beam = [(path, run.start) for path in paths]
        for _ in steps:
            beam = self._round(run, beam)
        return [path for path, _ in beam]

    def _round(self, run: _Run, beam: list[tuple[Path, _Stage]]) -> list[tuple[Path, _Stage]]:
        heat = run.heat
        found = []
        for path, stage in beam:
            for option in stage.options.get(path.state) or run.options(stage, path.state):
                slots, time, pen = price(option[0], path.pen)
                cost = path.cost + slots + heat * time + option[4]
                found.append((cost + option[5], cost, pen, option, path))
        if not found:
            raise Crowded
        found.sort(key=itemgetter(0))
        limit = found[0][0] + MARGIN * (1 + SLOT_NS * heat)
        kept: dict[tuple[State, _Stage], tuple[Path, _Stage]] = {}
        for score, cost, pen, (moves, step, state, stage, _, _), path in found:
            if score > limit or len(kept) == self.effort.width:
                break
            if (state, stage) not in kept:
                code = Piece(path.code, moves, step) if moves else path.code
                kept[state, stage] = Path(cost, state, pen, code, path.exits), stage
        return list(kept.values())

    def best(self, paths: Iterable[Path], step: Step) -> list[Path]:
        """The most promising of paths that have just done a whole conditional or loop, best first."""
        outlook = self.future.outlook_beyond(step)
        scale = 1 + SLOT_NS * self.heat(step.runs)
        ranked: dict[State, Path] = {}
        for path in sorted(paths, key=lambda path: path.cost + scale * outlook.distance(path.state)):
            ranked.setdefault(path.state, path)
        if not ranked:
            raise Crowded
        return list(ranked.values())[: self.effort.width]
