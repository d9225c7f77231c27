"""Builds and runs one program on chips that differ only in their tile."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from chlorophyll.driver import Options, build
from chlorophyll.ir import Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from chlorophyll.tune.extras import need
from chlorophyll.tune.plots import BEST, TRIAL, to_picture
from simulator.chip import Chip
from simulator.errors import Fault
from simulator.run import simulate


@dataclass(frozen=True)
class Row:
    tile: str
    ns: float = 0
    ns_per_word: float = 0
    array_cycles: int = 0
    array_ns: float = 0
    busy_share: float = 0  # of the cells, in the cycles that the array runs
    pj: float = 0
    cores: int = 0
    nests: int = 0  # that run on the tile
    failure: str = ""


def chips(chip: Chip, choices: Sequence[Mapping[str, dict[str, Any]]]) -> Iterator[tuple[str, Chip]]:
    """Every combination, each checked as a chip file is. A choice is a label and the fields that it sets."""
    if not chip.tiles:
        raise Fault(f"{chip.name} has no matrix tile; try --chip ga144-mx")
    table = chip.to_table()
    for chosen in product(*(choice.items() for choice in choices)):
        label = ", ".join(name for name, _ in chosen)
        fields = {key: value for _, given in chosen for key, value in given.items()}
        yield label, Chip.from_table(table | {"tiles": [tile | fields for tile in table["tiles"]]}, label)


def sweep(
    program: Program,
    options: Options,
    variants: Sequence[tuple[str, Chip]],
    words: list[int],
    progress: Callable[[str], None],
) -> Iterator[Row]:
    meant = interpret(program, words)
    for count, (label, chip) in enumerate(variants, 1):
        progress(f"{label} ({count} of {len(variants)})")
        try:
            built = build(program, replace(options, chip=chip))
        except CompileError as error:
            yield Row(label, failure=error.message.partition("\n")[0])
            continue
        result = simulate(built.image, words)
        if result.output != meant:
            raise Fault(
                f"with {label} the output differs from the interpreter's, which is a fault of the compiler"
            )
        cycles = sum(tile.array_cycles for tile in result.tiles)
        room = sum(
            it.array_cycles * tile.rows * tile.columns
            for it, tile in zip(result.tiles, chip.tiles, strict=False)
        )
        yield Row(
            label,
            result.ns,
            result.ns / max(len(words) + len(meant), 1),
            cycles,
            sum(tile.array_ns for tile in result.tiles),
            sum(tile.products for tile in result.tiles) / max(room, 1),
            result.pj,
            len(built.image.nodes),
            sum(nest.side == "tile" for nest in built.nests),
        )


def show_table(rows: Sequence[Row]) -> str:
    heading = ["tile", "ns", "ns/word", "array cycles", "array ns", "cells busy", "pJ", "cores", "nests"]
    lines = [heading, *(_cells(row) for row in rows if not row.failure)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    texts = ("  ".join([it[0].ljust(widths[0]), *map(str.rjust, it[1:], widths[1:])]) for it in lines)
    return "\n".join([*texts, *(f"{row.tile}: {row.failure}" for row in rows if row.failure), ""])


def _cells(row: Row) -> list[str]:
    counts = (f"{it:,.0f}" for it in (row.array_cycles, row.array_ns))
    times = f"{row.ns:,.0f}", f"{row.ns_per_word:.1f}"
    return [
        row.tile,
        *times,
        *counts,
        f"{row.busy_share:.0%}",
        f"{row.pj:,.0f}",
        str(row.cores),
        str(row.nests),
    ]


def plot(rows: Sequence[Row], title: str, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    rows = [row for row in rows if not row.failure]
    figure = need("matplotlib.figure", "--plot").Figure(
        figsize=(11, 1.6 + 0.4 * len(rows)), layout="constrained"
    )
    figure.suptitle(title, parse_math=False)
    time, energy = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    places = range(len(rows))
    time.barh(places, [row.ns for row in rows], 0.7, color=TRIAL, label="end to end")
    time.barh(places, [row.array_ns for row in rows], 0.4, color=BEST, label="array running")
    time.set(xlabel="ns", yticks=places, yticklabels=[row.tile for row in rows], ylim=(len(rows) - 0.4, -0.6))
    energy.barh(places, [row.pj / 1000 for row in rows], 0.7, color=TRIAL)
    energy.set(xlabel="nJ, by the model")
    figure.legend(loc="outside lower center", ncols=2)
    return to_picture(figure, kind)
