"""The lowered form of each typed value."""

from chlorophyll.ir import Kind, Op, Operand, Program, Test, Value
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.words import compare
from chlorophyll.opt.words.demand import ALL, Demand, Holder
from chlorophyll.opt.words.limbs import PACKED, ROOMY, Layout, Limbs, number
from chlorophyll.opt.words.packing import packed_holders
from chlorophyll.opt.words.word import BITS, SIGN_TESTS, ZERO, Condition, Number, Word, Words

_TAKE_CARRIES = (Kind.ADD, Kind.SUB, Kind.LT, Kind.LE)


class Values:
    def __init__(self, program: Program) -> None:
        self.words = Words()
        self.ranges = analyse(program)
        self.demand = Demand(program, self.ranges)
        self.packed = packed_holders(program, self.demand)
        self.numbers: dict[Value, Number] = {}
        self.conditions: dict[Operand, Condition] = {}  # quicker tests of whether a value is nonzero

    def limbs(self, *holders: Holder | int) -> Limbs:
        """The kind of limb for values that meet in one op."""
        return Limbs(self.words, ROOMY if self.packed.isdisjoint(holders) else PACKED)

    def layout(self, holder: Holder) -> Layout:
        range = self.demand.range(holder) if self.demand.exact(holder) else None
        return Layout(self.limbs(holder), self.demand.held(holder), range)

    def get(self, x: Operand, bits: int, limbs: Limbs, user: Op | None = None) -> Number:
        """The limbs of x that hold its low `bits`, with what is known of it at `user`."""
        if isinstance(x, int):
            found = limbs.constant(x)
        elif bits:
            found = self.numbers[x]
            if user and self.demand.exact(x) and (range := self.ranges.at(user, x)) != self.ranges[x]:
                found = limbs.within(found, range)
        return number(found[: -(-bits // limbs.size)]) if bits else (ZERO,)

    def word(self, x: Operand, user: Op) -> Word:
        limbs = self.limbs(x)
        return limbs.word(self.get(x, BITS, limbs, user))

    def pack(self, x: Operand, layout: Layout, bits: int) -> Number:
        """x in this layout, with its low `bits` right."""
        limbs = layout.limbs if isinstance(x, int) else self.limbs(x)
        return layout.pack(limbs.low(self.get(x, bits, limbs), bits))

    def condition(self, test: Test, x: Operand, user: Op | None = None) -> Condition:
        limbs = self.limbs(x)
        if test in SIGN_TESTS:
            holds = compare.less(limbs, self.get(x, ALL, limbs, user), (ZERO,))
        else:
            holds = self.conditions.get(x) or compare.differ(limbs, self.get(x, ALL, limbs, user), (ZERO,))
        return holds if test in (Test.NEGATIVE, Test.NONZERO) else holds.opposite

    def define(self, value: Value, x: Number, bits: int, limbs: Limbs) -> None:
        """x agrees with the value in its low `bits`."""
        if not self.demand.held(value):
            return
        x = limbs.settle(x, bits, self.ranges[value]) if self.demand.exact(value) else limbs.low(x, bits)
        users = self.demand.users[value]
        if len(users) > 1 and not all(user and user.kind in _TAKE_CARRIES for user in users):
            # Tidied once for all, so that only one version of each limb stays live.
            x = tuple(limb.bare for limb in limbs.carried(x))
        self.numbers[value] = x
