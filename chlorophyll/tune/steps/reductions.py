"""Finds sums, products and bitwise folds, whose terms may be taken in any order because they wrap."""

from collections import Counter
from collections.abc import Sequence

from chlorophyll.ir import Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt.rewriter import uses

_FOLDS = {kind: kind for kind in (Kind.ADD, Kind.MUL, Kind.AND, Kind.OR, Kind.XOR)} | {Kind.SUB: Kind.ADD}


def _passes_on(op: Op, total: Operand, bits: int, folds: set[Kind]) -> bool:
    """Whether the op's result is the total with one more term, in so many bits. Adds to the folds met."""
    if op.kind in _FOLDS:
        folds.add(_FOLDS[op.kind])
    is_fold = op.kind in _FOLDS and op.args.count(total) == 1
    if not (is_fold or op.kind is Kind.COPY) or (op.kind is Kind.SUB and op.args[0] is not total):
        return False
    return len(folds) <= 1 and op.results[0].type.bits >= bits


def running_total(body: Block, param: Value) -> set[Operand] | None:
    """The values that a loop's parameter passes through, if it is a total that nothing else looks at."""
    chain = _Chain(param)
    return chain.values if chain.goes_round(body, body.params.index(param)) else None


class _Chain:
    def __init__(self, param: Value) -> None:
        self.bits = param.type.bits
        self.values: set[Operand] = set()
        self.folds: set[Kind] = set()

    def _among(self, operands: Sequence[Operand]) -> list[int]:
        return [place for place, x in enumerate(operands) if x in self.values]

    def goes_round(self, body: Block, place: int) -> bool:
        self.values.add(body.params[place])
        is_wide = body.params[place].type.bits >= self.bits
        return is_wide and all(map(self._follow, body.ops)) and self._among(body.yields) == [place]

    def _follow(self, op: Op) -> bool:
        places = self._among(op.args)
        if op.kind is Kind.IF:
            if places or not all(self._follow(each) for arm in op.blocks for each in arm.ops):
                return False
            then, otherwise = (self._among(arm.yields) for arm in op.blocks)
            self.values.update(op.results[place] for place in then)
            return then == otherwise
        if op.kind is Kind.REPEAT and len(places) == 1 and places[0]:
            body = op.blocks[0]
            if not self.values.isdisjoint(uses(body)):
                return False
            self.values.add(op.results[places[0] - 1])
            return self.goes_round(body, places[0] - 1)
        if op.blocks or len(places) != 1:
            return self.values.isdisjoint(uses(Block(ops=(op,))))
        self.values.update(op.results)
        return _passes_on(op, op.args[places[0]], self.bits, self.folds)


def updates(program: Program, ops: Sequence[Op]) -> dict[Op, Kind]:
    """The load and the store of each statement like `count[i] += x` in these ops, with its fold."""
    counts = Counter(x for body in (program.main, *program.functions.values()) for x in uses(body))
    inner = (block.ops for op in Block(ops=tuple(ops)).walk() for block in op.blocks)
    found: dict[Op, Kind] = {}
    for run in (ops, *inner):
        for place, load in enumerate(run):
            if load.kind is Kind.LOAD and (update := _update(load, run[place + 1 :], counts)):
                found[load] = found[update[0]] = update[1]
    return found


def _update(load: Op, later: Sequence[Op], counts: Counter[Operand]) -> tuple[Op, Kind] | None:
    assert load.array
    total, bits, folds = load.results[0], load.array.type.bits, set[Kind]()
    for op in later:
        if counts[total] != 1 or total.type.bits < bits or op.kind is Kind.EXIT:
            return None
        if op.kind is Kind.STORE and op.array is load.array and op.args == (load.args[0], total):
            return (op, folds.pop()) if folds else None
        if any(each.array is load.array and each.kind is not Kind.BOUND for each in op.walk()):
            return None
        if total in op.args:
            if not _passes_on(op, total, bits, folds):
                return None
            total = op.results[0]
    return None
