"""The reference interpreter: runs one program, or a network of programs that exchange words."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from chlorophyll.ir.nodes import WORD, Kind, Op, Program
from chlorophyll.ir.to_python import start
from chlorophyll.source import CompileError
from simulator.errors import Fault
from simulator.tile.description import Tile, channel

if TYPE_CHECKING:
    from simulator.tile.model import TileModel

STEP_LIMIT = 200_000_000  # ops, for each program

Core = TypeVar("Core", bound=Hashable)
End = tuple[Core, str]  # one end of a link: a core and its name for the port


class Deadlock(Exception):
    """Cores wait for one another for ever."""


def outputs(
    program: Program, words: Iterable[int], step_limit: int = STEP_LIMIT, tiles: Sequence[Tile] = ()
) -> Iterator[int]:
    """Each output, as a signed word, as soon as it is made. A run-time error is a CompileError."""
    return _Network({0: program}, {}, None, None, step_limit, tiles).run(words)


def interpret(
    program: Program, words: Iterable[int], step_limit: int = STEP_LIMIT, tiles: Sequence[Tile] = ()
) -> list[int]:
    """The whole output of a run on these input words."""
    return list(outputs(program, words, step_limit, tiles))


def interpret_network(
    programs: Mapping[Core, Program],
    links: Mapping[End[Core], End[Core]],
    words: Iterable[int],
    input: End[Core] | None,
    output: End[Core] | None,
    step_limit: int = STEP_LIMIT,
) -> list[int]:
    """Runs one program on each core until none can go on, and returns the output.

    `links` maps `(core, port)` to the far end; one direction is enough. A RECV at `input` reads the
    input stream and a SEND at `output` writes the output stream, as IN and OUT do on any core.

    A core left waiting to receive is at rest. One left waiting to send is a Deadlock, unless a chain
    of waiting cores leads from it to the exhausted input. So is a state in which every core
    waits for another.
    """
    return list(_Network(programs, links, input, output, step_limit, ()).run(words))


class _Tiles:
    """A model of each tile, made when the program first uses it."""

    def __init__(self, tiles: Sequence[Tile]) -> None:
        self.tiles = tiles
        self.ports = {channel(n, p): (n, p) for n, tile in enumerate(tiles) for p in range(len(tile.ports))}
        self.models: dict[int, TileModel] = {}

    def exchange(self, op: Op, word: int) -> int | None:
        """Carries out an IN or OUT on a channel. What would block is an error, since nothing else runs."""
        if op.port not in self.ports:
            raise CompileError(f"the chip has no {op.port}", op.span)
        number, port = self.ports[op.port]
        if number not in self.models:
            from simulator.tile.model import TileModel  # loads Numba

            self.models[number] = TileModel(self.tiles[number], seed=0)
        try:
            if op.kind is Kind.IN:
                return self.models[number].read(port)
            self.models[number].write(port, word)
        except Fault as fault:
            raise CompileError(str(fault), op.span) from None
        return None


class _Network(Generic[Core]):
    def __init__(
        self,
        programs: Mapping[Core, Program],
        links: Mapping[End[Core], End[Core]],
        input: End[Core] | None,
        output: End[Core] | None,
        step_limit: int,
        tiles: Sequence[Tile],
    ) -> None:
        self.tiles = _Tiles(tiles)
        self.processes = {core: start(program, step_limit) for core, program in programs.items()}
        self.links = {**links, **{far: near for near, far in links.items()}}
        self.input, self.output = input, output
        self.ready: deque[tuple[Core, int | None]] = deque((core, None) for core in programs)
        self.waiting: dict[Core, tuple[Op, int]] = {}
        self.starved: set[Core] = set()  # found the input empty

    def run(self, words: Iterable[int]) -> Iterator[int]:
        stream = iter(words)
        while self.ready:
            core, answer = self.ready.popleft()
            try:
                op, word = self.processes[core].send(answer)  # type: ignore[arg-type]
            except StopIteration:
                continue
            if op.uses_tile:
                self.ready.append((core, self.tiles.exchange(op, word)))
            elif op.kind is Kind.OUT or (op.kind is Kind.SEND and (core, op.port) == self.output):
                yield WORD.wrap(word)
                self.ready.append((core, None))
            elif op.kind is Kind.IN or (op.kind is Kind.RECV and (core, op.port) == self.input):
                self.read(core, next(stream, None))
            else:
                self.meet(core, op, WORD.wrap(word))
        self.check_rest()

    def read(self, core: Core, word: int | None) -> None:
        if word is None:
            self.starved.add(core)
        else:
            self.ready.append((core, WORD.wrap(word)))

    def meet(self, core: Core, op: Op, word: int) -> None:
        """Completes a transfer if the far core is already waiting for it."""
        if (core, op.port) not in self.links:
            raise CompileError(f"core {core} uses its {op.port} port, which leads nowhere", op.span)
        far, far_port = self.links[core, op.port]
        far_op, far_word = self.waiting.get(far, (op, 0))
        if far_op.kind is not op.kind and far_op.port == far_port:
            del self.waiting[far]
            self.ready += [(core, far_word), (far, word)]
        else:
            self.waiting[core] = op, word

    def awaited(self, core: Core) -> Core:
        return self.links[core, self.waiting[core][0].port][0]

    def root(self, core: Core) -> Core:
        """Where the chain of waiting leads: a core that has stopped, or one in a ring."""
        for _ in self.waiting:
            if core in self.waiting:
                core = self.awaited(core)
        return core

    def check_rest(self) -> None:
        senders = [core for core, (op, _) in self.waiting.items() if op.kind is Kind.SEND]
        if any(self.root(core) not in self.starved for core in senders) or self.all_wait():
            raise Deadlock("deadlock:\n" + "\n".join(map(self.describe, self.waiting)))

    def all_wait(self) -> bool:
        return 0 < len(self.waiting) == len(self.processes)

    def describe(self, core: Core) -> str:
        op = self.waiting[core][0]
        action = "send to" if op.kind is Kind.SEND else "receive from"
        return f"  core {core} waits to {action} core {self.awaited(core)} through {op.port} ({op.span})"
