"""Joins the stores that both arms of a branch make to one element, so that the turns can stream."""

from chlorophyll.ir import Block, Kind, Op, Program, Value
from chlorophyll.matrix.algebra import Algebra
from chlorophyll.matrix.emitter import Emitter
from chlorophyll.matrix.polynomial import Leaf
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.rewriter import rebuilt
from chlorophyll.opt.simplify import tidy

ROUNDS = 4  # each takes one link of a chain of `else if`


def sink_stores(program: Program) -> Program:
    """Returns the very same program if there is no such branch."""
    for _ in range(ROUNDS):
        if not any(map(_last_stores, program.walk())):
            break
        algebra = Algebra(Survey(program))
        if not (branches := {op for op in algebra.survey.ops if _can_sink(algebra, op)}):
            break
        program = tidy(_Sinker(algebra, branches).rewrite(program))
    return program


def _last_stores(branch: Op) -> list[Op]:
    """One for each arm, if they are to one array and nothing after them touches it."""
    stores = []
    for arm in branch.blocks if branch.kind is Kind.IF else ():
        accesses = [op for op in arm.walk() if op.array and op.kind is not Kind.BOUND]
        stores += [op for op in accesses[-1:] if op.kind is Kind.STORE and op in arm.ops]
    return stores if len(stores) == 2 and stores[0].array is stores[1].array else []


def _can_sink(algebra: Algebra, branch: Op) -> bool:
    if not (stores := _last_stores(branch)) or any(op.span.place for op in branch.walk()):
        return False
    one, other = (algebra.index(store.args[0]) for store in stores)
    inside = algebra.survey.inside(branch)
    sources = (algebra.survey.source[it.value] for it in one.atoms if isinstance(it, Leaf))
    return one == other and not any(op in inside for op in sources)


class _Sinker(Emitter):
    def __init__(self, algebra: Algebra, branches: set[Op]) -> None:
        super().__init__(0, {})
        self.algebra, self.branches = algebra, branches

    def visit(self, op: Op) -> None:
        if op not in self.branches:
            super().visit(op)
            return
        stores = _last_stores(op)
        array = stores[0].array
        assert array
        arms, chosen = [], Value(array.type)
        for arm, store in zip(op.blocks, stores, strict=True):
            copy = Op(Kind.COPY, store.args[1:], (Value(array.type),), span=store.span)
            arms.append(
                Block((), tuple(copy if it is store else it for it in arm.ops), arm.yields + copy.results)
            )
        super().visit(rebuilt(op, op.args, (*op.results, chosen), arms))
        self.span = stores[0].span
        index = self.poly(Region(self.algebra, op, op), self.algebra.index(stores[0].args[0]))
        index = self.value(Kind.BOUND, index, 0, array.size - 1, array=array)
        self.emit(Kind.STORE, [index, self.operand(chosen)], array=array)
