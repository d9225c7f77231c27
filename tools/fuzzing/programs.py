"""Seeded random C programs that never fail at run time and always end.

Divisors are made odd, shift counts and indices are brought into range, and no statement assigns to a
loop's counter. A program reads some dozens of words at most, usually, and prints its variables at the end.
"""

import random
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

SIZED = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "bool"]
TYPES = ["int"] * 6 + ["unsigned", *SIZED]
NUMBERS = [0, 1, 1, 2, 3, 4, 5, 7, 8, 10, 15, 16, 100, 127, 128, 255, 256, 1000, 32767, 65535, 65536, 131071]
WIDE_NUMBERS = ["0x20000", "0x3FFFF", "262144", "0x7FFFFFFF", "0x80000000", "0xFFFFFFFF", "0xEDB88320", "3u"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
MOST_TURNS = 200  # of any statement, in one call of its function

Forms = list[tuple[float, Callable[[], str]]]  # ways to write something, each with its weight


@dataclass(frozen=True)
class Shape:
    statements: int = 7  # at most, in `main`
    depth: int = 3
    functions: int = 3  # at most
    array_sizes: tuple[int, ...] = (2, 3, 4, 4, 4, 8, 16, 70)
    endless: bool = False  # whether `main` goes round until the input ends


def random_program(seed: int) -> str:
    return Writer(seed, Shape()).program()


def random_input(seed: int, length: int = 120) -> list[int]:
    """Signed words: small ones, extreme ones and any."""
    dice = random.Random(seed)
    extremes = [0, 1, -1, 131071, -131072, 65535, 32768]
    return [
        dice.choice([dice.randint(-9, 20), dice.choice(extremes), dice.randint(-131072, 131071)])
        for _ in range(length)
    ]


@dataclass
class Scope:
    variables: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)  # each lies in 0 .. its number
    arrays: dict[str, int] = field(default_factory=dict)
    tables: dict[str, int] = field(default_factory=dict)
    turns: int = 1
    in_loop: bool = False
    in_function: bool = False

    def inner(self) -> "Scope":
        return deepcopy(self)


class Writer:
    types, word, unsigned = TYPES, "int", "unsigned"

    def __init__(self, seed: int, shape: Shape) -> None:
        self.dice, self.shape = random.Random(seed), shape
        self.pick = self.dice.choice
        self.names = 0
        self.fixed_type = f"fix{self.dice.randint(2, 12)}_t"
        self.functions: dict[str, tuple[int, int, int]] = {}  # scalar parameters, array size, turns
        self.turns = 1  # the most in the function being written

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def program(self) -> str:
        scope = Scope()
        lines = [self.array(scope) for _ in range(self.dice.randint(0, 3))]
        for _ in range(self.dice.randint(1, 2)):
            scope.variables.append(self.name("g"))
            lines.append(f"{self.declared()} {scope.variables[-1]} = {self.number()};")
        lines += [self.function(scope.inner()) for _ in range(self.dice.randint(0, self.shape.functions))]
        body = [self.variable(scope, "in()") for _ in range(3)]
        length = self.dice.randint(self.shape.statements // 2, self.shape.statements)
        body += [self.statement(scope, self.shape.depth) for _ in range(length)]
        body += [f"out({name}); out((int32_t){name} >> 16);" for name in scope.variables]
        body += [f"out({name});" for name in scope.fixed]
        body += [f"out({name}[{self.index(scope, size)}]);" for name, size in scope.arrays.items()]
        body = [f"for (;;) {_braces(body)}"] if self.shape.endless else body
        return "\n".join([*lines, f"void main() {_braces(body)}", ""])

    def function(self, scope: Scope) -> str:
        name, self.turns, scope.in_function = self.name("f"), 1, True
        scalars = [self.name("p") for _ in range(self.dice.randint(1, 3))]
        scope.variables += scalars
        params = [f"{self.declared()} {param}" for param in scalars]
        size = self.pick([0, 0, 4])
        if size:
            scope.arrays["row"] = size
            params.append(f"{self.word} row[{size}]")
        body = [self.statement(scope, self.shape.depth - 1) for _ in range(self.dice.randint(0, 3))]
        body.append(f"return {self.expression(scope)};")
        self.functions[name] = len(scalars), size, self.turns
        return f"{self.pick(self.types)} {name}({', '.join(params)}) {_braces(body)}"

    def array(self, scope: Scope) -> str:
        size, constant = self.pick(self.shape.array_sizes), self.chance(0.25)
        name = self.name("quad" if size == 4 and not constant else "a")
        (scope.tables if constant else scope.arrays)[name] = size
        items = [self.number() for _ in range(self.dice.randint(constant, min(size, 8)))]
        type = self.word if name.startswith("quad") else self.pick(self.types)
        return "const " * constant + self.declare_array(type, name, size, items)

    def declare_array(self, type: str, name: str, size: int, items: list[str]) -> str:
        return f"{type} {name}[{size}]" + (f" = {{{', '.join(items)}}};" if items else ";")

    def declared(self) -> str:
        return self.pick(self.types)

    def operator(self) -> str:
        return self.pick("++--*&|^")

    def variable(self, scope: Scope, start: str) -> str:
        scope.variables.append(self.name("v"))
        return f"{self.declared()} {scope.variables[-1]}{f' = {start}' if start else ''};"

    def number(self) -> str:
        if self.chance(0.08):
            return self.pick(WIDE_NUMBERS)
        return f"(-{self.pick(NUMBERS)})" if self.chance(0.2) else str(self.pick(NUMBERS))

    def index(self, scope: Scope, size: int) -> str:
        if counters := [(name, most) for name, most in scope.counters.items() if most < size]:
            name, most = self.pick(counters)
            scale = self.dice.randint(1, (size - 1) // max(most, 1))
            forms = [name, f"{size - 1} - {name}", f"{name} * {scale} + {size - 1 - most * scale}"]
            if self.chance(0.85):
                return self.pick(forms)
        if self.chance(0.6):
            return str(self.dice.randrange(size))
        wild = self.expression(scope, 1)
        return f"({self.unsigned}){wild} % {size}" if size & size - 1 else f"{wild} & {size - 1}"

    def place(self, scope: Scope, arrays: dict[str, int]) -> str:
        if arrays and self.chance(0.3):
            name = self.pick(list(arrays))
            return f"{name}[{self.index(scope, arrays[name])}]"
        return self.pick(scope.variables)

    def leaf(self, scope: Scope) -> str:
        if self.chance(0.25):
            return self.number()
        if scope.counters and self.chance(0.3):
            return self.pick(list(scope.counters))
        return self.place(scope, scope.arrays | scope.tables)

    def expression(self, scope: Scope, depth: int = 2) -> str:
        if depth == 0 or self.chance(0.15):
            return self.leaf(scope)
        x, y = self.expression(scope, depth - 1), self.expression(scope, depth - 1)
        forms: Forms = [
            (10, lambda: f"({x} {self.operator()} {y})"),
            (1, lambda: f"({x} {self.pick('/%')} {self.pick([f'({y} | 1)', 2, 3, 8, 10, -7, 1000])})"),
            (3, lambda: f"({x} {self.pick(['<<', '>>'])} {self.pick([f'({y} & 15)', 1, 2, 3, 8, 15, 17])})"),
            (1, lambda: f"(({self.pick(['int32_t', 'uint32_t'])}){x} * {y} >> {self.dice.randrange(32)})"),
            (1, lambda: f"({self.pick('-~!')}{x})"),
            (2, lambda: f"(({self.pick(self.types)}){x})"),
            (2, lambda: self.condition(scope, depth - 1)),
            (1, lambda: f"({self.condition(scope, depth - 1)} ? {x} : {y})"),
            (1, lambda: self.extreme(scope)),
        ]
        return self.one_of(forms + self.effects(scope, depth - 1, x))

    def effects(self, scope: Scope, depth: int, otherwise: str) -> Forms:
        return [
            (2, lambda: self.call(scope, depth) or otherwise),
            (0.5, lambda: self.pick(["{}++", "--{}"]).join("()").format(self.pick(scope.variables))),
            (0.5, lambda: f"((int){self.fraction(scope, 1)})" if scope.fixed else "in()"),
        ]

    def one_of(self, forms: Forms) -> str:
        return self.dice.choices([form for _, form in forms], [weight for weight, _ in forms])[0]()

    def extreme(self, scope: Scope) -> str:
        x, y = self.pick(scope.variables), self.pick([*scope.variables, self.number()])
        return self.pick([f"({x} > {y} ? {x} : {y})", f"({x} <= {y} ? {x} : {y})", f"({x} < 0 ? -{x} : {x})"])

    def condition(self, scope: Scope, depth: int = 1) -> str:
        if depth and self.chance(0.35):
            left, right = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            return f"({self.pick(['', '', '!'])}{left} {self.pick(['&&', '||'])} {right})"
        if self.chance(0.15):
            return f"({self.leaf(scope)} & {self.pick([1, 2, 6, 128])})"
        right = self.pick(["0", self.leaf(scope), self.leaf(scope)])
        return f"({self.expression(scope, depth)} {self.pick(COMPARISONS)} {right})"

    def call(self, scope: Scope, depth: int) -> str | None:
        if not self.functions:
            return None
        name = self.pick(list(self.functions))
        scalars, size, turns = self.functions[name]
        rows = [array for array in scope.arrays if array.startswith(("quad", "row"))]
        if (size and not rows) or turns * scope.turns > MOST_TURNS:
            return None
        self.turns = max(self.turns, 2 * turns * scope.turns)
        args = [self.expression(scope, depth) for _ in range(scalars)]
        return f"{name}({', '.join([*args, self.pick(rows)] if size else args)})"

    def fraction(self, scope: Scope, depth: int) -> str:
        if depth == 0:
            converted = f"({self.fixed_type}){self.pick(scope.variables)}"
            return self.pick(scope.fixed) if scope.fixed and self.chance(0.8) else f"({converted})"
        left = self.fraction(scope, depth - 1)
        literal = self.pick(["0.5", "0.3125", "1.0", "1.75", "(-0.875)"])
        if self.chance(0.15):
            return f"({left} / {literal})"
        return f"({left} {self.pick('+-**')} {self.pick([literal, self.fraction(scope, depth - 1)])})"

    def fixed_statement(self, scope: Scope) -> str:
        if scope.fixed and self.chance(0.6):
            return f"{self.pick(scope.fixed)} = {self.fraction(scope, 2)};"
        scope.fixed.append(self.name("x"))
        return f"{self.fixed_type} {scope.fixed[-1]} = in();"

    def statement(self, scope: Scope, depth: int) -> str:
        def assignment() -> str:
            operator = self.pick(["=", "=", "+=", "+=", "-=", "^=", "|=", "&=", "*="])
            return f"{self.place(scope, scope.arrays)} {operator} {self.expression(scope)};"

        return self.one_of(
            [
                (6, assignment),
                (2, lambda: f"out({self.expression(scope)});"),
                (2, lambda: self.variable(scope, self.pick([self.expression(scope), "in()", ""]))),
                (0.7, lambda: self.array(scope)),
                (0.7, lambda: self.fixed_statement(scope)),
                (2 * (scope.in_loop or scope.in_function), lambda: self.jump(scope)),
                (depth, lambda: self.branch(scope, depth - 1)),
                (0.3 * depth, lambda: self.switch(scope, depth - 1)),
                (2 * depth * (scope.turns * 8 <= MOST_TURNS), lambda: self.loop(scope.inner(), depth - 1)),
            ]
        )

    def block(self, scope: Scope, depth: int) -> str:
        scope = scope.inner()
        return _braces([self.statement(scope, depth) for _ in range(self.dice.randint(1, 3))])

    def jump(self, scope: Scope) -> str:
        jumps = ["break;", "continue;"] * scope.in_loop + [f"return {self.leaf(scope)};"] * scope.in_function
        first = self.pick(["", "", f"{self.pick(scope.variables)}++; ", f"out({self.leaf(scope)}); "])
        return f"if {self.condition(scope)} {{ {first}{self.pick(jumps)} }}"

    def branch(self, scope: Scope, depth: int) -> str:
        text = f"if {self.condition(scope)} {self.block(scope, depth)}"
        return f"{text} else {self.block(scope, depth)}" if self.chance(0.5) else text

    def switch(self, scope: Scope, depth: int) -> str:
        labels = self.dice.sample(["case 0", "case 1", "case 2", "case 5", "default"], 3)
        cases = [f"{label}: {self.block(scope, depth)}{self.pick([' break;', ''])}" for label in labels]
        return f"switch ({self.expression(scope, 1)} & 7) {_braces(cases)}"

    def loop(self, scope: Scope, depth: int) -> str:
        i, n, type = self.name("i"), self.pick([1, 2, 3, 4, 4, 7, 8]), self.pick(self.types[:-1])
        limit, wild = self.name("n"), self.leaf(scope)
        step = self.pick([1, 1, 2, 3])
        start, end = (f"({self.leaf(scope)} & 7)" for _ in range(2))
        head, most, foot = self.pick(
            [
                *[(f"for ({type} {i} = 0; {i} < {n}; {i}++)", n - 1, "")] * 6,
                (f"for (int {i} = {n - 1}; {i} >= 0; {i} -= {step})", n - 1, ""),
                (f"for ({type} {i} = {start}, {limit} = {end}; {i} < {limit}; {i} += {step})", 6, ""),
                (f"for ({type} {i} = {start}, {limit} = {end}; {i} <= {limit}; {i} += {step})", 7, ""),
                (f"for ({type} {i} = {start}, {limit} = {end}; {i} > {limit}; {i}--)", 7, ""),
                (f"for (int {i} = {end}; {i}-- > 0;)", 6, ""),
                (f"for ({type} {i} = {end}; {i}--;)", 6, ""),
                (f"for ({type} {i} = 1; {i} < 64; {i} <<= 1)", 32, ""),
                (f"for (uint8_t {i} = {self.pick([wild, 128])}; {i}; {i} >>= {step})", 255, ""),
                (f"for ({type} {i} = {wild}, {limit} = {i} + {end}; {i} != {limit}; {i}++)", 1 << 32, ""),
                (f"for ({type} {i} = {wild}, {limit} = {i} + {end}; {i} < {limit}; {i}++)", 1 << 32, ""),
                (f"for ({type} {i} = 0; {i} < {n} && {self.condition(scope, 0)}; {i}++)", n - 1, ""),
                (f"{type} {i} = 0, {limit} = {self.pick([end, n])}; do", 7, f" while (++{i} < {limit});"),
            ]
        )
        scope.counters[i], scope.in_loop = most, True
        scope.turns *= min(most + 1, 8)
        self.turns = max(self.turns, scope.turns)
        return f"{head} {self.block(scope, depth)}{foot}"


def _braces(statements: list[str]) -> str:
    return "{\n" + "".join(f"  {line}\n" for text in statements for line in text.splitlines()) + "}"
