"""Lowers each pure op, alone or together with the ops that feed it."""

from collections import ChainMap

from chlorophyll.ir import BOOL, Kind, Op, Operand, Test, Type
from chlorophyll.opt.intervals import Range, subtract
from chlorophyll.opt.words import compare, divide, shift
from chlorophyll.opt.words.limbs import ROOMY, Limbs
from chlorophyll.opt.words.multiply import add_multiple, multiply
from chlorophyll.opt.words.values import Values
from chlorophyll.opt.words.word import BITS, ZERO, Condition, Number, Word

DOUBLE = Type(2 * ROOMY, signed=False)
LONGEST_BIT_TEST = 3  # a bit this close to the sign is shifted there, which is cheaper than a mask
_BITWISE = (Kind.AND, Kind.OR, Kind.XOR)


class Arithmetic:
    def __init__(self, values: Values) -> None:
        self.values, self.demand, self.words = values, values.demand, values.words
        self.divisions: ChainMap[tuple[Operand, ...], divide.Division] = ChainMap()  # one map for each block
        live = (op for op in self.demand.sources.values() if self.demand.bits[op.results[0]])
        self.differences = {op.args for op in live if op.kind is Kind.SUB}

    def lower(self, op: Op) -> None:
        result, bits = op.results[0], self.demand.computed(op)
        limbs = self.values.limbs(*op.args, result)
        if condition := self._condition(op, limbs):
            self.values.conditions[result] = condition
            x: Number = (self.words.truth(condition),)
        elif op.kind is Kind.SHR and (product := self._scaled_product(op, bits)):
            x, bits = product
        else:
            x = self._rotation(op, limbs, bits) or self._number(op, limbs, bits)
        self.values.define(result, x, bits, limbs)
        if op.kind is Kind.AND and self.demand.exact(result):
            self._note_bit_test(op, limbs)

    def _arguments(self, op: Op, limbs: Limbs) -> list[Number]:
        needs = zip(op.args, self.demand.of_arguments(op), strict=True)
        return [self.values.get(x, bits, limbs, op) for x, bits in needs]

    def _number(self, op: Op, limbs: Limbs, bits: int) -> Number:
        x, *others = self._arguments(op, limbs)
        if op.kind in (Kind.COPY, Kind.BOUND):
            return x
        if op.kind is Kind.AT:
            return tuple(map(self.words.pass_through, limbs.carried(x)))
        if op.kind is Kind.NOT:
            return limbs.invert(x, bits)
        (y,) = others
        match op.kind:
            case Kind.ADD | Kind.SUB:
                return self._sum(op, limbs, x, y, bits)
            case Kind.MUL:
                return multiply(limbs, x, y, bits)
            case Kind.DIV | Kind.REM:
                return self._division(op, limbs, x, y, bits)
            case Kind.SHL | Kind.SHR:
                return self._shift(op, limbs, x, bits)
        return limbs.bitwise(op.kind, x, y, bits)

    def _sum(self, op: Op, limbs: Limbs, x: Number, y: Number, bits: int) -> Number:
        """A product with a negative constant is mostly cheaper to subtract than to negate."""
        sign = 1 if op.kind is Kind.ADD else -1
        terms = [(op.args[1], x, sign), (op.args[0], y, 1)] if sign > 0 else [(op.args[1], x, sign)]
        for term, rest, weight in terms:
            product = self._source(term, Kind.MUL)
            factor = product.args[1] if product else 0
            if (
                product
                and isinstance(factor, int)
                and factor < 0
                and bits <= min(self.demand.computed(product), BITS)
            ):
                multiplied = self.values.word(product.args[0], product)
                return add_multiple(limbs, rest, (multiplied,), weight * factor, bits)
        return limbs.add(x, y, bits) if sign > 0 else limbs.subtract(x, y, bits)

    def _condition(self, op: Op, limbs: Limbs) -> Condition | None:
        """The result as a test, if it is 0 or 1 and that is the better way to have it."""
        values, x, y = self.values, op.args[0], op.args[-1]
        if op.kind in (Kind.EQ, Kind.NE):
            if 0 in op.args:
                differ = values.condition(Test.NONZERO, x if y == 0 else y, op)
            else:
                differ = compare.differ(limbs, *self._arguments(op, limbs))
            return differ if op.kind is Kind.NE else differ.opposite
        if op.kind is Kind.LT:
            return self._less(op.args, limbs, *self._arguments(op, limbs))
        if op.kind is Kind.LE:
            return self._less((y, x), limbs, *reversed(self._arguments(op, limbs))).opposite
        if not any(arg in values.conditions for arg in op.args) or self.demand.may_wrap(op):
            return None
        if not all(values.ranges[arg].fits(BOOL) for arg in op.args) or 0 in self.demand.of_arguments(op):
            return None
        if op.kind in _BITWISE:
            return compare.combine(self.words, op.kind, *(values.condition(Test.NONZERO, a) for a in op.args))
        return values.conditions[x] if op.kind is Kind.COPY else None

    def _less(self, args: tuple[Operand, ...], limbs: Limbs, x: Number, y: Number) -> Condition:
        gap = subtract(limbs.range(x), limbs.range(y))
        if args in self.differences and limbs.count(limbs.capacity(gap)) == max(len(x), len(y)):
            return compare.less_by_subtracting(limbs, x, y)
        return compare.less(limbs, x, y)

    def _note_bit_test(self, op: Op, limbs: Limbs) -> None:
        mask = op.args[1]
        if isinstance(mask, int) and mask > 0 and mask.bit_count() == 1 and mask <= op.results[0].type.high:
            x = limbs.carried(self._arguments(op, limbs)[0])
            distance = BITS - mask.bit_length() + limbs.size * (len(x) - 1)
            if 0 <= distance <= LONGEST_BIT_TEST:
                top = self.words.shift_left(x[-1].unmasked or x[-1], distance)
                self.values.conditions[op.results[0]] = Condition(Test.NEGATIVE, top)

    def _count(self, op: Op) -> Word:
        """A shift's count. Any other than these is an error, which compiled code need not notice."""
        count, allowed = self.values.word(op.args[1], op), Range(0, op.results[0].type.bits - 1)
        return ZERO if count.range.meet(allowed).empty else count.within(allowed)

    def _shift(self, op: Op, limbs: Limbs, x: Number, bits: int) -> Number:
        count, left = self._count(op), op.kind is Kind.SHL
        if count.known is not None:
            return (limbs.shift_left if left else limbs.shift_right)(x, count.known, bits)
        return shift.shift_left(limbs, x, count, bits) if left else shift.shift_right(limbs, x, count)

    def _source(self, x: Operand, kind: Kind) -> Op | None:
        """The op of this kind whose result, used nowhere else, x is a plain copy of."""
        while (op := self.demand.sources.get(x)) and len(self.demand.users[x]) == 1:
            if op.kind is kind:
                return op if op.span.place is self.words.span.place else None
            if op.kind is not Kind.COPY or self.demand.may_wrap(op):
                break
            x = op.args[0]
        return None

    def _exact_words(self, op: Op) -> bool:
        demand = self.demand
        return all(isinstance(x, int) or (demand.exact(x) and demand.held(x) == BITS) for x in op.args)

    def _scaled_product(self, op: Op, bits: int) -> tuple[Number, int] | None:
        """(x * y) >> k, and how many of its bits are right, without forming the bits shifted out."""
        product, count = self._source(op.args[0], Kind.MUL), op.args[1]
        if not product or not isinstance(count, int) or count < 0:
            return None
        kept = product.results[0].type.bits - count
        if self.demand.may_wrap(product) and kept < bits:
            if self.demand.may_wrap(op):  # then its range does not tell what lies above the kept bits
                return None
            bits = kept
        if bits < 1 or not (self._exact_words(product) or self.demand.computed(product) >= bits + count):
            return None
        limbs = self.values.limbs(*op.args, *op.results)
        if limbs.size != ROOMY:
            return None
        x, y = self._arguments(product, limbs)
        return multiply(limbs, x, y, bits, count), bits

    def _rotation(self, op: Op, limbs: Limbs, bits: int) -> Number | None:
        """x << n | x >> (32 - n) or its mirror, where n is not constant. Constant ones need no help."""
        if op.kind not in (Kind.OR, Kind.XOR, Kind.ADD) or not BITS < bits <= DOUBLE.bits + 2:
            return None
        for one, other in (op.args, op.args[::-1]):
            up, down = self._source(one, Kind.SHL), self._source(other, Kind.SHR)
            if not (up and down and up.args[0] is down.args[0] and up.results[0].type == DOUBLE):
                continue
            for first, second in ((up, down), (down, up)):
                if self._complements(op, first.args[1], second.args[1]) and self._is_double(down):
                    x = self._arguments(down, limbs)[0]
                    rotated = shift.rotate(limbs, x, self._count(first), left=first is up)
                    return (
                        limbs.settle(rotated, DOUBLE.bits, Range(0, DOUBLE.high))
                        if bits > DOUBLE.bits
                        else rotated
                    )
        return None

    def _is_double(self, down: Op) -> bool:
        whole = self.demand.of_arguments(down)[0] > DOUBLE.bits and not self.demand.may_wrap(down)
        return whole and self.values.ranges.at(down, down.args[0]).fits(DOUBLE)

    def _complements(self, op: Op, count: Operand, rest: Operand) -> bool:
        """Whether `rest` is 32 - count, or under an OR the same modulo 32."""
        source, minuends = self.demand.sources.get(rest), [DOUBLE.bits]
        if source and source.kind is Kind.AND and source.args[1] == DOUBLE.bits - 1 and op.kind is Kind.OR:
            source, minuends = self.demand.sources.get(source.args[0]), [DOUBLE.bits, 0]
        if not source or source.kind is not Kind.SUB or source.results[0].type.bits < BITS:
            return False
        return source.args[0] in minuends and source.args[1] is count

    def _division(self, op: Op, limbs: Limbs, x: Number, y: Number, bits: int) -> Number:
        if divisor := limbs.known(y):
            by_constant = divide.quotient_by_constant if op.kind is Kind.DIV else divide.remainder_by_constant
            return by_constant(limbs, x, divisor, bits)
        if op.args not in self.divisions:
            if quotient := self._scaled_quotient(op, limbs, y, bits):
                return quotient
            self.divisions[op.args] = divide.divide(limbs, x, y)
        return self.divisions[op.args].result(op.kind, bits)

    def _scaled_quotient(self, op: Op, limbs: Limbs, y: Number, bits: int) -> Number | None:
        scaling = self._source(op.args[0], Kind.SHL) if op.kind is Kind.DIV and bits <= BITS else None
        if not scaling or self.demand.may_wrap(scaling) or not self._exact_words(scaling):
            return None
        scale = scaling.args[1]
        if not isinstance(scale, int) or scale < 1 or self.demand.computed(scaling) <= BITS:
            return None
        return divide.divide_scaled(limbs, (self.values.word(scaling.args[0], scaling),), scale, y)
