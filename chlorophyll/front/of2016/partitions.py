"""Gives each partition of a file, or of one instance of a module, its one Place."""

from __future__ import annotations

from collections import defaultdict

from chlorophyll.source import Limit, Place, Sharing, Span

Key = int | str  # a partition's number or name


class Partitions:
    """`pins` and `no_route` must be complete before any place is asked for."""

    def __init__(self, owner: str = "", region: tuple[Limit, ...] = (), ignored: bool = False) -> None:
        """If annotations are `ignored`, only a partition with a pin has a place."""
        self.owner, self.region, self.ignored = owner, region, ignored
        self.pins: defaultdict[Key, list[Limit]] = defaultdict(list)
        self.no_route: dict[Key, Span] = {}
        self.default = Place(f"the work of {owner}", Sharing.FREE, region) if region else None
        self._places: dict[Key, Place] = {}
        self._private: dict[Place, Partitions] = {}

    def numbered(self, key: Key) -> Place | None:
        if self.ignored and key not in self.pins:
            return None
        if key not in self._places:
            limits = (*self.pins.get(key, ()), *self.region)
            name, written = self._owned(f"partition {key}"), "" if self.owner else str(key)
            self._places[key] = Place(name, Sharing.NUMBERED, limits, self.no_route.get(key), written)
        return self._places[key]

    def unnumbered(self, what: str) -> Place | None:
        """A new place, for the compiler to choose."""
        if self.ignored:
            return None
        return Place(self._owned(f"the place of {what}"), Sharing.TOGETHER, self.region)

    def private(self, home: Place | None) -> Partitions:
        """The partitions of the copies of functions that `map` and `reduce` run at `home`."""
        if home is None:
            return self
        if home not in self._private:
            self._private[home] = _Private(self, home)
        return self._private[home]

    def _owned(self, name: str) -> str:
        return f"{name} of {self.owner}" if self.owner else name


class _Private(Partitions):
    """Whatever has no number is at home. A number names a partition of the copy's own, unless pinned."""

    def __init__(self, shared: Partitions, home: Place) -> None:
        super().__init__(f"the copy at {home.name}", shared.region)
        self.shared, self.default, self.no_route = shared, home, shared.no_route

    def numbered(self, key: Key) -> Place | None:
        return self.shared.numbered(key) if key in self.shared.pins else super().numbered(key)

    def unnumbered(self, what: str) -> Place | None:
        return self.default


def binding(place: Place | None) -> Place | None:
    """The place, if it stands for one particular core."""
    return place if place and place.sharing is not Sharing.FREE else None
