"""Seeded random word-level programs, with as many live values, calls and levels of nesting as is asked."""

import random

from chlorophyll.ir import WORD, Array, Block, Builder, Kind, Program, Test

BINARY = (Kind.ADD, Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR)


def random_words_program(seed, statements=40, width=8):
    """`width` bounds how many values a loop, a conditional or a call passes."""
    return _Writer(random.Random(seed), width).program(statements)


class _Writer:
    def __init__(self, dice, width):
        self.dice, self.width, self.code = dice, width, Builder()
        self.functions = {}
        sizes = [dice.choice([1, 2, 4, 8, 16, 64, 256]) for _ in range(dice.randint(1, 4))]
        self.arrays = [Array("a", WORD, size, tuple(self.numbers(dice.randint(0, size)))) for size in sizes]

    def numbers(self, count):
        return [self.dice.choice([0, 1, -1, 3, self.dice.randint(WORD.low, WORD.high)]) for _ in range(count)]

    def program(self, statements):
        for name in "fgh"[: self.dice.randint(0, 3)]:
            self.functions[name] = self.block([], self.some(), self.some(), statements // 4, 1)
        scope = [self.code.value(Kind.IN) for _ in range(self.width)]
        self.statements(scope, statements, 0)
        for value in self.dice.sample(scope, min(len(scope), 3 * self.width)):
            self.code.emit(Kind.OUT, [value])
        return Program(Block(ops=tuple(self.code.ops)), self.functions)

    def some(self):
        return self.dice.choice([0, 1, 1, 2, self.dice.randint(0, self.width)])

    def pick(self, scope):
        if not scope or self.dice.random() < 0.15:
            return self.numbers(1)[0]
        return self.dice.choice(scope[-self.dice.choice([2, 6, len(scope)]) :])

    def picks(self, scope, count):
        return [self.pick(scope) for _ in range(count)]

    def block(self, outer, params, yields, statements, depth):
        def body(*values):
            scope = [*outer, *values]
            self.statements(scope, statements, depth)
            return self.picks(scope, yields)

        return self.code.block(body, [WORD] * params)

    def statements(self, scope, count, depth):
        while count > 0:
            if self.dice.random() < 0.25 and depth < 4:
                inner = self.dice.randint(0, count // 2)
                control = self.dice.choice([self.choice, self.choice, self.repeat, self.loop])
                scope += control(scope, inner, depth + 1)
                count -= inner
            else:
                scope += self.simple(scope, depth)
            count -= 1

    def simple(self, scope, depth):
        code, dice, x, y = self.code, self.dice, self.pick(scope), self.pick(scope)
        match dice.randrange(12):
            case 0:
                return code.emit(Kind.OUT, [x])
            case 1:
                return [code.value(Kind.IN)]
            case 2 | 3:
                array = dice.choice(self.arrays)
                index = dice.choice([dice.randrange(array.size), code.value(Kind.AND, x, array.size - 1)])
                if dice.random() < 0.5:
                    return code.emit(Kind.STORE, [index, y], array=array)
                return [code.value(Kind.LOAD, index, array=array)]
            case 4:
                count = dice.choice([dice.randrange(18), code.value(Kind.AND, y, 15)])
                return [code.value(dice.choice([Kind.SHL, Kind.SHR]), x, count)]
            case 5:
                return code.emit(Kind.MULSTEP, [x, y, self.pick(scope), dice.randint(1, 18)], [WORD] * 2)
            case 6 if self.functions and depth < 3:
                name, callee = dice.choice(list(self.functions.items()))
                args = self.picks(scope, len(callee.params))
                return code.emit(Kind.CALL, args, [WORD] * len(callee.yields), callee=name)
        return [code.value(dice.choice(BINARY), x, y)]

    def choice(self, scope, statements, depth):
        results, first = self.some(), self.dice.randint(0, statements)
        arms = tuple(self.block(scope, 0, results, size, depth) for size in (first, statements - first))
        x = self.code.value(Kind.AND, self.pick(scope), WORD.low + 1)
        return self.code.emit(Kind.IF, [x], [WORD] * results, blocks=arms, test=self.dice.choice(list(Test)))

    def repeat(self, scope, statements, depth):
        carried = self.some()
        last = self.dice.choice([self.dice.randrange(3), self.code.value(Kind.AND, self.pick(scope), 1)])
        body = self.block(scope, carried, carried, statements, depth)
        return self.code.emit(
            Kind.REPEAT, [last, *self.picks(scope, carried)], [WORD] * carried, blocks=(body,)
        )

    def loop(self, outer, statements, depth):
        carried, results, code = self.some(), self.some(), self.code

        def body(turns, *values):
            scope = [*outer, *values]
            self.statements(scope, statements // 2, depth)
            if self.dice.random() < 0.5:
                test = self.dice.choice(list(Test))
                code.emit(Kind.EXIT, self.picks(scope, 1 + results), test=test)
            test = self.dice.choice([Test.ZERO, Test.NEGATIVE])
            code.emit(Kind.EXIT, [turns, *self.picks(scope, results)], test=test)
            self.statements(scope, statements // 2, depth)
            return [code.value(Kind.ADD, turns, -1), *self.picks(scope, carried)]

        return code.loop([1, *self.picks(outer, carried)], body, [WORD] * (1 + carried), [WORD] * results)
