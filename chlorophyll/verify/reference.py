"""What the unpartitioned program means: a term for each of its values, and for its arrays at each control op.

An input, a loop's parameter and a control op's result are symbols. A core's value may take such a symbol
only if all that flows into it has been shown equal to what flows into the program's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from chlorophyll.ir import PIN_KINDS, Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.terms import ARITHMETIC, Terms, Word
from simulator.isa import MASK

Arrays = dict[Array, Word]
VISIBLE = frozenset({Kind.IN, Kind.OUT, *PIN_KINDS})


def exits(loop: Op) -> list[Op]:
    return [op for op in loop.blocks[0].ops if op.kind is Kind.EXIT]


@dataclass
class Effects:
    """The arrays that a control op writes: before it, at the start and end of its blocks, and after it."""

    before: Arrays
    start: Arrays
    after: Arrays
    ends: list[Arrays] = field(default_factory=list)


class Reference:
    def __init__(self, program: Program, terms: Terms) -> None:
        self.terms = terms
        self.words: dict[Value, Word] = {}
        self.ops = {op.origin: op for op in program.main.walk() if op.origin}
        self.written = {op.array for op in program.main.walk() if op.kind is Kind.STORE}
        self.initial: Arrays = {array: terms.table(array.initial, array.size) for array in program.arrays()}
        self.effects: dict[Op, Effects] = {}
        self.at_exit: dict[Op, Arrays] = {}
        self.ordered: set[Op] = set()  # the ops that the outside sees, or that hold one, or that never end
        self._arrays = dict(self.initial)
        self._block(program.main, {})

    def of(self, operands: Sequence[Operand]) -> list[Word]:
        return [x & MASK if isinstance(x, int) else self.words[x] for x in operands]

    def _unknown(self, values: Sequence[Value]) -> None:
        self.words.update((value, self.terms.symbol()) for value in values)

    def _now(self, arrays: Arrays) -> Arrays:
        return {array: self._arrays[array] for array in arrays}

    def _block(self, block: Block, written: Arrays) -> None:
        self._unknown(block.params)
        for op in block.ops:
            if op.kind in ARITHMETIC:
                self.words.update(zip(op.results, self.terms.compute(op.kind, self.of(op.args)), strict=True))
            elif op.array:
                self.words.update(
                    zip(op.results, access(self.terms, self._arrays, op, self.of(op.args)), strict=True)
                )
            elif op.kind is Kind.EXIT:
                self.at_exit[op] = self._now(written)
            elif op.blocks:
                self._control(op)
            elif op.kind in VISIBLE:
                self.ordered.add(op)
                self._unknown(op.results)
            else:
                raise Unproved(f"{op.kind.name} has no place in a program that is spread over cores")

    def _control(self, op: Op) -> None:
        stored = (inner.array for inner in op.walk() if inner.array and inner.kind is Kind.STORE)
        before = {array: self._arrays[array] for array in stored}
        start, after = ({array: self.terms.symbol() for array in before} for _ in range(2))
        effects = self.effects[op] = Effects(
            before, before if op.kind is Kind.IF else dict(start), dict(after)
        )
        for block in op.blocks:
            self._arrays.update(effects.start)
            self._block(block, before)
            effects.ends.append(self._now(before))
        self._arrays.update(after)
        self._unknown(op.results)
        if op.is_endless or any(inner in self.ordered for block in op.blocks for inner in block.ops):
            self.ordered.add(op)


def access(terms: Terms, arrays: Arrays, op: Op, args: Sequence[Word]) -> tuple[Word, ...]:
    """Carries out a LOAD or a STORE, and returns its results."""
    assert op.array
    if op.kind is Kind.LOAD:
        return (terms.load(arrays[op.array], args[0]),)
    arrays[op.array] = terms.store(arrays[op.array], args[0], args[1])
    return ()
