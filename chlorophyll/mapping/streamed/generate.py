"""Stretches -> flat code, as if the executor had RAM without end.

Three instructions mean something else here: `;` jumps to the address in T, a jump with no target
halts, and an `Address` is that of a label in the code banks.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count

from chlorophyll.f18a.beam import Crowded
from chlorophyll.f18a.code import Address, Code, Instruction, Label
from chlorophyll.f18a.control import search
from chlorophyll.f18a.core import SMALL, THOROUGH, Polish
from chlorophyll.f18a.description import DATA, F18A, RETURNS
from chlorophyll.f18a.flow import straighten
from chlorophyll.f18a.live_cells import find_live_cells, operation_number, split_blocks
from chlorophyll.f18a.lower import lower
from chlorophyll.f18a.memory import Memory
from chlorophyll.f18a.order import prune
from chlorophyll.f18a.pack import pack
from chlorophyll.f18a.schedule import instructions, prepare
from chlorophyll.f18a.spill import pressure
from chlorophyll.f18a.steps import Body, mark_live
from chlorophyll.ir import Array, Block, Kind
from chlorophyll.mapping.streamed.flow import End, Stretch
from chlorophyll.superopt.machine import Liveness, Step
from simulator.isa import DATA_DEPTH, Opcode

SPARE_CELLS = 2  # of each stack, for the routines that carry out a branch
COMFORTABLE = 6  # live values
# Every word has to be sent, so here size is time.
EFFORT = replace(THOROUGH, speed=SMALL, cells=DATA_DEPTH - SPARE_CELLS)

_SPARE_AT_BRANCH = sum(1 << cell for cell in DATA[-SPARE_CELLS:] + RETURNS[-SPARE_CELLS:])
_SPARE_ANYWHERE = 1 << DATA[-1] | 1 << RETURNS[-1]  # for a jump where a bank ends, or a call
_TESTS = {End.IF_ZERO: Opcode.IF, End.IF_NONNEGATIVE: Opcode.MINUS_IF}


class TooLong(Exception):
    def __init__(self, least: int) -> None:
        super().__init__(least)
        self.least = least  # words


def least_words(block: Block) -> float:
    """An op takes a slot, and a constant that is added or masked with takes a word."""
    masks = (op for op in block.walk() if op.kind in (Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR))
    literals = sum(any(isinstance(x, int) and x for x in op.args) for op in masks)
    return literals + sum(0.25 for _ in block.walk())


class Generator:
    def __init__(
        self, blocks: Mapping[Stretch, Block], bases: Mapping[Array, int], polish: Polish | None
    ) -> None:
        self.blocks, self.memory = blocks, Memory(dict(bases))
        self.labels = {stretch: Label() for stretch in blocks}
        self.liveness, self.polish = Liveness(F18A), polish

    def program(self, functions: list[list[Stretch]], most_words: int) -> Code:
        """Raises Crowded if a stretch needs more than its share of the stacks, or TooLong."""
        code: Code = []
        least = {stretch: least_words(block) for stretch, block in self.blocks.items()}
        words = sum(least.values())
        for stretch, block in self.blocks.items():
            if words > most_words:
                raise TooLong(round(words))
            body = self.block(block)
            code += [self.labels[stretch], *body, *self.ending(stretch)]
            words += pack(body).end - least[stretch]
        entries = [stretches[0] for stretches in functions]
        returns = [stretch.next for stretch in self.blocks if stretch.next and stretch.end is End.CALL]
        return straighten(code, [self.labels[entry] for entry in entries + returns])

    def block(self, block: Block) -> Code:
        """The back end's order of steps is usually better, but only the given one is sure to be uncrowded."""
        reordered, as_given = (lower(block, self.memory, count(1), may_branch=False) for _ in range(2))
        prepare(reordered)
        prune(as_given)
        mark_live(as_given)
        if pressure(reordered) <= max(pressure(as_given), COMFORTABLE):
            with suppress(Crowded):
                return self.code(reordered)
        return self.code(as_given)

    def code(self, body: Body) -> Code:
        code, end, stop = straighten(instructions(search(body, EFFORT), {})), Label(), Label()
        # This ending tells the analyses of live cells that only the results are live.
        code += [
            end,
            *(Instruction(Opcode.STORE_P) for _ in body.yields),
            stop,
            Instruction(Opcode.JUMP, stop),
        ]
        for version in [self.polish(code), code] if self.polish else [code]:
            if self.leaves_room(version):
                return version[: version.index(end)]
        raise Crowded

    def ending(self, stretch: Stretch) -> Code:
        def branch(opcode: Opcode, to: Stretch | None) -> Instruction:
            return Instruction(opcode, self.labels[to] if to else None, span=stretch.span)

        if stretch.end is End.CALL and stretch.next:
            link = Instruction(Opcode.FETCH_P, Address(self.labels[stretch.next]), span=stretch.span)
            return [link, branch(Opcode.JUMP, stretch.target)]
        test = [branch(_TESTS[stretch.end], stretch.target)] if stretch.end in _TESTS else []
        return [*test, branch(Opcode.RETURN if stretch.end is End.RETURN else Opcode.JUMP, stretch.next)]

    def leaves_room(self, code: Code) -> bool:
        blocks = split_blocks(code)
        find_live_cells(blocks, self.liveness)
        for block in blocks[:-1]:  # nothing reaches the last
            steps = tuple(Step(operation_number(instruction) or 0) for instruction in block.body)
            if block.ending and block.ending.takes_address and block.live_out & _SPARE_AT_BRANCH:
                return False
            if any(live & _SPARE_ANYWHERE for live in self.liveness.along(steps, block.live_out)):
                return False
        return True
