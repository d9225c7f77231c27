"""Turns a program into a Python generator, which runs many times faster than a walk of the IR.

Values become local variables and arrays become lists. Each IN, OUT, SEND and RECV yields
`(op, word)`; whoever drives the generator answers IN and RECV with a word. No text of the user's
reaches the generated source: ops, arrays and functions go by numbered names.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NoReturn

from chlorophyll.ir import meaning
from chlorophyll.ir.nodes import (
    PIN_KINDS,
    UNSIGNED_WORD,
    Array,
    Block,
    Kind,
    Op,
    Operand,
    Program,
    Test,
    Type,
    Value,
)
from chlorophyll.source import CompileError

Process = Generator[tuple[Op, int], int, object]

DEEPEST = 16  # Python refuses 20 nested loops, so deeper blocks move to a function of their own
_CONDITIONS = {Test.NONZERO: "!= 0", Test.ZERO: "== 0", Test.NEGATIVE: "< 0", Test.NONNEGATIVE: ">= 0"}


def start(program: Program, step_limit: int) -> Process:
    """A fresh run of the program. A step is an op of a loop or function, counted on entering its block."""

    def give_up(op: Op) -> NoReturn:
        raise CompileError(f"the program is still running after {step_limit:,} steps", op.span)

    writer = _Writer(program)
    for body in (*program.functions.values(), program.main):
        writer.function(writer.name(body), body)
    scope: dict[str, Any] = writer.objects | {kind.name: function for kind, function in meaning.EXACT.items()}
    scope |= {"MULSTEP": meaning.multiply_steps, "check": meaning.check_arguments}
    scope |= {"give_up": give_up, "steps": step_limit}
    exec("\n".join(writer.finished), scope)
    main: Any = scope[writer.name(program.main)]
    return main()


def _contents(array: Array) -> list[int]:
    return [*array.initial, *[0] * (array.size - len(array.initial))]


def _wrapped(expression: str, type: Type) -> str:
    mask = (1 << type.bits) - 1
    return f"({expression} + {-type.low} & {mask}) - {-type.low}" if type.signed else f"{expression} & {mask}"


def _size(block: Block) -> int:
    """The steps charged for one pass. Inner loops pay for themselves, and an IF for its longer arm."""
    return 1 + len(block.ops) + sum(max(map(_size, op.blocks)) for op in block.ops if op.kind is Kind.IF)


def _free_values(op: Op) -> list[Value]:
    ops = list(Block(ops=(op,)).walk())
    blocks = [block for inner in ops for block in inner.blocks]
    defined = {v for inner in ops for v in inner.results} | {v for block in blocks for v in block.params}
    used = [x for inner in ops for x in inner.args] + [x for block in blocks for x in block.yields]
    return [x for x in dict.fromkeys(used) if isinstance(x, Value) and x not in defined]


class _Writer:
    def __init__(self, program: Program) -> None:
        self.functions = program.functions
        self.sizes = {name: _size(body) for name, body in program.functions.items()}
        self.names: dict[object, str] = {}
        self.objects: dict[str, Any] = {self.name(array): _contents(array) for array in program.arrays()}
        self.finished: list[str] = []  # the lines of whole functions
        self.lines: list[str] = []
        self.depth = 0

    def name(self, thing: object) -> str:
        if isinstance(thing, int):
            return f"({thing})"
        return self.names.setdefault(thing, f"n{len(self.names)}")

    def listed(self, operands: Iterable[Operand]) -> str:
        return "".join(f"{self.name(operand)}, " for operand in operands)

    def refer(self, op: Op) -> str:
        self.objects[self.name(op)] = op
        return self.name(op)

    def write(self, line: str) -> None:
        self.lines.append(" " * self.depth + line)

    def assign(self, targets: Sequence[Value], sources: Sequence[Operand]) -> None:
        self.write(f"{self.listed(targets)} = {self.listed(sources)}" if targets else "pass")

    def function(self, name: str, body: Block) -> None:
        outer = self.lines, self.depth
        self.lines, self.depth = [f"def {name}({self.listed(body.params)}):"], 1
        self.write("global steps")
        for op in body.ops:
            self.op(op, ())
        self.write(f"return ({self.listed(body.yields)})")
        self.write("yield")  # makes it a generator even if it does no I/O
        self.finished += self.lines
        self.lines, self.depth = outer

    def call(self, body: Block, args: Sequence[Operand], results: Sequence[Value]) -> None:
        self.write(f"({self.listed(results)}) = yield from {self.name(body)}({self.listed(args)})")

    def charge(self, op: Op, steps: int) -> None:
        self.write(f"if (steps := steps - {steps}) < 0: give_up({self.refer(op)})")

    def block(self, head: str, op: Op, block: Block, targets: Sequence[Value]) -> None:
        self.write(head)
        self.depth += 1
        if op.kind is not Kind.IF:
            self.charge(op, _size(block))
        for inner in block.ops:
            self.op(inner, op.results)
        self.assign(targets, block.yields)
        self.depth -= 1

    def op(self, op: Op, exit_targets: Sequence[Value]) -> None:
        if op.blocks and self.depth > DEEPEST:
            body = Block(tuple(_free_values(op)), (op,), op.results)
            self.function(self.name(body), body)
            self.call(body, body.params, op.results)
        elif op.blocks:
            self.structure(op)
        elif op.kind is Kind.EXIT:
            self.write(f"if {self.name(op.args[0])} {_CONDITIONS[op.test]}:")
            self.write(f" ({self.listed(exit_targets)}) = ({self.listed(op.args[1:])}); break")
        elif op.kind is Kind.CALL:
            self.charge(op, self.sizes[op.callee])
            self.call(self.functions[op.callee], op.args, op.results)
        elif op.kind in meaning.PURE:
            self.pure(op)
        elif op.kind in PIN_KINDS:  # there are no pins or clock here, so a pin reads as low
            self.assign(op.results, [0] * len(op.results))
        else:
            self.effect(op)

    def structure(self, op: Op) -> None:
        body = op.blocks[0]
        if op.kind is Kind.IF:
            self.block(f"if {self.name(op.args[0])} {_CONDITIONS[op.test]}:", op, body, op.results)
            self.block("else:", op, op.blocks[1], op.results)
        elif op.kind is Kind.LOOP:
            self.assign(body.params, op.args)
            self.block("while True:", op, body, body.params)
        else:
            self.assign(body.params, op.args[1:])
            last = _wrapped(self.name(op.args[0]), UNSIGNED_WORD)
            self.block(f"for _ in range(({last}) + 1):", op, body, body.params)
            self.assign(op.results, body.params)

    def pure(self, op: Op) -> None:
        args = self.listed(op.args)
        if op.kind in meaning.FALLIBLE:
            self.write(f"if {self.suspicion(op)}: check({self.refer(op)}, ({args}))")
        if op.kind is Kind.MULSTEP:
            self.write(f"{self.listed(op.results)} = MULSTEP({args})")
            for result in op.results:
                self.give(result, self.name(result))
        elif op.kind is not Kind.ASSUME:
            self.give(op.results[0], f"{op.kind.name}({args})")

    def suspicion(self, op: Op) -> str:
        """A quick test that holds whenever the op might fail."""
        args = [self.name(arg) for arg in op.args]
        if op.kind is Kind.BOUND:
            return f"not {args[1]} <= {args[0]} <= {args[2]}"
        if op.kind in (Kind.SHL, Kind.SHR):
            return f"not 0 <= {args[1]} < {op.results[0].type.bits}"
        return f"not {args[-1]}"

    def give(self, result: Value, expression: str) -> None:
        self.write(f"{self.name(result)} = {_wrapped(expression, result.type)}")

    def effect(self, op: Op) -> None:
        array, args = self.name(op.array), [self.name(arg) for arg in op.args]
        if op.kind in (Kind.IN, Kind.RECV):
            self.give(op.results[0], f"(yield {self.refer(op)}, 0)")
            return
        if op.kind in (Kind.OUT, Kind.SEND):
            self.write(f"yield {self.refer(op)}, {args[0]}")
            return
        assert op.array
        if op.kind is Kind.RESET:
            self.objects[f"{array}_start"] = _contents(op.array)
            self.write(f"steps -= {op.array.size // 16}; {array}[:] = {array}_start")
            return
        self.check_index(op, op.array)
        if op.kind is Kind.STORE:
            self.write(f"{array}[{args[0]}] = {_wrapped(args[1], op.array.type)}")
        elif op.results[0].type == op.array.type:
            self.write(f"{self.name(op.results[0])} = {array}[{args[0]}]")
        else:
            self.give(op.results[0], f"{array}[{args[0]}]")

    def check_index(self, op: Op, array: Array) -> None:
        """Passes drop BOUND, and Python would take a negative index without complaint."""
        index = op.args[0]
        if not (isinstance(index, int) and 0 <= index < array.size):
            bound = Op(Kind.BOUND, (index, 0, array.size - 1), span=op.span, array=array)
            self.write(f"if {self.suspicion(bound)}: check({self.refer(bound)}, ({self.listed(bound.args)}))")
