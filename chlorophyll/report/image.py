"""A mapping as an image that the simulator runs, and as assembly that people read."""

from pathlib import Path

from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.source import NOWHERE, Span
from simulator.chip import Chip
from simulator.disassembler import Notes, disassemble
from simulator.image import Image, Node
from simulator.source_map import NodeSource, SourceLine


def to_image(mapping: Mapping, chip: Chip) -> Image:
    nodes, source = {}, {}
    for name, core in sorted(mapping.cores.items()):
        code = core.code
        nodes[name] = Node(code.ram, code.p, code.a, code.b, stack=code.stack, rest=code.rest or None)
        source[name] = NodeSource(core.role, tuple(map(_line, code.spans)))
    return Image(nodes, chip, mapping.input, mapping.output, source)


def to_listing(mapping: Mapping, image: Image) -> str:
    return disassemble(image, {name: _notes(core) for name, core in mapping.cores.items()})


def _line(span: Span) -> SourceLine | None:
    """The file goes without its folders, so that a build is the same from any directory."""
    return None if span == NOWHERE else SourceLine(Path(span.file).name, span.line, span.text.strip()[:100])


def _notes(core: Core) -> Notes:
    """A source line is quoted where the code starts on it."""
    comments, last = {}, None
    for address, line in enumerate(map(_line, core.code.spans)):
        if line and line != last:
            comments[address], last = f"{line.file}:{line.number}: {line.text}", line
    return Notes(core.code.data, comments, f"{core.role}, {len(core.code.ram)} words")
