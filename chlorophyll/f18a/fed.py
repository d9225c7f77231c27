"""Code for a core that executes its port: words that a neighbour sends it one after another."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from chlorophyll.f18a.beam import Crowded, Effort
from chlorophyll.f18a.control import search
from chlorophyll.f18a.lower import lower
from chlorophyll.f18a.memory import Memory
from chlorophyll.f18a.pack import pack
from chlorophyll.f18a.schedule import instructions, prepare
from chlorophyll.f18a.spill import pressure, spill
from chlorophyll.f18a.steps import Body, constant, is_variable, mark_live
from chlorophyll.ir.nodes import Array, Block, Op
from chlorophyll.source import Span
from simulator.isa import DATA_DEPTH

# Every word has to be sent, so here size is time.
EFFORT = Effort(speed=0.1, width=3, loop_steps=0, stack_values=6, cells=DATA_DEPTH - 1)


@dataclass(frozen=True, slots=True)
class Group:
    words: tuple[int, ...]  # an instruction word, then its literals
    span: Span


class ScratchTooSmall(Exception):
    """More values must be kept in RAM than there are words for."""


def compile_fed(ops: Sequence[Op], addresses: Mapping[Array, int], scratch: range) -> list[Group]:
    """Compiles straight-line ops. `addresses` says where each array starts, and `scratch` is free for spills.

    The code assumes nothing of A, B or the stacks, and leaves one cell of the data stack unused.
    A SEND with no port writes to the port being executed.
    """
    effort = EFFORT
    while True:
        memory, fresh = Memory(dict(addresses)), count(1)
        body = prepare(lower(Block(ops=tuple(ops)), memory, fresh, may_branch=False))
        most = pressure(body)
        if most > effort.stack_values:
            spill(body, effort.stack_values, fresh, memory.new_variable)
            _share_scratch(body, scratch)
            mark_live(body)
        try:
            code = instructions(search(body, effort), {})
        except Crowded:
            effort = effort.with_fewer_than(most)
        else:
            return [Group(tuple(word.encode({})), word.span) for word in pack(code).words]


def _share_scratch(body: Body, scratch: range) -> None:
    """Gives each variable a word of `scratch`, from its first access to its last."""
    accesses = [step for step in body.steps if step.args and is_variable(step.args[0])]
    last = {step.args[0]: step for step in accesses}
    free = sorted(scratch)
    given: dict[int, int] = {}
    for step in accesses:
        variable = step.args[0]
        if variable not in given:
            if not free:
                raise ScratchTooSmall(f"the code needs more than {len(scratch)} words for its values")
            given[variable] = heapq.heappop(free)
        step.args = (constant(given[variable]), *step.args[1:])
        if last[variable] is step:
            heapq.heappush(free, given[variable])
