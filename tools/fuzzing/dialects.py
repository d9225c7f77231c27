"""Random programs of special kinds."""

from tools.fuzzing.programs import SIZED, Forms, Scope, Writer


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
