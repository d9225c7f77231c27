"""Reads the `.ga` text that the disassembler writes.

Unlike ga-tools it packs nothing. The opcodes on a line are one word, padded with `.`, and a literal
is an `@p` with `, VALUE` on a later line. It also takes `jump VALUE` and `call VALUE`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from simulator.chip import Chip, load_chip
from simulator.errors import Fault
from simulator.image import Image, Node, Stream, read_setting, read_stream
from simulator.isa import MASK, OPCODES, RAM_WORDS, SIGN, Opcode, encode, reaches
from simulator.syntax import CONDITIONALS, EXACT_ZERO, PORT_LABELS, REGISTERS, VERBATIM

_SPELLINGS = OPCODES | {text: opcode for opcode, text in (CONDITIONALS | VERBATIM).items()}
_DIRECTIVES = (*REGISTERS, "boot", "/input", "/output", "/rest")
_PORTS = {name: address for address, name in PORT_LABELS.items()}
_COMMENT = re.compile(
    r"(?<!\S)(?:\\(?!\S).*|\((?!\S)\s*(?P<directive>/(?:input|output|rest)\b[^)]*)?[^)]*\))"
)
_NUMBER = re.compile(r"-?(0x[0-9a-f]{1,20}|0|[1-9][0-9]{0,20})")


@dataclass(frozen=True, slots=True)
class _Line:
    """A directive, a word of data or a word of code, and where it was written."""

    place: str
    tokens: list[str]


@dataclass(slots=True)
class _Source:
    """One node's text, sorted out but not yet given values."""

    labels: dict[str, int] = field(default_factory=dict)
    words: list[_Line] = field(default_factory=list)
    directives: list[_Line] = field(default_factory=list)


def assemble(text: str, chip: Chip | None = None, file: str = "assembly") -> Image:
    chip = chip or load_chip()
    nodes: dict[int, Node] = {}
    streams: dict[str, Stream | None] = {}
    for name, source in _read_nodes(text, chip, file).items():
        settings: dict[str, Any] = {}
        for line in source.directives:
            directive, *operands = line.tokens
            key = "stack" if directive == "boot" else directive[1:]
            if key in ("input", "output"):
                end = {"node": name, "port": " ".join(operands)}
                streams[key] = read_stream(end, f"{line.place}: {key}", chip)
            else:
                values = [_value(token, line, source) for token in operands]
                value = values[0] if directive in REGISTERS else values
                settings[key] = read_setting(key, value, f"{line.place}: {key}")
        ram = [_word(line, address, source) for address, line in enumerate(source.words)]
        nodes[name] = Node(ram, **settings)
    return Image(nodes, chip, streams.get("input"), streams.get("output"))


def _lines(text: str, file: str) -> Iterator[_Line]:
    for number, line in enumerate(text.lower().split("\n"), 1):
        tokens = _COMMENT.sub(lambda comment: f" {comment['directive'] or ''} ", line).split()
        yield _Line(f"{file}:{number}", [token for token in tokens if token != EXACT_ZERO])


def _read_nodes(text: str, chip: Chip, file: str) -> dict[int, _Source]:
    sources: dict[int, _Source] = {}
    for line in _lines(text, file):
        tokens = line.tokens
        if tokens[:1] == ["node"]:
            name = chip.read_node(_operand(tokens, line), line.place)
            if name in sources:
                raise Fault(f"{line.place}: node {name} is given twice")
            sources[name], tokens = _Source(), tokens[2:]
        if tokens and not sources:
            raise Fault(f"{line.place}: `{tokens[0]}` comes before the first `node`")
        while tokens:
            tokens = _take(tokens, line, next(reversed(sources.values())))
    return sources


def _operand(tokens: list[str], line: _Line) -> str:
    if len(tokens) < 2:
        raise Fault(f"{line.place}: `{tokens[0]}` needs something after it")
    return tokens[1]


def _take(tokens: list[str], line: _Line, source: _Source) -> list[str]:
    """Files the label, directive or word that the tokens start with, and returns the others."""
    first = tokens[0]
    if first == ":":
        label = _operand(tokens, line)
        if label in source.labels or label in _SPELLINGS or label in _PORTS or _NUMBER.fullmatch(label):
            raise Fault(f"{line.place}: `{label}` already has a meaning")
        source.labels[label] = len(source.words)
        return tokens[2:]
    paired = first == "," or first in REGISTERS
    operands = [_operand(tokens, line)] if paired else takewhile(lambda t: t not in _DIRECTIVES, tokens[1:])
    taken = [first, *operands]
    (source.directives if first in _DIRECTIVES else source.words).append(_Line(line.place, taken))
    if len(source.words) > RAM_WORDS:
        raise Fault(f"{line.place}: a node has only {RAM_WORDS} words")
    return tokens[len(taken) :]


def _value(token: str, line: _Line, source: _Source) -> int:
    if _NUMBER.fullmatch(token):
        if not -SIGN <= int(token, 0) <= MASK:
            raise Fault(f"{line.place}: {token} does not fit an 18-bit word")
        return int(token, 0) & MASK
    if token not in source.labels and token not in _PORTS:
        raise Fault(f"{line.place}: `{token}` is not defined")
    return source.labels[token] if token in source.labels else _PORTS[token]


def _word(line: _Line, address: int, source: _Source) -> int:
    if line.tokens[0] == ",":
        return _value(line.tokens[1], line, source)
    opcodes, target = _instruction(line)
    if len(opcodes) > 4:
        raise Fault(f"{line.place}: a word has only four slots")
    slot = len(opcodes) - 1
    if not opcodes[slot].fits(slot):
        raise Fault(f"{line.place}: `{opcodes[slot].mnemonic}` cannot go in slot 3")
    if target is None:
        return encode(opcodes)
    destination = _value(target, line, source)
    if not reaches(slot, address + 1 + sum(opcode.advances_p for opcode in opcodes), destination):
        raise Fault(f"{line.place}: a branch in slot {slot} cannot reach `{target}`")
    return encode(opcodes, destination)


def _instruction(line: _Line) -> tuple[list[Opcode], str | None]:
    """A line's opcodes, and the target if the last is a branch."""
    opcodes: list[Opcode] = []
    tokens, target = line.tokens, None
    while tokens:
        if opcodes and opcodes[-1].ends_word:
            raise Fault(f"{line.place}: `{tokens[0]}` comes after the end of the word")
        opcode, used = _SPELLINGS.get(tokens[0]), 1
        if _NUMBER.fullmatch(tokens[0]):
            raise Fault(f"{line.place}: write a literal as `@p`, with `, {tokens[0]}` on a later line")
        if opcode is None:
            opcode, used = (Opcode.JUMP, 2) if tokens[1:2] == [";"] else (Opcode.CALL, 1)
            target = tokens[0]
            if tokens[used:]:
                raise Fault(f"{line.place}: `{target}` is not an opcode, and a call must end its line")
        elif opcode.takes_address:
            target, used = _operand(tokens, line), 2
        opcodes.append(opcode)
        tokens = tokens[used:]
    return opcodes, target
