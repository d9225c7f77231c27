"""Verifies that a program obeys the rules in `nodes`. A failure is a fault of the compiler."""

from collections.abc import Sequence
from graphlib import CycleError

from chlorophyll.ir.nodes import WORD, Block, Kind, Op, Operand, Program, Type, Value

_WORD_BINARY = (Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR, Kind.SHL, Kind.SHR)
_TYPED_BINARY = (Kind.MUL, Kind.DIV, Kind.REM, Kind.EQ, Kind.NE, Kind.LT, Kind.LE)
_TYPED_ONLY = frozenset((*_TYPED_BINARY, Kind.COPY, Kind.BOUND, Kind.ASSUME, Kind.RESET))
_ARITIES = {  # how many arguments and results
    **dict.fromkeys(_WORD_BINARY + _TYPED_BINARY, (2, 1)),
    **dict.fromkeys((Kind.COPY, Kind.AT, Kind.NOT, Kind.LOAD, Kind.PIN_READ), (1, 1)),
    **dict.fromkeys((Kind.ASSUME, Kind.OUT, Kind.SEND, Kind.PIN_WAIT), (1, 0)),
    **dict.fromkeys((Kind.IN, Kind.RECV), (0, 1)),
    Kind.MULSTEP: (4, 2),
    Kind.BOUND: (3, 1),
    **dict.fromkeys((Kind.STORE, Kind.PIN_WRITE, Kind.DELAY), (2, 0)),
    Kind.RESET: (0, 0),
}
_BLOCKS = {Kind.IF: 2, Kind.LOOP: 1, Kind.REPEAT: 1}


class InvalidProgram(Exception):
    """Some pass built IR that breaks a rule."""


def check(program: Program, word_level: bool = False) -> None:
    """Raises InvalidProgram at the first broken rule. `word_level` adds the rules of word-level IR."""
    checker = _Checker(program, word_level)
    checker.require(not program.main.params, "main has parameters")
    for body in (program.main, *program.functions.values()):
        checker.block(body)
    checker.op_in_hand = None
    for array in program.arrays():
        checker.require(len(array.initial) <= array.size, f"{array.name} has too many initial values")
        checker.pass_to([array.type] * len(array.initial), array.initial)
        checker.require(not word_level or array.type == WORD, f"{array.name} does not hold words")
    _check_no_recursion(program)
    _check_channels(program)


def _check_channels(program: Program) -> None:
    ways: dict[str, Kind] = {}
    for op in program.walk():
        if op.uses_tile and ways.setdefault(op.port, op.kind) is not op.kind:
            raise InvalidProgram(f"{op.port} is both read and written")


def _check_no_recursion(program: Program) -> None:
    try:
        program.callees_first()
    except CycleError as cycle:
        raise InvalidProgram(f"recursion through {cycle.args[1][0]}") from None


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


class _Checker:
    def __init__(self, program: Program, word_level: bool) -> None:
        self.functions = program.functions
        self.word_level = word_level
        self.defined: set[Value] = set()
        self.visible: set[Value] = set()
        self.op_in_hand: Op | None = None

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            op = self.op_in_hand
            raise InvalidProgram(f"{op.kind.name} at {op.span}: {fault}" if op else fault)

    def define(self, values: Sequence[Value]) -> None:
        for value in values:
            self.require(value not in self.defined, "a value is defined twice")
            self.require(not self.word_level or value.type == WORD, "a value is not a word")
            self.defined.add(value)
            self.visible.add(value)

    def use(self, operands: Sequence[Operand]) -> None:
        for operand in operands:
            if isinstance(operand, Value):
                self.require(operand in self.visible, "a value is used where it is not visible")
            else:
                self.require(isinstance(operand, int), f"{operand!r} is not an operand")
                self.require(not self.word_level or WORD.wrap(operand) == operand, f"{operand} is not a word")

    def pass_to(self, types: Sequence[Type], operands: Sequence[Operand]) -> None:
        """A value of a wider type may still be in range, which only analysis could tell."""
        self.require(len(types) == len(operands), f"{len(operands)} values are passed to {len(types)}")
        for type, operand in zip(types, operands, strict=True):
            if isinstance(operand, int):
                self.require(type.wrap(operand) == operand, f"{operand} does not fit {type}")

    def block(self, block: Block, owner: Op | None = None) -> None:
        self.define(block.params)
        for op in block.ops:
            self.op(op, owner)
        self.op_in_hand = owner
        self.use(block.yields)
        self.visible.difference_update(block.params, *(op.results for op in block.ops))

    def op(self, op: Op, owner: Op | None) -> None:
        self.op_in_hand = op
        self.use(op.args)
        self.require(len(op.blocks) == _BLOCKS.get(op.kind, 0), "wrong number of blocks")
        self.require(not (self.word_level and op.kind in _TYPED_ONLY), "not a word-level op")
        if op.kind in _ARITIES:
            self.simple_op(op)
        else:
            self.control_op(op, owner)
        for block in op.blocks:
            self.block(block, op)
        self.define(op.results)

    def simple_op(self, op: Op) -> None:
        self.require((len(op.args), len(op.results)) == _ARITIES[op.kind], "wrong number of operands")
        match op.kind:
            case Kind.LOAD | Kind.STORE | Kind.RESET:
                self.require(op.array, "no array")
            case Kind.SEND | Kind.RECV:
                self.require(op.port, "no port")
            case Kind.PIN_WRITE | Kind.PIN_READ | Kind.PIN_WAIT | Kind.DELAY:
                self.require(isinstance(op.args[0], int), "the node is not a constant")
            case Kind.BOUND:
                self.require(all(isinstance(x, int) for x in op.args[1:]), "the limits are not constants")
            case Kind.MULSTEP:
                self.require(isinstance(op.args[3], int) and op.args[3] >= 1, "bad number of steps")
            case Kind.SHL | Kind.SHR if self.word_level and isinstance(op.args[1], int):
                self.require(0 <= op.args[1] < WORD.bits, "the count is outside the word")

    def control_op(self, op: Op, owner: Op | None) -> None:
        self.require(op.args or op.kind in (Kind.LOOP, Kind.CALL), "no first argument")
        match op.kind:
            case Kind.IF:
                self.require(len(op.args) == 1, "more than one argument")
                for block in op.blocks:
                    self.require(not block.params, "a branch has parameters")
                    self.pass_to(_types(op.results), block.yields)
            case Kind.LOOP:
                self.pass_to(_types(op.blocks[0].params), op.args)
                self.pass_to(_types(op.blocks[0].params), op.blocks[0].yields)
            case Kind.REPEAT:
                self.pass_to(_types(op.blocks[0].params), op.args[1:])
                self.pass_to(_types(op.blocks[0].params), op.blocks[0].yields)
                self.pass_to(_types(op.results), op.blocks[0].yields)
            case Kind.EXIT:
                self.require(owner and owner.kind is Kind.LOOP, "not directly in a LOOP's block")
                self.require(not op.results, "has results")
                self.pass_to(_types(owner.results if owner else ()), op.args[1:])
            case Kind.CALL:
                self.require(op.callee in self.functions, f"there is no function {op.callee}")
                self.pass_to(_types(self.functions[op.callee].params), op.args)
                self.pass_to(_types(op.results), self.functions[op.callee].yields)
