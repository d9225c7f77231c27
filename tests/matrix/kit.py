"""Offloads small programs, and holds them to their source on the interpreter."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from unittest.mock import patch

from chlorophyll.driver import Options, offers_for
from chlorophyll.front import parse_program
from chlorophyll.ir import WORD, Program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.matrix.offer import Offer
from chlorophyll.opt.stack import deep_stack
from chlorophyll.tune.recipe import Recipe
from simulator.chip import Chip, load_chip
from simulator.isa import MASK
from simulator.tile.commands import COMMAND_PORT, Action, command_length, decode
from simulator.tile.model import TileModel

CHIP = load_chip("ga144-mx")
TILE = CHIP.tiles[0]
MACROS = """\
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define READ(a, n) FOR(q, n) a[q] = in();
#define READ2(a, m, n) FOR(p, m) FOR(q, n) a[p][q] = in();
#define WRITE(a, n) FOR(q, n) out(a[q]);
#define WRITE2(a, m, n) FOR(p, m) FOR(q, n) out(a[p][q]);
#define WRITE_C WRITE2(c, 16, 16)
#define DOT int s = 0; FOR(k, 16) s += a[i][k] * b[k][j];
"""
EACH = "FOR(i, 16) FOR(j, 16)"
PRODUCT = "FOR(i, 16) FOR(j, 16) { DOT c[i][j] = s; } WRITE_C"


def matrices(body, type="int", extra=""):
    """A program that reads `a` and `b` first. `c` starts as zeros."""
    arrays = f"{type} a[16][16], b[16][16], c[16][16]; {extra}"
    return f"{MACROS}{arrays}\nvoid main() {{\nREAD2(a, 16, 16)\nREAD2(b, 16, 16)\n{body}\n}}"


def signal(body, type="int", extra=""):
    """A program that reads `x` and `h` first. `y` starts as zeros."""
    arrays = f"{type} x[128], h[16], y[160]; {extra}"
    return f"{MACROS}{arrays}\nvoid main() {{\nREAD(x, 128)\nREAD(h, 16)\n{body}\n}}"


def whole(arrays, body):
    return f"{MACROS}{arrays}\nvoid main() {{\n{body}\n}}"


def chip_with(**fields):
    return replace(CHIP, tiles=(replace(TILE, **fields),))


def noise(length=1500, seed=1):
    dice = random.Random(seed)
    return [dice.randint(WORD.low, WORD.high) for _ in range(length)]


@dataclass
class Run:
    output: list
    commands: list
    sent: int  # words on data ports, to the tiles
    received: int
    late: list  # the commands that follow the first word received

    @property
    def multiplies(self):
        return [it for it in self.commands if it.action is Action.MULTIPLY]


@dataclass
class Offloaded:
    source: Program
    offer: Offer  # the one with the tile, if there is one
    chip: Chip

    @property
    def notes(self):
        return "\n".join(note for nest in self.offer.nests for note in nest.notes)

    @property
    def lifted(self):
        return [nest for nest in self.offer.nests if nest.side == "tile"]

    def run(self, words=None):
        """Asserts that the output is the source's."""
        words = noise() if words is None else words
        written, received = defaultdict(list), []

        class Tapped(TileModel):
            def write(self, port, word):
                written[self, port].append(word)
                super().write(port, word)

            def read(self, port):
                received.append(len(written[self, COMMAND_PORT]))
                return super().read(port)

        with patch("simulator.tile.model.TileModel", Tapped):
            output = interpret(self.offer.program, words, tiles=self.chip.tiles)
        assert output == interpret(self.source, words)
        orders = [word for (_, port), sent in written.items() if port == COMMAND_PORT for word in sent]
        sent = sum(map(len, written.values())) - len(orders)
        late = orders[received[0] :] if received else []
        return Run(output, list(_commands(orders)), sent, len(received), list(_commands(late)))


def _commands(words):
    at = 0
    while at < len(words):
        end = at + command_length(words[at] & MASK)
        yield decode(words[at:end])
        at = end


@cache
def parsed(text):
    return parse_program(text, "case.cl")


@deep_stack()
def offers(text, chip=CHIP, steps=()):
    return offers_for(parsed(text), Options(chip, recipe=Recipe(steps=tuple(steps))))


def offloaded(text, chip=CHIP, steps=()):
    found = offers(text, chip, steps)
    offer = next((it for it in found if it.listing), found[0])
    check(offer.program)
    return Offloaded(parsed(text), offer, chip)


def cases(**named):
    """The keywords of `parametrize`, with each case under its name."""
    return {"argvalues": named.values(), "ids": named.keys()}
