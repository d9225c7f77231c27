"""Timed changes of pins, and their text form: `NS NODE PIN LEVEL`, one to a line."""

import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from simulator.chip import Chip, Role
from simulator.errors import Fault
from simulator.isa import DAC_MASK, DAC_XOR
from simulator.limits import MAX_NS

DAC = "dac"
FLOATING, PULLED_DOWN = "z", "pull"
DRIVES = (FLOATING, PULLED_DOWN, 0, 1)  # by the value of a pin's two bits in `io`
_LEVELS: dict[str, int | str] = {"0": 0, "1": 1, FLOATING: FLOATING}


@dataclass(frozen=True, slots=True)
class PinChange:
    """From this time on, one side drives a pin in this way."""

    ns: float
    node: int
    pin: int | str  # 17, 5, 3 or 1; from the chip also DAC
    level: int | str  # 0, 1 or FLOATING; from the chip also PULLED_DOWN, or a DAC's 0 to 511


def nanoseconds(text: str) -> float:
    if not 0 <= float(text) <= MAX_NS:
        raise ValueError(text)
    return float(text)


def parse_pins(text: str, chip: Chip, place: str = "pins") -> list[PinChange]:
    rows = (line.partition("#")[0].split() for line in text.split("\n"))
    return [_parse_change(row, chip, f"{place}:{line}") for line, row in enumerate(rows, 1) if row]


def show_pins(changes: Iterable[PinChange]) -> str:
    return "".join(f"{change.ns:.3f} {change.node:03} {change.pin} {change.level}\n" for change in changes)


def output_bits(role: Role) -> int:
    """The bits of a node's `io` that control what it drives."""
    return sum(3 << pin - 1 for pin in set(role.pins)) | DAC_MASK * role.analog


def written_changes(ns: float, node: int, role: Role, old: int, new: int) -> Iterator[PinChange]:
    """What changes when a node's `io` goes from `old` to `new`."""
    for pin in role.pins:
        if (old ^ new) >> pin - 1 & 3:
            yield PinChange(ns, node, pin, DRIVES[new >> pin - 1 & 3])
    if role.analog and (old ^ new) & DAC_MASK:
        yield PinChange(ns, node, DAC, new & DAC_MASK ^ DAC_XOR)


def _parse_change(row: list[str], chip: Chip, place: str) -> PinChange:
    if len(row) != 4:
        raise Fault(f"{place}: expected the four fields NS NODE PIN LEVEL, but found {len(row)}")
    time, name, pin, level = row
    try:
        ns = nanoseconds(time)
    except ValueError:
        raise Fault(f"{place}: {reprlib.repr(time)} is not a time from 0 to {MAX_NS:,} ns") from None
    node = chip.read_node(name, place)
    role = chip.role(node)
    if pin not in map(str, role.pins):
        has = f"its pins are {', '.join(map(str, role.pins))}" if role.pins else "it has no digital pins"
        sees = "" if role.sees is None else f", but sees pin 17 of node {role.sees}"
        raise Fault(f"{place}: node {node} has no pin {reprlib.repr(pin)}; {has}{sees}")
    if level not in _LEVELS:
        raise Fault(f"{place}: {reprlib.repr(level)} is not a level: give 0, 1 or {FLOATING}")
    return PinChange(ns, node, int(pin), _LEVELS[level])
