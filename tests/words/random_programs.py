"""Seeded random typed programs that run without errors, and the comparison of one before and after."""

import random

from chlorophyll import ir
from chlorophyll.ir import BOOL, UNSIGNED_WORD, WORD, Array, Builder, Kind, Program, Type
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.simplify import simplify
from chlorophyll.opt.words import lower_to_words

I32, U32, I36 = Type(32, True), Type(32, False), Type(36, True)
COMMON = [WORD, WORD, UNSIGNED_WORD, I32, U32, U32]
TYPES = [
    *COMMON,
    I36,
    Type(36, False),
    Type(34, False),
    Type(34, True),
    Type(8, True),
    Type(8, False),
    Type(16, True),
    Type(16, False),
    BOOL,
]
BITWISE = [Kind.AND, Kind.OR, Kind.XOR]


def edgy(rng, type):
    """A number of the type, often next to a power of two."""
    power = 1 << rng.choice([rng.randint(0, type.bits), type.bits - 1, 16, 17])
    near = rng.choice([-power, power, 0]) + rng.randint(-1, 1)
    return type.wrap(rng.choice([near, near, rng.randint(-power, power), rng.getrandbits(36)]))


def input_words(rng, count):
    return [edgy(rng, WORD) for _ in range(count)]


def assert_same(program, words):
    check(program)
    lowered = lower_to_words(program)
    check(lowered, word_level=True)
    expected = interpret(program, words)
    assert interpret(lowered, words) == expected
    assert interpret(simplify(lowered), words) == expected


def read(b, type):
    """Any number of the type, from the input."""
    if type.bits <= WORD.bits:
        return b.value(Kind.COPY, b.value(Kind.IN), type=type)
    high = b.value(Kind.SHL, b.value(Kind.IN), type.bits - WORD.bits, type=type)
    return b.value(Kind.XOR, high, b.value(Kind.IN, type=UNSIGNED_WORD), type=type)


def write(b, x):
    b.emit(Kind.OUT, [x])
    b.emit(Kind.OUT, [b.value(Kind.SHR, x, 18, type=I36)])


class Generator:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.b, self.pool, self.functions, self.depth = Builder(), [], {}, 0
        self.types = rng.choice([TYPES, TYPES, COMMON, [U32], [WORD], [WORD, I32]])
        self.arrays = [self.array() for _ in range(2)]
        self.statements = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        if rng.random() < 0.15:  # only what a shift register meets
            self.statements = [self.add_bitwise, self.add_short_shift, self.add_branch, self.add_repeat]
            self.statements += [self.add_register, self.add_load, self.add_store, self.add_call]

    def program(self, length):
        def turn():
            self.pool = [self.narrowed(read(self.b, self.type())) for _ in range(3)]
            self.run(length)
            for x in self.pool[-3:]:
                self.show(x)

        return Program(self.b.block(lambda: self.b.loop([], turn)), self.functions)

    def type(self):
        return self.rng.choice(self.types)

    def array(self):
        type, size = self.type(), self.rng.choice([2, 8])
        return Array("a", type, size, tuple(edgy(self.rng, type) for _ in range(self.rng.randint(0, size))))

    def value(self):
        return self.rng.choice(self.pool[-self.rng.choice([1, 3, 99]) :])

    def operand(self):
        return edgy(self.rng, self.type()) if self.rng.random() < 0.3 else self.value()

    def passed(self, types):
        chosen = [self.operand() for _ in types]
        return [
            type.wrap(x)
            if isinstance(x, int)
            else x
            if x.type == type
            else self.b.value(Kind.COPY, x, type=type)
            for x, type in zip(chosen, types, strict=True)
        ]

    def narrowed(self, x):
        rng, bits = self.rng, self.rng.randint(1, x.type.bits)
        if rng.random() < 0.5:
            return x
        if rng.random() < 0.5:
            return self.b.value(Kind.COPY, x, type=Type(bits, bits > 1 and rng.random() < 0.5))
        return self.b.value(
            Kind.ADD, self.b.value(Kind.AND, x, 2**bits - 1, type=x.type), edgy(rng, WORD), type=I36
        )

    def show(self, x):
        if self.rng.random() < 0.6:
            write(self.b, x)
        else:
            self.b.emit(Kind.OUT, [self.b.value(Kind.COPY, x, type=self.rng.choice(TYPES))])

    def run(self, length):
        for _ in range(length):
            self.rng.choice(self.statements)()

    def make(self, kind, *args, type=None, **fields):
        self.pool.append(self.b.value(kind, *args, type=type or self.type(), **fields))
        return self.pool[-1]

    def inner(self, types, exit_types=None):
        def body(*params):
            outer, self.pool, self.depth = self.pool, [*self.pool, *params], self.depth + 1
            self.run(self.rng.randint(0, 3) if self.depth < 3 else 0)
            if exit_types is not None:
                self.b.emit(Kind.EXIT, [self.value(), *self.passed(exit_types)], test=self.test())
                self.run(self.depth < 3)
            yields = self.passed(types)
            self.pool, self.depth = outer, self.depth - 1
            return yields

        return body

    def test(self):
        return self.rng.choice(list(ir.Test))

    def some_types(self):
        return [self.type() for _ in range(self.rng.randint(1, 2))]

    def count(self, type):
        if self.rng.random() < 0.6:
            return self.rng.randrange(type.bits)
        return self.b.value(Kind.REM, read(self.b, Type(7, False)), self.rng.randint(1, type.bits))

    def divisor(self):
        y = self.rng.choice([self.operand(), self.operand(), self.rng.choice([3, 7, 1000, 65521, -10])])
        if isinstance(y, int):
            return y or 10
        return self.b.branch(ir.Test.NONZERO, y, lambda: [y], lambda: [1], [y.type])[0]

    def add_unary(self):
        self.make(self.rng.choice([Kind.COPY, Kind.NOT]), self.value())

    def add_sum(self):
        for _ in range(self.rng.choice([1, 1, 5])):
            self.make(self.rng.choice([Kind.ADD, Kind.SUB]), self.operand(), self.operand())

    def add_bitwise(self):
        for _ in range(self.rng.choice([1, 4])):
            self.make(self.rng.choice(BITWISE), self.value(), self.operand())

    def add_product(self):
        self.make(Kind.MUL, self.value(), self.operand())

    def add_scaled_product(self):
        type = self.rng.choice([I32, U32, I36, WORD])
        product = self.b.value(Kind.MUL, self.narrowed(self.value()), self.operand(), type=type)
        shifted = self.rng.choice([type, type, self.type()])
        count = self.rng.randrange(shifted.bits)
        self.make(Kind.COPY, self.b.value(Kind.SHR, product, count, type=shifted))

    def add_division(self):
        x, y = self.operand(), self.divisor()
        for kind in self.rng.sample([Kind.DIV, Kind.REM], self.rng.randint(1, 2)):
            self.make(kind, x, y)

    def add_scaled_division(self):
        scaled = self.b.value(Kind.SHL, self.value(), self.rng.randrange(18), type=I36)
        self.make(Kind.DIV, scaled, self.divisor())

    def add_shift(self):
        type = self.type()
        self.make(self.rng.choice([Kind.SHL, Kind.SHR]), self.operand(), self.count(type), type=type)

    def add_short_shift(self):
        type = self.type()
        self.make(Kind.SHR, self.value(), min(self.rng.choice([1, 1, 2, 5, 9]), type.bits - 1), type=type)

    def add_register(self):
        types = [self.rng.choice([U32, I32])]

        def turn(x):
            return self.inner(types)(x, self.b.value(Kind.SHR, x, self.rng.randint(1, 2), type=x.type))

        self.pool += self.b.repeat(2, self.passed(types), turn, types)

    def add_mixer(self):
        x = self.b.value(Kind.COPY, self.value(), type=U32)
        total = self.rotation(x)
        for _ in range(self.rng.randint(1, 3)):
            shifted = self.b.value(self.rng.choice([Kind.SHL, Kind.SHR]), x, self.rng.randrange(32), type=U32)
            total = self.b.value(Kind.XOR, total, self.rng.choice([shifted, self.rotation(x)]), type=U32)
        self.pool.append(total)

    def add_formula(self):
        leaves, type = [self.value(), self.value(), self.operand()], self.type()

        def tree(depth):
            if not depth:
                return self.rng.choice(leaves)
            if self.rng.random() < 0.25:
                return self.b.value(Kind.NOT, tree(depth - 1), type=type)
            return self.b.value(self.rng.choice(BITWISE), tree(depth - 1), tree(depth // 2), type=type)

        self.pool.append(tree(3))

    def add_multiple(self):
        product = self.b.value(Kind.MUL, self.value(), self.rng.randint(-70, 70), type=self.type())
        self.make(self.rng.choice([Kind.ADD, Kind.SUB]), *self.rng.sample([product, self.operand()], 2))

    def add_steps(self):
        args = [self.b.value(Kind.COPY, self.value()) for _ in range(3)]
        self.pool += self.b.emit(Kind.MULSTEP, [*args, self.rng.randint(1, 18)], [WORD, WORD])

    def add_rotation(self):
        self.pool.append(self.rotation(self.b.value(Kind.COPY, self.value(), type=U32)))

    def rotation(self, x):
        b = self.b
        count = self.count(Type(31, False))
        if isinstance(count, int):
            counts = [count + 1, 31 - count]
        elif self.rng.random() < 0.5:
            counts = [count, b.value(Kind.AND, b.value(Kind.SUB, 0, count), 31)]
        else:
            count = b.value(Kind.ADD, count, 1)
            counts = [count, b.value(Kind.SUB, 32, count)]
        self.rng.shuffle(counts)
        shifts = [b.value(kind, x, n, type=U32) for kind, n in zip((Kind.SHL, Kind.SHR), counts, strict=True)]
        return b.value(Kind.OR, *shifts, type=self.rng.choice([U32, U32, U32, self.type()]))

    def comparison(self):
        kind = self.rng.choice([Kind.EQ, Kind.NE, Kind.LT, Kind.LE, Kind.LT])
        args = self.rng.sample([self.value(), self.rng.choice([self.operand(), self.operand(), 0])], 2)
        if self.rng.random() < 0.3:
            self.make(Kind.SUB, *args)
        return self.b.value(kind, *args, type=BOOL)

    def add_comparison(self):
        self.pool.append(self.comparison())

    def add_logic(self):
        first, constant = self.comparison(), self.rng.randint(0, 1)
        if self.rng.random() < 0.5:
            self.make(self.rng.choice(BITWISE), first, self.rng.choice([self.comparison(), constant]))
        else:
            arms = self.rng.sample(
                [lambda: [self.b.value(Kind.LT, self.value(), 5, type=BOOL)], lambda: [constant]], 2
            )
            self.pool += self.b.branch(self.test(), first, *arms, [BOOL])
        self.add_branch()

    def add_branch(self):
        types = self.some_types()
        self.pool += self.b.branch(self.test(), self.value(), self.inner(types), self.inner(types), types)

    def add_repeat(self):
        types = self.some_types()
        self.pool += self.b.repeat(self.rng.randint(0, 3), self.passed(types), self.inner(types), types)

    def add_loop(self):
        types, results = self.some_types(), self.some_types()

        def turn(left, *params):
            self.b.emit(Kind.EXIT, [left, *self.passed(results)], test=ir.Test.ZERO)
            return [self.b.value(Kind.SUB, left, 1), *self.inner(types, results)(*params)]

        self.pool += self.b.loop([3, *self.passed(types)], turn, [WORD, *types], results)

    def add_call(self):
        params, results, outer = self.some_types(), self.some_types(), self.pool
        self.pool = []
        body = self.b.block(self.inner(results), params)
        self.pool, name = outer, f"f{len(self.functions)}"
        self.functions[name] = body
        for _ in range(2):
            self.pool += self.b.emit(Kind.CALL, self.passed(params), results, callee=name)

    def index(self, array):
        masked = self.b.value(Kind.AND, self.value(), array.size - 1)
        return self.b.value(Kind.BOUND, masked, 0, array.size - 1, array=array)

    def add_load(self):
        array = self.rng.choice(self.arrays)
        self.make(Kind.LOAD, self.index(array), type=array.type, array=array)

    def add_store(self):
        array = self.rng.choice(self.arrays)
        if self.rng.random() < 0.2:
            self.b.emit(Kind.RESET, array=array)
        self.b.emit(Kind.STORE, [self.index(array), self.operand()], array=array)


def check_seed(seed):
    generator = Generator(seed)
    program = generator.program(generator.rng.choice([1, 1, 2, 3, 6, 10]))
    assert_same(program, input_words(generator.rng, 240))
