"""How much a chip holds, and the error for a program that needs more."""

from functools import cache

from chlorophyll.ir import Program
from chlorophyll.mapping.handwritten import most_words
from chlorophyll.mapping.streamed.banks import room
from chlorophyll.mapping.streamed.paths import usable_nodes
from chlorophyll.mapping.streamed.runs import routines
from chlorophyll.source import NOWHERE, CompileError
from simulator.chip import Chip
from simulator.isa import RAM_WORDS, SIGN

MOST_DATA = SIGN  # an index is a word that is not negative


@cache
def executor_room() -> int:
    """The words of its RAM that its routines leave free."""
    return RAM_WORDS - most_words(routines(0))


def too_big(program: Program, chip: Chip, code_words: str, data_words: int) -> CompileError:
    """It points at the largest array if data would take more than half of the chip."""
    holds = (usable_nodes(chip) - 1) * room(is_first=False, is_last=False) + executor_room()
    limit = f"about {holds:,} in all (less some words in each core that go unused)"
    if holds > MOST_DATA:
        limit += f", and no more than {MOST_DATA:,} of data"
    needs = f"{code_words} words of code and {data_words:,} of data"
    message = f"the program needs {needs}, but {chip.name} holds {limit}"
    largest = max(program.arrays(), key=lambda array: array.size, default=None)
    if largest and 2 * sum(array.size for array in program.arrays()) > min(holds, MOST_DATA):
        return CompileError(message, largest.span, f"`{largest.name}` alone takes {largest.size:,} words")
    return CompileError(message, NOWHERE, "loops and functions take less room than repeated code")
