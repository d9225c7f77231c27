"""Errors and hints that several parts of the front end give."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from chlorophyll.front import limits
from chlorophyll.front.problems import PastLimit
from chlorophyll.source import CompileError, Span

USE_STREAMS = "there is no C library: read words with `in()` and write them with `out(e)`"
USE_FIXED = "use a fixed-point type, such as `fix4_t`"
USE_32_BITS = "the widest types are `int32_t` and `uint32_t`"
MOST_COMPARED = 5000  # names, when looking for the one that was meant


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint that names the nearest known spelling, or nothing."""
    by_lower_case = {other.lower(): other for other in islice(known, MOST_COMPARED)}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.65)
    return f"did you mean `{by_lower_case[close[0]]}`?" if close else ""


def no_pointers(span: Span) -> CompileError:
    hint = "use an array and an index; a parameter such as `int a[]` is passed by reference"
    return CompileError("pointers are not supported", span, hint)


def wrong_count(what: str, wanted: int, given: int, span: Span) -> CompileError:
    return CompileError(f"{what} takes {wanted} argument{'s' * (wanted != 1)}, but is given {given}", span)


def too_deep(span: Span) -> CompileError:
    message = f"the code here is nested more than {limits.NESTING} deep"
    return PastLimit(message, span, "move part of it into a function or a variable")


def wrong_width(what: str, given: int, wanted: int, span: Span, hint: str = "") -> CompileError:
    has, needs = ("one value" if count == 1 else f"a tuple of {count}" for count in (given, wanted))
    return CompileError(f"{what} is {has}, where {needs} is needed", span, hint)
