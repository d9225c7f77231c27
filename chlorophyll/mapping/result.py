"""What a mapping is: code for each core that takes part, and where the streams attach."""

from dataclasses import dataclass

from chlorophyll.f18a import CoreCode
from chlorophyll.ir import Array, Block, Program
from simulator.chip import Chip
from simulator.image import Stream


class DoesNotFit(Exception):
    """One way of mapping the program has failed; another may still succeed."""


@dataclass(frozen=True, slots=True)
class Core:
    role: str  # for people: "work", "relay", "memory of count"...
    code: CoreCode
    body: Block | None = None  # None where the core runs what a neighbour sends it


@dataclass(frozen=True, slots=True)
class FarMemory:
    """An executor's arrays in banks, joined into one, and its routines, which take an index and a value."""

    array: Array
    bases: tuple[tuple[Array, int], ...]
    load: Block
    store: Block | None


@dataclass(frozen=True, slots=True)
class Mapping:
    style: str  # for people: "spread" or "streamed"
    cores: dict[int, Core]
    input: Stream | None = None
    output: Stream | None = None
    program: Program | None = None  # the form that was mapped, to which validation holds the cores
    far: FarMemory | None = None
    ns: float | None = None  # for a whole run, by the forecast; a streamed mapping has none

    @property
    def words(self) -> int:
        return sum(len(core.code.ram) for core in self.cores.values())


def free_nodes(chip: Chip) -> list[int]:
    """Those that a mapping may use. A serial node stands for the host."""
    return [node for node in chip.nodes if node != chip.serial]


def stream_ends(chip: Chip) -> dict[int, Stream]:
    """Where a stream may attach. On a node with special I/O the outward port belongs to that hardware."""
    if chip.serial is not None:
        return {node: Stream(node, port) for port, node in chip.neighbours(chip.serial).items()}
    plain = [node for node in chip.nodes if node not in chip.special]
    return {node: Stream(node, ports[0]) for node in plain if (ports := chip.outward_ports(node))}


def port_to(chip: Chip, node: int, other: int) -> str:
    """The name that two neighbours both have for the port between them."""
    return next(port for port, beyond in chip.neighbours(node).items() if beyond == other)


def quiet_port(chip: Chip, node: int) -> str:
    """A port for a finished core to sleep on. No neighbour writes unasked, but the host does."""
    inward = [port for port, other in chip.neighbours(node).items() if other != chip.serial]
    return inward[0] if inward else chip.outward_ports(node)[-1]
