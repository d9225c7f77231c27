"""Commands as readable assembly, such as `load word[16 + 8*i + j] from port 1 for i<4, j<8`."""

from collections.abc import Sequence
from typing import TypeVar

from simulator.isa import MASK
from simulator.tile.commands import PATTERNS, Action, Command, decode, split_header

INDICES = "ijklmnpqrstuvwx"  # one for each loop, outermost first

Field = TypeVar("Field", bound=int | str)


def show_command(command: Command[Field]) -> str:
    """One line. A field that is a string names a value that is known only at run time."""
    cells = [_cell(command, pattern) for pattern in range(len(command.bases))]
    shift = f" >> {command.shift}" if command.shift else ""
    match command.action:
        case Action.LOAD:
            effect = f"{cells[0]} from port {command.port}"
        case Action.STORE:
            effect = f"{cells[0]} to port {command.port}"
        case Action.FILL:
            effect = f"{cells[0]} = {cells[1]}"
        case Action.DRAIN:
            effect = f"{cells[1]} = {cells[0]}{shift}"
        case Action.EMIT:
            effect = f"{cells[0]}{shift} to port {command.port}"
        case Action.MULTIPLY:
            effect = f"{cells[0]} += {cells[1]} * {cells[2]}{shift}"
    flags = {"wide": command.wide, "clear": command.clear, "weight-stationary": command.weight_stationary}
    text = ", ".join([f"{command.action.name.lower()} {effect}", *(name for name, on in flags.items() if on)])
    loops = ", ".join(
        f"{index}<{_count(loop.last)}" for index, loop in zip(INDICES, command.loops, strict=False)
    )
    return f"{text} for {loops}" if loops else text


def show_words(words: Sequence[int]) -> str:
    """The command that these words start with, or the first word as a number if it names no action."""
    return show_command(decode(words)) if split_header(words[0])[0] in PATTERNS else f"{words[0] & MASK:#07x}"


def _count(last: int | str) -> str:
    return f"{_operand(last)}+1" if isinstance(last, str) else str(last + 1)


def _operand(name: str) -> str:
    return f"({name})" if " " in name else name


def _cell(command: Command[Field], pattern: int) -> str:
    text = str(command.bases[pattern])
    for index, loop in zip(INDICES, command.loops, strict=False):
        stride: int | str = loop.strides[pattern]
        if isinstance(stride, str):
            text += f" + {_operand(stride)}*{index}"
        elif stride:
            text += f" {'-' if stride < 0 else '+'} {'' if abs(stride) == 1 else f'{abs(stride)}*'}{index}"
    memory = "sum" if PATTERNS[command.action][pattern] == "sum" else "word"
    return f"{memory}[{text.removeprefix('0 + ')}]"
