"""Notes on each `in()` the range that the source promises of its word, so that this outlives the lowering.

A promise is an `assume`, a subscript's bounds or a declared range. It counts only if a run that has read
the word is sure to get to it before the next input or output. Were it to come after another `in()`, the
input could end first. The word might then be anything without the run being at fault, and the cores
that hold it would already be working on it.
"""

from collections.abc import Sequence
from dataclasses import replace

from chlorophyll.ir import WORD, Block, Kind, Op, Program, Test
from chlorophyll.ir.meaning import PURE
from chlorophyll.opt.facts import Facts

_UNSEEN = PURE | {
    Kind.LOAD,
    Kind.STORE,
    Kind.RESET,
    Kind.IF,
}  # these always end, and nothing outside sees them


def note_promises(program: Program) -> Program:
    if not any(op.kind in (Kind.ASSUME, Kind.BOUND) for op in program.walk()):
        return program
    return Program(_noted(program.main), {name: _noted(body) for name, body in program.functions.items()})


def _noted(block: Block) -> Block:
    ops = list(block.ops)
    for index, op in enumerate(ops):
        if op.blocks:
            ops[index] = replace(op, blocks=tuple(map(_noted, op.blocks)))
        elif op.reads_input and op.results[0].type == WORD:
            low, high, _ = _facts_from(block.ops, index + 1)[op.results[0]]
            if (low, high) != (WORD.low, WORD.high):
                ops[index] = replace(op, promise=(low, high))
    return replace(block, ops=tuple(ops))


def _facts_from(ops: Sequence[Op], start: int) -> Facts:
    facts, copied = Facts(), {}
    for op in (ops[index] for index in range(start, len(ops))):
        if any(inner.kind not in _UNSEEN for inner in op.walk()):
            break
        if op.kind is Kind.ASSUME:
            facts.learn(Test.NONZERO, op.args[0])
        elif op.kind in PURE:
            facts.record(op)
        if op.kind is Kind.COPY and op.results[0].type.bits >= WORD.bits:
            copied[op.results[0]] = op.args[0]
    for copy, x in copied.items():  # a bound on a word read as unsigned
        if not isinstance(x, int) and x.type == WORD:
            facts.narrow(x, facts[copy].wrap(WORD))
    return facts
