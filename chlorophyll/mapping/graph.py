"""The program as tasks to put on cores, and nets to route between them.

A task is one op, or a small pure loop or IF taken whole. A larger one is a control: every core with
work inside it gets a copy of it, and each value that it carries or yields is a task too, a merge.
A net is one value with its uses. It is delivered in the region that defines it, so a value used
inside a loop travels once, before the loop.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from chlorophyll.ir import Array, Block, Kind, Op, Program, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.memory import Memory
from chlorophyll.mapping.site import Site


@dataclass(frozen=True)
class Grain:
    """How much may be tied to one core before any partitioning."""

    whole_words: float = 26  # the largest loop or IF that is one task
    local_words: float = 58  # the largest array, with its accesses, that shares a core with them
    timed_words: float = 40  # the most work that a node with pins takes on to keep its own time


@dataclass(eq=False)
class Region:
    block: Block
    control: Control | None
    frequency: float
    items: list[Task | Control] = field(default_factory=list)
    nets: list[Net] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scope: Scope = (*self.control.scope, self) if self.control else (self,)


@dataclass(eq=False)
class Control:
    """An IF, LOOP or REPEAT that may span cores, or an EXIT of such a loop."""

    op: Op
    region: Region
    position: int
    arms: list[Region] = field(default_factory=list)
    params: list[Task] = field(default_factory=list)
    results: list[Task] = field(default_factory=list)
    exits: list[Control] = field(default_factory=list)
    conditions: list[Net] = field(default_factory=list)  # what a core must know to follow it

    def __post_init__(self) -> None:
        self.scope: Scope = (*self.region.scope, self)

    @property
    def words(self) -> float:
        """What a core pays for its copy."""
        own = sum(costs.CONTROL_WORDS[control.op.kind] for control in (self, *self.exits))
        return own + len(self.conditions) * costs.TYPICAL_MESSAGE_WORDS


Scope = tuple[Region | Control, ...]  # all that encloses something, outermost first


@dataclass(eq=False)
class Task:
    op: Op  # for a merge, that of its control
    scope: Scope
    inputs: list[Value]
    outputs: tuple[Value, ...]
    words: float
    ns: float
    frequency: float
    unit: int = -1

    @property
    def is_merge(self) -> bool:
        return isinstance(self.scope[-1], Control)

    @property
    def array(self) -> Array | None:
        return None if self.is_merge else next((op.array for op in self.op.walk() if op.array), None)

    @property
    def loops(self) -> list[Control]:
        return [node for node in self.scope if isinstance(node, Control) and node.op.kind is not Kind.IF]


@dataclass(eq=False)
class Unit:
    """Tasks that must share a core: those of one array, stream or place. Most units are one task."""

    tasks: list[Task]
    site: Site = Site()
    arrays: list[Array] = field(default_factory=list)  # held in the core itself
    memory: Memory | None = None  # an array behind one of its ports
    stream: Kind | None = None  # of the host
    is_funnel: bool = False

    @property
    def words(self) -> float:
        return sum(task.words for task in self.tasks) + sum(array.size for array in self.arrays)

    @property
    def merges(self) -> int:
        return sum(task.is_merge for task in self.tasks)

    @property
    def ns(self) -> float:
        """Over a whole run."""
        return sum(task.ns * task.frequency for task in self.tasks)

    @property
    def controls(self) -> list[Control]:
        scopes = (node for task in self.tasks for node in task.scope)
        return list(dict.fromkeys(node for node in scopes if isinstance(node, Control)))


@dataclass(eq=False)
class Net:
    """Positions count the items of `region`; a parameter is there before the first, at -1."""

    value: Value
    source: Task
    region: Region
    position: int
    uses: list[tuple[Task, int]] = field(default_factory=list)
    steers: list[tuple[Control, int]] = field(default_factory=list)

    @property
    def units(self) -> list[int]:
        """The source's first."""
        return list(dict.fromkeys([self.source.unit, *(task.unit for task, _ in self.uses)]))


@dataclass(frozen=True)
class Graph:
    program: Program
    root: Region
    tasks: list[Task]  # in program order
    units: list[Unit]
    nets: dict[Value, Net]
    controls: list[Control]  # inner ones first; without EXITs
    awaited: dict[Task, list[Task]]  # what a tile may make each of its transfers wait for
