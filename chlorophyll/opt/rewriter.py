"""Copies code, giving each value a fresh name. Most passes are this with a few kinds of op overridden.

The code copied may define a value more than once: a use then means the latest definition. So a pass
can repeat or rearrange ops freely and leave it to the copy to restore single assignment.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from chlorophyll.ir import Block, Builder, Kind, Op, Operand, Program, Value
from chlorophyll.ir.meaning import FALLIBLE, PURE
from chlorophyll.opt.counters import counters


class Rewriter(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.renamed: dict[Value, Operand] = {}

    def operand(self, x: Operand) -> Operand:
        return x if isinstance(x, int) else self.renamed[x]

    def operands(self, xs: Iterable[Operand]) -> tuple[Operand, ...]:
        renamed = self.renamed
        return tuple([x if isinstance(x, int) else renamed[x] for x in xs])

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        self.renamed.update(zip(old, new, strict=True))

    def rewrite(self, program: Program) -> Program:
        functions = {name: self.function(body) for name, body in program.functions.items()}
        return Program(self.function(program.main), functions)

    def function(self, body: Block) -> Block:
        return self.copy(body)

    def copy(self, block: Block) -> Block:
        params = fresh(block.params)
        return self.enclose(block, params, params)

    def enclose(self, block: Block, params: tuple[Value, ...], args: Sequence[Operand]) -> Block:
        """A new block with these parameters, which does what `block` does with these arguments."""
        outer, span, self.ops = self.ops, self.span, []
        yields = self.splice(block, args)
        ops, self.ops, self.span = self.ops, outer, span
        return Block(params, tuple(ops), yields)

    def splice(self, block: Block, args: Sequence[Operand]) -> tuple[Operand, ...]:
        """Copies a block's ops into the open block, and returns its yields."""
        self.bind(block.params, args)
        for op in block.ops:
            self.span = op.span
            self.visit(op)
        return self.operands(block.yields)

    def visit(self, op: Op) -> None:
        args = self.operands(op.args)
        blocks = tuple([self.copy(block) for block in op.blocks])
        self.bind(op.results, self.append(op, args, blocks))

    def append(self, op: Op, args: Sequence[Operand], blocks: tuple[Block, ...] = ()) -> tuple[Value, ...]:
        """Emits an op like this one, with fresh results."""
        results = fresh(op.results)
        self.ops.append(rebuilt(op, args, results, blocks))
        return results

    def counters_at(self, loop: Op, turn: Operand) -> dict[Value, Operand]:
        """What each counter of a REPEAT is after so many turns."""
        body, found = loop.blocks[0], dict[Value, Operand]()
        starts = dict(zip(body.params, loop.args[1:], strict=True))
        for param, step in counters(body).items():
            moved = self.value(Kind.MUL, turn, step, type=param.type)
            found[param] = self.value(Kind.ADD, self.operand(starts[param]), moved, type=param.type)
        return found


def with_turn(loop: Op, turn: Value) -> Op:
    """The REPEAT with one more parameter, which counts its turns from 0."""
    body, step = loop.blocks[0], Op(Kind.ADD, (turn, 1), fresh([turn]), span=loop.span)
    body = Block((*body.params, turn), (*body.ops, step), body.yields + step.results)
    return rebuilt(loop, (*loop.args, 0), loop.results + fresh([turn]), [body])


def fresh(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple([Value(value.type, value.name) for value in values])


def rebuilt(op: Op, args: Sequence[Operand], results: Sequence[Value], blocks: Sequence[Block] = ()) -> Op:
    return Op(
        op.kind,
        tuple(args),
        tuple(results),
        tuple(blocks),
        op.span,
        op.array,
        op.test,
        op.callee,
        op.port,
        op.origin,
        op.stride,
        op.promise,
    )


def replace_loops(program: Program, replacement: Callable[[Op], Sequence[Op]]) -> Program:
    """Replaces each loop, inner ones first. Values keep their names."""

    def replaced(block: Block) -> Block:
        ops: list[Op] = []
        for op in block.ops:
            if op.blocks:
                op = rebuilt(op, op.args, op.results, [replaced(inner) for inner in op.blocks])
            ops += replacement(op) if op.kind in (Kind.LOOP, Kind.REPEAT) else [op]
        return Block(block.params, tuple(ops), block.yields)

    return Program(replaced(program.main), {name: replaced(body) for name, body in program.functions.items()})


def copies(targets: Iterable[Value], sources: Iterable[Operand]) -> list[Op]:
    """Ops that define each target as its source. No source may be an earlier target."""
    return [Op(Kind.COPY, (source,), (target,)) for target, source in zip(targets, sources, strict=True)]


def exits_of(body: Block) -> list[Op]:
    return [op for op in body.ops if op.kind is Kind.EXIT]


def defined_in(block: Block) -> set[Value]:
    """The values that are visible at the end of the block and not before it."""
    return {*block.params, *(result for op in block.ops for result in op.results)}


def uses(block: Block) -> Iterator[Operand]:
    """Every operand at any depth, yields included, as often as it occurs."""
    yield from block.yields
    for op in block.walk():
        yield from op.args
        for inner in op.blocks:
            yield from inner.yields


def count_ops(code: Block | Program) -> int:
    return sum(1 for _ in code.walk())


def is_harmless(op: Op) -> bool:
    """Whether the op may run where the program would not have run it."""
    if op.kind not in FALLIBLE:
        return op.kind in PURE
    if op.kind in (Kind.BOUND, Kind.ASSUME) or not isinstance(right := op.args[1], int):
        return False
    return right != 0 if op.kind in (Kind.DIV, Kind.REM) else 0 <= right < op.results[0].type.bits
