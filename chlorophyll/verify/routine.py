"""What a gateway does to read or write one element of an array in banks."""

from collections.abc import Hashable
from dataclasses import dataclass

from chlorophyll.ir import Block


@dataclass(frozen=True)
class Routine:
    """The block takes an index and a value. Whatever it yields must be the element's old value."""

    block: Block
    index: int | None = None  # if it is always the same
    stores: bool = False
    value: int | None = None  # if it always stores the same
    stores_index: bool = False

    @property
    def kind(self) -> Hashable:
        return self.index, self.stores, self.value, self.stores_index
