"""Where a mapping put the program's lines and arrays, and which way its messages go."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from chlorophyll.ir import Kind, Op, Program, Value
from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.source import NOWHERE, Span
from simulator.chip import Chip
from simulator.isa import port_names

_WRITTEN_NAME = re.compile(r"[A-Za-z_]\w*")  # passes add suffixes to a value's name
Position = tuple[str, int, int]


@dataclass(slots=True)
class Route:
    """What one core sends to one neighbour. Dicts serve as sets that keep their order."""

    values: dict[str, None] = field(default_factory=dict)  # the names of those that have one
    spans: dict[Span, None] = field(default_factory=dict)  # of what made them


def spans_on(core: Core) -> Iterator[Span]:
    """A word has one span but up to four opcodes, so the ops tell of more lines than the words do."""
    yield from core.code.spans
    yield from (op.span for op in _ops(core))


def array_homes(program: Program, mapping: Mapping) -> dict[str, tuple[int, ...]]:
    """The cores that hold any part of each array as written. One that became plain values has none.

    Passes rename and cut arrays, but the parts keep the span of the declaration.
    """
    homes: defaultdict[Position, set[int]] = defaultdict(set)
    for node, span in _held_arrays(mapping):
        homes[_position(span)].add(node)
    found: defaultdict[str, set[int]] = defaultdict(set)
    for array in program.arrays():
        found[array.name] |= homes[_position(array.span)]
    return {name: tuple(sorted(nodes)) for name, nodes in found.items()}


def _held_arrays(mapping: Mapping) -> Iterator[tuple[int, Span]]:
    start = 0  # of the next bank of an executor's memory, which holds several arrays end to end
    for node, core in mapping.cores.items():
        if not core.role.startswith("memory"):
            yield from ((node, array.span) for array, _ in core.code.bases)
            yield from ((node, op.array.span) for op in _ops(core) if op.array and op.kind is not Kind.BOUND)
        elif mapping.far:
            end = start + len(core.code.data)
            yield from ((node, it.span) for it, at in mapping.far.bases if at < end and start < at + it.size)
            start = end
        else:
            yield node, core.code.spans[0]


def routes(mapping: Mapping, chip: Chip) -> dict[tuple[int, int], Route]:
    """By sender and receiver."""
    found: defaultdict[tuple[int, int], Route] = defaultdict(Route)
    for node, core in mapping.cores.items():
        beside = {port: other for port, other in chip.neighbours(node).items() if other in mapping.cores}
        for op in _ops(core):
            if op.port in beside:
                pair = (node, beside[op.port]) if op.kind is Kind.SEND else (beside[op.port], node)
                _note(found[pair], op)
        for port in beside.keys() & _served_ports(core):
            found.setdefault((node, beside[port]), Route())
            found.setdefault((beside[port], node), Route())
    return dict(sorted(_through_wires(found, mapping).items()))


def ports_used(core: Core) -> set[str]:
    return {op.port for op in _ops(core) if op.port} | _served_ports(core)


def _note(route: Route, op: Op) -> None:
    names = (value.name for value in (*op.args, *op.results) if isinstance(value, Value))
    route.values |= dict.fromkeys(found[0] for name in names if (found := _WRITTEN_NAME.match(name)))
    if op.span != NOWHERE:
        route.spans[op.span] = None


def _served_ports(core: Core) -> set[str]:
    """A bank or an executor has no ops. It starts with a register at the port on which it asks or answers."""
    if core.body:
        return set()
    return {port for address in (core.code.p, core.code.a, core.code.b) for port in port_names(address or 0)}


def _through_wires(found: dict[tuple[int, int], Route], mapping: Mapping) -> dict[tuple[int, int], Route]:
    """A relay that only copies one port to another knows nothing of the words: they are what it was sent."""
    fed = Counter(receiver for _, receiver in found)
    wires = {node for node, core in mapping.cores.items() if core.role == "relay" and fed[node] == 1}
    senders = {receiver: sender for sender, receiver in found}

    def origin(sender: int, receiver: int) -> Route:
        for _ in mapping.cores:  # no path is longer
            if found[sender, receiver].spans or sender not in wires:
                break
            sender, receiver = senders[sender], sender
        return found[sender, receiver]

    return {pair: origin(*pair) for pair in found}


def _ops(core: Core) -> Iterator[Op]:
    return core.body.walk() if core.body else iter(())


def _position(span: Span) -> Position:
    return span.file, span.line, span.column
