"""Small questions that the loop transformations all ask."""

from chlorophyll.ir import PIN_KINDS, UNSIGNED_WORD, Array, Block, Kind, Op, Program, Value
from chlorophyll.opt.rewriter import uses
from chlorophyll.source import Keep


def turns_of(loop: Op) -> int:
    """The loop has a constant count."""
    assert isinstance(loop.args[0], int)
    return UNSIGNED_WORD.wrap(loop.args[0]) + 1


def is_plain(loop: Op) -> bool:
    """Whether the loop calls nothing, and its author has asked for no place or timing."""
    return not any(op.kind in PIN_KINDS or op.kind is Kind.CALL or op.span.place for op in loop.walk())


def may_regroup(loop: Op) -> bool:
    """Whether a pass may unroll the loop, or cut it into pieces."""
    return is_plain(loop) and Keep.ROLLED not in loop.span.keep


def is_laid_out(array: Array) -> bool:
    """Whether an annotation or a schedule has said how the array is to be held."""
    return bool(array.span.place or array.span.keep)


def free_values(block: Block) -> list[Value]:
    """The values that the block uses and does not define, in order of use."""
    inside = set(block.params)
    for op in block.walk():
        inside.update(op.results, *(inner.params for inner in op.blocks))
    return [x for x in dict.fromkeys(uses(block)) if isinstance(x, Value) and x not in inside]


def written_arrays(program: Program) -> set[Array | None]:
    return {op.array for op in program.walk() if op.kind is Kind.STORE}
