"""What lowering is told from outside."""

from collections.abc import Callable
from dataclasses import dataclass, field

from chlorophyll.source import CompileWarning
from simulator.chip import Chip, load_chip


@dataclass(frozen=True)
class Settings:
    chip: Chip = field(default_factory=load_chip)  # has the nodes and pins that a program may name
    ignore_places: bool = False  # drops all annotations but pins to nodes with I/O
    warn: Callable[[CompileWarning], object] = lambda _: None
