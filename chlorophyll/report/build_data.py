"""What the page shows of a build, as plain data for its scripts. `Source` says how lines are numbered."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from chlorophyll.matrix.offer import Nest
from chlorophyll.report.compilation import Compilation, summarise
from chlorophyll.report.page import Data
from chlorophyll.report.placement import array_homes, ports_used, routes, spans_on
from chlorophyll.report.sources import Source
from chlorophyll.source import Span
from simulator.chip import Chip
from simulator.disassembler import spell_words
from simulator.image import Node
from simulator.isa import PORTS, RAM_WORDS, port_names, signed

LONGEST_LINE = 1000  # characters that are shown
MOST_VALUES = 8  # that are named for one route


def describe_build(compilation: Compilation) -> Data:
    build, source = compilation.build, compilation.source
    chip, streams = build.image.chip, {"in": build.image.input, "out": build.image.output}
    spellings: dict[str, int] = {}  # most words occur many times, so each text is given once
    cores = _cores(compilation, spellings)
    return {
        "title": source.main.name,
        "goal": compilation.goal,
        "summary": summarise(build),
        "chip": {"name": chip.name, "rows": chip.rows, "columns": chip.columns, "ram": RAM_WORDS},
        "files": [
            {"name": source.name(file), "lines": [_cut(line) for line in lines]}
            for file, lines in source.files.items()
        ],
        "cores": cores,
        "spellings": list(spellings),
        "routes": _routes(compilation),
        "streams": [
            {"name": name, "node": end.node, "side": _side(chip, end.node, end.port)}
            for name, end in streams.items()
            if end
        ],
        "tiles": [_tile(compilation, index) for index in range(len(chip.tiles))],
        "tile_listing": build.tile_listing,
        "nests": [_nest(source, nest) for nest in build.nests],
    }


def _cut(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "\N{HORIZONTAL ELLIPSIS}"


def _lines(source: Source, spans: Iterable[Span]) -> list[int]:
    return sorted({index for span in spans if (index := source.index(span)) is not None})


def _cores(compilation: Compilation, spellings: dict[str, int]) -> list[Data]:
    build, source, cores = compilation.build, compilation.source, []
    homes = array_homes(compilation.source.program, build.mapping)
    for name, core in sorted(build.mapping.cores.items()):
        node = build.image.nodes[name]
        words = [
            [spellings.setdefault(text, len(spellings)), source.index(span)]
            for text, span in zip(_spell(node, core.code.data), core.code.spans, strict=True)
        ]
        cores.append(
            {
                "node": name,
                "role": core.role,
                "words": words,
                "lines": _lines(source, spans_on(core)),
                "arrays": [array for array, nodes in homes.items() if name in nodes],
                "start": _start(node),
            }
        )
    return cores


def _spell(node: Node, data: Collection[int]) -> Iterator[str]:
    """As in the listing, but code is never given as a number, and the address of a port is named."""
    ports = {address: f" ({name})" for name, address in PORTS.items()}
    for word, (text, opcodes) in zip(node.ram, spell_words(node, data), strict=True):
        yield opcodes or text + (ports.get(word, "") if text.startswith(",") else "")


def _start(node: Node) -> list[tuple[str, str]]:
    registers = {"P": node.p, "A": node.a, "B": node.b}
    shown = [
        (name, " or ".join(port_names(it)) or hex(it)) for name, it in registers.items() if it is not None
    ]
    return [*shown, ("Stack", " ".join(str(signed(word)) for word in node.stack))] if node.stack else shown


def _routes(compilation: Compilation) -> list[Data]:
    build, described = compilation.build, []
    for (sender, receiver), route in routes(build.mapping, build.image.chip).items():
        values = list(route.values)
        if len(values) > MOST_VALUES:
            values[MOST_VALUES:] = [f"and {len(values) - MOST_VALUES} more"]
        lines = _lines(compilation.source, route.spans)
        described.append({"from": sender, "to": receiver, "values": values, "lines": lines})
    return described


def _nest(source: Source, nest: Nest) -> Data:
    """Its text names the file as the page does, which is the same from any directory."""
    line = source.index(nest.span)
    span = nest.span if line is None else replace(nest.span, file=source.name(nest.span.file))
    return {"line": line, "text": str(replace(nest, span=span))}


def _side(chip: Chip, node: int, port: str) -> str:
    """Of an outward port. Only those that face east or north would have a neighbour on a larger chip."""
    faces_away = replace(chip, rows=chip.rows + 1, columns=chip.columns + 1).neighbour(node, port) is not None
    sides = ("west", "east") if port in ("right", "left") else ("south", "north")
    return sides[faces_away]


def _tile(compilation: Compilation, index: int) -> Data:
    chip, cores = compilation.build.image.chip, compilation.build.mapping.cores
    tile = chip.tiles[index]
    return {
        "name": f"tile {index}",
        "rows": tile.rows,
        "columns": tile.columns,
        "facts": [
            ("Array", f"{tile.rows} by {tile.columns} cells, {tile.cycle_ps / 1000:g} ns a cycle"),
            ("Scratchpad", f"{tile.scratchpad:,} words"),
            ("Accumulators", f"{tile.accumulators:,}"),
        ],
        "ports": [
            {
                "node": node,
                "side": _side(chip, node, port),
                "used": node in cores and port in ports_used(cores[node]),
            }
            for node, port in tile.ports
        ],
    }
