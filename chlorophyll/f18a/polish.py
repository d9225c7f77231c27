"""Superoptimizes one core's code, block by block, between stack scheduling and word packing.

A block is only ever replaced by one that has the same effects and leaves the same values in the cells
that are live after it. It may rely on what is known of the cells that are live before it, and on nothing
else. So liveness and those facts are found once, and stay true.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from chlorophyll.f18a.code import Address, Code, Instruction
from chlorophyll.f18a.description import BRANCH, CUT, F18A, LABEL, MACHINES, opcode_of
from chlorophyll.f18a.flow import weights
from chlorophyll.f18a.known_cells import find_facts
from chlorophyll.f18a.live_cells import Block, find_live_cells, operation_number, split_blocks
from chlorophyll.f18a.presets import Presets
from chlorophyll.superopt.cache import default_folder
from chlorophyll.superopt.machine import LONGEST, Fact, Fragment, Liveness, Rewrite, Step, Steps
from chlorophyll.superopt.optimizer import Optimizer, Question
from chlorophyll.superopt.rules import RuleBook, parse_rules
from chlorophyll.superopt.workers import Workers
from simulator.isa import MASK, Opcode, port_names

RULES_FILE = Path(__file__).with_name("rules.txt")
PROGRAM_WORK = 300_000_000_000  # for the long search: about five minutes
STEP_WORK = 1_000_000_000  # at most, so that a small program takes less


class Polisher:
    """Call it on each core's code. One polisher should serve a whole build, as cores have much in common.

    It applies the shipped rules and a quick search. After `search_longer`, it does better on any block
    that it had seen by then.
    """

    def __init__(self, cache_folder: Path | None = None, rules: str | None = None) -> None:
        self.optimizer = Optimizer(cache_folder or default_folder())
        self.seen: dict[Question, float] = {}  # each block as the quick search left it, and its importance
        self._rules = RuleBook(parse_rules(RULES_FILE.read_text() if rules is None else rules, F18A))
        self._by_rule: dict[Question, list[Rewrite]] = {}
        self._by_long_search: dict[Question, list[Rewrite]] = {}
        self._liveness = Liveness(F18A)

    @property
    def proved(self) -> int:
        """How many rewrites have been proved, in a rule or by themselves. Equal blocks count once."""
        return self.optimizer.proved + sum(map(len, self._by_rule.values()))

    def __call__(self, code: Code, presets: Presets | None = None, tight: bool = False) -> Code:
        """Saves words if the core is `tight` or the block runs only once, and otherwise time."""
        blocks, runs = split_blocks(code), dict(zip(map(id, code), weights(code), strict=True))
        find_live_cells(blocks, self._liveness)
        facts, hottest = find_facts(blocks, presets) if presets else {}, max(runs.values(), default=1)
        pieces: dict[Block, list[_Piece]] = {}
        for block in blocks:
            # The body of a `unext` loop has to fit one word, which the cost of a rewrite does not know.
            if block.body and block.ending != Opcode.UNEXT:
                heat = 1.0 if tight else runs[id(block.body[0])] / hottest
                cost = "words" if tight or runs[id(block.body[0])] == 1 < hottest else "time"
                pieces[block] = self._cut(block, facts.get(block, ()), cost, heat)
        self._improve([piece for group in pieces.values() for piece in group])
        for block, group in pieces.items():
            block.body = [instruction for piece in group for instruction in piece.instructions]
        return [item for block in blocks for item in (*block.labels, *block.body, block.last) if item]

    def search_longer(
        self, workers: Workers, report: Callable[[str], None], work: int = PROGRAM_WORK
    ) -> None:
        """Shares the work among the blocks seen. Shares are rounded, so that most survive an edit."""
        total, questions = sum(self.seen.values()), []
        for question, importance in self.seen.items():
            share = min(work * importance / total, STEP_WORK * len(question.fragment.code))
            questions.append(question._replace(work=1 << round(math.log2(share + 1))))
        self._by_long_search = dict(
            zip(self.seen, self.optimizer.improve(questions, workers, report), strict=True)
        )

    def _improve(self, pieces: list["_Piece"]) -> None:
        for piece in pieces:
            if (question := piece.question) not in self._by_rule:
                self._by_rule[question] = self._rules.rewrites(
                    question.machine, self._liveness, question.fragment
                )
            piece.apply(self._by_rule[question])
        pieces = [piece for piece in pieces if piece.steps]
        for piece, rewrites in zip(
            pieces, self.optimizer.improve([it.question for it in pieces]), strict=True
        ):
            piece.apply(rewrites)
            if piece.steps:
                importance = len(piece.steps) * math.sqrt(piece.heat)
                self.seen[piece.question] = max(self.seen.get(piece.question, 0), importance)
                piece.apply(self._by_long_search.get(piece.question, []))

    def _cut(self, block: Block, facts: tuple[Fact, ...], cost: str, heat: float) -> list["_Piece"]:
        # A jump to a port or to ROM has to start a word, as if it had a label.
        near = block.last is not None and not isinstance(block.last.operand, int)
        pieces, live, ending = [], block.live_out, BRANCH if near else LABEL
        for start in reversed(range(0, len(block.body), LONGEST)):
            context = Fragment((), live, ending, () if start else facts)
            pieces.append(
                _Piece(block.body[start : start + LONGEST], Question(MACHINES[cost], context), heat)
            )
            live, ending = self._liveness.along(pieces[-1].steps, live)[0], CUT
        return pieces[::-1]


class _Piece:
    """Instructions side by side with their steps.

    Addresses and the names of ports become unknowns, numbered as they appear. Code that differs only in
    where it lies on the chip is then searched once.
    """

    def __init__(self, instructions: list[Instruction], context: Question, heat: float) -> None:
        self.instructions, self._context, self.heat = instructions, context, heat
        self._unknowns: list[Instruction] = []
        self._symbols: dict[object, int] = {}
        following = [*(instruction.opcode for instruction in instructions[1:]), None]
        self.steps: Steps = tuple(map(self._step, instructions, following))

    @property
    def question(self) -> Question:
        return self._context._replace(fragment=self._context.fragment._replace(code=self.steps))

    def apply(self, rewrites: list[Rewrite]) -> None:
        for rewrite in rewrites:
            self._replace(rewrite)

    def _replace(self, rewrite: Rewrite) -> None:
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
