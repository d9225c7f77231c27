"""One way to build a program for a chip with tiles."""

from dataclasses import dataclass, replace

from chlorophyll.ir import Program
from chlorophyll.source import Span

STREAMS, NO_SUM = "cores stream", "it has no sum of products"


@dataclass(frozen=True)
class Nest:
    span: Span
    side: str  # "tile" or "grid"
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join([f"{self.span}: {self.side}", *(f"  {note}" for note in self.notes)])

    def left_on_grid(self, reason: str) -> "Nest":
        """When the whole program does without the tile."""
        notes = (note for note in self.notes if not note.startswith(STREAMS))
        return replace(
            self, side="grid", notes=(reason,) if self.side == "tile" else tuple(notes) or (NO_SUM,)
        )


@dataclass(frozen=True)
class Offer:
    program: Program
    nests: tuple[Nest, ...] = ()
    listing: str = ""  # of the tiles' commands; empty if there are none
    is_close: bool = False  # to the offer before it, so that only building both can tell which is better
