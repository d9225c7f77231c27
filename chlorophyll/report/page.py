"""`report.html`: a map of the chip, and each core's assembly."""

from html import escape

from chlorophyll.mapping.result import Mapping
from chlorophyll.report.image import to_image, to_listing
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em }
td { width: 4.2em; height: 3.4em; border: 1px solid #ccc; text-align: center; font-size: 12px; color: #999 }
table { border-collapse: collapse }
a { color: #000; text-decoration: none }
"""


def to_page(title: str, summary: str, mapping: Mapping, chip: Chip) -> str:
    rows = (
        "<tr>" + "".join(_cell(mapping, row * 100 + column) for column in range(chip.columns))
        for row in reversed(range(chip.rows))
    )
    return "\n".join(
        [
            '<!doctype html>\n<meta charset="utf-8">',
            f"<title>{escape(title)}</title>\n<style>{STYLE}</style>",
            f"<h1>{escape(title)}</h1>\n<pre>{escape(summary)}</pre>",
            "<table>",
            *rows,
            "</table>",
            *(_section(mapping, node, chip) for node in sorted(mapping.cores)),
            "",
        ]
    )


def _cell(mapping: Mapping, node: int) -> str:
    if node not in mapping.cores:
        return f"<td>{node:03}"
    core = mapping.cores[node]
    fill = 100 * len(core.code.ram) // RAM_WORDS
    text = f"<b>{node:03}</b><br>{escape(core.role.split()[0])}<br>{len(core.code.ram)}"
    style = f"background: linear-gradient(to top, #8fd19e {fill}%, #eaf6ec {fill}%)"
    return f'<td style="{style}" title="{escape(core.role)}"><a href="#n{node}">{text}</a>'


def _section(mapping: Mapping, node: int, chip: Chip) -> str:
    alone = Mapping(mapping.style, {node: mapping.cores[node]}, mapping.input, mapping.output)
    _, _, listing = to_listing(alone, to_image(alone, chip)).partition("\n\n")
    return f'<h2 id="n{node}">Node {node:03}</h2>\n<pre>{escape(listing)}</pre>'
