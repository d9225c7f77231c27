"""A copy that simplifies as it goes: constants, algebra, common subexpressions, loads and branches.

It leaves dead ops behind. An op that must fail if it is reached stays, with constant arguments and an
unused result, so that `faults` can report it should it turn out that every run reaches it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Test, Type, Value
from chlorophyll.ir.meaning import EXACT, FALLIBLE, PURE, evaluate
from chlorophyll.opt.algebra import COMMUTATIVE, cheaper_form, cheapest_test, form_of
from chlorophyll.opt.constants import Known, evaluate_known
from chlorophyll.opt.facts import Facts
from chlorophyll.opt.faults import failing_form
from chlorophyll.opt.intervals import Range
from chlorophyll.opt.memory import Memory
from chlorophyll.opt.ranges import Ranges
from chlorophyll.opt.rewriter import Rewriter, defined_in, exits_of, fresh, is_harmless, rebuilt, uses
from chlorophyll.source import Place

MOST_BRANCHES = 16  # that a loop with a single turn may become, since they nest
SHORT_ARM = 3  # ops


class Folder(Rewriter):
    def __init__(self, program: Program, ranges: Ranges | None = None) -> None:
        super().__init__()
        self.ranges = ranges or Ranges()  # of the values being copied
        self.facts = Facts()  # about the copies
        self.written = {op.array for op in program.walk() if op.kind is Kind.STORE}
        self.computed: dict[Hashable, tuple[Value, ...]] = {}
        self.places: dict[Operand, Place] = {}  # where the copies that have a place are computed
        self.memory = Memory()
        self.yielded: list[Range] = []  # by the block last enclosed
        self.ended = False  # no run gets to the end of the open block

    def function(self, body: Block) -> Block:
        self.memory = Memory()
        body = self.copy(body)
        self.ended = False
        return body

    def enclose(self, block: Block, params: tuple[Value, ...], args: Sequence[Operand]) -> Block:
        mark = len(self.computed)
        with self.facts.scope():
            block = super().enclose(block, params, args)
            self.yielded = [self.facts[x] for x in block.yields]
        while len(self.computed) > mark:
            self.computed.popitem()
        return block

    def visit(self, op: Op) -> None:
        if self.ended:
            results: Sequence[Operand] = [0] * len(op.results)
        elif op.kind in PURE:
            results = self._pure(op, self.operands(op.args))
        else:
            results = self.impure(op, self.operands(op.args))
        self.bind(op.results, results)

    def impure(self, op: Op, args: tuple[Operand, ...]) -> Sequence[Operand]:
        match op.kind:
            case Kind.IF:
                return self._branch(op, *self._sign_test(op, *cheapest_test(self.facts, op.test, args[0])))
            case Kind.EXIT:
                self._exit(*cheapest_test(self.facts, op.test, args[0]), args[1:])
                return ()
            case Kind.LOOP:
                return self._loop(op, args)
            case Kind.REPEAT:
                return self._repeat(op, args[0], args[1:])
            case Kind.LOAD if op.array:
                return [self._load(op, op.array, args[0])]
            case Kind.STORE if op.array:
                self._store(op, op.array, *args)
                return ()
            case Kind.RESET if op.array not in self.written:
                return ()
            case Kind.RESET | Kind.CALL:
                self.memory = Memory()
        return self.append(op, args)

    def compute(self, kind: Kind, args: tuple[Operand, ...], type: Type, like: Op | None = None) -> Operand:
        """The result of a pure op, which is emitted only if nothing simpler gives it."""
        facts = self.facts
        if kind in COMMUTATIVE and isinstance(args[0], int):
            args = args[::-1]
        exact = facts.exact(kind, args)
        if exact.low == exact.high:
            return type.wrap(exact.low)
        if kind is Kind.COPY and exact.fits(type):
            return args[0]
        if kind is Kind.AT and self.places.get(args[0]) is self.span.place:
            return self.compute(Kind.COPY, args, type)
        if kind is Kind.BOUND and exact == facts[args[0]]:
            # One name for an index lets its loads be matched, and keeps the BOUND that narrowed it alive.
            return self.compute(Kind.COPY, self.computed.get((kind, args[0]), args[:1]), type)
        range = exact.wrap(type)
        if range.low == range.high or not range.bits:
            return range.low if range.bits else 0
        if form := cheaper_form(facts, kind, args, type):
            return self.compute(form[0], form[1:], type, like)
        key = kind, frozenset(args) if kind in COMMUTATIVE else args, type, self.span.place
        if key not in self.computed:
            result = Value(type, like.results[0].name if like else "")
            op = Op(kind, args, (result,), (), self.span, like.array if like and kind is Kind.BOUND else None)
            self.ops.append(op)
            facts.define(op, range)
            if self.span.place and kind not in (Kind.COPY, Kind.BOUND):  # those leave no code
                self.places[result] = self.span.place
            self.computed[key] = op.results
            if kind is Kind.BOUND and exact.fits(type):
                self.computed.setdefault((kind, args[0]), op.results)
        return self.computed[key][0]

    def _pure(self, op: Op, args: tuple[Operand, ...]) -> Sequence[Operand]:
        if op.kind in FALLIBLE and (failing := failing_form(op, args)):
            self.append(op, failing)
            return [args[1] if op.kind is Kind.BOUND else 0 for _ in op.results]
        constants = [x for x in args if isinstance(x, int)]
        if len(constants) == len(args):
            return evaluate(op, constants)
        if op.kind is Kind.ASSUME:
            self._assume(op, args[0])
            return ()
        if op.kind is not Kind.MULSTEP:
            return [self.compute(op.kind, args, op.results[0].type, op)]
        key = op.kind, args, op.span.place
        if key not in self.computed:
            self.computed[key] = self.append(op, args)
            self.facts.record(self.ops[-1])
        return [self._constant_or(result) for result in self.computed[key]]

    def _assume(self, op: Op, x: Operand) -> None:
        if not self.facts.verdict(Test.NONZERO, x):
            self.append(op, [x])
            self.facts.learn(Test.NONZERO, x)

    def _constant_or(self, value: Value) -> Operand:
        low, high, _ = self.facts[value]
        return low if low == high else value

    def _inherit(self, old: Value, new: Value, found: Range | None = None) -> Operand:
        """Gives a copy the range of its original, and returns what should stand for it."""
        range = self.ranges[old]
        self.facts[new] = both if found and not (both := range.meet(found)).empty else range
        return self._constant_or(new)

    def _load(self, op: Op, array: Array, index: Operand) -> Operand:
        type = op.results[0].type
        if array not in self.written and isinstance(index, int):
            return type.wrap(array.initial[index]) if 0 <= index < len(array.initial) else 0
        if (known := self.memory.find(array, index)) is not None:
            return self.compute(Kind.COPY, (self.compute(Kind.COPY, (known,), array.type),), type)
        value = self._inherit(op.results[0], self.append(op, [index])[0])
        if type == array.type:
            self.memory = self.memory.knowing(array, index, value)
        return value

    def _store(self, op: Op, array: Array, index: Operand, value: Operand) -> None:
        if self.memory.find(array, index) != value:
            self.append(op, [index, value])
            self.memory = self.memory.overwriting(self.facts, array, index).knowing(array, index, value)

    def _exit(self, test: Test, x: Operand, results: tuple[Operand, ...]) -> None:
        verdict = self.facts.verdict(test, x)
        if verdict:
            self.emit(Kind.EXIT, [1, *results])
            self.ended = True
        elif verdict is None:
            self.emit(Kind.EXIT, [x, *results], test=test)
            self.facts.learn(test.opposite, x)

    def _sign_test(self, op: Op, test: Test, flag: Operand) -> tuple[Test, Operand]:
        """Where the arms agree at zero, as in `x > 0 ? x : 0`, the sign of x is test enough."""
        match form_of(self.facts, flag) if test in (Test.NONZERO, Test.ZERO) else None:
            case (Kind.LT, 0, x):
                sign = Test.NONNEGATIVE if test is Test.NONZERO else Test.NEGATIVE
            case (Kind.LE, x, 0):
                sign = Test.NEGATIVE if test is Test.NONZERO else Test.NONNEGATIVE
            case _:
                return test, flag
        if any(len(arm.ops) > SHORT_ARM or any(o.kind not in EXACT for o in arm.ops) for arm in op.blocks):
            return test, flag
        known: Known = {
            old: 0 for old in uses(Block(ops=(op,))) if isinstance(old, Value) and self.renamed.get(old) is x
        }
        agree = all(evaluate_known(each, known) for arm in op.blocks for each in arm.ops) and all(
            known.get(a, a) == known.get(b, b)
            for a, b in zip(*(arm.yields for arm in op.blocks), strict=True)
        )
        return (sign, x) if agree else (test, flag)

    def _branch(self, op: Op, test: Test, x: Operand) -> Sequence[Operand]:
        if (verdict := self.facts.verdict(test, x)) is not None:
            return self.splice(op.blocks[not verdict], ())
        for shared in _in_both_arms(op):
            self.span = shared.span
            self.visit(shared)  # the arms will find it computed
        before = after = self.memory
        arms, ranges, endings = [], [], []
        for arm_test, block in zip((test, test.opposite), op.blocks, strict=True):
            with self.facts.scope():
                self.facts.learn(arm_test, x)
                arms.append(self.copy(block))
            ranges.append(self.yielded)
            endings.append(self.ended)
            after = after.shared_with(self.memory)
            self.memory, self.ended = before, False
        self.memory, self.ended = after, all(endings)
        results = fresh(op.results)
        self.ops.append(Op(Kind.IF, (x,), results, tuple(arms), op.span, test=test))
        found = [a.join(b) for a, b in zip(*ranges, strict=True)]
        merged = self._merge(op.results, results, [arm.yields for arm in arms], set(), found)
        if self.facts[x][:2] != (0, 1):
            return merged
        truth = (1, 0) if test is Test.NONZERO else (0, 1)
        return [
            x if (a, b) == truth else m for m, a, b in zip(merged, *(arm.yields for arm in arms), strict=True)
        ]

    def _merge(
        self,
        old: Sequence[Value],
        new: Sequence[Value],
        ways: Sequence[Sequence[Operand]],
        hidden: set[Value],
        found: Sequence[Range] = (),
    ) -> list[Operand]:
        """What stands for results that come by several ways. Values in `hidden` are out of sight."""
        merged: dict[tuple[Operand, ...], Operand] = {}
        columns = list(zip(*ways, strict=True))
        for i, column in enumerate(columns):
            if len(set(column)) == 1 and column[0] not in hidden:
                merged[column] = column[0]
            elif column not in merged:
                merged[column] = self._inherit(old[i], new[i], found[i] if found else None)
        return [merged[column] for column in columns]

    def _body(self, body: Block, starts: Sequence[Operand]) -> Block:
        """Copies a loop's body. Carried values that never change, or that repeat another, go unused."""
        params = fresh(body.params)
        distinct: dict[tuple[Operand, Operand], Operand] = {}
        for old, new, start, following in zip(body.params, params, starts, body.yields, strict=True):
            if following is old or following == start:
                distinct[start, following] = start
            elif (start, following) not in distinct:
                distinct[start, following] = self._inherit(old, new)
        self.memory = Memory()
        copy = self.enclose(body, params, [distinct[pair] for pair in zip(starts, body.yields, strict=True)])
        self.memory = Memory()
        return copy

    def _repeat(self, op: Op, last: Operand, starts: tuple[Operand, ...]) -> Sequence[Operand]:
        if self.facts[last][:2] == (0, 0):
            return self.splice(op.blocks[0], starts)
        body = self._body(op.blocks[0], starts)
        results = self.append(op, [last, *starts], (body,))
        return self._merge(op.results, results, [body.yields], defined_in(body), self.yielded)

    def _loop(self, op: Op, starts: tuple[Operand, ...]) -> Sequence[Operand]:
        body = self._body(op.blocks[0], starts)
        exits = exits_of(body)
        self.ended = not exits
        if not exits:
            self.ops.append(rebuilt(op, starts, (), [body]))
            return [0] * len(op.results)
        if exits[-1].args[0] == 1 and len(exits) <= MOST_BRANCHES:
            return self._splice_copy(_as_branches(body, op.results), starts)
        results = self.append(op, starts, (body,))
        return self._merge(op.results, results, [exit.args[1:] for exit in exits], defined_in(body))

    def _splice_copy(self, block: Block, args: Sequence[Operand]) -> Sequence[Operand]:
        """Splices a block that is itself a copy, so that its operands need no renaming."""
        self.renamed.update({x: x for x in uses(block) if isinstance(x, Value)})
        return self.splice(block, args)


def _in_both_arms(branch: Op) -> list[Op]:
    """The ops of the first arm that the second computes too, from values that are older than both."""
    then, otherwise = branch.blocks
    others = {_signature(op) for op in otherwise.ops if is_harmless(op)}
    inner = defined_in(then)
    return [
        op
        for op in then.ops
        if is_harmless(op) and _signature(op) in others and inner.isdisjoint(op.args)
        if op.kind is not Kind.COPY
    ]


def _signature(op: Op) -> Hashable:
    return op.kind, op.args, op.results[0].type, op.span.place


def _as_branches(body: Block, results: Sequence[Value]) -> Block:
    """The body of a loop that always leaves by its last op, as plain code that yields the results."""
    ops: list[Op] = []  # backwards
    yields = body.ops[-1].args[1:]
    for op in reversed(body.ops[:-1]):
        if op.kind is Kind.EXIT:
            arms = Block(yields=op.args[1:]), Block((), tuple(reversed(ops)), yields)
            ops = [replace(op, kind=Kind.IF, args=op.args[:1], results=fresh(results), blocks=arms)]
            yields = ops[0].results
        else:
            ops.append(op)
    return Block(body.params, tuple(reversed(ops)), yields)
