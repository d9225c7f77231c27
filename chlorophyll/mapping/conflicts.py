"""Explains annotations that cannot hold.

Each annotation becomes an assumption for Z3. Its unsat core, cut down until every member is needed,
is what the user is shown: relaxing any one of those removes this conflict.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import z3

from chlorophyll.ir import Program
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping.graph import Unit
from chlorophyll.mapping.layout import Overfull
from chlorophyll.mapping.result import DoesNotFit, free_nodes
from chlorophyll.mapping.route import CutOff
from chlorophyll.mapping.site import binds, place_of
from chlorophyll.source import NOWHERE, CompileError, Place, Sharing, Span
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

RESOURCE_LIMIT = 20_000_000  # for one check


@dataclass(frozen=True)
class _Annotation:
    says: str
    span: Span


class _Conflict:
    def __init__(self) -> None:
        self.solver = z3.SolverFor("QF_FD")
        self.solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)
        self.switches: dict[_Annotation, z3.BoolRef] = {}

    def holds(self, says: str, span: Span) -> z3.BoolRef:
        return self.switches.setdefault(_Annotation(says, span), z3.Bool(f"annotation {len(self.switches)}"))

    def minimal(self) -> list[_Annotation]:
        """Empty if all can hold together."""
        core = self._core_of(self.switches)
        for annotation in list(core):
            if annotation in core:
                core = self._core_of(other for other in core if other != annotation) or core
        return core

    def error(self, message: str, hint: str) -> CompileError | None:
        core = sorted(self.minimal(), key=lambda it: (it.span.file, it.span.line, it.span.column))
        notes = [f"{it.span}: {it.says}\n{it.span.quote()}" for it in core]
        return CompileError("\n".join([message, *notes]), hint=hint) if core else None

    def _core_of(self, annotations: Iterable[_Annotation]) -> list[_Annotation]:
        assumed = list(annotations)
        if self.solver.check(*(self.switches[annotation] for annotation in assumed)) != z3.unsat:
            return []
        names = {str(switch) for switch in self.solver.unsat_core()}
        return [annotation for annotation in assumed if str(self.switches[annotation]) in names]


def check_places(program: Program, chip: Chip) -> None:
    """Raises CompileError if the pins and regions leave some place without a node."""
    spans = {place: (op.array or op).span for op in program.walk() if (place := place_of(op))}
    _check_serial(program, spans, chip)
    conflict = _Conflict()
    on: dict[int, list[z3.BoolRef]] = {node: [] for node in chip.nodes}
    confined: dict[frozenset[int], list[z3.BoolRef]] = {frozenset(chip.nodes): []}
    for number, (place, span) in enumerate(spans.items()):
        at = {node: z3.Bool(f"{number} at {node}") for node in chip.nodes}
        conflict.solver.add(z3.Or(*(at[node] for node in free_nodes(chip))))
        limits = {frozenset(chip.nodes): z3.BoolVal(True)}
        for limit in place.limits:
            what = f"pinned to node {limit.nodes[0]:03}" if len(limit.nodes) == 1 else ""
            says = f"{place.name} is {what}" if what else f"this region has {len(limit.nodes)} nodes"
            holds = limits[frozenset(limit.nodes)] = conflict.holds(says, limit.span)
            conflict.solver.add(*(z3.Implies(holds, z3.Not(at[n])) for n in at if n not in limit.nodes))
        if place.sharing is Sharing.NUMBERED:
            pinned = any(len(limit.nodes) == 1 for limit in place.limits)
            alone = z3.BoolVal(True) if pinned else conflict.holds(f"{place.name} needs its own node", span)
            for node in chip.nodes:
                on[node].append(z3.And(alone, at[node]))
            for nodes, holds in limits.items():
                confined.setdefault(nodes, []).append(z3.And(alone, holds))
    conflict.solver.add(*(z3.AtMost(*places, 1) for places in on.values() if places))
    # Implied by the above, but a solver is very slow to find that pigeons outnumber holes.
    conflict.solver.add(*(z3.AtMost(*places, len(nodes)) for nodes, places in confined.items() if places))
    hint = "move or remove one pin, widen the region, or give two partitions the same number"
    if error := conflict.error("these annotations leave a partition without a node", hint):
        raise error


def _check_serial(program: Program, places: Iterable[Place], chip: Chip) -> None:
    spans = [op.span for op in program.walk() if op.kind in PIN_KINDS and op.args[0] == chip.serial]
    spans += [limit.span for place in places for limit in place.limits if set(limit.nodes) == {chip.serial}]
    if spans:
        message = f"node {chip.serial:03} runs the serial line of {chip.name}, and can do nothing else"
        raise CompileError(message, spans[0], "use another node")


def explain(failure: DoesNotFit, program: Program, chip: Chip) -> CompileError:
    """Why a program with places or pins could not be spread, which is the only mapping that has them."""
    error = None
    if isinstance(failure, Overfull):
        error = _too_much(failure)
    elif isinstance(failure, CutOff):
        error = _no_route(failure, chip)
    span = next((op.span for op in program.walk() if binds(op)), NOWHERE)
    message = f"found no layout that keeps this program's places and pins: {failure}"
    return error or CompileError(
        message, span, "use fewer annotations, or drop them all with --ignore-places"
    )


def _too_much(failure: Overfull) -> CompileError | None:
    """The assembler's count is shared among the annotations in proportion to their estimates."""
    unit, conflict = failure.unit, _Conflict()
    data = {array.span: array.size for array in unit.arrays}
    code: Counter[Span] = Counter()
    placed = [task for task in unit.tasks if binds(task.op)]
    for task in placed or unit.tasks:
        code[(task.array or task.op).span] += round(10 * task.words) + 10
    scale = (failure.words - sum(data.values())) / max(code.total(), 1)
    sizes = {span: data.get(span, 0) + scale * share for span, share in code.items()}
    terms = [
        (conflict.holds(f"takes about {max(1, round(words))} words", span), int(10 * words) + 1)
        for span, words in sorted(sizes.items(), key=lambda item: item[1])
    ]
    conflict.solver.add(z3.PbLe(terms, 10 * RAM_WORDS))
    message = (
        f"{_name(unit)} needs {failure.words} words, but a core has {RAM_WORDS}; these alone are too many"
    )
    if placed:
        return conflict.error(message, "move one of them to another partition, or remove its annotation")
    return conflict.error(
        message, "they cannot be parted while there are places or pins; try --ignore-places"
    )


def _no_route(failure: CutOff, chip: Chip) -> CompileError | None:
    conflict = _Conflict()
    nodes = [node for node in failure.units if node != failure.source]
    before = {failure.source: z3.BoolVal(True)} | dict.fromkeys(nodes, z3.BoolVal(False))
    relays = {node: _may_relay(conflict, failure.units[node]) for node in nodes}
    relays[failure.source] = z3.BoolVal(True)
    for step in range(min(len(nodes), 2 * (chip.rows + chip.columns))):  # reached within so many hops
        reached = {node: z3.Bool(f"{node} by {step}") for node in nodes}
        for node in nodes:
            ways = (z3.And(before[n], relays[n]) for n in chip.neighbours(node).values() if n in before)
            conflict.solver.add(z3.Implies(reached[node], z3.Or(before[node], *ways)))
        before |= reached
    conflict.solver.add(before[failure.sink])
    span = failure.net.source.op.span
    return conflict.error(f"{failure}, for the value made at {span}", "remove one `noroute`, or move a pin")


def _may_relay(conflict: _Conflict, units: list[Unit]) -> z3.BoolRef:
    ops = [task.op for unit in units for task in unit.tasks]
    bans = [
        conflict.holds("a node that drives pins relays nothing", op.span)
        for op in ops
        if op.kind in PIN_KINDS
    ]
    for place in _places(units):
        if place.no_route:
            bans.append(conflict.holds(f"{place.name} relays nothing", place.no_route))
    return z3.Not(z3.Or(*bans))


def _places(units: list[Unit]) -> list[Place]:
    tasks = (task for unit in units for task in unit.tasks)
    return list(dict.fromkeys(place for task in tasks if (place := place_of(task.op))))


def _name(unit: Unit) -> str:
    bound = [place.name for place in _places([unit]) if place.sharing is not Sharing.FREE]
    if unit.stream:
        return f"the core that makes every `{unit.stream.name.lower()}`"
    if unit.site.timed and unit.site.nodes:
        return f"node {min(unit.site.nodes):03}"
    return bound[0] if bound else "work that has to share a core"
