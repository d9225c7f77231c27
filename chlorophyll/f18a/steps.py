"""The back end's own form of a core's program: steps over numbered values.

Machine states are compared and hashed at every move of the search, so a value is a plain int:
positive if a step computes it, negative if it is a constant, and JUNK for a cell that holds nothing
of use. Ports and RAM are both just addresses.

Values are assigned once, except that a REPEAT leaves its results in its block's parameters.
The first of those is the loop count, which is a value like any other.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from chlorophyll.ir.nodes import Test
from chlorophyll.source import NOWHERE, Span

JUNK = 0
WORD_VALUES = 1 << 18


def constant(number: int) -> int:
    return -1 - number % WORD_VALUES


def number_of(value: int) -> int:
    return -1 - value


def variable_address(index: int) -> int:
    """The constant that stands for the address of a variable, which is not known before packing."""
    return -1 - WORD_VALUES - index


def is_variable(value: int) -> bool:
    return value < -WORD_VALUES


ZERO = constant(0)


class Do(Enum):
    NOT = auto()
    ADD = auto()
    ADD_NOT = auto()  # x, y -> ~x + y, which is ~(x - y)
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()
    MULSTEP = auto()
    READ = auto()  # address -> x
    WRITE = auto()  # address, x ->
    DELAY = auto()  # n -> ; n + 1 turns of an empty loop
    IF = auto()  # x -> results; runs its first block if the chip's branch is not taken, else its second
    LOOP = auto()
    EXIT = auto()  # x -> ; its block runs on the way out and yields the loop's results
    REPEAT = auto()


PORT = "port"  # the `memory` of every send, receive and delay, since they all keep their order


@dataclass(slots=True, eq=False)
class Step:
    do: Do
    args: tuple[int, ...] = ()
    results: tuple[int, ...] = ()
    blocks: tuple[Body, ...] = ()
    span: Span = NOWHERE
    runs: float = 1.0  # a guess at how often it runs
    test: Test = Test.NONZERO
    memory: object = None  # reads and writes of the same memory keep their order
    inline: bool = False  # the variable that it reads or writes is the word that follows it in the code
    source: int | None = None  # of a READ, as in `Instruction`
    after: frozenset[int] = frozenset()  # the values that are live once it has run


@dataclass(slots=True, eq=False)
class Body:
    params: tuple[int, ...] = ()
    steps: list[Step] = field(default_factory=list)
    yields: tuple[int, ...] = ()
    runs: float = 1.0
    before: frozenset[int] = frozenset()  # the values that are live at its start

    def walk(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            for block in step.blocks:
                yield from block.walk()

    def exits(self) -> list[Step]:
        return [step for step in self.steps if step.do is Do.EXIT]

    def ends(self) -> bool:
        """False if it stops in a loop that is never left. No step follows such a loop."""
        return not self.steps or completes(self.steps[-1])


def completes(step: Step) -> bool:
    if step.do is Do.LOOP:
        return bool(step.blocks[0].exits())
    return step.do not in (Do.IF, Do.REPEAT) or any(block.ends() for block in step.blocks)


def computed(values: Iterable[int]) -> frozenset[int]:
    return frozenset(value for value in values if value > 0)


def joins(step: Step) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The (names, values) that are passed along each edge of a step's control flow."""
    if step.do is Do.IF:
        yield from ((step.results, block.yields) for block in step.blocks if block.ends())
    elif step.do in (Do.LOOP, Do.REPEAT):
        body = step.blocks[0]
        yield body.params, step.args
        if body.ends():
            yield body.params, body.yields
        yield from ((step.results, leave.blocks[0].yields) for leave in body.exits())


def mark_live(body: Body, after: frozenset[int] = frozenset(), outside: frozenset[int] = frozenset()) -> None:
    """Fills in `before` and `after`. `outside` is what stays live when an EXIT of `body` is taken."""
    live = after | computed(body.yields) if body.ends() else frozenset()
    for step in reversed(body.steps):
        step.after = live
        live = live.difference(step.results)
        if step.do is Do.IF:
            for block in step.blocks:
                mark_live(block, live)
            live = step.blocks[0].before | step.blocks[1].before
        elif step.do is Do.EXIT:
            mark_live(step.blocks[0], outside)
            live |= step.blocks[0].before
        elif step.blocks:
            inner = step.blocks[0]
            live = live.difference(inner.params)
            through = live | _free_values(inner)
            mark_live(inner, through, live)
            live = inner.before.difference(inner.params)
        live |= computed(step.args)
    body.before = live


def _free_values(body: Body) -> frozenset[int]:
    used, defined = set(body.yields), set(body.params)
    for step in body.walk():
        used.update(step.args)
        defined.update(step.results)
        for block in step.blocks:
            used.update(block.yields)
            defined.update(block.params)
    return computed(used - defined)
