"""A machine as arrays, and the evaluator that every compiled search shares.

The searches are compiled once for all machines. They reach a machine's formulas through an address.

A test is a row of words: the cells at the start of the code, and from the far end the unknown operands.
A row of state is the cells, then the operand and the two results of the step that is being taken.
A place is an index into the original code.
"""

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic, overload

from chlorophyll.superopt.machine import (
    FIRST_RESULT,
    NO_EFFECT,
    OPERAND,
    SECOND_RESULT,
    Machine,
    Operation,
    fit,
    quotient,
)
from simulator.jit import allow_calls, cached, inline
from simulator.jit_cache import open_cache

Array: TypeAlias = Any
Record: TypeAlias = Any

NONE = -1
ZERO: Any = np.int64(0)  # Numba would compile a function again for each plain constant passed to it
SHARED_SOURCES = (Path(__file__), Path(__file__).with_name("machine.py"))

allow_calls(fit)
overload(quotient)(lambda a, b: lambda a, b: a // b)


def record(fields: str, kind: type = np.int64) -> np.dtype:
    return np.dtype([(name, kind) for name in fields.split()], align=True)


OPERATION = record(
    "effect takes_literal field sign cancels first_formula second_formula x y z first_shown second_shown"
)
COST = record("cost phase")
STEP = record("operation operand")


class Tables(NamedTuple):
    operations: Array  # of OPERATION
    sources: Array  # by operation and cell
    costs: Array  # of COST, by phase and operation
    mask: int
    formulas: int  # the address of the compiled `Machine.compute`


def compile_formulas(machine: Machine) -> Any:
    """Its `address` is good for as long as the result is kept."""
    allow_calls(*machine.meanings)
    compiled: Any = CFunc(machine.compute, ((types.int64,) * 4, types.int64), {}, {})
    compiled._cache = open_cache(machine.compute)
    compiled.compile()
    return compiled


def make_tables(machine: Machine, formulas: int) -> Tables:
    operations = np.array([_describe(operation, machine.mask) for operation in machine.operations], OPERATION)
    sources = np.array([operation.sources for operation in machine.operations]) % (machine.cells + 3)
    costs = np.array([list(row) for row in machine.costs], COST)
    # Every candidate has the same effects, so the least that each can cost is left out.
    effects = operations["effect"]
    for effect in set(effects.tolist()) - {NO_EFFECT}:
        costs["cost"][:, effects == effect] -= costs["cost"][:, effects == effect].min()
    return Tables(operations, sources.astype(np.uint8), costs, machine.mask, formulas)


def _describe(operation: Operation, mask: int) -> tuple[int, ...]:
    return (
        operation.effect,
        operation.takes_literal,
        operation.field & mask,
        operation.sign,
        operation.cancels,
        *(*operation.formulas, NONE, NONE)[:2],
        *operation.arguments,
        *(*operation.shows, NONE, NONE)[:2],
    )


@intrinsic
def compute(_: Any, address: Any, formula: Any, x: Any, y: Any, z: Any) -> Any:
    """Calls the formulas at an address. Passing them as a function would cost 50 us for each search."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 4)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.int64(*[types.int64] * 5), generate


@inline
def can_hold(operation: Record, literal: int, mask: int) -> bool:
    """Whether the operation takes this literal. An unknown one needs a whole word."""
    if literal < 0:
        return operation.takes_literal != 0 and operation.field == mask
    return operation.takes_literal != 0 and fit(literal, operation.field, operation.sign, mask) == literal


@inline
def work_out(tables: Tables, step: Record, test: Array, row: Array) -> None:
    """Fills in the operand and the results at the end of a row."""
    operation = tables.operations[step.operation]
    row[OPERAND] = test[step.operand] if step.operand < 0 else step.operand
    if operation.first_formula != NONE:
        x, y, z = row[operation.x], row[operation.y], row[operation.z]
        row[FIRST_RESULT] = compute(tables.formulas, operation.first_formula, x, y, z)
        if operation.second_formula != NONE:
            row[SECOND_RESULT] = compute(tables.formulas, operation.second_formula, x, y, z)


@inline
def advance(tables: Tables, step: Record, test: Array, rows: Array, depth: int) -> None:
    """Takes a step from one row of state into the next."""
    work_out(tables, step, test, rows[depth])
    for cell in range(tables.sources.shape[1]):
        rows[depth + 1, cell] = rows[depth, tables.sources[step.operation, cell]]


@cached(*SHARED_SOURCES)
def survey(tables: Tables, code: Array, tests: Array, trace: Array, to_go: Array) -> None:
    """Fills in the state by test and place, and from its last row the cost to go by place and phase."""
    for test in range(len(tests)):
        for cell in range(tables.sources.shape[1]):
            trace[test, 0, cell] = tests[test, cell]
        for place in range(len(code)):
            advance(tables, code[place], tests[test], trace[test], place)
    for place in range(len(code) - 1, -1, -1):
        for phase in range(len(tables.costs)):
            entry = tables.costs[phase, code[place].operation]
            to_go[place, phase] = entry.cost + to_go[place + 1, entry.phase]
