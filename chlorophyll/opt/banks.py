"""Unrolls a hot inner loop a few times, and gives each copy its own bank of every array that it walks.

All accesses to one array happen on one core, so without banks the copies would queue. An array is
banked by a *digit* of its index: `index // stride % banks`. For `a[i][k] * b[k][j]` with the loop over k,
that is the column of `a` and the row of `b`. Every other loop that moves the digit, such as one that
fills the array, is regrouped until each access has a constant digit.

Nothing changes order, so no dependence can be broken.
"""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from chlorophyll.ir import Array, Block, Kind, Op, Program, Value
from chlorophyll.opt.loops import is_laid_out, may_regroup, turns_of
from chlorophyll.opt.needs import ACCESSES, is_fixed
from chlorophyll.opt.recurrences import find_components, flows_in, is_recurrent
from chlorophyll.opt.reshape import Piece, reshape
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.simplify import tidy
from chlorophyll.opt.subscripts import Indexer, Subscripts, Sum
from chlorophyll.opt.unroll_plan import SLOWNESS, UNKNOWN_TURNS

MOST_OPS_ADDED = 400
MOST_RECURRING = 0.25  # of the work of a turn
LEAST_SHARE = 0.2  # of the program's work, for a loop to be worth its banks


class Digit(NamedTuple):
    stride: int
    banks: int

    @property
    def period(self) -> int:
        return self.stride * self.banks

    def indices(self, array: Array, bank: int) -> list[int]:
        return [i for i in range(array.size) if i // self.stride % self.banks == bank]

    def within_bank(self, index: int) -> int:
        return index // self.period * self.stride + index % self.stride


def bank_arrays(program: Program, most: int) -> Program:
    """Makes at most so many banks of an array. Returns the very same program if no loop gains."""
    works = _work_by_loop(program.main, 1)
    enough = LEAST_SHARE * sum(works.values())
    hot = [loop for loop, work in works.items() if loop and work > enough and _is_candidate(loop)]
    if not hot:
        return program
    subscripts = Subscripts(program)
    digits: dict[Array, Digit] = {}
    shapes: dict[Op, Piece] = {}
    for loop in sorted(hot, key=lambda loop: -works[loop]):
        wanted = _digits(loop, subscripts, most)
        if wanted and all(digits.get(array, digit) == digit for array, digit in wanted.items()):
            needed = shapes_for(program, subscripts, digits | wanted)
            if needed and _size(program.main, needed) - count_ops(program.main) <= MOST_OPS_ADDED:
                digits, shapes = digits | wanted, needed
    if not shapes:
        return program
    spread = tidy(reshape(program, {loop: [piece] for loop, piece in shapes.items()}))
    return _banked(spread, digits) or program


def _work_by_loop(block: Block, runs: float, loop: Op | None = None) -> dict[Op | None, float]:
    works = {loop: runs * sum(SLOWNESS.get(op.kind, 1) for op in block.ops)}
    for op in block.ops:
        turns = 0.5 if op.kind is Kind.IF else turns_of(op) if is_fixed(op) else UNKNOWN_TURNS
        for inner in op.blocks:
            found = _work_by_loop(inner, min(runs * turns, 1e30), loop if op.kind is Kind.IF else op)
            works |= {owner: works.get(owner, 0) + work for owner, work in found.items()}
    return works


def _is_candidate(loop: Op) -> bool:
    kinds = {op.kind for op in loop.blocks[0].walk()}
    serial = {Kind.LOOP, Kind.REPEAT, Kind.IN, Kind.OUT}
    is_simple = is_fixed(loop) and may_regroup(loop) and Kind.LOAD in kinds and kinds.isdisjoint(serial)
    return is_simple and _turns_can_overlap(loop.blocks[0])


def _turns_can_overlap(body: Block) -> bool:
    """Whether most of a turn lies off its recurrences. Arrays do not count, as banks will part them."""
    flows = [flow for flow in flows_in(body) if not isinstance(flow.output, Array)]
    components = find_components(body, flows)
    recurring = (flow.ns for flow in flows if is_recurrent(flow, components))
    return sum(recurring) <= MOST_RECURRING * sum(flow.ns for flow in flows)


def _digits(loop: Op, subscripts: Subscripts, most: int) -> dict[Array, Digit]:
    """Empty if the copies would still meet at an array."""
    count = max(n for n in range(1, most + 1) if turns_of(loop) % n == 0)
    digits: dict[Array, Digit] = {}
    for op in loop.walk():
        if op.array and op.kind in ACCESSES:
            digit = Digit(abs(subscripts[op.args[0]].factors.get(loop, 0)), count)
            if op.kind is Kind.STORE and not digit.stride:
                return {}
            if digit.stride and (digits.setdefault(op.array, digit) != digit or is_laid_out(op.array)):
                return {}
    return digits if count > 1 else {}


def shapes_for(
    program: Program, subscripts: Subscripts, digits: dict[Array, Digit]
) -> dict[Op, Piece] | None:
    """How to regroup each loop that moves a digit, if they all can be."""
    shapes: dict[Op, Piece] = {}
    for op in program.walk():
        if op.array in digits and op.kind in ACCESSES:
            digit = digits[op.array]
            for atom, factor in subscripts[op.args[0]].factors.items():
                low, high, _ = subscripts.range(Sum({atom: factor}))
                if factor % digit.period and high - low >= digit.stride:
                    if isinstance(atom, Value) or not (piece := _piece(atom, abs(factor), digit)):
                        return None
                    if shapes.setdefault(atom, piece) != piece:
                        return None
    return shapes


def _piece(loop: Op, step: int, digit: Digit) -> Piece | None:
    if not is_fixed(loop) or not may_regroup(loop) or digit.period % step:
        return None
    turns, inner = turns_of(loop), max(digit.stride // step, 1)
    copies = min(digit.period // step, turns) // inner
    return None if turns % (inner * copies) else Piece(turns // (inner * copies), copies, inner)


def _size(block: Block, shapes: dict[Op, Piece]) -> int:
    return sum(
        1 + prod(shapes[op][1:2] if op in shapes else ()) * sum(_size(inner, shapes) for inner in op.blocks)
        for op in block.ops
    )


def _banked(program: Program, digits: dict[Array, Digit]) -> Program | None:
    """None if some access may reach more than one bank."""
    subscripts = Subscripts(program)
    banks = {array: [_bank(array, digit, n) for n in range(digit.banks)] for array, digit in digits.items()}
    targets: dict[Op, tuple[Array, Sum]] = {}
    for op in program.walk():
        if op.array in digits and op.kind in ACCESSES:
            digit, (factors, constant) = digits[op.array], subscripts[op.args[0]]
            below = {atom: n for atom, n in factors.items() if n % digit.period}
            low, high, _ = subscripts.range(Sum(below, constant))
            bank = banks[op.array][low // digit.stride % digit.banks]
            if low // digit.stride != high // digit.stride or not bank.size:
                return None
            factors = {atom: n if atom in below else n // digit.banks for atom, n in factors.items()}
            targets[op] = bank, Sum(factors, constant - low + digit.within_bank(low))
    return _Banker(banks, targets).rewrite(program)


def _bank(array: Array, digit: Digit, number: int) -> Array:
    indices = digit.indices(array, number)
    initial = tuple(array.initial[i] for i in indices if i < len(array.initial))
    return replace(array, name=f"{array.name}_bank{number}", size=len(indices), initial=initial)


class _Banker(Indexer):
    def __init__(self, banks: dict[Array, list[Array]], targets: dict[Op, tuple[Array, Sum]]) -> None:
        super().__init__(index for _, index in targets.values())
        self.banks, self.targets = banks, targets

    def visit(self, op: Op) -> None:
        if op in self.targets:
            bank, total = self.targets[op]
            args = [self.index(total, bank), *self.operands(op.args[1:])]
            self.bind(op.results, self.append(replace(op, array=bank), args))
        elif op.kind is Kind.RESET and op.array in self.banks:
            for bank in self.banks[op.array]:
                if bank.size:
                    self.emit(Kind.RESET, array=bank)
        else:
            super().visit(op)
