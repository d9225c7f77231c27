"""Which bits of a sum cores need from the tile."""

from typing import NamedTuple

from chlorophyll.ir import WORD, Kind, Op, Test, Value
from chlorophyll.matrix.algebra import EXACTLY
from chlorophyll.matrix.scratchpad import HALF
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.intervals import Range
from simulator.tile.commands import SUM_BITS

DEEPEST = 6  # readers of readers that are followed


class Window(NamedTuple):
    """The bits of a sum that cores need: from `shift` up to, and not including, `bits`."""

    shift: int
    bits: int


def windows(survey: Survey, x: Value) -> list[Window]:
    """One word is quicker to read than two, so bits that are only shifted out stay in the tile."""
    readers = [it for it in survey.readers[x] if not is_sign_test(it)]
    shift, (low, high, _) = min(map(_places, readers), default=0), survey.ranges[x]
    found = []
    if Range(low >> shift, high >> shift).fits(WORD) or _demand(survey, x) <= shift + WORD.bits:
        found.append(Window(shift, min(shift + WORD.bits, SUM_BITS)))
    if WORD.bits < x.type.bits <= shift + WORD.bits:
        found.append(Window(shift, x.type.bits))
    elif x.type.bits <= 2 * HALF:
        found.append(Window(0, x.type.bits))
    return list(dict.fromkeys(found))


def is_sign_test(reader: Op | Value) -> bool:
    return isinstance(reader, Op) and reader.test in (Test.NEGATIVE, Test.NONNEGATIVE)


def _places(reader: Op | Value) -> int:
    if isinstance(reader, Op) and reader.kind is Kind.SHR and isinstance(places := reader.args[1], int):
        return places if 0 <= places <= SUM_BITS - WORD.bits else 0
    return 0


def _demand(survey: Survey, x: Value, depth: int = DEEPEST) -> int:
    """How many low bits of x matter."""

    def of(reader: Op | Value) -> int:
        if isinstance(reader, Value):
            return _demand(survey, reader, depth - 1) if survey.source[reader].kind is Kind.IF else EXACTLY
        if reader.kind is Kind.OUT:
            return WORD.bits
        if reader.kind is Kind.STORE and reader.array and reader.args[0] is not x:
            return reader.array.type.bits
        if reader.kind is Kind.COPY or _places(reader):
            return _places(reader) + min(
                reader.results[0].type.bits, _demand(survey, reader.results[0], depth - 1)
            )
        return EXACTLY

    return max(map(of, dict.fromkeys(survey.readers[x])), default=0) if depth else EXACTLY
