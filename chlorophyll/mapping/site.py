"""What streams, pins and annotations demand of the core that takes some work."""

from __future__ import annotations

from dataclasses import dataclass

from chlorophyll.ir import Kind, Op
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.source import Place, Sharing

_NEVER_PLACED = (Kind.IF, Kind.LOOP, Kind.EXIT, Kind.REPEAT, Kind.CALL, Kind.IN, Kind.OUT, *PIN_KINDS)


@dataclass(frozen=True, slots=True)
class Site:
    nodes: frozenset[int] | None = None  # None allows any
    numbered: bool = False  # no other numbered site may share its core
    timed: bool = False  # it drives pins, so other work would upset its delays
    private: bool = False  # it relays nothing

    @staticmethod
    def of(place: Place) -> Site:
        allowed = [frozenset(limit.nodes) for limit in place.limits]
        nodes = frozenset.intersection(*allowed) if allowed else None
        return Site(nodes, place.sharing is Sharing.NUMBERED, private=place.no_route is not None)

    def allows(self, node: int) -> bool:
        return self.nodes is None or node in self.nodes

    def admits(self, other: Site) -> bool:
        """Whether the partitioner may put the two on one core."""
        if self.timed or other.timed or (self.numbered and other.numbered):
            return False
        return self.nodes is None or other.nodes is None or not self.nodes.isdisjoint(other.nodes)

    def join(self, other: Site) -> Site:
        limits = [site.nodes for site in (self, other) if site.nodes is not None]
        return Site(
            frozenset.intersection(*limits) if limits else None,
            self.numbered or other.numbered,
            self.timed or other.timed,
            self.private or other.private,
        )


def place_of(op: Op) -> Place | None:
    if op.array:
        return op.array.span.place
    return None if op.kind in _NEVER_PLACED else op.span.place


def binds(op: Op) -> bool:
    """Whether the op is tied to one particular core."""
    place = place_of(op)
    return op.kind in PIN_KINDS or (place is not None and place.sharing is not Sharing.FREE)
