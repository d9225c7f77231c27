"""An image: all that the boot stream loads into a chip, and where the host's streams attach."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from simulator import fields
from simulator.chip import DEFAULT_CHIP, Chip, load_chip
from simulator.errors import Fault, read_text
from simulator.isa import B_MASK, DATA_DEPTH, MASK, P_MASK, RAM_WORDS
from simulator.limits import MAX_IMAGE_MIB
from simulator.source_map import SourceMap, read_source, source_table

FORMAT = 1
IMAGE_FILE = "image.json"
SOURCE_SUFFIXES = (".cl", ".cll", ".c")

_REGISTERS = {"p": P_MASK, "a": MASK, "b": B_MASK, "io": MASK}  # the largest value of each
_LISTS = {"ram": (MASK, RAM_WORDS), "stack": (MASK, DATA_DEPTH), "rest": (P_MASK, P_MASK + 1)}  # and length


@dataclass(frozen=True, slots=True)
class Node:
    """One core at the start. Words are unsigned. Unset, A is junk, B is `io` and `io` is as at reset."""

    ram: Sequence[int] = ()
    p: int = 0
    a: int | None = None
    b: int | None = None
    io: int | None = None
    stack: Sequence[int] = ()  # pushed in order, so the last is T
    rest: Sequence[int] | None = None  # the values of P at which it may sleep for ever; None for any

    def __post_init__(self) -> None:
        for name in "ram", "stack", "rest":  # so that nodes made of lists and of tuples compare equal
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(getattr(self, name)))


@dataclass(frozen=True, slots=True)
class Stream:
    """The host's end of an outward port."""

    node: int
    port: str


@dataclass(frozen=True, slots=True)
class Image:
    nodes: dict[int, Node]
    chip: Chip = field(default_factory=load_chip)
    input: Stream | None = None
    output: Stream | None = None
    source: SourceMap = field(default_factory=dict, compare=False)  # it has no effect on the chip

    def to_table(self) -> dict[str, Any]:
        chip = DEFAULT_CHIP if self.chip == load_chip() else self.chip.to_table()
        streams = {"input": self.input, "output": self.output}
        return {
            "format": FORMAT,
            "chip": chip,
            **{key: asdict(stream) for key, stream in streams.items() if stream},
            "nodes": {str(name): _node_table(node) for name, node in sorted(self.nodes.items())},
            **({"source": source_table(self.source)} if self.source else {}),
        }

    def to_json(self) -> str:
        """The text of `image.json`, one node to a line, and the source map on the last."""
        table = self.to_table()
        nodes = ",".join(f'\n  "{name}": {json.dumps(node)}' for name, node in table.pop("nodes").items())
        source = json.dumps(table.pop("source", None), separators=(",", ":"))
        last = f',\n "source": {source}' if self.source else ""
        return f'{json.dumps(table)[:-1]},\n "nodes": {{{nodes}}}{last}}}\n'

    @staticmethod
    def from_table(value: object, place: str = "image") -> "Image":
        table = fields.table(value, place, ("nodes",), ("format", "chip", "input", "output", "source"))
        if table.get("format", FORMAT) != FORMAT:
            fields.refuse(table["format"], f"{place}: format", str(FORMAT))
        chip = _read_chip(table.get("chip", DEFAULT_CHIP), f"{place}: chip")
        nodes: dict[int, Node] = {}
        for key, node in fields.mapping(table["nodes"], f"{place}: nodes").items():
            name = chip.read_node(key, f"{place}: nodes")
            if name in nodes:
                raise Fault(f"{place}: nodes: node {name} is given twice")
            nodes[name] = _read_node(node, f"{place}: nodes.{key}")
        streams = {key: read_stream(table.get(key), f"{place}: {key}", chip) for key in ("input", "output")}
        source = read_source(table["source"], f"{place}: source", nodes) if "source" in table else {}
        return Image(nodes, chip, **streams, source=source)

    @staticmethod
    def from_json(text: str, place: str = "image") -> "Image":
        try:
            table = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Fault(f"{place}: not JSON: {error}") from None
        return Image.from_table(table, place)


def load_image(path: str | Path) -> Image:
    """Reads an image file, or the one in a build folder."""
    if Path(path).suffix in SOURCE_SUFFIXES and os.path.isfile(path):
        raise Fault(f"{path}: is a program, not a build\nhint: `chlorc {path} -o out/` builds it")
    file = Path(path, IMAGE_FILE) if os.path.isdir(path) else Path(path)
    return Image.from_json(read_text(file, MAX_IMAGE_MIB), str(file))


def _node_table(node: Node) -> dict[str, Any]:
    table = {"ram": list(node.ram), "p": node.p, "a": node.a, "b": node.b, "io": node.io}
    table |= {"stack": list(node.stack) or None, "rest": None if node.rest is None else list(node.rest)}
    return {key: value for key, value in table.items() if value is not None}


def _read_chip(value: object, place: str) -> Chip:
    if isinstance(value, dict):
        return Chip.from_table(value, place)
    if value != DEFAULT_CHIP:
        fields.refuse(value, place, f"'{DEFAULT_CHIP}' or the description of a chip")
    return load_chip()


def _read_node(value: object, place: str) -> Node:
    table = fields.table(value, place, ("ram",), (*_REGISTERS, "stack", "rest"))
    given = {key: item for key, item in table.items() if item is not None or key == "ram"}
    return Node(**{key: read_setting(key, item, f"{place}.{key}") for key, item in given.items()})


def read_setting(key: str, value: object, place: str) -> Any:
    """A checked value for one field of a Node."""
    if key in _REGISTERS:
        return fields.integer(value, place, 0, _REGISTERS[key])
    return fields.integers(value, place, *_LISTS[key])


def read_stream(value: object, place: str, chip: Chip) -> Stream | None:
    return None if value is None else Stream(*chip.read_outward_port(value, place, "stream"))
