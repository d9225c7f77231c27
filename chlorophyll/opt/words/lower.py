"""Walks the typed program and lowers its control flow, calls and streams.

The parts, from the bottom up: `word` emits ops on one word and `limbs` on numbers of any width;
`compare`, `shift`, `multiply` and `divide` build on those. `demand` and `packing` decide the form of each
value, which `values` holds. `arithmetic` and `memory` lower the ops that this module does not.
"""

from collections.abc import Sequence
from functools import partial

from chlorophyll.ir import BOOL, WORD, Block, Kind, Op, Operand, Program, Test, Type, Value
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.words.arithmetic import Arithmetic
from chlorophyll.opt.words.limbs import Layout
from chlorophyll.opt.words.logic import cheapen_logic
from chlorophyll.opt.words.memory import Memory
from chlorophyll.opt.words.values import Values
from chlorophyll.opt.words.word import BITS, Condition, Outcome, Word, operands
from chlorophyll.source import CompileError

MOST_OPS = 200_000  # one wide product or quotient makes dozens, and later stages would take minutes


@deep_stack()
def lower_to_words(program: Program) -> Program:
    """An equivalent word-level program. It repeats some ops, which are left for `simplify` to share."""
    lowering = _Lowering(program)
    functions = {name: lowering.function(body, name) for name, body in program.functions.items()}
    return cheapen_logic(remove_dead_code(Program(lowering.function(program.main, ""), functions)))


def _types(layouts: Sequence[Layout]) -> list[Type]:
    return [WORD] * sum(layout.count for layout in layouts)


class _Lowering:
    def __init__(self, program: Program) -> None:
        self.functions = program.functions
        self.values = Values(program)
        self.words, self.demand = self.values.words, self.values.demand
        self.arithmetic, self.memory = Arithmetic(self.values), Memory(self.values, program.arrays())
        self.calls: dict[str, list[Op]] = {name: [] for name in ("", *program.functions)}
        self.size = 0
        self.results: dict[str, list[Layout]] = {}
        for op in program.walk():
            if op.kind is Kind.CALL:
                self.calls[op.callee].append(op)

    def layouts(self, values: Sequence[Value]) -> list[Layout]:
        return list(map(self.values.layout, values))

    def shared_layouts(self, *groups: Sequence[Value]) -> list[Layout]:
        """One layout for each place, which serves the value in that place of every group."""
        shared = []
        for values in zip(*groups, strict=True):
            widest = max(self.layouts(values), key=lambda layout: layout.bits)
            shared.append(Layout(widest.limbs, widest.bits))
        return shared

    def returned(self, name: str) -> list[Layout]:
        if name not in self.results:
            self.results[name] = self.shared_layouts(*(call.results for call in self.calls[name]))
        return self.results[name]

    def pack(self, passed: Sequence[Operand], layouts: Sequence[Layout]) -> list[Word]:
        pairs = zip(passed, layouts, strict=False)  # a function that is never called returns nothing
        return [word for x, layout in pairs for word in self.values.pack(x, layout, layout.bits)]

    def receive(
        self, values: Sequence[Value], layouts: Sequence[Layout], received: Sequence[Operand]
    ) -> None:
        rest = iter(received)
        for value, layout in zip(values, layouts, strict=True):
            x = layout.receive([next(rest) for _ in range(layout.count)])
            self.values.define(value, x, self.demand.held(value), layout.limbs)

    def function(self, body: Block, name: str) -> Block:
        params = self.layouts(body.params)
        return self.words.block(partial(self.body, body, params, self.returned(name), None), _types(params))

    def body(
        self, block: Block, params: Sequence[Layout], yields: Sequence[Layout], loop: Op | None, *held: Value
    ) -> Sequence[Operand]:
        self.receive(block.params, params, held)
        self.ops(block, loop)
        return operands(self.pack(block.yields, yields))

    def ops(self, block: Block, loop: Op | None) -> None:
        outer = self.arithmetic.divisions
        self.arithmetic.divisions = outer.new_child()
        for op in block.ops:
            self.words.span = op.span
            before = len(self.words.ops)
            self.op(op, loop)
            self.size += 0 if op.blocks else sum(1 for new in self.words.ops[before:] for _ in new.walk())
            if self.size > MOST_OPS:
                message = f"the program passes the limit of {MOST_OPS:,} operations on words here"
                raise CompileError(message, op.span, "loops and functions take less room than repeated code")
        self.arithmetic.divisions = outer

    def op(self, op: Op, loop: Op | None) -> None:
        w = self.words
        match op.kind:
            case Kind.IF:
                self.branch(op)
            case Kind.LOOP | Kind.REPEAT:
                self.loop(op)
            case Kind.EXIT if loop:
                self.exit(op, loop)
            case Kind.CALL:
                args = operands(self.pack(op.args, self.layouts(self.functions[op.callee].params)))
                layouts = self.returned(op.callee)
                self.receive(op.results, layouts, w.emit(Kind.CALL, args, _types(layouts), callee=op.callee))
            case Kind.STORE if op.array:
                self.memory.store(op, op.array)
            case Kind.RESET if op.array:
                self.memory.reset(op.array)
            case Kind.IN | Kind.OUT | Kind.RECV | Kind.SEND:
                self.unchanged(op)
            case Kind.PIN_WRITE | Kind.PIN_READ | Kind.PIN_WAIT | Kind.DELAY:
                self.unchanged(op)
            case _ if not any(map(self.demand.held, op.results)):
                pass
            case Kind.MULSTEP:
                self.unchanged(op)
            case Kind.LOAD if op.array:
                self.memory.load(op, op.array)
            case _:
                self.arithmetic.lower(op)

    def unchanged(self, op: Op) -> None:
        """An op that is already about words."""
        args = operands([self.values.word(x, op) for x in op.args])
        words = self.words.emit(op.kind, args, [WORD] * len(op.results), port=op.port, promise=op.promise)
        for result, word in zip(op.results, words, strict=True):
            bits = result.type.bits if result.type.bits <= BITS else self.demand.held(result)
            self.values.define(result, (Word(word),), bits, self.values.limbs(result))

    def branch(self, op: Op) -> None:
        values, layouts = self.values, self.layouts(op.results)
        flags = [i for i, x in enumerate(op.results) if layouts[i].bits and values.ranges[x].fits(BOOL)]
        flags = [i for i in flags if all(self.is_flag(block.yields[i]) for block in op.blocks)]

        def arm(block: Block) -> list[Outcome]:
            self.ops(block, None)
            tests = [values.condition(Test.NONZERO, block.yields[i]) for i in flags]
            return [*self.pack(block.yields, layouts), *tests]

        condition = values.condition(op.test, op.args[0], op)
        outcomes = self.words.choose(condition, *(partial(arm, block) for block in op.blocks))
        words = (x for x in outcomes if isinstance(x, Word))
        for result, layout in zip(op.results, layouts, strict=True):
            x = layout.unpack([next(words) for _ in range(layout.count)])
            values.define(result, x, layout.bits, layout.limbs)
        conditions = (x for x in outcomes if isinstance(x, Condition))
        values.conditions.update(zip((op.results[i] for i in flags), conditions, strict=True))

    def is_flag(self, x: Operand) -> bool:
        return isinstance(x, int) or self.demand.exact(x)

    def loop(self, op: Op) -> None:
        block, w = op.blocks[0], self.words
        if op.kind is Kind.LOOP:
            carried, results, last = self.layouts(block.params), self.layouts(op.results), []
        else:
            carried = results = self.shared_layouts(block.params, op.results)
            last = [self.values.word(op.args[0], op)]
        starts: list[Word] = []
        for x, param, layout in zip(op.args[len(last) :], block.params, carried, strict=True):
            starts += self.values.pack(x, layout, self.demand.held(param))
        body = w.block(partial(self.body, block, carried, carried, op), _types(carried))
        ends = w.emit(op.kind, operands(last + starts), _types(results), blocks=(body,), stride=op.stride)
        self.receive(op.results, results, ends)

    def exit(self, op: Op, loop: Op) -> None:
        condition = self.values.condition(op.test, op.args[0], op)
        if condition.verdict is not False:
            results = self.pack(op.args[1:], self.layouts(loop.results))
            self.words.emit(Kind.EXIT, operands([condition.word, *results]), test=condition.test)
