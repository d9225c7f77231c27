"""The IR: structured SSA over whole numbers.

An op computes exactly, on the numbers that its operands stand for, and then wraps to the type of
its result. So there are no signed and unsigned variants of an op, operands need not share a type,
and COPY is every conversion. A constant operand is a plain `int`.

A value is visible from its definition to the end of its block, inner blocks included.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from graphlib import TopologicalSorter

from chlorophyll.source import NOWHERE, Span


@dataclass(frozen=True, slots=True)
class Type:
    bits: int
    signed: bool

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    def wrap(self, number: int) -> int:
        low = self.low
        return (number - low) % (1 << self.bits) + low

    def __str__(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}"


WORD = Type(18, signed=True)
UNSIGNED_WORD = Type(18, signed=False)
BOOL = Type(1, signed=False)


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """Defined once, as an op's result or a block's parameter. The name is only for people."""

    type: Type = WORD
    name: str = ""


Operand = Value | int


@dataclass(frozen=True, slots=True, eq=False)
class Array:
    """Static, flat storage. It starts as `initial` followed by zeros. A variable is an array of one."""

    name: str
    type: Type
    size: int
    initial: tuple[int, ...] = ()
    local: bool = False  # every call of the function that declares it writes an element before reading it
    span: Span = NOWHERE
    shape: tuple[int, ...] = ()  # as declared; a pass that cuts the array up leaves it stale


class Kind(Enum):
    """What an op does, as `arguments -> results`."""

    COPY = auto()  # x -> x
    NOT = auto()  # x -> ~x
    ADD = auto()  # x, y -> x + y, and so on
    SUB = auto()
    MUL = auto()
    DIV = auto()  # truncates toward zero; y = 0 is an error
    REM = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()  # a count that is negative, or not below the result's width, is an error
    SHR = auto()  # rounds down
    EQ = auto()  # x, y -> 0 or 1
    NE = auto()
    LT = auto()
    LE = auto()
    MULSTEP = auto()  # s, t, a, n -> t, a after n of the chip's `+*` steps; n is a constant, 1 or more
    BOUND = auto()  # x, low, high -> x; an error unless low <= x <= high, which are constants
    ASSUME = auto()  # x -> ; an error if x is zero
    AT = auto()  # x -> x, passing through its span's place

    LOAD = auto()  # index -> array[index]
    STORE = auto()  # index, x -> ; x wraps to the array's type
    RESET = auto()  # -> ; gives the array its starting contents again

    # With a `port`, these two use that channel of a matrix tile instead of the host's streams.
    IN = auto()  # -> the next input word; the run ends if there is none
    OUT = auto()  # x -> ; writes the low 18 bits
    RECV = auto()  # -> the word that the core beyond `port` sends
    SEND = auto()  # x -> ; waits until the core beyond `port` takes it

    # These happen in order, among themselves and with IN and OUT, on the node that the constant names.
    PIN_WRITE = auto()  # node, word -> ; writes the node's io register
    PIN_READ = auto()  # node -> its io register
    PIN_WAIT = auto()  # node -> ; sleeps until pin 0 is at the level that the io register asks for
    DELAY = auto()  # node, n -> ; n + 1 empty turns, n an unsigned word

    IF = auto()  # x -> what the first block yields if x passes `test`, else what the second yields
    LOOP = auto()  # starts... -> what an EXIT gives; the block's yields are its next parameters
    EXIT = auto()  # x, results... -> ; leaves if x passes `test`; stands directly in a LOOP's block
    REPEAT = auto()  # n, starts... -> the last yields; runs its block n + 1 times, n an unsigned word
    CALL = auto()  # arguments... -> what the function `callee` yields


PIN_KINDS = frozenset({Kind.PIN_WRITE, Kind.PIN_READ, Kind.PIN_WAIT, Kind.DELAY})


class Test(Enum):
    """How IF and EXIT judge their first argument."""

    NONZERO = auto()
    ZERO = auto()
    NEGATIVE = auto()
    NONNEGATIVE = auto()

    __test__ = False  # not a class of tests, whatever pytest makes of the name

    def passes(self, number: int) -> bool:
        if self in (Test.NONZERO, Test.ZERO):
            return (number == 0) == (self is Test.ZERO)
        return (number < 0) == (self is Test.NEGATIVE)

    @property
    def opposite(self) -> Test:
        return _OPPOSITES[self]


_OPPOSITES = {
    Test.NONZERO: Test.ZERO,
    Test.ZERO: Test.NONZERO,
    Test.NEGATIVE: Test.NONNEGATIVE,
    Test.NONNEGATIVE: Test.NEGATIVE,
}


@dataclass(frozen=True, slots=True, eq=False)
class Op:
    kind: Kind
    args: tuple[Operand, ...] = ()
    results: tuple[Value, ...] = ()
    blocks: tuple[Block, ...] = ()
    span: Span = NOWHERE
    array: Array | None = None  # LOAD, STORE and RESET; on a BOUND, the array that it is a subscript of
    test: Test = Test.NONZERO  # IF and EXIT
    callee: str = ""  # CALL
    port: str = ""  # SEND and RECV; IN and OUT on a tile's channel
    origin: int = 0  # in a core, the op of the whole program that it stands for; a hint for validation
    stride: float = 1  # a hint for forecasts: a loop turns this many times less often than they assume
    promise: tuple[int, int] | None = None  # IN and RECV: the word lies within these, or the run is at fault

    @property
    def is_endless(self) -> bool:
        return self.kind is Kind.LOOP and not any(op.kind is Kind.EXIT for op in self.blocks[0].ops)

    @property
    def reads_input(self) -> bool:
        return self.kind is Kind.IN and not self.port

    @property
    def writes_output(self) -> bool:
        return self.kind is Kind.OUT and not self.port

    @property
    def uses_tile(self) -> bool:
        return self.kind in (Kind.IN, Kind.OUT) and bool(self.port)

    def walk(self) -> Iterator[Op]:
        """This op, and then every op inside it."""
        yield self
        for block in self.blocks:
            yield from block.walk()


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """Whatever is passed to a parameter, or yielded to a result, already lies within that value's type."""

    params: tuple[Value, ...] = ()
    ops: tuple[Op, ...] = ()
    yields: tuple[Operand, ...] = ()

    def walk(self) -> Iterator[Op]:
        """Every op at any depth, each before the ops inside it."""
        waiting = list(reversed(self.ops))
        while waiting:
            yield (op := waiting.pop())
            for block in reversed(op.blocks):
                waiting += reversed(block.ops)


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    """A run is one pass through `main`. No function calls itself, directly or through others."""

    main: Block
    functions: dict[str, Block] = field(default_factory=dict)

    def walk(self) -> Iterator[Op]:
        for body in (self.main, *self.functions.values()):
            yield from body.walk()

    @property
    def reads_input(self) -> bool:
        return any(op.reads_input for op in self.walk())

    @property
    def uses_tile(self) -> bool:
        return any(op.uses_tile for op in self.walk())

    @property
    def uses_pins(self) -> bool:
        return any(op.kind in PIN_KINDS for op in self.walk())

    def callees_first(self) -> list[str]:
        """The names of the functions, and "" for `main`. Raises CycleError at recursion."""
        bodies = {"": self.main, **self.functions}
        callees = {name: [op.callee for op in body.walk() if op.callee] for name, body in bodies.items()}
        return list(TopologicalSorter(callees).static_order())

    def arrays(self) -> list[Array]:
        """The arrays that are read or written, in order of first mention."""
        used = (op.array for op in self.walk() if op.array and op.kind is not Kind.BOUND)
        return list(dict.fromkeys(used))
