"""What an image may say about where its code came from. It has no effect on a run."""

import sys
from collections.abc import Collection
from dataclasses import astuple, dataclass
from typing import Any

from simulator import fields
from simulator.isa import RAM_WORDS


@dataclass(frozen=True, slots=True, order=True)
class SourceLine:
    file: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return printable(f"{self.file}:{self.number}")

    @property
    def quoted(self) -> str:
        return f"{self.place}  {printable(self.text)}"


def printable(text: str) -> str:
    """So that an image's text cannot break a line or steer the terminal."""
    return "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)


@dataclass(frozen=True, slots=True)
class NodeSource:
    role: str
    lines: tuple[SourceLine | None, ...] = ()  # by address

    def line(self, address: int) -> SourceLine | None:
        return self.lines[address] if address < len(self.lines) else None


SourceMap = dict[int, NodeSource]


def source_table(source: SourceMap) -> dict[str, Any]:
    """Each line is given once. A word names it by its position, counting from 1, or has 0 for none."""
    lines = sorted({line for node in source.values() for line in node.lines if line})
    positions = {line: position for position, line in enumerate([None, *lines])}
    return {
        "lines": [list(astuple(line)) for line in lines],
        "nodes": {
            str(name): {"role": node.role, "words": [positions[line] for line in node.lines]}
            for name, node in sorted(source.items())
        },
    }


def read_source(value: object, place: str, programmed: Collection[int]) -> SourceMap:
    table = fields.table(value, place, ("lines", "nodes"))
    if not isinstance(table["lines"], list):
        fields.refuse(table["lines"], f"{place}.lines", "a list")
    lines = [None, *(_read_line(line, f"{place}.lines[{i}]") for i, line in enumerate(table["lines"]))]
    names, source = {str(name): name for name in programmed}, {}
    for key, item in fields.mapping(table["nodes"], f"{place}.nodes").items():
        if key not in names:
            fields.refuse(key, f"{place}.nodes", "a node that the image programs")
        at = f"{place}.nodes.{key}"
        node = fields.table(item, at, ("role", "words"))
        words = fields.integers(node["words"], f"{at}.words", len(lines) - 1, RAM_WORDS)
        role = fields.text(node["role"], f"{at}.role")
        source[names[key]] = NodeSource(role, tuple(lines[position] for position in words))
    return source


def _read_line(value: object, place: str) -> SourceLine:
    if not isinstance(value, list) or len(value) != 3:
        fields.refuse(value, place, "a file's name, a line's number and its text")
    return SourceLine(
        fields.text(value[0], f"{place}[0]"),
        fields.integer(value[1], f"{place}[1]", 0, sys.maxsize),
        fields.text(value[2], f"{place}[2]"),
    )
