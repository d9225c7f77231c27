"""Checked access to parsed JSON and TOML. `place` is the path to the value, for the message."""

import reprlib
from collections.abc import Collection
from typing import Any, NoReturn

from simulator.errors import Fault


def refuse(value: object, place: str, wanted: str) -> NoReturn:
    raise Fault(f"{place}: expected {wanted}, found {reprlib.repr(value)}")


def mapping(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        refuse(value, place, "a table of named values")
    return value


def table(
    value: object, place: str, required: Collection[str] = (), optional: Collection[str] = ()
) -> dict[str, Any]:
    """Unknown keys are refused, since a misspelt one would otherwise silently get its default."""
    found = mapping(value, place)
    for key in found:
        if key not in required and key not in optional:
            known = ", ".join([*required, *optional])
            raise Fault(f"{place}: unknown key {reprlib.repr(key)}; the keys are {known}")
    for key in required:
        if key not in found:
            raise Fault(f"{place}: '{key}' is missing")
    return found


def integer(value: object, place: str, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        refuse(value, place, f"an integer from {low} to {high}")
    return value


def number(value: object, place: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        refuse(value, place, f"a number from {low} to {high}")
    return value


def integers(value: object, place: str, high: int, most: int) -> tuple[int, ...]:
    if not isinstance(value, list):
        refuse(value, place, "a list of integers")
    if len(value) > most:
        raise Fault(f"{place}: has {len(value)} values, and at most {most} fit")
    return tuple(integer(item, f"{place}[{index}]", 0, high) for index, item in enumerate(value))


def text(value: object, place: str) -> str:
    if not isinstance(value, str):
        refuse(value, place, "a string")
    return value


def choice(value: object, place: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        refuse(value, place, f"one of {', '.join(choices)}")
    return value
