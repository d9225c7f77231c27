"""What a run produced."""

from dataclasses import dataclass, field

from simulator.errors import Fault
from simulator.pins import PinChange
from simulator.profile import Profile, Timeline


@dataclass(frozen=True, slots=True)
class State:
    """A core's registers and memory. The rings are listed in the order they would be popped."""

    t: int
    s: int
    r: int
    a: int
    b: int
    p: int
    io: int
    carry: int
    data_stack: list[int]
    return_stack: list[int]
    ram: list[int]


@dataclass(frozen=True, slots=True)
class Wait:
    """The ports on which a core is asleep."""

    ports: list[str]
    writing: bool
    for_pin: bool  # a change of its pin would let it go on


@dataclass(frozen=True, slots=True)
class CoreResult:
    opcodes: int
    busy_ns: float  # running time at typical speed
    pj: float
    state: State
    wait: Wait | None  # None only if the run was cut short


@dataclass(frozen=True, slots=True)
class PortResult:
    """One port of a tile, at the end of the run."""

    node: int
    words: int
    busy_ns: float
    state: str  # such as "has no open transfer"
    awaits: list[int]  # the tile's other ports whose words must cross before this one's can


@dataclass(frozen=True, slots=True)
class CommandRun:
    text: str  # in assembly
    unit: str  # "array", "mover" or "port 3"
    issued_ns: float
    start_ns: float | None  # None if it never started
    end_ns: float | None


@dataclass(frozen=True, slots=True)
class TileResult:
    commands: int
    products: int
    array_cycles: int
    array_ns: float
    mover_ns: float
    pj: float
    ports: list[PortResult]  # the first takes commands
    log: list[CommandRun]  # in order of issue; only in a profiled run


@dataclass(frozen=True, slots=True)
class Result:
    output: list[int]  # signed
    ns: float  # when the last output word left the chip
    end_ns: float  # when the last core or tile stopped
    pj: float  # the whole chip's energy until then, by the model in its description
    nodes: dict[int, CoreResult]
    pins: list[PinChange]  # what the chip drove, in time order
    profile: Profile | None = None  # if it was asked for
    timeline: Timeline | None = None  # likewise
    tiles: list[TileResult] = field(default_factory=list)

    @property
    def opcodes(self) -> int:
        return sum(core.opcodes for core in self.nodes.values())

    @property
    def busy_ns(self) -> float:
        return round(sum(core.busy_ns for core in self.nodes.values()), 3)


class RunFault(Fault):
    """A fault during a run, with what the run had produced by then."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message, result)
        self.message, self.result = message, result

    def __str__(self) -> str:
        return self.message
