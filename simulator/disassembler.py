"""Writes an image as `.ga` text that ga-tools 0.2 assembles to the same words, registers and presets.

ga-tools packs slots by itself, so each word gets a line, a label (its address) and all its slots.
A word that it would assemble differently is given as a number, with its opcodes in the comment.
What ga-tools has no syntax for, the chip, the streams and the record of rest, goes in `( ... )` comments.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from simulator.chip import DEFAULT_CHIP
from simulator.image import Image, Node
from simulator.isa import Opcode, branch_target, decode, encode, reaches, signed
from simulator.syntax import CONDITIONALS, EXACT_ZERO, PORT_LABELS, REGISTERS, VERBATIM

COMMENT_COLUMN = 34


@dataclass(frozen=True, slots=True)
class Notes:
    """What the compiler knows about a node. The texts may hold anything."""

    data: Collection[int] = ()  # addresses that are not code; inline literals are found without this
    comments: Mapping[int, str] = field(default_factory=dict)  # by address
    heading: str = ""


def disassemble(image: Image, notes: Mapping[int, Notes] | None = None) -> str:
    lines = [_comment(f"An image for {image.chip.name}. A word's label is its address in hexadecimal.")]
    if image.chip.name != DEFAULT_CHIP:
        lines.append(f"( /chip {re.sub(r'[^-.0-9A-Za-z_]', '_', image.chip.name)} )")
    for name, node in sorted(image.nodes.items()):
        known = (notes or {}).get(name, Notes())
        lines += ["", *map(_comment, known.heading.splitlines()), f"node {name}"]
        lines += [*_setup(image, name), *_ram(node, known)]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    """One line of printable ASCII, so that nothing in the text can end the comment or upset a decoder."""
    printable = (c if " " <= c <= "~" else ascii(c)[1:-1] for c in " ".join(text.split()))
    return f"\\ {''.join(printable)}".rstrip()


def _label(address: int) -> str:
    return f"w{address:02x}"


def _number(word: int) -> str:
    return str(signed(word)) if abs(signed(word)) < 256 else f"{word:#x}"


def _setup(image: Image, name: int) -> Iterator[str]:
    node = image.nodes[name]
    for key, stream in ("input", image.input), ("output", image.output):
        if stream and stream.node == name:
            yield f"( /{key} {stream.port} )"
    if node.rest is not None:
        yield " ".join(["( /rest", *(PORT_LABELS.get(p, hex(p)) for p in node.rest), ")"])
    values = {directive: getattr(node, register) for directive, register in REGISTERS.items()}
    yield " ".join(
        f"{directive} {(directive == '/p' and _name(value, node)) or PORT_LABELS.get(value, hex(value))}"
        for directive, value in values.items()
        if value is not None
    )
    if node.stack:
        yield " ".join([*[EXACT_ZERO] * (0 in node.stack), "boot", *map(_number, node.stack)])


def spell_words(node: Node, data: Collection[int] = ()) -> Iterator[tuple[str, str]]:
    """The text of each word of RAM, and its opcodes as a remark if that text is only a number."""
    next_code = 0
    for address, word in enumerate(node.ram):
        if address < next_code or address in data:
            yield f", {_number(word)}", ""
        else:
            next_code = address + 1 + sum(opcode.advances_p for opcode in decode(word))
            yield _instruction(word, address, next_code, node)


def is_literal(text: str, remark: str) -> bool:
    """Whether `spell_words` took a word for data."""
    return text.startswith(",") and not remark


def _ram(node: Node, notes: Notes) -> Iterator[str]:
    for address, (text, remark) in enumerate(spell_words(node, notes.data)):
        line = f": {_label(address)}  {text}"
        comment = " | ".join(filter(None, [remark, notes.comments.get(address)]))
        yield f"{line:{COMMENT_COLUMN - 1}} {_comment(comment)}" if comment else line


def _instruction(word: int, address: int, p: int, node: Node) -> tuple[str, str]:
    """The text of a word of code, and a remark if that text is only a number."""
    opcodes = decode(word)
    *before, last = opcodes
    slots: list[str | None] = [_spell(opcodes, slot) for slot in range(len(opcodes))]
    remark = " ".join(opcode.mnemonic for opcode in opcodes)
    if last.takes_address:
        target = branch_target(len(before), p, word)
        remark += f" {target:#05x}"
        their_p = address + 1 + before.count(Opcode.FETCH_P)  # ga-tools forgets that `!p` advances P
        slots[-1] = _branch(last, target, node) if reaches(len(before), their_p, target) else None
    if None in slots or encode(opcodes, word) != word:
        return f", {word:#07x}", remark
    return " ".join(filter(None, slots)), ""


def _spell(opcodes: list[Opcode], slot: int) -> str:
    opcode = opcodes[slot]
    if opcode != Opcode.UNEXT and slot and opcodes[slot - 1].settles:
        return opcode.mnemonic
    return VERBATIM.get(opcode, opcode.mnemonic)


def _name(address: int, node: Node) -> str | None:
    return _label(address) if address < len(node.ram) else PORT_LABELS.get(address)


def _branch(opcode: Opcode, target: int, node: Node) -> str | None:
    """None for a jump or call to an address with no name: ga-tools takes a bare number as a literal."""
    name = _name(target, node)
    if opcode in CONDITIONALS:
        return f"{CONDITIONALS[opcode]} {name or hex(target)}"
    return f"{name} ;" if name and opcode == Opcode.JUMP else name
