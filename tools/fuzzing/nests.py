"""Seeded random loop nests over shared arrays, many of which the tile can take and many of which it must not.

Subscripts are sums of loop counters that stay in bounds, so the programs never fail at run time.
"""

import random
from collections.abc import Callable
from math import prod
from typing import NamedTuple

TYPES = ["int"] * 7 + ["int8_t", "int8_t", "uint8_t", "int16_t", "int32_t", "unsigned", "uint32_t"]
SHAPES = [(9, 9), (12, 7), (70,), (100,), (20,), (4, 6, 6), (200,)]
COMPARISONS = ["<", ">=", ">", "<=", "!="]
MOST_TURNS = 700  # of any statement


class Counter(NamedTuple):
    name: str
    low: int
    high: int


class Table(NamedTuple):
    name: str
    shape: tuple[int, ...]
    constant: bool


class NestWriter:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(f"nests {seed}")
        self.fixed = self.dice.random() < 0.2
        self.tables = [Table(name, self.dice.choice(SHAPES), self.chance(0.1)) for name in "abcde"]
        self.counters: list[Counter] = []
        self.scalars = ["p", "q"]
        self.names = 0
        self.target = ""  # the element being assigned to

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def pick(self, *forms: tuple[float, Callable[[], str]]) -> str:
        return self.dice.choices(forms, [weight for weight, _ in forms])[0][1]()

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def type(self) -> str:
        return "fix4_t" if self.fixed else self.dice.choice(TYPES)

    def program(self) -> str:
        written = [table for table in self.tables if not table.constant]
        lines = [
            f"{'fix4_t' if self.fixed else 'int'} p = in(), q = in();",
            "int n = in() & 7, m = (in() & 3) + 1;",
        ]
        lines += [self.sweep(table, "{} = in();") for table in written if self.chance(0.8)]
        lines += [self.loop(self.statements) for _ in range(self.dice.randint(1, 3))]
        lines += [self.sweep(table, self.printing("{}")) for table in written if self.chance(0.6)]
        body = "\n".join(lines)
        body = f"while (1) {{\n{body}\n}}" if self.chance(0.25) else body
        return "\n".join([*map(self.declaration, self.tables), "void main() {", body, "}\n"])

    def declaration(self, table: Table) -> str:
        text = f"{self.type()} {table.name}{''.join(f'[{size}]' for size in table.shape)}"
        if not table.constant and self.chance(0.9):
            return f"{text};"
        numbers = ", ".join(self.number() for _ in range(min(prod(table.shape), 30)))
        return f"{'const ' * table.constant}{text} = {{{numbers}}};"

    def sweep(self, table: Table, statement: str) -> str:
        heads = "".join(f"for (int x{i} = 0; x{i} < {size}; x{i}++) " for i, size in enumerate(table.shape))
        element = table.name + "".join(f"[x{i}]" for i in range(len(table.shape)))
        return f"{heads}{{ {statement.replace('{}', element)} }}"

    def printing(self, x: str) -> str:
        if self.fixed:
            return f"out({x});"
        shift = self.dice.choice([1, 4, 9, 16])
        forms = [f"out({x});"] * 4 + [f"out({x} >> {shift});", f"out({x} > 0 ? {x} >> {shift} : 0);"]
        return self.dice.choice([*forms, f"out({x}); out({x} >> 16);"])

    def loop(self, body: Callable[[], str]) -> str:
        room = MOST_TURNS // prod(it.high - it.low + 1 for it in self.counters)
        name, low = self.fresh("i"), self.dice.choice([0, 0, 0, 1, -1])
        high = low + self.dice.randint(1, max(min(room, 8), 2)) - self.chance(0.05)
        heads = [(f"{name} = {low}; {name} <= {high}; {name}++", low, high)] * 6
        heads += [(f"{name} = {high}; {name} >= {low}; {name}--", low, high)] * 2
        heads += [(f"{name} = {low}; {name} <= {high}; {name} += 2", low, high)]
        heads += [(f"{name} = 0; {name} < n; {name}++", 0, 6), (f"{name} = 0; {name} < m; {name}++", 0, 3)]
        if self.counters and (outer := self.dice.choice(self.counters)).high >= 0:
            heads.append(
                (f"{name} = 0; {name} {self.dice.choice(['<', '<='])} {outer.name}; {name}++", 0, outer.high)
            )
            heads.append(
                (f"{name} = {outer.name}; {name} < {outer.name} + 3; {name}++", outer.low, outer.high + 2)
            )
        head, low, high = self.dice.choice(heads)
        scalars = list(self.scalars)
        self.counters.append(Counter(name, low, high))
        text = f"for (int {head}) {{\n{body()}\n}}"
        self.counters.pop()
        self.scalars = scalars
        return text

    def statements(self) -> str:
        return "\n".join(self.statement() for _ in range(self.dice.choice([1, 1, 1, 2, 2, 3])))

    def statement(self) -> str:
        deeper = len(self.counters) < 3
        return self.pick(
            (6 * deeper / len(self.counters), lambda: self.loop(self.statements)),
            (4 * deeper, self.reduction),
            (3, lambda: self.assignment(self.dice.choice(["+=", "+=", "-="]))),
            (2, lambda: self.assignment("=")),
            (0.5, lambda: f"{self.element(True)} = {self.number()};"),
            (1, self.temporary),
            (1, lambda: self.guarded(f"out({self.sum()});")),
            (0.3, lambda: f"{self.element(True)} = in();"),
            (0.5, self.either_way),
        )

    def assignment(self, operator: str) -> str:
        self.target = self.element(True)
        text, self.target = self.guarded(f"{self.target} {operator} {self.sum()};"), ""
        return text

    def either_way(self) -> str:
        element = self.element(True)
        return f"if ({self.condition()}) {element} = {self.sum()}; else {element} = {self.sum()};"

    def temporary(self) -> str:
        text = f"{self.type()} {(name := self.fresh('t'))} = {self.sum()};"
        self.scalars.append(name)
        return text

    def reduction(self) -> str:
        name, start = self.fresh("s"), self.pick((4, lambda: "0"), (1, self.number), (1, self.element))

        def adding() -> str:
            if len(self.counters) < 4 and self.chance(0.2):
                return self.loop(adding)
            running = f" {self.printing(name)}" if self.chance(0.06) else ""
            return (
                self.guarded(f"{name} {self.dice.choice(['+=', '+=', '+=', '-='])} {self.sum()};") + running
            )

        lines = [f"{self.type()} {name} = {start};", self.loop(adding)]
        self.scalars.append(name)
        use = self.pick(
            (4, lambda: self.printing(name)),
            (2, lambda: f"{self.element(True)} = {name};"),
            (1, lambda: f"{self.element(True)} += {name} * {self.factor()};"),
            (1 - self.fixed, lambda: f"{self.element(True)} = ({name} + {self.factor()}) >> 3;"),
            (1, lambda: ""),
        )
        return "\n".join([*lines, use])

    def guarded(self, statement: str) -> str:
        return f"if ({self.condition()}) {{ {statement} }}" if self.chance(0.15) else statement

    def condition(self) -> str:
        def compared() -> str:
            return f"{self.line()[0]} {self.dice.choice(COMPARISONS)} {self.dice.randint(-1, 5)}"

        return self.pick(
            (4, compared),
            (2, lambda: f"{compared()} {self.dice.choice(['&&', '&&', '||'])} {compared()}"),
            (1, lambda: "p > q"),
            (1, lambda: f"{self.element()} > 0"),
        )

    def sum(self) -> str:
        terms = (self.product() for _ in range(self.dice.choice([1, 1, 1, 1, 2, 3])))
        return self.dice.choice([" + ", " + ", " - "]).join(terms)

    def product(self) -> str:
        return " * ".join(self.factor() for _ in range(self.dice.choice([1, 2, 2, 2, 3])))

    def factor(self) -> str:
        whole = not self.fixed
        return self.pick(
            (14, self.element),
            (2, self.number),
            (2, lambda: self.dice.choice(self.scalars)),
            (1, lambda: f"({self.element()} - {self.element()})"),
            (1 * whole, lambda: f"({self.type()}) {self.element()}"),
            (0.5 * whole, lambda: f"({self.element()} >> {self.dice.randint(1, 5)})"),
            (whole, lambda: f"((int32_t) {self.element()} * {self.element()} >> {self.dice.randint(8, 17)})"),
            (0.5 * whole, lambda: f"({self.element()} ^ 5)"),
            (0.3 * whole, lambda: self.dice.choice(self.counters).name),
            (0.3 * whole, lambda: "in()"),
            (0.5, lambda: f"({self.condition()} ? {self.element()} : {self.element()})"),
        )

    def number(self) -> str:
        if self.fixed:  # a product of two bare fractions would have no type
            return f"(fix4_t) {self.dice.choice(['0.5', '1.25', '0.3', '3.0'])}"
        return self.dice.choice(["1", "2", "3", "7", "100"])

    def element(self, writing: bool = False) -> str:
        if self.target and self.chance(0.1):
            return self.target
        tables = [table for table in self.tables if not (writing and table.constant)] or self.tables
        # Writes favour the last arrays and reads the first, so that a fair share of nests is legal.
        table = self.dice.choices(tables, [4**i if writing else 2**-i for i in range(len(tables))])[0]
        return table.name + "".join(f"[{self.subscript(size)}]" for size in table.shape)

    def subscript(self, size: int) -> str:
        if self.chance(0.05):
            one, other = (self.dice.choice(self.counters).name for _ in range(2))
            return self.dice.choice([f"({one} * {other} + 16) % {size}", f"({one} * {other}) & 3"])
        while True:
            text, low, high = self.line(size)
            if high - low < size:
                return f"{text} + {self.dice.choice([0, 0, self.dice.randrange(size - high + low)]) - low}"

    def line(self, size: int = 8) -> tuple[str, int, int]:
        """A sum of multiples of counters, with its least and greatest value."""
        count = min(self.dice.choice([0, 1, 1, 1, 1, 2] if size < 15 else [1, 2, 2]), len(self.counters))
        terms, low, high = ["0"], 0, 0
        for counter in self.dice.sample(self.counters, count):
            factors = (
                [("1", 1, 1)] * 5
                + [("-1", -1, -1), ("2", 2, 2)]
                + [("9", 9, 9), ("m", 1, 4)] * 2 * (size > 15)
            )
            text, *ends = self.dice.choice(factors)
            corners = [end * it for end in ends for it in (counter.low, counter.high)]
            terms, low, high = [*terms, f"{text} * {counter.name}"], low + min(corners), high + max(corners)
        return " + ".join(terms), low, high
