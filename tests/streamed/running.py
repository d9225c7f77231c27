"""Compiles C for the streamed mapping alone, and runs the result."""

from chlorophyll.front import parse_program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.opt import optimise
from chlorophyll.opt.simplify import simplify
from chlorophyll.opt.words import lower_to_words
from chlorophyll.report.image import to_image
from chlorophyll.tune.schedule import Schedule
from simulator.chip import load_chip
from simulator.run import simulate

GA144 = load_chip()


def words_of(text, **schedule):
    return simplify(lower_to_words(optimise(parse_program(text, "test.cl", {}), Schedule(**schedule))))


def run(mapping, words, chip=GA144, seed=1):
    """With junk in all that is unset, and uneven speeds. A stall raises."""
    return simulate(to_image(mapping, chip), words, seed=seed).output


def check(program, words, goal="time", chip=GA144, seed=1):
    mapping = map_streamed(program, chip, goal)
    assert run(mapping, words, chip, seed) == interpret(program, words)
    return mapping
