"""Gives an address to each element of the arrays in a core."""

from collections import Counter
from dataclasses import dataclass, field

from chlorophyll.f18a.steps import variable_address
from chlorophyll.ir.nodes import Array, Block
from chlorophyll.source import Span
from simulator.isa import MASK


@dataclass(slots=True)
class Memory:
    """An array lies in one piece from its base, or else its elements are variables within the code."""

    bases: dict[Array, int]
    data: list[tuple[int, Span]] = field(default_factory=list)  # the words at the start of RAM
    elements: dict[tuple[Array, int], int] = field(default_factory=dict)
    variables: dict[int, int] = field(default_factory=dict)  # the first value at each variable's address

    def new_variable(self, initial: int = 0) -> int:
        address = variable_address(len(self.variables))
        self.variables[address] = initial
        return address

    def element(self, array: Array, index: int) -> int:
        """The address of the variable for an element."""
        if (array, index) not in self.elements:
            self.elements[array, index] = self.new_variable(_initial(array, index))
        return self.elements[array, index]


def lay_out(block: Block) -> Memory:
    """Only arrays with run-time indices get a base. The most used is at 0, where an index is an address."""
    memory = Memory({})
    indexed = Counter(op.array for op in block.walk() if op.array and not isinstance(op.args[0], int))
    for array, _ in indexed.most_common():
        if array.size > 1:
            memory.bases[array] = len(memory.data)
            memory.data += [(_initial(array, index), array.span) for index in range(array.size)]
    return memory


def _initial(array: Array, index: int) -> int:
    return array.initial[index] & MASK if index < len(array.initial) else 0
