"""A mapping as an image that the simulator runs, and as assembly that people read."""

from pathlib import Path

from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.source import NOWHERE
from simulator.chip import Chip
from simulator.disassembler import Notes, disassemble
from simulator.image import Image, Node


def to_image(mapping: Mapping, chip: Chip) -> Image:
    nodes = {}
    for name, core in sorted(mapping.cores.items()):
        code = core.code
        nodes[name] = Node(code.ram, code.p, code.a, code.b, stack=code.stack, rest=code.rest or None)
    return Image(nodes, chip, mapping.input, mapping.output)


def to_listing(mapping: Mapping, image: Image) -> str:
    return disassemble(image, {name: _notes(core) for name, core in mapping.cores.items()})


def _notes(core: Core) -> Notes:
    """A source line is quoted where the code starts on it."""
    comments, last = {}, None
    for address, span in enumerate(core.code.spans):
        if span != NOWHERE and (span.file, span.line) != last:
            comments[address] = f"{Path(span.file).name}:{span.line}: {span.text.strip()[:100]}"
            last = span.file, span.line
    return Notes(core.code.data, comments, f"{core.role}, {len(core.code.ram)} words")
