"""Makes an image of a `.ga` file, as the chip would be once ga-tools had loaded it."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from simulator.board.protocol import DEFAULT_BAUD
from simulator.board.rom import WARM, reset_address
from simulator.chip import DEFAULT_CHIP, Chip, load_chip
from simulator.errors import Fault
from simulator.ga.boot_code import run_boot_code
from simulator.image import Image, Node, read_setting, read_stream
from simulator.isa import B_MASK, IO, MASK, P_MASK, RAM_WORDS, ROM_BIT, Opcode, decode, encode
from simulator.rom import Rom
from simulator.source_map import NodeSource, SourceLine
from simulator.syntax import PORT_LABELS

SERIAL_NODE = 708  # the one that ga-tools loads through, and listens to
UNKNOWN = -1  # in a ROM; to read it is a fault
LONGEST_LINE = 100


@dataclass(frozen=True, slots=True)
class Assembled:
    image: Image
    warnings: list[str]
    sends_serial: bool  # whether the serial node times anything by `unext_baud`


def load_ga(path: str, chip: Chip | None = None, baud: int = DEFAULT_BAUD) -> Assembled:
    """Without `chip`, it is the one that the file names, or else a GA144."""
    found = _assemble(path, baud)
    named = [" ".join(words[1:]) for _, _, words in found["settings"] if words[0] == "/chip"]
    try:
        chip = chip or load_chip(named[0].removesuffix(".toml") if named else DEFAULT_CHIP)
    except Fault as fault:
        raise Fault(f"{path}: {fault}, with --chip") from None
    nodes, source = {}, {}
    for key, given in found["nodes"].items():
        name = chip.read_node(key, path)
        nodes[name] = _node(given, reset_address(chip, name), f"{path}: node {name}")
        source[name] = NodeSource("code", tuple(line and _line(*line) for line in given["lines"]))
    image = Image(nodes, chip, source=source)
    for place, name, (setting, *operands) in found["settings"]:
        if setting != "/chip":
            image = _apply(image, chip.read_node(name, place), setting[1:], operands, place)
    return Assembled(
        image, found["warnings"], found["nodes"].get(str(SERIAL_NODE), {}).get("uses_baud", False)
    )


def warm_rom(image: Image) -> Rom:
    """ROMs that have only `warm`, which the chip's documents give: a jump to all of the node's ports."""
    words = {name: [UNKNOWN] * RAM_WORDS for name in image.nodes if name != image.chip.serial}
    for name, rom in words.items():
        rom[WARM - ROM_BIT] = encode([Opcode.JUMP], reset_address(image.chip, name))
    return words


def _assemble(path: str, baud: int) -> dict[str, Any]:
    if find_spec("ga_tools") is None:
        raise Fault(f"{path}: a .ga file needs ga-tools: pip install ga-tools==0.2")
    # With -P, no file in the user's folder can stand in for a module.
    command = [sys.executable, "-P", "-m", "simulator.ga.child", path, str(baud)]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if child.returncode:
        raise Fault(f"{path}: ga-tools failed: {child.stderr.decode(errors='replace').strip()[-200:]}")
    found = json.loads(child.stdout)
    if "error" in found:
        raise Fault(found["error"])
    return found


def _node(given: dict[str, Any], idle: int, place: str) -> Node:
    ram = given["ram"]
    if len(ram) < RAM_WORDS and _can_run_off(ram, given["data"]):
        ram = [*ram, encode([Opcode.CALL], WARM)]  # as ga-tools fills the gaps before an `org`
    node = Node(ram, idle if given["p"] is None else given["p"] & P_MASK)
    if given["boot"]:
        node = run_boot_code(node, given["boot"], place)
    if given["io"] is not None:
        node = replace(node, io=given["io"] & MASK, b=IO)  # the loader writes it through B
    if given["a"] is not None:
        node = replace(node, a=given["a"] & MASK)
    return node if given["b"] is None else replace(node, b=given["b"] & B_MASK)


def _can_run_off(ram: list[int], data: list[int]) -> bool:
    """Whether the last word of code may go on to the cell after the last."""
    code = [address for address in range(len(ram)) if address not in data]
    if not code:
        return False
    opcodes = decode(ram[code[-1]])
    after = code[-1] + 1 + sum(opcode.advances_p for opcode in opcodes)
    return after == len(ram) and opcodes[-1] not in (Opcode.JUMP, Opcode.RETURN)


def _line(file: str, number: int, text: str) -> SourceLine:
    return SourceLine(Path(file).name, number, text.strip()[:LONGEST_LINE])


def _apply(image: Image, name: int, key: str, operands: list[str], place: str) -> Image:
    """One of the settings that the disassembler writes as comments."""
    if key != "rest":
        end = read_stream({"node": name, "port": " ".join(operands)}, f"{place}: {key}", image.chip)
        return replace(image, input=end) if key == "input" else replace(image, output=end)
    ports = {label: address for address, label in PORT_LABELS.items()}
    try:
        rest = read_setting(key, [ports.get(token) or int(token, 0) for token in operands], f"{place}: rest")
    except ValueError:
        raise Fault(f"{place}: `/rest` takes addresses and names of ports, such as `r---`") from None
    return replace(image, nodes={**image.nodes, name: replace(image.nodes[name], rest=rest)})
