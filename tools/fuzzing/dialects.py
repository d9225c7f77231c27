"""Random programs of special kinds."""

from itertools import pairwise

from tools.fuzzing.programs import SIZED, Forms, Scope, Shape, Writer

PLACED_ELEMENTS = 16  # a larger array would seldom fit the core that it was given


class Portable(Writer):
    """Programs that mean the same to gcc.

    Every operand has 32 bits, everything is initialised, and no expression has a side effect.
    """

    types, word, unsigned = SIZED, "int32_t", "uint32_t"

    def widened(self, text: str) -> str:
        return f"(({self.pick([self.word, self.unsigned])}){text})"

    def leaf(self, scope: Scope) -> str:
        return self.widened(super().leaf(scope))

    def expression(self, scope: Scope, depth: int = 2) -> str:
        return self.widened(super().expression(scope, depth))

    def extreme(self, scope: Scope) -> str:
        x, y = self.leaf(scope), self.leaf(scope)
        return f"({x} {self.pick('<>')} {y} ? {x} : {y})"

    def effects(self, scope: Scope, depth: int, otherwise: str) -> Forms:
        return []

    def variable(self, scope: Scope, start: str) -> str:
        return super().variable(scope, start or "0")

    def declare_array(self, type: str, name: str, size: int, items: list[str]) -> str:
        return super().declare_array(type, name, size, items or ["0"])

    def fixed_statement(self, scope: Scope) -> str:
        return f"{self.pick(scope.variables)} = in();"

    def statement(self, scope: Scope, depth: int) -> str:
        if self.chance(0.2) and (call := self.call(scope, 1)):
            return f"{self.pick(scope.variables)} = {call};"
        return super().statement(scope, depth)


class Annotated(Writer):
    """Programs with places, pins to nodes and distributed arrays, none of which may change a value."""

    def __init__(self, seed: int, shape: Shape) -> None:
        super().__init__(seed, shape)
        self.partitions = self.dice.randint(1, 6)
        self.density = self.pick([0.1, 0.3, 0.7])

    def program(self) -> str:
        pinned = [partition for partition in range(self.partitions) if self.chance(0.25)]
        nodes = self.dice.sample(
            [100 * row + column for row in range(8) for column in range(18)], len(pinned)
        )
        lines = [f"# {partition} --> {node}\n" for partition, node in zip(pinned, nodes, strict=True)]
        if self.chance(0.1):
            lines.append(f"noroute@{{{self.dice.randrange(self.partitions)}}}\n")
        return "".join(lines) + super().program()

    def where(self) -> str:
        return f"@{self.dice.randrange(self.partitions)}" if self.chance(self.density) else ""

    def declared(self) -> str:
        return super().declared() + self.where()

    def operator(self) -> str:
        return super().operator() + ("@any" if self.chance(0.05) else self.where())

    def declare_array(self, type: str, name: str, size: int, items: list[str]) -> str:
        if self.chance(0.4):
            cuts = sorted(self.dice.sample(range(1, size), min(size - 1, self.dice.randint(1, 3))))
            ranges = [
                f"[{low}:{high}]{self.where().replace('@', '=')}" for low, high in pairwise([0, *cuts, size])
            ]
            type += f"@{{{', '.join(ranges)}}}" if size <= PLACED_ELEMENTS else "[16]"
        elif size <= PLACED_ELEMENTS:
            type += self.where()
        return super().declare_array(type, name, size, items)

    def loop(self, scope: Scope, depth: int) -> str:
        if self.chance(0.6):
            return super().loop(scope, depth)
        counter, first = self.name("i"), self.pick([0, 0, 1])
        end = first + self.pick([1, 2, 3, 4, 7])
        scope.counters[counter], scope.in_loop = end - 1, True
        scope.turns *= end
        self.turns = max(self.turns, scope.turns)
        return f"for ({counter} from {first} to {end}){self.where()} {self.block(scope, depth)}"
