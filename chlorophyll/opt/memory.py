"""The array elements whose values are at hand, because they were lately stored or loaded."""

from dataclasses import dataclass, field

from chlorophyll.ir import Array, Kind, Operand, Test
from chlorophyll.opt.algebra import form_of
from chlorophyll.opt.facts import Facts

REMEMBERED = 24  # elements of one array; each one reused is a value kept alive


@dataclass(frozen=True)
class Memory:
    elements: dict[Array, dict[Operand, Operand]] = field(default_factory=dict)

    def find(self, array: Array, index: Operand) -> Operand | None:
        return self.elements.get(array, {}).get(index)

    def knowing(self, array: Array, index: Operand, value: Operand) -> "Memory":
        latest = list(self.elements.get(array, {}).items())[1 - REMEMBERED :]
        return Memory({**self.elements, array: dict([*latest, (index, value)])})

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
    (x_base, x_offset), (y_base, y_offset) = _split(facts, x), _split(facts, y)
    gap = facts.difference(x_offset, y_offset) if x_base is y_base else facts.difference(x, y)
    return gap.passing(Test.ZERO).empty


def _split(facts: Facts, index: Operand) -> tuple[Operand, Operand]:
    """The index as a base and an offset."""
    match form_of(facts, index):
        case (Kind.BOUND, inner, _, _):
            return _split(facts, inner)
        case (Kind.ADD, base, offset):
            return base, offset
    return index, 0
