"""Backward analysis of how many low bits of each value, and of each array, the program depends on.

The lowered form of a value agrees with it in the demanded bits, and may hold anything above them.
Once more bits are demanded than its range has, it is *exact*: the whole number is right.
"""

from collections import defaultdict
from collections.abc import Sequence

from chlorophyll.ir import PIN_KINDS, WORD, Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt import intervals
from chlorophyll.opt.intervals import Range
from chlorophyll.opt.ranges import Ranges
from chlorophyll.opt.words.limbs import ROOMY, capacity
from chlorophyll.opt.words.word import BITS, width

ALL = 1000  # more bits than any number has
Holder = Value | Array

_LOW_BITS_ONLY = (Kind.COPY, Kind.AT, Kind.NOT, Kind.ADD, Kind.SUB, Kind.MUL, Kind.AND, Kind.OR, Kind.XOR)


class Demand:
    def __init__(self, program: Program, ranges: Ranges) -> None:
        self.ranges = ranges
        self.sources: dict[Operand, Op] = {}
        self.users: dict[Operand, list[Op | None]] = defaultdict(list)  # None is a block's yield
        self.inflows: dict[Holder, list[Operand]] = defaultdict(list)  # what is passed to or stored in each
        self.stores: dict[Array, list[Op]] = defaultdict(list)
        self.bits: dict[Holder, int] = defaultdict(int)
        self._pending: list[Holder] = []
        for body in (program.main, *program.functions.values()):
            self._survey(program, body, None)
        while self._pending:
            self._pass_back(self._pending.pop())

    def range(self, holder: Holder) -> Range:
        return self.ranges.contents[holder] if isinstance(holder, Array) else self.ranges[holder]

    def exact(self, holder: Holder) -> bool:
        needed = width(self.range(holder))
        return self.bits[holder] > needed or self.bits[holder] == BITS == needed or needed <= 1

    def held(self, holder: Holder) -> int:
        """How many low bits of the holder are right."""
        if not self.bits[holder]:
            return 0
        return capacity(self.range(holder), ROOMY) if self.exact(holder) else self.bits[holder]

    def computed(self, op: Op) -> int:
        """How many low bits of the op's result are worked out before it wraps to its type."""
        result = op.results[0]
        return min(self.held(result), result.type.bits) if self.may_wrap(op) else self.held(result)

    def stored(self, op: Op) -> int:
        assert op.array
        held, type = self.held(op.array), op.array.type
        return held if self.ranges.at(op, op.args[1]).fits(type) else min(held, type.bits)

    def may_wrap(self, op: Op) -> bool:
        type, args = op.results[0].type, [self.ranges.at(op, x) for x in op.args]
        if op.kind is Kind.LOAD and op.array:
            return not self.range(op.array).fits(type)
        if op.kind is Kind.BOUND:
            return not args[0].meet(Range(args[1].low, args[2].low)).fits(type)
        rule = intervals.EXACT.get(op.kind)
        return not rule(*args).fits(type) if rule else True

    def of_arguments(self, op: Op) -> list[int]:
        """The bits that an op without blocks needs of each argument."""
        if op.kind in (Kind.OUT, Kind.SEND, Kind.LOAD, Kind.MULSTEP, *PIN_KINDS):
            return [BITS] * len(op.args)
        if op.kind is Kind.STORE:
            return [BITS, self.stored(op)]
        bits, ranges = self.computed(op), [self.ranges.at(op, x) for x in op.args]
        if op.kind is Kind.AND and (masks := [r for r in ranges if r.low >= 0]):
            mask = min(masks, key=width)
            other = min(bits, width(mask))
            return [bits, other] if mask is ranges[0] else [other, bits]
        if op.kind in _LOW_BITS_ONLY or op.kind is Kind.BOUND:
            return [bits] * len(op.args)
        if op.kind is Kind.SHL:
            return [max(bits - max(ranges[1].low, 0), 0), ALL]
        if op.kind is Kind.SHR and ranges[1].low == ranges[1].high:
            return [bits + max(ranges[1].low, 0), ALL]
        return [ALL] * len(op.args)

    def _want(self, x: Holder | int, bits: int) -> None:
        if not isinstance(x, int) and bits > self.bits[x]:
            self.bits[x] = bits
            self._pending.append(x)

    def _want_arguments(self, op: Op) -> None:
        for x, bits in zip(op.args, self.of_arguments(op), strict=True):
            self._want(x, bits)

    def _pass_back(self, holder: Holder) -> None:
        if isinstance(holder, Array):
            for store in self.stores[holder]:
                self._want_arguments(store)
        elif op := self.sources.get(holder):
            self._want_arguments(op)
            if op.kind is Kind.LOAD and op.array:
                self._want(op.array, self.computed(op))
        else:
            for x in self.inflows[holder]:
                self._want(x, self.held(holder))

    def _flow(self, targets: Sequence[Value], operands: Sequence[Operand]) -> None:
        for target, x in zip(targets, operands, strict=True):
            self.inflows[target].append(x)

    def _survey(self, program: Program, block: Block, owner: Op | None) -> None:
        for x in block.yields:
            self.users[x].append(None)
        for op in block.ops:
            for x in op.args:
                self.users[x].append(op)
            for inner in op.blocks:
                self._survey(program, inner, op)
            self._note(program, op, owner)

    def _note(self, program: Program, op: Op, owner: Op | None) -> None:
        match op.kind:
            case Kind.IF:
                self._want(op.args[0], ALL)
                for block in op.blocks:
                    self._flow(op.results, block.yields)
            case Kind.EXIT if owner:
                self._want(op.args[0], ALL)
                self._flow(owner.results, op.args[1:])
            case Kind.LOOP:
                self._flow(op.blocks[0].params, op.args)
                self._flow(op.blocks[0].params, op.blocks[0].yields)
            case Kind.REPEAT:
                self._want(op.args[0], WORD.bits)
                self._flow(op.blocks[0].params, op.args[1:])
                self._flow(op.blocks[0].params, op.blocks[0].yields)
                self._flow(op.results, op.blocks[0].yields)
            case Kind.CALL:
                self._flow(program.functions[op.callee].params, op.args)
                self._flow(op.results, program.functions[op.callee].yields)
            case Kind.STORE if op.array:
                self.stores[op.array].append(op)
            case Kind.OUT | Kind.SEND:
                self._want(op.args[0], BITS)
            case Kind.PIN_WRITE | Kind.DELAY:
                self._want(op.args[1], BITS)
            case _:
                self.sources.update(dict.fromkeys(op.results, op))
