"""Tells a search what a schedule can address in a program, and which steps could have any effect there.

Only shapes are looked at. Whether a step is legal is found by applying it.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod

from chlorophyll.ir import Array, Block, Kind, Op, Program
from chlorophyll.opt.loops import turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.subscripts import Subscripts
from chlorophyll.opt.unroll_plan import SLOWNESS, UNKNOWN_TURNS, words_of
from chlorophyll.source import Span
from chlorophyll.tune.steps.apply import transformed
from chlorophyll.tune.steps.choices import choose, has_size
from chlorophyll.tune.steps.editor import is_loop
from chlorophyll.tune.steps.fission import cuts
from chlorophyll.tune.steps.fusion import Neighbours, neighbours
from chlorophyll.tune.steps.layout import LAYOUTS, elements_in_a_word
from chlorophyll.tune.steps.names import is_either, source_name, with_names
from chlorophyll.tune.steps.nests import find_nest
from chlorophyll.tune.steps.registry import BUILT_IN, known_steps
from chlorophyll.tune.steps.step import Call, Refusal, TargetKind
from simulator.chip import Chip


@dataclass(frozen=True)
class LoopFacts:
    """Of the first loop of that name, except that `share` covers them all."""

    name: str
    span: Span
    turns: int | None  # None unless it is a constant
    parent: str  # empty at the top
    children: tuple[str, ...]
    nest: tuple[str, ...]  # the longest that starts here and that `tile` and `interchange` could take
    following: str  # the loop that `fuse` would join it with
    walks: tuple[tuple[str, int], ...]  # each array and dimension, from 1, whose subscript follows its turns
    share: float  # of the estimated work, inner loops included
    ops: int  # in the body
    steps: frozenset[str]


@dataclass(frozen=True)
class ArrayFacts:
    name: str
    span: Span
    shape: tuple[int, ...]
    written: bool
    share: float  # of the estimated work, that its loads and stores are
    layouts: tuple[str, ...]
    steps: frozenset[str]


@dataclass(frozen=True)
class FunctionFacts:
    name: str
    calls: int
    ops: int
    steps: frozenset[str]


@dataclass(frozen=True)
class EitherFacts:
    name: str
    span: Span
    alternatives: int
    sized: bool  # it names a size, so it can have a cut-off
    steps: frozenset[str]


@dataclass(frozen=True)
class Survey:
    loops: dict[str, LoopFacts]
    arrays: dict[str, ArrayFacts]
    functions: dict[str, FunctionFacts]
    eithers: dict[str, EitherFacts]


@deep_stack()
def survey(program: Program, chip: Chip, calls: Sequence[Call] = ()) -> Survey:
    """Loops and arrays are as `calls` leave them. Functions and `either`s are as the source has them."""
    subject = transformed(program, calls)
    subject.prepare()
    surveyor = _Surveyor(subject.program, chip)
    return Survey(
        surveyor.loops(),
        surveyor.arrays(),
        surveyor.functions(program),
        surveyor.eithers(with_names(program)),
    )


@deep_stack()
def alternatives(program: Program) -> dict[str, list[Program]]:
    """For each `either`, the program with each of its alternatives taken. They are not compared."""
    program = with_names(program)
    counts = {op.span.label: op.span.alternatives for op in program.walk() if is_either(op)}
    return {name: [_taking(program, name, n + 1) for n in range(count)] for name, count in counts.items()}


def _taking(program: Program, name: str, alternative: int) -> Program:
    while either := next((op for op in program.walk() if is_either(op) and op.span.label == name), None):
        program = choose(program, either, alternative)
    return program


def _work(program: Program) -> dict[Op, float]:
    """Each op's share of the work of a run, roughly."""
    work: dict[Op, float] = {}
    entries: defaultdict[str, float] = defaultdict(float, {"": 1.0})

    def add_up(block: Block, runs: float) -> None:
        for op in block.ops:
            work[op] = runs * words_of(op) * SLOWNESS.get(op.kind, 1)
            if op.callee:
                entries[op.callee] += runs
            turns = 0.5 if op.kind is Kind.IF else turns_of(op) if is_fixed(op) else UNKNOWN_TURNS
            for inner in op.blocks:
                add_up(inner, min(runs * turns, 1e30))

    bodies = {"": program.main, **program.functions}
    for name in reversed(program.callees_first()):
        add_up(bodies[name], entries[name])
    total = sum(work.values()) or 1.0
    return {op: amount / total for op, amount in work.items()}


def _constant_turns(loop: Op) -> int | None:
    return turns_of(loop) if is_fixed(loop) else None


def _nest(loop: Op) -> tuple[str, ...]:
    names: tuple[str, ...] = ()
    with suppress(Refusal):
        while True:
            names = tuple(each.span.label for each in find_nest(loop, len(names) + 1).loops)
    return names


def _outermost_loops(op: Op) -> list[Op]:
    inside = (each for block in op.blocks for each in block.ops)
    return [loop for each in inside for loop in ([each] if is_loop(each) else _outermost_loops(each))]


class _Surveyor:
    def __init__(self, program: Program, chip: Chip) -> None:
        self.program, self.chip, self.work = program, chip, _work(program)
        self.subscripts = Subscripts(program)
        self.plug_ins = [step for name, step in known_steps().items() if name not in BUILT_IN]

    def _steps(self, kind: TargetKind, **useful: object) -> frozenset[str]:
        own = [step.name for step in self.plug_ins if step.target == kind]
        return frozenset([*own, *(name for name, is_useful in useful.items() if is_useful)])

    def loops(self) -> dict[str, LoopFacts]:
        loops, pairs = list(filter(is_loop, self.program.walk())), neighbours(self.program)
        parents = {inner: loop.span.label for loop in loops for inner in _outermost_loops(loop)}
        named: dict[str, list[Op]] = {}
        for loop in loops:
            named.setdefault(loop.span.label, []).append(loop)
        return {
            name: self._loop(copies, parents.get(copies[0], ""), pairs.get(copies[0]))
            for name, copies in named.items()
        }

    def _loop(self, copies: list[Op], parent: str, pair: Neighbours | None) -> LoopFacts:
        loop, nest = copies[0], _nest(copies[0])
        turns, counted = _constant_turns(loop), loop.kind is Kind.REPEAT
        following = pair.following if pair else None
        steps = self._steps(
            "loop",
            unroll=True,
            spread=True,
            tile=nest,
            interchange=len(nest) > 1,
            fuse=counted and following and (following.kind, _constant_turns(following)) == (loop.kind, turns),
            split=counted,
            fission=counted and cuts(loop),
            offload=counted and self.chip.tiles,
        )
        return LoopFacts(
            loop.span.label,
            loop.span,
            turns,
            parent,
            tuple(dict.fromkeys(inner.span.label for inner in _outermost_loops(loop))),
            nest,
            following.span.label if following else "",
            self._walks(loop),
            sum(self.work[op] for op in dict.fromkeys(op for copy in copies for op in copy.walk())),
            count_ops(loop.blocks[0]),
            steps,
        )

    def _walks(self, loop: Op) -> tuple[tuple[str, int], ...]:
        found = []
        for op in loop.walk():
            if op.array and op.kind in (Kind.LOAD, Kind.STORE):
                stride, shape = abs(self.subscripts[op.args[0]].factors.get(loop, 0)), op.array.shape
                found += [(op.array.name, n + 1) for n in range(len(shape)) if stride == prod(shape[n + 1 :])]
        return tuple(dict.fromkeys(found))

    def arrays(self) -> dict[str, ArrayFacts]:
        contents = self.subscripts.ranges.contents
        accesses: dict[Array, list[Op]] = {}
        for op in self.program.walk():
            if op.array and op.array.size > 1 and op.kind in (Kind.LOAD, Kind.STORE):
                accesses.setdefault(op.array, []).append(op)
        found: dict[str, ArrayFacts] = {}
        for array, ops in accesses.items():
            suits = {
                "transposed": len(array.shape) > 1,
                "packed": elements_in_a_word(contents[array]) > 1,
                "replicated": sum(op.kind is Kind.LOAD for op in ops) > 1,
            }
            layouts = () if array.span.place else tuple(kind for kind in LAYOUTS if suits.get(kind, True))
            written, share = any(op.kind is Kind.STORE for op in ops), sum(self.work[op] for op in ops)
            steps, shape = self._steps("array", layout=layouts), array.shape or (array.size,)
            found.setdefault(
                array.name, ArrayFacts(array.name, array.span, shape, written, share, layouts, steps)
            )
        return found

    def functions(self, source: Program) -> dict[str, FunctionFacts]:
        called = [source_name(op.callee) for op in source.walk() if op.callee]
        sizes = {source_name(name): count_ops(body) for name, body in source.functions.items()}
        steps = self._steps("function", inline=True)
        return {name: FunctionFacts(name, called.count(name), ops, steps) for name, ops in sizes.items()}

    def eithers(self, source: Program) -> dict[str, EitherFacts]:
        steps = self._steps("either", choose=True)
        return {
            op.span.label: EitherFacts(op.span.label, op.span, op.span.alternatives, has_size(op), steps)
            for op in filter(is_either, source.walk())
        }
