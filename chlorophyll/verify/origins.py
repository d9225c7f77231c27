"""Labels a program before it is mapped, so that the copies of its ops can be recognised in the cores.

The labels are only hints: a wrong or lost one can spoil a proof, but never make one.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Value


def label(program: Program) -> Program:
    """Gives an `origin` to each control op and access, and distinct names to the values of a control op."""
    numbers = count(1)
    renamed: dict[Operand, Operand] = {}

    def named(values: tuple[Value, ...]) -> tuple[Value, ...]:
        taken: dict[str, Value] = {}
        for index, value in enumerate(values):
            name = f"{value.name}'{index}" if value.name in taken else value.name
            taken[name] = renamed[value] = Value(value.type, name)
        return tuple(taken.values())

    def operands(xs: Iterable[Operand]) -> tuple[Operand, ...]:
        return tuple([renamed.get(x, x) for x in xs])

    def labelled(op: Op) -> Op:
        args = operands(op.args)
        if op.blocks:
            blocks = tuple(map(block, op.blocks))
            return replace(op, args=args, blocks=blocks, results=named(op.results), origin=next(numbers))
        if op.array or op.kind is Kind.EXIT:
            return replace(op, args=args, origin=next(numbers))
        return op if args == op.args else replace(op, args=args)

    def block(old: Block) -> Block:
        return Block(named(old.params), tuple(map(labelled, old.ops)), operands(old.yields))

    return Program(block(program.main), {name: block(body) for name, body in program.functions.items()})
