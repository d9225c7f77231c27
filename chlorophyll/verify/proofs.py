"""Puts the checks together, for each style of mapping."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from chlorophyll.ir import Array, Block, Kind, Program
from chlorophyll.mapping.result import Core, FarMemory, Mapping
from chlorophyll.verify.banks import Banks
from chlorophyll.verify.bounds import check_promises
from chlorophyll.verify.causes import check_causes
from chlorophyll.verify.core import Surroundings, prove_words
from chlorophyll.verify.exchange import Exchange
from chlorophyll.verify.far import Far
from chlorophyll.verify.feed import Feed
from chlorophyll.verify.flat import Flat
from chlorophyll.verify.machine import Machine
from chlorophyll.verify.messages import MessageCheck
from chlorophyll.verify.outcome import Broken, Budget, Unproved
from chlorophyll.verify.reference import Reference
from chlorophyll.verify.routine import Routine
from chlorophyll.verify.solver import Solver
from chlorophyll.verify.space import Space
from chlorophyll.verify.state import State
from chlorophyll.verify.terms import Terms
from simulator.image import Image
from simulator.isa import MASK, PORTS, RAM_WORDS, port_names

# A step is about a word of code or an op, and takes a few microseconds.
CORE_STEPS, MESSAGE_STEPS, EXECUTOR_STEPS = 200_000, 500_000, 600_000


@dataclass(frozen=True)
class Claim:
    """One thing to prove."""

    subject: str
    blocks: int
    doubt: str = ""  # why it is not proved


def prove(mapping: Mapping, image: Image) -> list[Claim]:
    """Raises Broken if the image plainly breaks a rule."""
    for node, loaded in image.nodes.items():
        if len(loaded.ram) > RAM_WORDS:
            raise Broken(f"node {node:03}: its {len(loaded.ram)} words do not fit in RAM")
    if image.chip.serial in mapping.cores:
        raise Broken(f"node {image.chip.serial:03}: it is needed for the serial line")
    if not mapping.program:
        return []
    if mapping.style == "streamed":
        blocks = sum(map(count_blocks, [mapping.program.main, *mapping.program.functions.values()]))
        return [_claim("the executor and its banks", blocks, partial(_prove_streamed, mapping, image))]
    claims = [
        _claim(f"node {node:03}", count_blocks(core.body), partial(prove_core, node, core, image))
        for node, core in sorted(mapping.cores.items())
        if core.body
    ]
    banks = sum(core.body is None for core in mapping.cores.values())
    blocks = count_blocks(mapping.program.main) + banks
    return [*claims, _claim("messages", blocks, partial(_prove_messages, mapping.program, mapping, image))]


def count_blocks(body: Block) -> int:
    return 1 + sum(len(op.blocks) for op in body.walk())


def _claim(subject: str, blocks: int, proof: Callable[[], None]) -> Claim:
    try:
        proof()
    except Unproved as doubt:
        return Claim(subject, blocks, str(doubt))
    except LookupError:
        return Claim(subject, blocks, "the mapping names a value or an op that does not exist")
    except Broken as fault:
        raise Broken(f"{subject}: {fault}") from None
    return Claim(subject, blocks)


def prove_core(node: int, core: Core, image: Image) -> None:
    assert core.body
    terms, budget = Terms(), Budget(CORE_STEPS)
    flat, solver = Flat(Program(core.body), terms, budget), Solver(budget)
    _prove_words(flat, solver, node, image, _boot(flat, solver, node, core, image))


def _boot(flat: Flat, solver: Solver, node: int, core: Core, image: Image) -> State:
    space = Space(image.nodes[node].ram, _bases(flat, core.code.bases), flat.terms, solver)
    return State(Machine(image.nodes[node], space, flat.terms, flat.budget), [space])


def _bases(flat: Flat, hints: Iterable[tuple[Array, int]]) -> dict[Array, int]:
    return {array: base for array, base in hints if array in flat.arrays}


def _prove_words(flat: Flat, solver: Solver, node: int, image: Image, state: State) -> None:
    ends = {Kind.IN: image.input, Kind.OUT: image.output}
    streams = {kind: stream.port for kind, stream in ends.items() if stream and stream.node == node}
    chip = image.chip
    busy = [port for port, other in chip.neighbours(node).items() if other == chip.serial]
    busy += [port for port in PORTS if chip.tile_port(node, port) or port == streams.get(Kind.IN)]
    surroundings = Surroundings(streams, image.nodes[node].rest, busy)
    prove_words(flat, surroundings, solver, state)


def follow_messages(program: Program, mapping: Mapping, image: Image) -> Exchange:
    """Raises Unproved unless the cores' IR, taken together, is the program."""
    terms, budget = Terms(), Budget(MESSAGE_STEPS)
    bodies = {node: core.body for node, core in mapping.cores.items() if core.body}
    exchange = Exchange(bodies, Reference(program, terms), image.chip, budget)
    check_causes(MessageCheck(exchange, image).prove(program.main), budget)
    check_promises(program, exchange)
    return exchange


def _prove_messages(program: Program, mapping: Mapping, image: Image) -> None:
    exchange = follow_messages(program, mapping, image)
    nodes = {node: it for node, it in image.nodes.items() if node not in exchange.cores}
    banks = Banks(image, nodes, exchange.reference.terms, exchange.budget)
    banks.start()
    _prove_storage(banks, exchange.routines.values(), exchange.budget)


def _prove_storage(banks: Banks, routines: Iterable[tuple[int, Array, Routine]], budget: Budget) -> None:
    if not (routines := list(routines)):
        banks.confirm()
        return
    from chlorophyll.verify.storage import Storage  # loads NumPy

    storage = Storage(banks, budget)
    for gateway, array, routine in routines:
        storage.prove(gateway, array, routine)
    banks.confirm()
    storage.confirm()


def _prove_streamed(mapping: Mapping, image: Image) -> None:
    """The executor's words, as they are fed to it, are checked against the whole program."""
    assert mapping.program and image.output
    terms, budget, node = Terms(), Budget(EXECUTOR_STEPS), image.output.node
    flat, solver = Flat(mapping.program, terms, budget), Solver(budget)
    state = _boot(flat, solver, node, mapping.cores[node], image)
    banks = Banks(image, {other: it for other, it in image.nodes.items() if other != node}, terms, budget)
    ports = port_names(image.nodes[node].p)
    first = image.chip.neighbour(node, ports[0]) if ports else None
    banks.start(busy=first)
    if first is not None:
        state.feed = Feed(banks, first, ports[0])
        state.fed = state.feed.opening
    routines = _attach_memory(state, mapping.far, flat, solver) if mapping.far else []
    _prove_words(flat, solver, node, image, state)
    _prove_storage(banks, [(node, array, routine) for array, routine in routines], budget)


def _attach_memory(state: State, far: FarMemory, flat: Flat, solver: Solver) -> list[tuple[Array, Routine]]:
    """Returns the routines that must be proved."""
    words = [word & MASK for word in far.array.initial] + [0] * (far.array.size - len(far.array.initial))
    state.spaces.append(Space(words, _bases(flat, far.bases), flat.terms, solver))
    state.far = Far(far.load, far.store)
    return [(far.array, routine) for routine in state.far.routines()]
