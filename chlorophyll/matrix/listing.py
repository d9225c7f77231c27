"""The commands that a program sends to its tiles, as assembly for people."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from chlorophyll.ir import UNSIGNED_WORD, Array, Block, Kind, Op, Operand, Program
from simulator.isa import MASK
from simulator.tile.commands import COMMAND_PORT, Command, Loop, command_length, decode
from simulator.tile.description import channel
from simulator.tile.listing import show_command


def show_commands(program: Program, tile: int, bases: Mapping[Array, int]) -> str:
    """A name that starts with `$` is a word that cores compute at run time."""
    places = [
        f"//   word[{base}]: {array.name}, {array.size} x {array.type}" for array, base in bases.items()
    ]
    return "\n".join([f"// tile {tile} holds", *places, "", *_Listing(tile).block(program.main), ""])


class _Listing:
    def __init__(self, tile: int) -> None:
        self.port, self.line = channel(tile, COMMAND_PORT), 0
        self.names: dict[Operand, str] = {}

    def block(self, block: Block) -> Iterator[str]:
        words: list[Operand] = []
        for op in block.ops:
            if op.port == self.port:
                words.append(op.args[0])
                assert isinstance(header := words[0], int)
                if len(words) == command_length(header & MASK):
                    yield from self._comment(op)
                    yield show_command(self._command(words))
                    words = []
            elif any(inner.port == self.port for inner in op.walk()):
                yield from self._control(op)

    def _comment(self, op: Op) -> Iterator[str]:
        if op.span.line and op.span.line != self.line:
            self.line = op.span.line
            yield f"// {Path(op.span.file).name}:{op.span.line}: {op.span.text.strip()[:100]}"

    def _control(self, op: Op) -> Iterator[str]:
        if op.kind is Kind.IF:
            headings = [f"if {self._name(op.args[0])} is {op.test.name.lower()}", "else"]
        elif op.kind is Kind.LOOP:
            headings = ["loop"]
        else:
            last = op.args[0]
            headings = [
                f"repeat {UNSIGNED_WORD.wrap(last) + 1 if isinstance(last, int) else self._name(last) + '+1'}"
            ]
        for heading, block in zip(headings, op.blocks, strict=True):
            if (lines := [f"  {line}" for line in self.block(block)]) or heading != "else":
                yield from (f"{heading} {{", *lines, "}")

    def _name(self, x: Operand) -> str:
        return self.names.setdefault(x, f"${len(self.names) + 1}")

    def _command(self, words: list[Operand]) -> Command[int | str]:
        known = decode([x if isinstance(x, int) else 0 for x in words])
        shown = [
            number if isinstance(x, int) else self._name(x)
            for x, number in zip(words, known.words, strict=True)
        ]
        size = 1 + len(known.bases)
        loops = tuple(
            Loop(shown[at], tuple(shown[at + 1 : at + size])) for at in range(size, len(shown), size)
        )
        return replace(known, bases=tuple(shown[1:size]), loops=loops)  # type: ignore[arg-type,return-value]
