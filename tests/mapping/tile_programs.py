"""Builds programs that drive a tile, and holds the chip to the interpreter."""

from chlorophyll.ir import Builder, Kind, Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping.choose import map_program
from chlorophyll.opt.forms import to_words
from chlorophyll.report.image import to_image
from chlorophyll.tune.schedule import MapperSettings, Schedule
from chlorophyll.verify import label
from chlorophyll.verify.proofs import prove
from simulator.chip import load_chip
from simulator.run import simulate
from simulator.tile.commands import COMMAND_PORT, Action, Command, Loop
from simulator.tile.description import channel

MX = load_chip("ga144-mx")
QUICK = MapperSettings(annealing=20)
INTO, OUT_OF = 1, 2


class Driver(Builder):
    def command(self, action, bases, *loops, **fields):
        for word in Command(action, bases, tuple(Loop(*loop) for loop in loops), **fields).words:
            self.emit(Kind.OUT, [word], port=channel(0, COMMAND_PORT))

    def times(self, last, body):
        self.repeat(last, [], lambda: body() and None)

    def put(self, word, port=INTO):
        self.emit(Kind.OUT, [word], port=channel(0, port))

    def get(self, port=OUT_OF):
        return self.value(Kind.IN, port=channel(0, port))

    def read(self):
        return self.value(Kind.IN)

    def print(self, word):
        self.emit(Kind.OUT, [word])

    def load(self, base, last, port=INTO):
        self.command(Action.LOAD, (base,), (last, (1,)), port=port)
        self.times(last, lambda: self.put(self.read(), port))

    def store_backwards(self, top, last):
        self.command(Action.STORE, (top,), (last, (-1,)), port=OUT_OF)
        self.times(last, lambda: self.print(self.get()))


def program(write):
    code = Driver()
    return Program(code.block(lambda: write(code) and None))


def built(written, chip=MX, settings=QUICK, goal="time", polish=None, **choices):
    """The mapping and its image, which must be proved."""
    mapping = map_program([label(to_words(written, Schedule(goal, **choices)))], chip, goal, polish, settings)
    image = to_image(mapping, chip)
    assert not [claim for claim in prove(mapping, image) if claim.doubt]
    return mapping, image


def assert_runs(written, image, words, cuts=()):
    for seed, length in enumerate([len(words), *cuts]):
        meant = interpret(written, words[:length], tiles=image.chip.tiles)
        assert simulate(image, words[:length], seed=seed, max_steps=2_000_000).output == meant
