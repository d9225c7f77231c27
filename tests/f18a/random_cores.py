"""Seeded random programs for one core, in word-level IR."""

import random

from chlorophyll.ir.builder import Builder
from chlorophyll.ir.nodes import WORD, Array, Kind, Test

STREAM = "left"  # carries both the input and the output
NEIGHBOURS = ("right", "up", "down")  # each answers every word that it is sent
BINARY = (Kind.ADD, Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR)


class _Generator:
    def __init__(self, seed, straight):
        self.random = random.Random(seed)
        self.builder = Builder()
        self.straight = straight
        self.ports = self.random.sample(NEIGHBOURS, self.random.choice([0, 0, 1, 2, 3]))
        self.reach = self.random.choice([2, 3, 5, 12, 24])  # how far back operands come from
        sizes = self.random.choices([1, 2, 4], k=self.random.choice([0, 1, 2]))
        self.arrays = [
            Array(f"a{index}", WORD, size, tuple(self.number() for _ in range(self.random.randint(0, size))))
            for index, size in enumerate(sizes)
        ]

    def number(self):
        return self.random.choice([0, 0, 1, -1, 3, 255, self.random.randint(WORD.low, WORD.high)])

    def operand(self, values):
        if not values or self.random.random() < 0.15:
            return self.number()
        return self.random.choice(values[-self.reach :])

    def operands(self, values, count):
        return [self.operand(values) for _ in range(count)]

    def below(self, values, size):
        """An operand in 0..size - 1, where size is a power of two."""
        if self.random.random() < 0.5:
            return self.random.randrange(size)
        return self.builder.value(Kind.AND, self.operand(values), size - 1)

    def fill(self, values, budget):
        """Emits about `budget` ops, and returns the values that are then visible."""
        values = list(values)
        while budget > 0:
            if budget > 1 and not self.straight and self.random.random() < 0.25:
                inner = self.random.randint(0, budget - 1)
                values += self.random.choice([self.branch, self.repeat, self.loop])(values, inner)
                budget -= inner + 2
            else:
                values += self.simple(values)
                budget -= 1
        return values

    def simple(self, values):
        build, choose, x = self.builder, self.random.choice, self.operand(values)
        match choose(
            ["binary"] * 5 + ["stream"] * 3 + ["port", "port", "array", "array", "unary", "multiply"]
        ):
            case "binary":
                return [build.value(choose(BINARY), x, self.operand(values))]
            case "unary":
                count = choose(
                    [self.random.randrange(18), self.random.randrange(13, 18), self.below(values, 16)]
                )
                kind = choose([Kind.NOT, Kind.SHL, Kind.SHR])
                return [build.value(kind, x) if kind is Kind.NOT else build.value(kind, x, count)]
            case "multiply":
                return build.emit(
                    Kind.MULSTEP, [*self.operands(values, 3), self.random.randint(1, 18)], [WORD] * 2
                )
            case "port" if self.ports:
                port = choose(self.ports)
                build.emit(Kind.SEND, [x], port=port)
                return [build.value(Kind.RECV, port=port)]
            case "array" if self.arrays:
                array = choose(self.arrays)
                index = self.below(values, array.size)
                onward = [build.value(Kind.ADD, index, 1)] if choose([True, False]) else []
                if choose([True, False]):
                    return [*onward, build.value(Kind.LOAD, index, array=array)]
                return [*onward, *build.emit(Kind.STORE, [index, x], array=array)]
        if choose([True, False]):
            return [build.value(Kind.RECV, port=STREAM)]
        return build.emit(Kind.SEND, [x], port=STREAM)

    def width(self):
        return self.random.randint(0, min(self.reach, 14))

    def branch(self, values, budget):
        count, first = self.width() // 2, self.random.randint(0, budget)

        def arm(size):
            return lambda: self.operands(self.fill(values, size), count)

        test = self.random.choice(list(Test))
        return self.builder.branch(
            test, self.operand(values), arm(first), arm(budget - first), [WORD] * count
        )

    def repeat(self, values, budget):
        count = self.width()

        def body(*params):
            return self.operands(self.fill([*values, *params], budget), count)

        return self.builder.repeat(self.below(values, 4), self.operands(values, count), body, [WORD] * count)

    def loop(self, values, budget):
        """Each turn reads input, so a loop that never leaves still stops."""
        count, results, exits = self.width(), self.width() // 2, self.random.choice([0, 1, 1, 1, 1, 2, 2, 3])

        def body(*params):
            word = self.builder.value(Kind.RECV, port=STREAM)
            inner = [*values, *params, word]
            for _ in range(exits):
                inner = self.fill(inner, self.random.randint(0, budget // exits))
                args = [self.random.choice([word, self.operand(inner)]), *self.operands(inner, results)]
                self.builder.emit(Kind.EXIT, args, test=self.random.choice(list(Test)))
            return self.operands(self.fill(inner, budget // (exits + 1)), count)

        return self.builder.loop(self.operands(values, count), body, [WORD] * count, [WORD] * results)

    def main(self, budget):
        values = [self.builder.value(Kind.RECV, port=STREAM) for _ in range(self.width())]
        values = self.fill(values, budget)
        for value in self.random.sample(values, min(len(values), self.reach)):
            self.builder.emit(Kind.SEND, [value], port=STREAM)


def random_core(seed, budget, straight=False):
    generator = _Generator(seed, straight)
    return generator.builder.block(lambda: generator.main(budget))


def random_input(seed, length=60):
    chance = random.Random(seed)
    return [
        chance.choice([0, chance.randint(WORD.low, WORD.high), chance.randint(-4, 4)]) for _ in range(length)
    ]
