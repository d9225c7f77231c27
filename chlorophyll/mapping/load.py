"""What one core has been given, and what that is likely to take in words.

A core follows only the controls below its home, the innermost region that holds all that it does. If
that is not the whole program, the core repeats its home for ever, and needs none of the conditions
further out. This is safe when each round starts with a receive: then the core acts only when one
that does know the conditions has asked it to. A wire, which only passes words one way, has no home
and follows nothing.
"""

from collections import Counter

from chlorophyll.ir import Kind
from chlorophyll.mapping import costs
from chlorophyll.mapping.graph import Control, Net, Region, Scope, Task, Unit
from chlorophyll.mapping.site import Site

Passage = tuple[int | None, tuple[int, ...]]  # the node that a net comes from, and those it goes on to


class Load:
    def __init__(self, root: Region) -> None:
        self.root = root
        self.units: list[Unit] = []
        self.site = Site()
        self.first_task: Task | None = None
        self.work_words = self.work_ns = 0.0
        self.nets: dict[Net, Passage] = {}
        self.passages: Counter[Passage] = Counter()
        self.scopes: Counter[Region | Control] = Counter()  # how many tasks and nets lie within each
        self.transfers = self.merges = 0
        self.correction = 0.0  # what the forecast and the assembler found, less the estimate
        self._words: float | None = None
        self._controls: list[Control] | None = None

    def add_unit(self, unit: Unit) -> None:
        self.units.append(unit)
        self.site = self.site.join(unit.site)
        self.work_words += unit.words
        self.work_ns += unit.ns
        self.merges += unit.merges
        for task in unit.tasks:
            self._enter(task.scope, 1)

    def add_net(self, net: Net, passage: Passage) -> None:
        self.nets[net] = passage
        self._pass(net, passage, 1)

    def remove_net(self, net: Net) -> None:
        self._pass(net, self.nets.pop(net), -1)

    @property
    def is_empty(self) -> bool:
        return not self.scopes

    @property
    def wire(self) -> Passage | None:
        only = next(iter(self.passages)) if not self.units and len(self.passages) == 1 else None
        return only if only and len(only[1]) == 1 else None

    @property
    def home(self) -> Region:
        total = self.scopes[self.root]
        home = self.root
        for node in self._deepest_home():
            if self.scopes[node] < total:
                break
            if isinstance(node, Region) and not (node.control and node.control.exits):
                home = node
        return home

    @property
    def controls(self) -> list[Control]:
        """Those of which the core has a copy."""
        if self._controls is None:
            skipped = self.scopes if self.wire or self.is_empty else self.home.scope
            self._controls = [it for it in self.scopes if isinstance(it, Control) and it not in skipped]
        return self._controls

    @property
    def estimate(self) -> float:
        if self._words is None:
            # The conditions are counted among the transfers.
            controls = sum(c.words - len(c.conditions) * costs.TYPICAL_MESSAGE_WORDS for c in self.controls)
            words = (
                self.work_words
                + costs.spill_words(self.merges)
                + self.transfers * costs.TYPICAL_MESSAGE_WORDS
                + controls
            )
            self._words = costs.WIRE_WORDS if self.wire else words
        return self._words

    @property
    def words(self) -> float:
        return self.estimate + self.correction

    def words_to_enter(self, scope: Scope) -> float:
        return sum(node.words for node in scope if isinstance(node, Control) and node not in self.scopes)

    def _deepest_home(self) -> Scope:
        """As far in as the core is sure to start with a receive."""
        task = self.first_task
        if task is None:
            return next(iter(self.nets)).region.scope if self.nets else ()
        if task.inputs:
            return task.scope
        steered = [
            depth
            for depth, node in enumerate(task.scope)
            if isinstance(node, Control) and node.conditions and node.op.kind is not Kind.LOOP
        ]
        return task.scope[: max(steered, default=0)]

    def _pass(self, net: Net, passage: Passage, sign: int) -> None:
        self.transfers += sign * ((passage[0] is not None) + len(passage[1]))
        self.passages[passage] += sign
        if not self.passages[passage]:
            del self.passages[passage]
        self._enter(net.region.scope, sign)

    def _enter(self, scope: Scope, sign: int) -> None:
        self._words = self._controls = None
        for node in scope:
            self.scopes[node] += sign
            if not self.scopes[node]:
                del self.scopes[node]
