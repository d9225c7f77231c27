"""Gives an address to everything that a core reads and writes."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from chlorophyll.f18a.steps import variable_address
from chlorophyll.ir.nodes import Array, Block, Kind
from chlorophyll.source import Span
from simulator.isa import MASK, NO_PORTS, PORTS


@dataclass(slots=True)
class Memory:
    """An array lies in one piece from its base, or else its elements are variables within the code."""

    bases: dict[Array, int]
    ports: Mapping[str, int]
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


def lay_out(block: Block, one_way: Collection[str]) -> Memory:
    """Only arrays with run-time indices get a base. The most used is at 0, where an index is an address."""
    memory = Memory({}, _port_addresses(block, one_way))
    indexed = Counter(op.array for op in block.walk() if op.array and not isinstance(op.args[0], int))
    for array, _ in indexed.most_common():
        if array.size > 1:
            memory.bases[array] = len(memory.data)
            memory.data += [(_initial(array, index), array.span) for index in range(array.size)]
    return memory


def _initial(array: Array, index: int) -> int:
    return array.initial[index] & MASK if index < len(array.initial) else 0


def _port_addresses(block: Block, one_way: Collection[str]) -> dict[str, int]:
    """A port that is only read and one that is only written can share a multiport address.

    Only one neighbour then answers each access, and one register serves both ports.
    """
    used = [(op.kind, op.port) for op in block.walk() if op.port]
    both_ways = {port for kind, port in used if kind is Kind.SEND} & {
        port for kind, port in used if kind is Kind.RECV
    }
    used = [(kind, port) for kind, port in used if port in one_way and port not in both_ways]
    switches = Counter(
        tuple(sorted((port, other)))
        for (kind, port), (then, other) in pairwise(used + used[:1])
        if kind != then
    )
    addresses = dict(PORTS)
    for (port, other), _ in switches.most_common():
        if addresses[port] == PORTS[port] and addresses[other] == PORTS[other]:
            addresses[port] = addresses[other] = PORTS[port] ^ PORTS[other] ^ NO_PORTS
    return addresses
