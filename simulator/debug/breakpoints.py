"""The user's breakpoints: read from text, and laid into the tables that the kernel looks at."""

import re
import reprlib
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from simulator.debug.kernel import plain_address
from simulator.debug.probe import Probe, source_lines
from simulator.disassembler import is_literal, spell_words
from simulator.errors import Fault
from simulator.image import Image
from simulator.isa import P_MASK, RAM_WORDS
from simulator.source_map import SourceLine

FORMS = "give LINE, FILE:LINE, `address A` or `core N`; the first three may be followed by `core N`"
_LINE = re.compile(r"(?:line )?(?:(?P<file>.+):)?(?P<number>[0-9]{1,9})")
_CORE = re.compile(r"(?:^| )core (\S+)")


@dataclass(frozen=True, slots=True)
class Breakpoint:
    text: str
    core: int | None  # its index; None for any
    line: int | None = None  # its number in `source_lines`
    address: int | None = None  # with neither, every word of the core


def read_number(text: str, what: str, low: int, high: int) -> int:
    if re.fullmatch(r"[0-9]{1,18}|0x[0-9a-f]{1,15}", text.lower()):
        number = int(text, 16 if "x" in text.lower() else 10)
        if low <= number <= high:
            return number
    raise Fault(f"{reprlib.repr(text)} is not {what}")


def read_core(text: str, image: Image) -> int:
    name = image.chip.read_node(text, "core")
    if name not in image.nodes:
        raise Fault(f"core {name} has no program; `cores` lists those that have")
    return name


def read_breakpoint(text: str, image: Image, focus: int) -> Breakpoint:
    text = " ".join(text.split())
    named = _CORE.search(text)
    name = read_core(named[1], image) if named else focus
    index, rest = sorted(image.nodes).index(name), _CORE.sub("", text, 1).strip()
    if named and not rest:
        return Breakpoint(f"core {name}", index)
    if rest.startswith(("address ", "0x")):
        address = read_number(rest.removeprefix("address "), "an address", 0, P_MASK)
        return Breakpoint(f"address {address:#05x} on core {name}", index, address=plain_address(address))
    if not (found := _LINE.fullmatch(rest)):
        raise Fault(FORMS)
    number = _find_line(image, found["file"], int(found["number"]))
    line = source_lines(image)[number]
    assert line
    holders = [name for name in sorted(image.source) if line in _code_lines(image, name)]
    on = f"on core {name}" if named else f"in core{'s' * (len(holders) > 1)} {', '.join(map(str, holders))}"
    return Breakpoint(f"{line.place} {on}", index if named else None, line=number)


def _code_lines(image: Image, name: int) -> set[SourceLine | None]:
    """A line that gives a core nothing but literals is never entered."""
    spelt = zip(spell_words(image.nodes[name]), image.source[name].lines, strict=False)
    return {line for (text, remark), line in spelt if not is_literal(text, remark)}


def _find_line(image: Image, file: str | None, wanted: int) -> int:
    coded = {line for name in image.source for line in _code_lines(image, name)}
    lines = {line: number for number, line in enumerate(source_lines(image)) if line and line in coded}
    if not lines:
        raise Fault("this image has no source lines; give `address A` or `core N`")
    own = [line for line in lines if file is None or line.file == PurePath(file).name]
    if not own:
        files = ", ".join(sorted({line.file for line in lines}))
        raise Fault(f"no code comes from {reprlib.repr(file)}; the files are {files}")
    found = [line for line in own if line.number == wanted]
    if len(found) > 1:
        raise Fault(f"that may be {' or '.join(line.place for line in found)}")
    if not found:
        nearest = sorted(sorted(own, key=lambda line: abs(line.number - wanted))[:3])
        raise Fault(f"no word starts on line {wanted}; try {', '.join(line.place for line in nearest)}")
    return lines[found[0]]


def plant(probe: Probe, breakpoints: dict[int, Breakpoint]) -> None:
    """Of several at one place, the first is the one that is reported."""
    probe.on_line[:], probe.on_address[:] = 0, 0
    for number, point in reversed(breakpoints.items()):
        cores = slice(None) if point.core is None else point.core
        if point.line is not None:
            probe.on_line[cores, point.line] = number
        else:
            probe.on_address[cores, slice(None) if point.address is None else point.address] = number
    stepping = probe.watches["step"] != 0
    if stepping.any():  # a step would seldom end if other cores could cut it short
        probe.on_line[~stepping], probe.on_address[~stepping] = 0, 0
    lines = probe.lines[:-1].reshape(-1, RAM_WORDS)
    marked = np.take_along_axis(probe.on_line, lines, axis=1) != 0
    # A mark stands for every address with the same low bits, which covers the ROM.
    marked |= probe.on_address.reshape(len(lines), -1, RAM_WORDS)[:, :4].any(axis=1)
    marked |= stepping[:, None]
    probe.watches["marks"] = np.packbits(marked, axis=1, bitorder="little").view("<i8")[:, 0]
