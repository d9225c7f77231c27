"""A matrix tile's ports, which a program uses as further streams.

Each channel keeps the program's order, and the tile makes a word wait for its command and its operands.
So cores need no messages to order one channel against another, and commands run ahead of the input.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from chlorophyll.ir import Block, Kind, Op, Operand
from chlorophyll.mapping.graph import Task
from simulator.chip import Chip
from simulator.tile.commands import COMMAND_PORT
from simulator.tile.description import channel


class Channel(NamedTuple):
    node: int
    port: str
    commands: str  # the channel that takes its tile's commands


def channels_of(chip: Chip) -> dict[str, Channel]:
    return {
        channel(number, index): Channel(node, port, channel(number, COMMAND_PORT))
        for number, tile in enumerate(chip.tiles)
        for index, (node, port) in enumerate(tile.ports)
    }


def awaited_transfers(tasks: Iterable[Task], channels: Mapping[str, Channel]) -> dict[Task, list[Task]]:
    """For the forecast: data follows the latest command, and a read the latest write on every channel."""
    awaited = {}
    unseen: dict[str, dict[str, Task]] = {name: {} for name in channels}  # by waiting channel, then writer
    for task in (task for task in tasks if task.op.uses_tile):
        name, commands = task.op.port, channels[task.op.port].commands
        writes, unseen[name] = unseen[name], {}
        if name != commands:
            awaited[task] = [it for it in writes.values() if task.outputs or it.op.port == commands]
        for other, it in channels.items() if task.op.kind is Kind.OUT else ():
            if it.commands == commands:
                unseen[other][name] = task
    return awaited


def runaway_commands(main: Block, channels: Mapping[str, Channel]) -> set[Op]:
    """The command words that might flow for ever after the input has ended.

    A loop that hands its tile some input on every turn has none, since the tile's queue then fills.
    """
    found: set[Op] = set()
    for loop in main.walk() if channels else ():
        if loop.kind is Kind.LOOP and any(op.reads_input for op in loop.walk()):
            held = {channels[name].commands for name in _awaiting_input(loop.blocks[0], channels)}
            free = {it.commands for it in channels.values()} - held
            found.update(op for op in loop.walk() if op.port in free)
    return found


def _awaiting_input(block: Block, channels: Mapping[str, Channel]) -> Iterator[str]:
    """Channels that cannot get through the block unless some input in it succeeds."""
    fresh: set[Operand] = set()
    for op in block.ops:
        if op.kind is Kind.REPEAT:
            yield from _awaiting_input(op.blocks[0], channels)
        if op.blocks and (op.kind is Kind.LOOP or op.args[0] not in fresh):
            continue
        if op.reads_input or not fresh.isdisjoint(op.args):
            fresh.update(op.results)
            used = (inner.port for inner in op.walk() if inner.port)
            yield from (name for name in used if not op.blocks or channels[name].commands == name)
