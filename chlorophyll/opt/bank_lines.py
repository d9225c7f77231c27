"""Cuts a large array into a line of small banks that each access passes through.

An array behind one core serves one access at a time, and each waits for the round trip. In a line, the
index moves from bank to bank and the one that holds it acts, so many accesses are under way at once. An
update such as `count[i] += x` happens inside its bank and waits for nothing. That is several times faster
if the accesses do not depend on one another, and slower if they do; the mapper's forecast tells which.

This works on word-level IR, and last, since folding would turn the line into a broadcast.
"""

from collections import Counter
from dataclasses import replace

from chlorophyll.ir import WORD, Array, Block, Kind, Op, Operand, Program, Test, Value
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.loops import is_laid_out
from chlorophyll.opt.rewriter import Rewriter, uses
from simulator.isa import RAM_WORDS

BANK_SIZES = {1: 32, 2: 24, 3: 16}  # by the number of accesses, each of which takes code in every bank
MOST_BANKS = 32
SERVED = WORD.high  # an index that stays positive to the end of the line


def line_up_banks(program: Program) -> Program:
    if program.functions:
        return program
    updates = _updates(program.main, Counter(uses(program.main)))
    accesses = Counter(op.array for op in program.walk() if op.array)
    accesses.subtract(store.array for store in updates if store.array)
    banks = {array: cut for array, count in accesses.items() if (cut := _cut(array, count))}
    if not banks:
        return program
    updates = {store: ops for store, ops in updates.items() if store.array in banks}
    return remove_dead_code(_Lines(banks, updates).rewrite(program))


def _cut(array: Array, accesses: int) -> list[Array]:
    size = BANK_SIZES.get(accesses, 0)
    if is_laid_out(array) or not RAM_WORDS < array.size <= size * MOST_BANKS:
        return []
    contents = (*array.initial, *[0] * (array.size + size))
    # Backwards: the cheapest address is the complement of how far the index is short of the next bank.
    return [
        replace(array, name=f"{array.name}.{n}", size=size, initial=contents[start : start + size][::-1])
        for n, start in enumerate(range(0, array.size, size))
    ]


def _updates(block: Block, counts: Counter[Operand]) -> dict[Op, list[Op]]:
    """For each store of a function of the same element: the load and the ops between that feed only it."""
    found: dict[Op, list[Op]] = {}
    loads: dict[Array, int] = {}
    for position, op in enumerate(block.ops):
        for inner in op.blocks:
            found |= _updates(inner, counts)
        if op.blocks or op.kind is Kind.EXIT:
            loads = {}
        elif op.array and op.kind is Kind.LOAD:
            loads[op.array] = position
        elif (
            op.array
            and op.array in loads
            and (ops := _feeding(block.ops[loads.pop(op.array) : position], op, counts))
        ):
            found[op] = ops
    return found


def _feeding(between: tuple[Op, ...], store: Op, counts: Counter[Operand]) -> list[Op]:
    ops, made = [between[0]], set(between[0].results)
    for op in between[1:]:
        if op.kind in PURE and op.kind is not Kind.AT and not made.isdisjoint(op.args):
            ops.append(op)
            made.update(op.results)
    inside = Counter(x for op in (*ops, store) for x in op.args)
    private = all(inside[value] == counts[value] for value in made)
    return ops if private and between[0].args[0] == store.args[0] else []


class _Lines(Rewriter):
    def __init__(self, banks: dict[Array, list[Array]], updates: dict[Op, list[Op]]) -> None:
        super().__init__()
        self.banks, self.updates = banks, updates
        self.put_off = {op for ops in updates.values() for op in ops}

    def visit(self, op: Op) -> None:
        if op in self.put_off:
            return
        if op.array is None or op.array not in self.banks:
            super().visit(op)
            return
        index, banks = self.operand(op.args[0]), self.banks[op.array]
        found: tuple[Operand, ...] = (0,) * len(op.results)
        if isinstance(index, int):
            number, offset = divmod(index, banks[0].size)
            found = self.access(op, banks[number % len(banks)], banks[0].size - 1 - offset)
        else:
            for bank in banks:
                index, *rest = self.if_held(op, bank, self.value(Kind.ADD, index, -bank.size), found)
                found = tuple(rest)
        self.bind(op.results, found)

    def if_held(self, op: Op, bank: Array, beyond: Value, found: tuple[Operand, ...]) -> tuple[Value, ...]:
        """Gives the index for the next bank, and the result so far."""

        def serve() -> tuple[Operand, ...]:
            return SERVED, *self.access(op, bank, self.value(Kind.NOT, beyond))

        return self.branch(Test.NEGATIVE, beyond, serve, lambda: (beyond, *found), [WORD] * (1 + len(found)))

    def access(self, op: Op, bank: Array, index: Operand) -> tuple[Value, ...]:
        for step in [*self.updates.get(op, ()), op]:
            if step.array:
                args = (index, *self.operands(step.args[1:]))
                self.bind(step.results, self.append(replace(step, array=bank), args))
            else:
                super().visit(step)
        return tuple(value for value in self.operands(op.results) if isinstance(value, Value))
