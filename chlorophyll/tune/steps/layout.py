"""Array layouts. Each maps an index to a new place, and no access changes its order, so all are legal.

An index is taken apart by division. Where it is a sum of multiples of loop turns, the division is done on the
sum and costs nothing at run time: that is how a bank comes to be a constant, and a transposed index linear.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from chlorophyll.ir import BOOL, UNSIGNED_WORD, Array, Kind, Op, Operand, Program, Test
from chlorophyll.opt.banks import Digit, shapes_for
from chlorophyll.opt.intervals import Range
from chlorophyll.opt.promote import ACCESSES
from chlorophyll.opt.reshape import reshape
from chlorophyll.opt.rewriter import Rewriter
from chlorophyll.opt.simplify import tidy
from chlorophyll.opt.subscripts import Indexer, Subscripts, Sum
from chlorophyll.tune.steps.step import Refusal

LAYOUTS = ("block", "cyclic", "transposed", "packed", "replicated")


def layout(program: Program, array: Array, kind: str, banks: int, dimension: int) -> Program:
    if array.span.place:
        raise Refusal("an annotation already says where it lives")
    if kind == "replicated":
        loads = [op for op in program.walk() if op.array is array and op.kind is Kind.LOAD]
        if len(loads) < 2:
            raise Refusal("only one place reads it", hint="`unroll` the loop that reads it")
        return share_out(program, array, [loads[n::banks] for n in range(min(banks, len(loads)))])
    if kind == "transposed":
        return _Transposer(program, array).rewrite(program)
    if kind == "packed":
        return _Packer(program, array).rewrite(program)
    digit = _digit(array, kind, banks, dimension)
    if shapes := shapes_for(program, Subscripts(program), {array: digit}):
        program = tidy(reshape(program, {loop: [piece] for loop, piece in shapes.items()}))
    return _Banker(program, array, digit).rewrite(program)


def _digit(array: Array, kind: str, banks: int, dimension: int) -> Digit:
    if dimension > len(array.shape):
        raise Refusal(f"it has no dimension {dimension}")
    length, *inner = array.shape[dimension - 1 :] if dimension else (array.size,)
    banks = min(banks, length)
    if dimension > 1 and length % banks:
        raise Refusal(f"{banks} banks do not divide dimension {dimension}, whose length is {length}")
    run = -(-length // banks) if kind == "block" else 1
    return Digit(run * prod(inner), min(banks, -(-length // run)))


def elements_in_a_word(contents: Range) -> int:
    """A power of two, so that an index comes apart by shifts."""
    fitting = UNSIGNED_WORD.bits // max((contents.high - contents.low).bit_length(), 1)
    return 1 << max(fitting.bit_length() - 1, 0)


def share_out(program: Program, array: Array, readers: Sequence[Sequence[Op]]) -> Program:
    """Each group of readers gets a copy of the array. Stores go to every copy."""
    copies = [array, *(replace(array, name=f"{array.name}_copy{n}") for n in range(1, len(readers)))]
    own = {op: copy for copy, group in zip(copies, readers, strict=True) for op in group}
    return _Sharer(copies, own).rewrite(program)


class _Sharer(Rewriter):
    def __init__(self, copies: list[Array], own: dict[Op, Array]) -> None:
        super().__init__()
        self.copies, self.own = copies, own

    def visit(self, op: Op) -> None:
        if op.array is not self.copies[0] or op.kind not in ACCESSES:
            super().visit(op)
            return
        for copy in [self.own.get(op, self.copies[0])] if op.kind is Kind.LOAD else self.copies:
            super().visit(replace(op, array=copy))


def _gathered(array: Array, name: str, indices: Sequence[int]) -> Array:
    """An array of these elements of another."""
    initial = tuple(array.initial[i] if i < len(array.initial) else 0 for i in indices)
    return replace(array, name=name, size=len(indices), initial=initial if any(initial) else (), shape=())


class _Mover(Indexer):
    """Replaces an array by `parts`. A subclass says what becomes of a load or a store."""

    def __init__(self, program: Program, array: Array) -> None:
        self.array, self.subscripts = array, Subscripts(program)
        self.parts: list[Array] = []
        accesses = (op for op in program.walk() if op.array is array and op.kind in (Kind.LOAD, Kind.STORE))
        super().__init__(self.subscripts[op.args[0]] for op in accesses)

    def visit(self, op: Op) -> None:
        if op.array is not self.array or op.kind not in ACCESSES:
            super().visit(op)
        elif op.kind is Kind.RESET:
            for part in self.parts:
                self.emit(Kind.RESET, array=part)
        else:
            self.bind(op.results, self.access(op, self.subscripts[op.args[0]]))

    def access(self, op: Op, index: Sum) -> Sequence[Operand]:
        raise NotImplementedError

    def at(self, op: Op, part: Array, index: Sum) -> Sequence[Operand]:
        return self.append(replace(op, array=part), [self.index(index, part), *self.operands(op.args[1:])])

    def divide(self, total: Sum, divisor: int) -> tuple[Sum, Sum]:
        """The quotient and the remainder of a sum that is not negative, and less than the array's size."""
        below = {atom: n for atom, n in total.factors.items() if n % divisor}
        low, high, _ = self.subscripts.range(Sum(below, total.constant))
        if (whole := low // divisor) == high // divisor:
            above = {atom: n // divisor for atom, n in total.factors.items() if atom not in below}
            return Sum(above, whole), Sum(below, total.constant - whole * divisor)
        x = self.index(total, self.array)
        quotient, remainder = self.value(Kind.DIV, x, divisor), self.value(Kind.REM, x, divisor)
        self.bind((quotient, remainder), (quotient, remainder))
        self.subscripts.ranges.values[quotient] = Range(0, (self.array.size - 1) // divisor)
        self.subscripts.ranges.values[remainder] = Range(0, divisor - 1)
        return Sum({quotient: 1}), Sum({remainder: 1})


class _Transposer(_Mover):
    def __init__(self, program: Program, array: Array) -> None:
        super().__init__(program, array)
        if len(shape := array.shape) < 2:
            raise Refusal("it has only one dimension")
        strides = [prod(shape[n + 1 :]) for n in range(len(shape))]
        offsets = [range(0, length * stride, stride) for length, stride in zip(shape, strides, strict=True)]
        indices = [sum(each) for each in product(*reversed(offsets))]
        self.parts = [replace(_gathered(array, array.name, indices), shape=shape[::-1])]

    def access(self, op: Op, index: Sum) -> Sequence[Operand]:
        moved, shape = Sum({}), self.array.shape
        for dimension in reversed(range(1, len(shape))):
            index, subscript = self.divide(index, shape[dimension])
            moved = moved.plus(subscript.times(prod(shape[:dimension])))
        return self.at(op, self.parts[0], moved.plus(index))


class _Banker(_Mover):
    def __init__(self, program: Program, array: Array, digit: Digit) -> None:
        super().__init__(program, array)
        self.digit = digit
        self.parts = [
            _gathered(array, f"{array.name}_bank{n}", digit.indices(array, n)) for n in range(digit.banks)
        ]

    def access(self, op: Op, index: Sum) -> Sequence[Operand]:
        bank, within = self.divide(index, self.digit.stride)
        if self.digit.period < self.array.size:
            lap, bank = self.divide(bank, self.digit.banks)
            within = within.plus(lap.times(self.digit.stride))
        if not bank.factors:
            return self.at(op, self.parts[bank.constant % len(self.parts)], within)
        number = self.index(bank, self.array)
        return self._among(range(len(self.parts)), number, op, lambda part: self.at(op, part, within))

    def _among(
        self, numbers: range, number: Operand, op: Op, act: Callable[[Array], Sequence[Operand]]
    ) -> Sequence[Operand]:
        """A tree of tests finds the bank at run time."""
        if len(numbers) == 1:
            return act(self.parts[numbers[0]])
        lower, upper = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        return self.branch(
            Test.NONZERO,
            self.value(Kind.LT, number, upper[0], type=BOOL),
            lambda: self._among(lower, number, op, act),
            lambda: self._among(upper, number, op, act),
            [result.type for result in op.results],
        )


class _Packer(_Mover):
    """A field holds how far its element is above the least that any element can be."""

    def __init__(self, program: Program, array: Array) -> None:
        super().__init__(program, array)
        contents = self.subscripts.ranges.contents[array]
        self.least, self.fields = contents.low, elements_in_a_word(contents)
        if self.fields == 1:
            message = f"its elements may run from {contents.low} to {contents.high}, so two do not fit a word"
            raise Refusal(message, hint="give it a type of 8 bits, or `assume` bounds on what is stored")
        self.bits = UNSIGNED_WORD.bits // self.fields
        words = [0] * -(-array.size // self.fields)
        for i, x in enumerate((*array.initial, *[0] * (array.size - len(array.initial)))):
            words[i // self.fields] |= x - self.least << i % self.fields * self.bits
        self.parts = [Array(array.name, UNSIGNED_WORD, len(words), tuple(words), span=array.span)]

    def access(self, op: Op, index: Sum) -> Sequence[Operand]:
        def unsigned(kind: Kind, *args: Operand) -> Operand:
            return self.value(kind, *args, type=UNSIGNED_WORD)

        packed, mask = self.parts[0], (1 << self.bits) - 1
        place, field = self.divide(index, self.fields)
        address = self.index(place, packed)
        shift = self.value(Kind.MUL, self.index(field, self.array), self.bits)
        word = self.value(Kind.LOAD, address, type=UNSIGNED_WORD, array=packed)
        if op.kind is Kind.LOAD:
            above = unsigned(Kind.AND, unsigned(Kind.SHR, word, shift), mask)
            return [self.value(Kind.ADD, above, self.least, type=op.results[0].type)]
        x = self.value(Kind.COPY, self.operand(op.args[1]), type=self.array.type)
        above = unsigned(Kind.AND, unsigned(Kind.SUB, x, self.least), mask)
        others = unsigned(Kind.AND, word, unsigned(Kind.NOT, unsigned(Kind.SHL, mask, shift)))
        self.emit(
            Kind.STORE, [address, unsigned(Kind.OR, others, unsigned(Kind.SHL, above, shift))], array=packed
        )
        return []
