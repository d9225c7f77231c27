"""Reads a run's figures out of the tiles' arrays, and applies the energy model."""

from collections.abc import Sequence
from functools import cache

from simulator.engine.state import NEVER, TICKS_PER_NS
from simulator.result import CommandRun, PortResult, TileResult
from simulator.tile.description import Tile
from simulator.tile.explain import awaited_ports, explain_port, unit_name
from simulator.tile.listing import show_words
from simulator.tile.state import ARRAY, MOVER, Tiles


def read_tiles(state: Tiles, tiles: Sequence[Tile], end_ns: float) -> list[TileResult]:
    return [_read_tile(state, number, tile, end_ns) for number, tile in enumerate(tiles)]


def _read_tile(state: Tiles, number: int, tile: Tile, end_ns: float) -> TileResult:
    row = state.tiles[number]
    busy, products = row["busy"].tolist(), int(row["products"])
    ports = [
        PortResult(
            node,
            words=busy[port] // int(row["transfer"]),
            busy_ns=busy[port] / TICKS_PER_NS,
            state=explain_port(state, number, port),
            awaits=awaited_ports(state, number, port),
        )
        for port, (node, _) in enumerate(tile.ports)
    ]
    cycles, moved = busy[ARRAY] // int(row["cycle"]), int(row["moved"]) + sum(port.words for port in ports)
    pj = products * tile.multiply_pj + cycles * tile.rows * tile.columns * tile.cell_pj
    pj += moved * tile.word_pj + end_ns * tile.idle_uw / 1000
    times = busy[ARRAY] / TICKS_PER_NS, busy[MOVER] / TICKS_PER_NS
    return TileResult(
        int(row["commands"]), products, cycles, *times, round(pj, 6), ports, _read_log(state, number)
    )


def _read_log(state: Tiles, number: int) -> list[CommandRun]:
    entries = state.log[1 : 1 + state.log[0]["tile"]]
    entries = entries[entries["tile"] == number]
    show = cache(show_words)  # programs repeat their commands
    columns = (entries[name].tolist() for name in ("words", "unit", "issued", "start", "end"))
    return [
        CommandRun(show(tuple(words)), unit_name(unit), issued / TICKS_PER_NS, _ns(start), _ns(end))
        for words, unit, issued, start, end in zip(*columns, strict=True)
    ]


def _ns(clock: int) -> float | None:
    return None if clock == NEVER else clock / TICKS_PER_NS
