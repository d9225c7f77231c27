"""Holds a program that uses tiles to the program as written, on inputs long enough to reach its nests.

Two polynomials of low degree that differ, differ on most inputs, so random words of full width find a wrong
command at once. Words that the program refuses, such as sizes out of range, are replaced by smaller ones.
The inputs of trials.py would not do: they are short, for the simulator's sake, and end at a refused word.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice

from chlorophyll.ir import WORD, Program
from chlorophyll.ir.interpreter import outputs
from chlorophyll.source import CompileError
from chlorophyll.verify.trials import Refuted, Trial, difference
from simulator.tile.description import Tile

WIDTHS = WORD.bits, 7, 3  # of the words of each input
STEPS, WORDS = 20_000_000, 20_000  # the most for one run
OUTPUTS = 600  # after which a run takes no more input
RETRIES = 30
SMALLER = {9: 5, 5: 2, 2: 1, 1: 0}  # what a refused word gives way to; any other, to the first


def try_nests(program: Program, mapped: Program, tiles: Sequence[Tile]) -> int:
    """Returns the number of runs that had some output, all of it right. Raises Refuted."""
    if program.uses_pins:
        return 0  # the interpreter has no pins
    trials = [long_trial(program, bits) for bits in WIDTHS]
    for trial in trials:
        try:
            output = list(islice(outputs(mapped, trial.words, tiles=tiles), len(trial.output)))
        except CompileError as error:
            raise Refuted(f"on a made-up input, {error.message}") from None
        if output != trial.output:
            raise Refuted(f"on a made-up input, {difference(output, trial.output)}")
    return sum(bool(trial.output) for trial in trials)


def long_trial(program: Program, bits: int) -> Trial:
    """An input of words of about so many bits, and as much of its output as is cheap to compute."""
    chance = random.Random(bits)
    low = WORD.low if bits == WORD.bits else 1
    words = [chance.randrange(low, low + (1 << bits)) for _ in range(WORDS)]
    for _ in range(RETRIES):
        taken, output, error = _run(program, words)
        if not error or not taken or words[taken - 1] == 0:
            break
        words[taken - 1] = SMALLER.get(words[taken - 1], next(iter(SMALLER)))
    words = words[: taken - 1] if error and taken else words[:taken]
    return Trial(words, _run(program, words)[1] if error else output)


def _run(program: Program, words: list[int]) -> tuple[int, list[int], bool]:
    """How many words are read, the output, and whether the program makes an error."""
    output: list[int] = []
    rest, failed = iter(words), False

    def stream() -> Iterator[int]:
        while len(output) < OUTPUTS and (word := next(rest, None)) is not None:
            yield word

    try:
        output.extend(islice(outputs(program, stream(), STEPS), WORDS))
    except CompileError:
        failed = True
    return len(words) - len(list(rest)), output, failed
