"""Cuts one core's code into the straight pieces that the superoptimizer takes, each in its context.

A piece is only ever replaced by one that has the same effects and leaves the same values in the cells
that are live after it. It may rely on what is known of the cells that are live before it and of the words
that it reads, and on nothing else. So liveness and those facts are found once and stay true, whichever
pieces are replaced.
"""

from collections.abc import Mapping
from dataclasses import replace

from chlorophyll.f18a.code import Address, Code, Instruction
from chlorophyll.f18a.description import BRANCH, CUT, F18A, LABEL, MACHINES, opcode_of
from chlorophyll.f18a.flow import weights
from chlorophyll.f18a.known_cells import find_facts
from chlorophyll.f18a.known_ranges import Reads, find_ranges, to_fact
from chlorophyll.f18a.live_cells import Block, find_live_cells, operation_number, split_blocks
from chlorophyll.f18a.presets import Presets
from chlorophyll.superopt.machine import LONGEST, Fact, Fragment, Liveness, Rewrite, Step, Steps
from chlorophyll.superopt.optimizer import Question
from simulator.isa import MASK, Opcode, port_names


class Cut:
    """The cost is words if the core is `tight` or the block runs only once, and otherwise time.

    With `reads`, the pieces also know ranges. Cores that are alike then share fewer of their searches.
    """

    def __init__(
        self, code: Code, presets: Presets | None, tight: bool, liveness: Liveness, reads: Reads | None = None
    ) -> None:
        self._blocks, self._liveness, self._reads = split_blocks(code), liveness, reads or {}
        find_live_cells(self._blocks, liveness)
        facts = _facts(self._blocks, presets, reads) if presets else {}
        runs = dict(zip(map(id, code), weights(code), strict=True))
        hottest = max(runs.values(), default=1)
        self._pieces: dict[Block, list[Piece]] = {}
        for block in self._blocks:
            # The body of a `unext` loop has to fit one word, which the cost of a rewrite does not know.
            if block.body and block.ending != Opcode.UNEXT:
                heat = 1.0 if tight else runs[id(block.body[0])] / hottest
                cost = "words" if tight or runs[id(block.body[0])] == 1 < hottest else "time"
                self._pieces[block] = self._cut(block, facts.get(block, ()), cost, heat)
        self.pieces = [piece for group in self._pieces.values() for piece in group]

    def code(self, chosen: Mapping["Piece", list[Instruction]]) -> Code:
        """With one of its `stages` in the place of each piece."""
        code: Code = []
        for block in self._blocks:
            parts = [chosen[it] for it in self._pieces[block]] if block in self._pieces else [block.body]
            code += [*block.labels, *(instruction for part in parts for instruction in part)]
            code += [block.last] if block.last else []
        return code

    def _cut(self, block: Block, facts: tuple[Fact, ...], cost: str, heat: float) -> list["Piece"]:
        # A jump to a port or to ROM has to start a word, as if it had a label.
        near = block.last is not None and not isinstance(block.last.operand, int)
        pieces, live, ending = [], block.live_out, BRANCH if near else LABEL
        for start in reversed(range(0, len(block.body), LONGEST)):
            context = Question(MACHINES[cost], Fragment((), live, ending, () if start else facts))
            pieces.append(Piece(block.body[start : start + LONGEST], context, heat, self._reads))
            live, ending = self._liveness.along(pieces[-1].steps, live)[0], CUT
        return pieces[::-1]


def _facts(blocks: list[Block], presets: Presets, reads: Reads | None) -> dict[Block, tuple[Fact, ...]]:
    facts = find_facts(blocks, presets)
    for block, ranges in ({} if reads is None else find_ranges(blocks, presets, reads)).items():
        facts[block] = tuple({fact.cell: fact for fact in (*facts.get(block, ()), *ranges)}.values())
    return facts


class Piece:
    """Instructions side by side with their steps.

    Addresses and the names of ports become unknowns, numbered as they appear. Code that differs only in
    where it lies on the chip is then searched once.
    """

    def __init__(self, instructions: list[Instruction], context: Question, heat: float, reads: Reads) -> None:
        self.stages = [instructions]  # as it was at first, and after each rewrite
        self.heat, self._context = heat, context
        self._unknowns: list[Instruction] = []
        self._symbols: dict[object, int] = {}
        following = [*(instruction.opcode for instruction in instructions[1:]), None]
        self.steps: Steps = tuple(map(self._step, instructions, following))
        ranges = (to_fact(~i, reads[it.source]) for i, it in enumerate(self._unknowns) if it.source in reads)
        self._facts = (*context.fragment.facts, *ranges)

    @property
    def question(self) -> Question:
        fragment = self._context.fragment._replace(code=self.steps, facts=self._facts)
        return self._context._replace(fragment=fragment)

    def apply(self, rewrites: list[Rewrite]) -> None:
        for rewrite in rewrites:
            self._replace(rewrite)

    def _replace(self, rewrite: Rewrite) -> None:
        instructions, window = self.stages[-1][:], slice(rewrite.start, rewrite.end)
        old = list(zip(self.steps[window], instructions[window], strict=True))
        new, span = [], instructions[rewrite.start].span
        for step in rewrite.steps:
            span = next((instruction.span for same, instruction in old if same == step), span)
            new.append(replace(self._instruction(step), span=span))
        instructions[window] = new
        self.stages.append(instructions)
        self.steps = rewrite.apply(self.steps)

    def _step(self, instruction: Instruction, following: Opcode | None) -> Step:
        number, operand = operation_number(instruction), instruction.operand
        assert number is not None
        if F18A.operations[number].effect:
            return Step(number, self._new_unknown(instruction))
        if instruction.opcode != Opcode.FETCH_P:
            return Step(number)
        if isinstance(operand, int) and not (
            following in (Opcode.SET_A, Opcode.SET_B) and port_names(operand)
        ):
            return Step(number, operand & MASK)
        assert isinstance(operand, int | Address)
        if operand not in self._symbols:
            self._symbols[operand] = self._new_unknown(instruction)
        return Step(number, self._symbols[operand])

    def _new_unknown(self, instruction: Instruction) -> int:
        self._unknowns.append(instruction)
        return -len(self._unknowns)

    def _instruction(self, step: Step) -> Instruction:
        opcode = opcode_of(F18A.operations[step.operation])
        if step.operand < 0:
            return replace(self._unknowns[~step.operand], opcode=opcode)
        return Instruction(opcode, step.operand if opcode == Opcode.FETCH_P else None)
