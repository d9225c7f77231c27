"""Word-level IR as a list of steps on numbered registers, and a symbolic run from one branch to the next.

Calls are inlined. An array with a run-time index is one register that holds the whole array; any other
is a register for each element.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.verify.outcome import Budget, Unproved
from chlorophyll.verify.terms import ARITHMETIC, Terms, Word
from simulator.isa import MASK, SIGN, WORD_BITS


class Do(Enum):
    OP = auto()
    MOVE = auto()
    JUMP = auto()
    AGAIN = auto()  # the jump back of a loop with no branch in it
    BRANCH = auto()  # jumps unless the op's test passes
    COUNT = auto()  # unless its register is zero, takes one from it and jumps
    END = auto()


@dataclass(slots=True)
class Step:
    do: Do
    op: Op
    args: tuple[int, ...] = ()  # a register, or the complement of a constant
    results: tuple[int, ...] = ()
    target: int = 0


class Flat:
    def __init__(self, program: Program, terms: Terms, budget: Budget) -> None:
        self.program, self.terms, self.budget = program, terms, budget
        self.steps: list[Step] = []
        self.first: list[int] = []  # by register, the steps between which it is live
        self.last: list[int] = []
        self.registers: dict[Value, int] = {}
        self.differences: dict[int, tuple[int, ...]] = {}  # the operands of each SUB, by its result
        indexed = (op.array for op in program.walk() if op.array and not isinstance(op.args[0], int))
        self.arrays = {array: self._register() for array in dict.fromkeys(indexed) if array.size > 1}
        self.elements: dict[tuple[Array, int], int] = {}
        self.params = self._define(program.main.params)
        self._exits: list[tuple[tuple[int, ...], list[Step]]] = []
        self._emit(Do.END, Op(Kind.COPY), self._block(program.main))
        for register in *self.arrays.values(), *self.elements.values():
            self.first[register], self.last[register] = -1, len(self.steps)

    def start(self, args: Sequence[Word] = ()) -> Run:
        words: dict[int, Word] = dict(zip(self.params, args, strict=True))
        for array, register in self.arrays.items():
            words[register] = self.terms.table(array.initial, array.size)
        for (array, index), register in self.elements.items():
            words[register] = array.initial[index] & MASK if index < len(array.initial) else 0
        return Run(self, 0, words)

    def _register(self) -> int:
        self.first.append(len(self.steps))
        self.last.append(len(self.steps))
        return len(self.first) - 1

    def _define(self, values: Sequence[Value]) -> tuple[int, ...]:
        self.registers.update((value, self._register()) for value in values)
        return self._operands(values)

    def _operands(self, operands: Sequence[Operand]) -> tuple[int, ...]:
        return tuple([~(x & MASK) if isinstance(x, int) else self.registers[x] for x in operands])

    def _emit(self, do: Do, op: Op, args: tuple[int, ...] = (), results: tuple[int, ...] = ()) -> Step:
        self.budget.spend()
        for register in args:
            if register >= 0:
                self.last[register] = len(self.steps)
        for register in results:
            self.first[register] = min(self.first[register], len(self.steps))
        self.steps.append(Step(do, op, args, results))
        return self.steps[-1]

    def _block(self, block: Block) -> tuple[int, ...]:
        for op in block.ops:
            args = self._operands(op.args)
            if op.array:
                self._access(op, op.array, args)
            elif op.kind in _CONTROLS:
                _CONTROLS[op.kind](self, op, args)
            else:
                step = self._emit(Do.OP, op, args, self._define(op.results))
                if op.kind is Kind.SUB:
                    self.differences[step.results[0]] = args
        return self._operands(block.yields)

    def _access(self, op: Op, array: Array, args: tuple[int, ...]) -> None:
        if array in self.arrays:
            self._emit(
                Do.OP, op, (self.arrays[array], *args), self._define(op.results) or (self.arrays[array],)
            )
            return
        key = array, ~args[0] if array.size > 1 else 0
        if key not in self.elements:
            self.elements[key] = self._register()
        self._emit(
            Do.MOVE, op, args[1:] or (self.elements[key],), self._define(op.results) or (self.elements[key],)
        )

    def _branch(self, op: Op, tested: int) -> Step:
        """A difference may be tested for zero by comparing its operands, so they stay live."""
        operands = self.differences.get(tested, ()) if op.test in (Test.ZERO, Test.NONZERO) else ()
        return self._emit(Do.BRANCH, op, (tested, *operands))

    def _join(self, jumps: list[Step], results: tuple[int, ...]) -> None:
        for jump in jumps:
            jump.target = len(self.steps)
        for register in results:
            self.first[register] = len(self.steps) - 1

    def _if(self, op: Op, args: tuple[int, ...]) -> None:
        results, branch = self._define(op.results), self._branch(op, args[0])
        self._emit(Do.MOVE, op, self._block(op.blocks[0]), results)
        jump = self._emit(Do.JUMP, op)
        branch.target = len(self.steps)
        self._emit(Do.MOVE, op, self._block(op.blocks[1]), results)
        self._join([jump], results)

    def _exit(self, op: Op, args: tuple[int, ...]) -> None:
        branch, (results, jumps) = self._branch(op, args[0]), self._exits[-1]
        self._emit(Do.MOVE, op, args[1:], results)
        jumps.append(self._emit(Do.JUMP, op))
        branch.target = len(self.steps)

    def _loop(self, op: Op, args: tuple[int, ...]) -> None:
        body = op.blocks[0] if op.blocks else Block()
        counter = () if op.kind is Kind.LOOP else (self._register(),)
        params, results = self._define(body.params), self._define(op.results)
        self._emit(Do.MOVE, op, args[1:] if op.kind is Kind.DELAY else args, counter + params)
        head = len(self.steps)
        self._exits.append((results, []))
        self._emit(Do.MOVE, op, self._block(body), params)
        if counter:
            self._emit(Do.COUNT, op, counter + params).target = head
        else:
            branches = any(step.do in (Do.BRANCH, Do.COUNT) for step in self.steps[head:])
            self._emit(Do.JUMP if branches else Do.AGAIN, op).target = head
        for step in self.steps[head:]:
            for register in step.args:
                if register >= 0 and self.first[register] < head and register not in params:
                    self.last[register] = len(self.steps) - 1
        if counter:
            self._emit(Do.MOVE, op, params, results)
        self._join(self._exits.pop()[1], results)

    def _call(self, op: Op, args: tuple[int, ...]) -> None:
        body = self.program.functions[op.callee]
        self._emit(Do.MOVE, op, args, self._define(body.params))
        self._emit(Do.MOVE, op, self._block(body), self._define(op.results))


_CONTROLS = {
    Kind.IF: Flat._if,
    Kind.EXIT: Flat._exit,
    Kind.CALL: Flat._call,
    **dict.fromkeys((Kind.LOOP, Kind.REPEAT, Kind.DELAY), Flat._loop),
}


class Condition(NamedTuple):
    """One way to write a branch: it jumps when whether the word is negative, or zero, equals `jumps_if`."""

    on_sign: bool
    word: Word
    jumps_if: bool


def constant_holds(on_sign: bool, word: int) -> bool:
    return word >= SIGN if on_sign else word == 0


class Faulty(Exception):
    """The path leads to a run-time error of the program, after which anything may happen."""


@dataclass(slots=True)
class Run:
    flat: Flat
    at: int
    words: dict[int, Word]
    accesses: list[tuple[Array, Word]] = field(default_factory=list)  # made so far, each with its index
    receives: list[int] = field(default_factory=list)  # for each, how many accesses came before it
    signs: list[Word] = field(default_factory=list)  # the words whose sign has been spread by a shift

    def clone(self) -> Run:
        return Run(self.flat, self.at, dict(self.words), self.accesses[:], self.receives[:], self.signs[:])

    @property
    def step(self) -> Step:
        return self.flat.steps[self.at]

    @property
    def args(self) -> list[Word]:
        return [~x if x < 0 else self.words[x] for x in self.step.args]

    def live(self) -> list[int]:
        first, last = self.flat.first, self.flat.last
        return sorted(register for register in self.words if first[register] < self.at <= last[register])

    def advance(self) -> Step:
        """Runs up to a transfer, a branch, an AGAIN or the end."""
        while True:
            self.flat.budget.spend()
            step = self.step
            if step.do is Do.JUMP:
                self.at = step.target
            elif step.do is Do.MOVE:
                self.finish(*self.args)
            elif step.do is Do.OP and step.op.array:
                self.finish(self._access(step.op.array, *self.args))
            elif step.do is Do.OP and step.op.kind in ARITHMETIC:
                args = self.args
                if step.op.kind is Kind.SHR and args[1] == WORD_BITS - 1:
                    self.signs.append(args[0])
                self.finish(*self.flat.terms.compute(step.op.kind, args))
            elif step.do is Do.OP and step.op.kind not in (Kind.IN, Kind.OUT, Kind.SEND, Kind.RECV):
                raise Unproved(f"{step.op.kind.name} has no place in a core")
            else:
                return step

    def finish(self, *results: Word) -> None:
        self.words.update(zip(self.step.results, results, strict=True))
        self.at += 1

    def receive(self, word: Word) -> None:
        self.receives.append(len(self.accesses))
        self.finish(word)

    def accesses_by_receive(self) -> Iterator[list[tuple[Array, Word]]]:
        """Those before the first receive, and then those after each."""
        return (self.accesses[a:b] for a, b in pairwise([0, *self.receives, len(self.accesses)]))

    def _access(self, array: Array, contents: Word, index: Word, *stored: Word) -> Word:
        if isinstance(index, int) and index >= array.size:
            raise Faulty
        self.accesses.append((array, index))
        return (
            self.flat.terms.store(contents, index, *stored)
            if stored
            else self.flat.terms.load(contents, index)
        )

    def conditions(self) -> list[Condition]:
        """Equivalent forms of the branch at hand."""
        step, terms, (word, *others) = self.step, self.flat.terms, self.args
        if step.do is Do.COUNT:
            start = step.op.args[step.op.kind is Kind.DELAY]
            never_negative = isinstance(start, int) and start >= 0
            forms = [Condition(False, word, False), Condition(True, terms.add(word, MASK), False)]
            forms = forms[: 1 + never_negative]
        elif step.op.test in (Test.ZERO, Test.NONZERO):
            words = [word, terms.xor(*others)] if others else [word]
            forms = [Condition(False, x, step.op.test is Test.NONZERO) for x in words]
        else:
            forms = [Condition(True, word, step.op.test is Test.NONNEGATIVE)]
        return forms + [Condition(True, terms.invert(x), not jumps) for sign, x, jumps in forms if sign]

    def decide(self, jumps: bool) -> None:
        step = self.step
        if step.do is Do.COUNT and jumps:
            self.words[step.args[0]] = self.flat.terms.add(self.words[step.args[0]], MASK)
        self.at = step.target if jumps else self.at + 1
