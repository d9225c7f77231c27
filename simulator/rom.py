"""A user's dump of the ROMs, which foreign code may call. Compiled code never does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from simulator.chip import Chip
from simulator.errors import Fault
from simulator.isa import MASK, RAM_WORDS
from simulator.words import read_words

Rom: TypeAlias = Mapping[int, Sequence[int]]  # by node, the words from address 0x80
ENTRY = 1 + RAM_WORDS


def load_rom(path: str | Path, chip: Chip) -> Rom:
    """The file is a list of integers: a node's name, its 64 words, the next node's name, and so on."""
    numbers = [word & MASK for word in read_words(path)]
    if not numbers or len(numbers) % ENTRY:
        raise Fault(
            f"{path}: has {len(numbers)} numbers, but a dump has {ENTRY} a node: its name and its words"
        )
    rom = {}
    for start in range(0, len(numbers), ENTRY):
        node = chip.read_node(numbers[start], f"{path}: entry {start // ENTRY + 1}")
        rom[node] = numbers[start + 1 : start + ENTRY]
    return rom
