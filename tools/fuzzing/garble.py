"""Damages good files at random. A reader must accept the result or refuse it with its own error."""

import random
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from chlorophyll.driver import Options, build
from chlorophyll.front import parse_program, read_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from simulator.assembler import assemble
from simulator.chip import SHIPPED, load_chip
from simulator.disassembler import disassemble
from simulator.errors import Fault, read_text
from simulator.image import Image, load_image
from simulator.pins import parse_pins
from simulator.rom import load_rom
from simulator.run import simulate
from simulator.words import read_words
from tools.fuzzing.cases import random_case
from tools.fuzzing.trial import Failure, watched

ROOT = Path(__file__).parents[2]
SMALL = "int a[70]; void main() { for (;;) { int i = in() & 63; out(a[i] += in() * i); } }"
WORDS, STEPS = [1, 2, 3, 4], 20_000
TOKEN = re.compile(r"\w+|\s+|.")
ODDITIES = [
    *"(){}[]<>,;:.=+-*/%&|^~!?#@'\"\\\0\r\n\t\u00e9\u00b2\u0663\u2028\ufeff\udcff",
    *("0", "-1", "64", "131072", "262144", "4294967296", "9" * 5000, "0x", "1.5", "1e999", "nan", "inf"),
    *("null", "true", "[]", "{}", '""', "[" * 3000, "/*", "//", "::", "::1", "-->", "~>", "@1", "@any"),
    *("void", "int", "fix3_t", "const", "static", "typedef", "enum", "sizeof", "main", "in", "out", "return"),
]


def garble(text: str, dice: random.Random) -> str:
    tokens = TOKEN.findall(text)
    for _ in range(dice.choice([1, 1, 1, 2, 5])):
        solid = [at for at, token in enumerate(tokens) if not token.isspace()] or [0]
        at, other = dice.choice(solid), dice.choice(solid)
        alike = [
            token for token in tokens if token[:1].isalpha() == "".join(tokens[at : at + 1])[:1].isalpha()
        ]
        new = [
            [],
            [dice.choice(ODDITIES)],
            tokens[other : other + dice.randint(1, 9)],
            dice.sample(alike, bool(alike)),
        ]
        length = dice.choices([0, 1, 2, 9, len(tokens)], [5, 20, 3, 2, 1])[0]
        tokens[at : at + length] = dice.choice(new)
    return "".join(tokens)


class Garbler:
    """Holds a good file of each kind."""

    def __init__(self) -> None:
        image = build(parse_program(SMALL), Options(effort=0)).image
        sources = [
            path for folder in ("programs", "tests") for path in sorted((ROOT / folder).rglob("*.cl*"))
        ]
        self.sources = [(path.suffix, path.read_text()) for path in sources if path.stat().st_size < 4000]
        self.others: list[tuple[str, str, Callable[[Path], object]]] = [
            (".json", image.to_json(), lambda path: _run(load_image(path))),
            (".ga", disassemble(image), lambda path: _run(assemble(read_text(path)))),
            (".toml", (SHIPPED / "ga144.toml").read_text(), _use_chip),
            (".in", "1, -2 0x3FFFF\n131071\n", read_words),
            (".rom", " ".join(map(str, range(65))), lambda path: load_rom(path, image.chip)),
            (
                ".pins",
                "0 705 17 1\n10.5 705 17 0\n",
                lambda path: parse_pins(read_text(path), image.chip, "pins"),
            ),
        ]

    def attempt(self, seed: int) -> tuple[str, bytes, Failure | None]:
        """The suffix and contents of a damaged file, and what went wrong with it."""
        dice = random.Random(f"garble {seed}")
        suffix, text, read = dice.choice(self.others)
        if dice.random() < 0.6:
            suffix, text = (
                dice.choice(self.sources) if dice.random() < 0.7 else (".cl", random_case(seed).source)
            )
            read = _use_source
        data = garble(text, dice).encode(errors="surrogateescape")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"file{suffix}")
            path.write_bytes(data)
            return suffix, data, watched(lambda: _read_or_refuse(read, path))


def _read_or_refuse(read: Callable[[Path], object], path: Path) -> None:
    with suppress(CompileError, Fault):
        read(path)


def _use_source(path: Path) -> None:
    program = read_program(path)
    check(program)
    interpret(program, WORDS, STEPS)


def _use_chip(path: Path) -> None:
    _run(build(parse_program("void main() { out(in() + 1); }"), Options(load_chip(path), effort=0)).image)


def _run(image: Image) -> None:
    disassemble(image)
    simulate(image, WORDS, max_steps=STEPS)
