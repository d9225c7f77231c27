"""Word-level IR -> steps: addresses for arrays and ports, subtraction, and tests that suit the branches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from chlorophyll.f18a.code import LOOP_TURNS
from chlorophyll.f18a.memory import Memory
from chlorophyll.f18a.steps import PORT, ZERO, Body, Do, Step, completes, constant, number_of
from chlorophyll.ir.nodes import Array, Block, Kind, Op, Operand, Test, Value
from simulator.isa import IO, PORTS, WORD_BITS

ENDLESS_TURNS = 1000
ADDRESSES = {**PORTS, "io": IO}  # of what SEND and RECV may name
MOST_RUNS = 1e30  # keeps the guesses finite however deeply loops nest
BRANCH_TESTS = (Test.ZERO, Test.NONNEGATIVE)  # what `if` and `-if` jump on


def lower(block: Block, memory: Memory, fresh: Iterator[int], may_branch: bool) -> Body:
    """`fresh` numbers the values. Unless `may_branch`, straight-line ops stay straight."""
    uses = Counter(
        arg for op in block.walk() for arg in chain(op.args, *(inner.yields for inner in op.blocks))
    )
    numbers = {op: number for number, op in enumerate(block.walk())}
    return _Lowering(memory, fresh, may_branch, uses, numbers).block(block, 1.0)


class _Lowering:
    def __init__(
        self,
        memory: Memory,
        fresh: Iterator[int],
        may_branch: bool,
        uses: Mapping[Operand, int],
        numbers: Mapping[Op, int],
    ) -> None:
        self.memory, self.fresh, self.may_branch, self.uses = memory, fresh, may_branch, uses
        self.numbers = numbers
        self.values: dict[Value, int] = {}
        self.made_by: dict[int, Step] = {}
        self.body = Body()
        self.op = Op(Kind.COPY)

    def block(self, block: Block, runs: float) -> Body:
        outer, op = self.body, self.op
        body = self.body = Body(self.define(block.params), runs=min(runs, MOST_RUNS))
        last_exit = next((inner for inner in reversed(block.ops) if inner.kind is Kind.EXIT), None)
        for self.op in block.ops:
            self.lower_op(self.op, self.op is last_exit)
            if not body.ends():
                break
        else:
            body.yields = self.operands(block.yields)
        self.body, self.op = outer, op
        return body

    def define(self, values: Sequence[Value]) -> tuple[int, ...]:
        self.values.update((value, next(self.fresh)) for value in values)
        return self.operands(values)

    def operands(self, operands: Sequence[Operand]) -> tuple[int, ...]:
        return tuple(constant(x) if isinstance(x, int) else self.values[x] for x in operands)

    def emit(self, do: Do, args: tuple[int, ...], results: tuple[int, ...] = ()) -> Step:
        step = Step(do, args, results, span=self.op.span, runs=self.body.runs)
        step.source = self.numbers[self.op] if do is Do.READ else None
        self.body.steps.append(step)
        return step

    def compute(self, do: Do, *args: int) -> int:
        result = next(self.fresh)
        self.made_by[result] = self.emit(do, args, (result,))
        return result

    def lower_op(self, op: Op, is_last_exit: bool) -> None:
        args = self.operands(op.args)
        match op.kind:
            case Kind.RECV:
                self.emit(Do.READ, (constant(ADDRESSES[op.port]),), self.define(op.results)).memory = PORT
            case Kind.SEND:
                self.emit(Do.WRITE, (constant(ADDRESSES[op.port]), *args)).memory = PORT
            case Kind.DELAY:
                self.emit(Do.DELAY, args[1:]).memory = PORT
            case Kind.LOAD | Kind.STORE:
                assert op.array
                address = self.address(op.array, args[0])
                do = Do.READ if op.kind is Kind.LOAD else Do.WRITE
                memory = op.array if op.array in self.memory.bases else address
                self.emit(do, (address, *args[1:]), self.define(op.results)).memory = memory
            case Kind.MULSTEP:
                self.emit(Do.MULSTEP, args, self.define(op.results))
            case Kind.IF:
                self.lower_if(op, args[0])
            case Kind.EXIT:
                self.lower_exit(op, args, is_last_exit)
            case Kind.LOOP | Kind.REPEAT:
                self.lower_loop(op, args)
            case _:
                self.values[op.results[0]] = self.arithmetic(op.kind, args)

    def arithmetic(self, kind: Kind, args: tuple[int, ...]) -> int:
        if kind is Kind.NOT:
            return self.invert(args[0])
        x, y = args
        if kind is Kind.ADD:
            return self.add(x, y)
        if kind is Kind.SUB:
            return self.subtract(x, y)
        if kind is Kind.SHR and y == constant(WORD_BITS - 1) and self.may_branch:
            return self.spread_sign(x)
        return x if y == ZERO and kind is not Kind.AND else self.compute(Do[kind.name], x, y)

    def spread_sign(self, x: int) -> int:
        """x >> 17 is x ^ ~x if x is negative, else x ^ x. That is a third of the time of 17 shifts."""
        inverse, other, runs = next(self.fresh), next(self.fresh), self.body.runs / 2
        invert = Step(Do.NOT, (x,), (inverse,), span=self.op.span, runs=runs)
        step = self.emit(Do.IF, (x,), (other,))
        step.blocks = Body((), [invert], (inverse,), runs), Body((), [], (x,), runs)
        step.test = Test.NONNEGATIVE
        return self.compute(Do.XOR, x, other)

    def inverse(self, x: int) -> int | None:
        """~x, if that takes no step."""
        if x < 0:
            return constant(~number_of(x))
        step = self.made_by.get(x)
        return step.args[0] if step and step.do is Do.NOT else None

    def invert(self, x: int) -> int:
        return self.inverse(x) or self.compute(Do.NOT, x)

    def add(self, x: int, y: int) -> int:
        if x < 0 and y < 0:
            return constant(number_of(x) + number_of(y))
        x, y = (y, x) if x < 0 else (x, y)
        return x if y == ZERO else self.compute(Do.ADD, x, y)

    def subtract(self, x: int, y: int) -> int:
        if y < 0:
            return self.add(x, constant(-number_of(y)))
        if x < 0:
            return self.add(self.invert(y), constant(number_of(x) + 1))
        inverse = self.inverse(x)
        return self.invert(self.add(inverse, y) if inverse else self.compute(Do.ADD_NOT, x, y))

    def address(self, array: Array, index: int) -> int:
        if array not in self.memory.bases:
            return self.memory.element(array, number_of(index) if array.size > 1 else 0)
        base = constant(self.memory.bases[array])
        step = self.made_by.get(index)
        if base != ZERO and step and step.do is Do.ADD and step.args[1] < 0:
            return self.add(step.args[0], self.add(step.args[1], base))
        return self.add(index, base)

    def condition(self, x: int, test: Test, wanted: Test | None) -> tuple[int, Test]:
        """An equivalent test that is cheaper; a test of the sign comes out as `wanted`, if that is given."""
        step = self.made_by.get(x)
        if test in (Test.ZERO, Test.NONZERO):
            inner = self.made_by.get(step.args[0]) if step and step.do is Do.NOT else None
            if inner and inner.do is Do.ADD_NOT and self.uses[self.op.args[0]] == 1:
                return self.compute(Do.XOR, *inner.args), test
            return x, test
        flip = test is not wanted if wanted else step is not None and step.do is Do.NOT
        return (self.invert(x), test.opposite) if flip else (x, test)

    def lower_if(self, op: Op, x: int) -> None:
        arms = tuple(self.block(block, self.body.runs / 2) for block in op.blocks)
        # The branch should skip the only arm that has work, so that no jump is needed.
        wanted = None
        if bool(arms[0].steps) != bool(arms[1].steps):
            wanted = Test.NEGATIVE if arms[0].steps else Test.NONNEGATIVE
        x, test = self.condition(x, op.test, wanted)
        step = self.emit(Do.IF, (x,), self.define(op.results))
        step.blocks, step.test = (arms[::-1], test) if test in BRANCH_TESTS else (arms, test.opposite)
        if not completes(step):
            step.results = ()

    def lower_exit(self, op: Op, args: tuple[int, ...], is_last: bool) -> None:
        # The last test of a loop can be its branch back; any other should be a branch out.
        x, test = self.condition(args[0], op.test, Test.NEGATIVE if is_last else Test.NONNEGATIVE)
        step = self.emit(Do.EXIT, (x,))
        step.test, step.blocks = test, (Body(yields=args[1:], runs=self.body.runs / LOOP_TURNS),)

    def lower_loop(self, op: Op, args: tuple[int, ...]) -> None:
        block = op.blocks[0]
        if op.kind is Kind.LOOP:
            turns = LOOP_TURNS if any(inner.kind is Kind.EXIT for inner in block.ops) else ENDLESS_TURNS
            body = self.block(block, self.body.runs * turns)
            self.emit(Do.LOOP, args, self.define(op.results)).blocks = (body,)
            return
        body = self.block(block, self.body.runs * (number_of(args[0]) + 1 if args[0] < 0 else LOOP_TURNS))
        self.values.update(zip(op.results, body.params, strict=True))
        counter = next(self.fresh)
        body.params = (counter, *body.params)
        body.yields = (counter, *body.yields) if body.ends() else ()
        self.emit(Do.REPEAT, args).blocks = (body,)
