"""A lower bound on a program's running time, from its recurrences and its stream rate.

The word-level program is run on an ideal machine: any number of cores, messages that take no time,
branches foreseen, no fetches and no stack moves. An op starts when its operands exist and takes as long
as its fewest opcodes; each stream passes one word in 5 ns. The bound holds for that form of the program,
and a cleverer algorithm may beat it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.ir.meaning import evaluate
from simulator.isa import ALU_PS, MASK, MEMORY_PS, PORT_PS

Timed = tuple[int, int]  # a number, and the picosecond at which it is known


class _Leave(Exception):
    """Carries the results of an EXIT to its loop."""


def least_ns(program: Program, words: Sequence[int]) -> float:
    """`program` has no calls and no pins."""
    run = _Run(iter(words))
    with suppress(StopIteration):
        run.block(program.main, [])
    return run.written / 1000


class _Run:
    def __init__(self, words: Iterator[int]) -> None:
        self.words, self.read, self.written = words, 0, 0
        self.values: dict[Value, Timed] = {}
        self.memory: dict[tuple[Array, int], Timed] = {}

    def get(self, operands: Sequence[Operand]) -> list[Timed]:
        return [(x, 0) if isinstance(x, int) else self.values[x] for x in operands]

    def block(self, block: Block, args: list[Timed]) -> list[Timed]:
        self.values.update(zip(block.params, args, strict=True))
        for op in block.ops:
            results = self.control(op) if op.blocks or op.kind is Kind.EXIT else self.plain(op)
            self.values.update(zip(op.results, results, strict=True))
        return self.get(block.yields)

    def control(self, op: Op) -> list[Timed]:
        args = self.get(op.args)
        if op.kind is Kind.LOOP:
            try:
                while True:
                    args = self.block(op.blocks[0], args)
            except _Leave as leave:
                return list(leave.args)
        (first, decided), *carried = args
        if op.kind is Kind.REPEAT:
            for _ in range((first & MASK) + 1):
                carried = self.block(op.blocks[0], carried)
            return carried
        if op.kind is Kind.IF:
            chosen = self.block(op.blocks[not op.test.passes(first)], [])
            return [(number, max(known, decided)) for number, known in chosen]
        if op.test.passes(first):
            raise _Leave(*((number, max(known, decided)) for number, known in carried))
        return []

    def plain(self, op: Op) -> list[Timed]:
        args = self.get(op.args)
        numbers, start = [number for number, _ in args], max((known for _, known in args), default=0)
        if op.kind is Kind.IN:
            self.read += PORT_PS
            return [(next(self.words), self.read)]
        if op.kind is Kind.OUT:
            self.written = max(self.written, self.read, start) + PORT_PS
            return []
        if op.array and op.kind is Kind.STORE:
            self.memory[op.array, numbers[0]] = numbers[1], start + MEMORY_PS
            return []
        if op.array:
            initial = op.array.initial[numbers[0]] if numbers[0] < len(op.array.initial) else 0
            number, stored = self.memory.get((op.array, numbers[0]), (initial, 0))
            return [(number, max(start, stored) + MEMORY_PS)]
        opcodes = numbers[-1] if op.kind in (Kind.SHL, Kind.SHR, Kind.MULSTEP) else 1
        return [(number, start + opcodes * ALU_PS) for number in evaluate(op, numbers)]
