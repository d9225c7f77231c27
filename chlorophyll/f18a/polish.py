"""Superoptimizes one core's code, block by block, between stack scheduling and word packing.

A block is only ever replaced by one that has the same effects and leaves the same values in the cells
that are live after it, whatever state it starts in. So liveness is found once and stays true.
"""

from dataclasses import replace
from pathlib import Path

from chlorophyll.f18a.code import Address, Code, Instruction
from chlorophyll.f18a.description import BRANCH, CUT, F18A, LABEL, opcode_of
from chlorophyll.f18a.live_cells import Block, find_live_cells, operation_number, split_blocks
from chlorophyll.superopt.budget import BUDGETS
from chlorophyll.superopt.cache import default_folder
from chlorophyll.superopt.machine import Cells, Fragment, Liveness, Rewrite, Step, Steps
from chlorophyll.superopt.optimizer import LONGEST, Optimizer
from simulator.isa import MASK, Opcode, port_names


class Polisher:
    """Call it on each core's code. One polisher should serve a whole build, as cores have much in common."""

    def __init__(self, effort: int = 1, cache_folder: Path | None = None) -> None:
        self.optimizer = Optimizer(F18A, BUDGETS[effort], cache_folder or default_folder())
        self._liveness = Liveness(F18A)

    @property
    def proved(self) -> int:
        """How many rewrites have been proved. One that several cores share counts once."""
        return self.optimizer.proved

    def __call__(self, code: Code) -> Code:
        blocks = split_blocks(code)
        find_live_cells(blocks, self._liveness)
        # The body of a `unext` loop has to fit one word, which the cost of a rewrite does not know.
        pieces = {block: self._cut(block) for block in blocks if block.ending != Opcode.UNEXT}
        every_piece = [piece for group in pieces.values() for piece in group]
        answers = self.optimizer.improve(
            [Fragment(piece.steps, piece.live, piece.ending) for piece in every_piece]
        )
        for piece, rewrites in zip(every_piece, answers, strict=True):
            for rewrite in rewrites:
                piece.apply(rewrite)
        for block, group in pieces.items():
            block.body = [instruction for piece in group for instruction in piece.instructions]
        return [item for block in blocks for item in (*block.labels, *block.body, block.last) if item]

    def _cut(self, block: Block) -> list["_Piece"]:
        # A jump to a port or to ROM has to start a word, as if it had a label.
        near = block.last is not None and not isinstance(block.last.operand, int)
        pieces, live, ending = [], block.live_out, BRANCH if near else LABEL
        for start in reversed(range(0, len(block.body), LONGEST)):
            pieces.append(_Piece(block.body[start : start + LONGEST], live, ending))
            live, ending = self._liveness.along(pieces[-1].steps, live)[0], CUT
        return pieces[::-1]


class _Piece:
    """Instructions side by side with their steps.

    Addresses and the names of ports become unknowns, numbered as they appear. Code that differs only in
    where it lies on the chip is then searched once.
    """

    def __init__(self, instructions: list[Instruction], live: Cells, ending: int) -> None:
        self.instructions, self.live, self.ending = instructions, live, ending
        self._unknowns: list[Instruction] = []
        self._symbols: dict[object, int] = {}
        following = [*(instruction.opcode for instruction in instructions[1:]), None]
        self.steps: Steps = tuple(map(self._step, instructions, following))

    def apply(self, rewrite: Rewrite) -> None:
        window = slice(rewrite.start, rewrite.end)
        old = list(zip(self.steps[window], self.instructions[window], strict=True))
        new, span = [], self.instructions[rewrite.start].span
        for step in rewrite.steps:
            span = next((instruction.span for same, instruction in old if same == step), span)
            new.append(replace(self._instruction(step), span=span))
        self.instructions[window] = new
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
