"""The array elements whose values are at hand, because they were lately stored or loaded."""

from dataclasses import dataclass, field

from chlorophyll.ir import Array, Kind, Operand, Test
from chlorophyll.opt.algebra import form_of
from chlorophyll.opt.facts import Facts

REMEMBERED = 24  # arrays, and elements of each; every one reused is a value kept alive


@dataclass(frozen=True)
class Memory:
    elements: dict[Array, dict[Operand, Operand]] = field(default_factory=dict)

    def find(self, array: Array, index: Operand) -> Operand | None:
        return self.elements.get(array, {}).get(index)

    def knowing(self, array: Array, index: Operand, value: Operand) -> "Memory":
        arrays = list(self.elements.items())[1 - REMEMBERED :]
        latest = list(self.elements.get(array, {}).items())[1 - REMEMBERED :]
        return Memory(dict([*arrays, (array, dict([*latest, (index, value)]))]))

    def overwriting(self, facts: Facts, array: Array, index: Operand) -> "Memory":
        kept = {i: value for i, value in self.elements.get(array, {}).items() if _differ(facts, i, index)}
        return Memory({**self.elements, array: kept})

    def shared_with(self, other: "Memory") -> "Memory":
        return Memory(
            {
                array: {i: value for i, value in known.items() if other.find(array, i) == value}
                for array, known in self.elements.items()
            }
        )


def _differ(facts: Facts, x: Operand, y: Operand) -> bool:
    if isinstance(x, int) and isinstance(y, int):
        return x != y
    gaps = [facts.difference(x, y)]
    gaps += [facts.difference(a, b) for p, a in _sums(facts, x) for q, b in _sums(facts, y) if p is q]
    return any(gap.passing(Test.ZERO).empty for gap in gaps)


def _sums(facts: Facts, index: Operand) -> list[tuple[Operand, Operand]]:
    """The ways to see the index as a base and an offset."""
    match form_of(facts, index):
        case (Kind.BOUND, inner, _, _):
            return _sums(facts, inner)
        case (Kind.ADD, left, right):
            return [(index, 0), (left, right), (right, left)]
    return [(index, 0)]
