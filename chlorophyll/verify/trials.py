"""Runs an image on the simulator, and holds it to the interpreter on inputs made up for the purpose."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from chlorophyll.ir import WORD, Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from simulator.image import Image
from simulator.result import Result, RunFault

INPUT_WORDS = 12, 200, 1500  # short inputs come first, to make a counterexample easy to read
PROGRAM_STEPS = 300_000  # an input is cut where the program would take more
CHIP_STEPS = 20_000_000
OPCODES_A_STEP = 1000  # more than any core needs for one op of the word-level program
SHOWN_WORDS = 24
_EDGES = (0, 1, -1, 2, 255, 256, 65535, WORD.low, WORD.high)


class Refuted(Exception):
    """The chip does not do what the program says, on an input that the message shows."""


@dataclass(frozen=True)
class Trial:
    words: list[int]
    output: list[int]


def try_image(program: Program, mapped: Program, image: Image) -> int:
    """Returns the number of runs that ended with some output, all of it right. Raises Refuted.

    `program` is as it was written, and `mapped` is its word-level form.
    """
    return sum(_run(mapped, image, trial, seed) for seed, trial in enumerate(make_trials(program)))


def make_trials(program: Program) -> Iterator[Trial]:
    """Inputs on which the program makes no run-time error. The interpreter cannot run one that uses pins."""
    if program.uses_pins:
        return
    for words in _inputs(program, random.Random(0)) if program.reads_input else [[]]:
        rest = iter(words)
        try:
            yield Trial(words, interpret(program, rest, PROGRAM_STEPS))
        except CompileError:
            if taken := len(words) - len(list(rest)):
                yield Trial(words[: taken - 1], interpret(program, words[: taken - 1], PROGRAM_STEPS))


def _inputs(program: Program, chance: random.Random) -> Iterator[list[int]]:
    """Many programs start with a count, so the first word is sometimes small where the others are not."""
    args = (x for op in program.walk() for x in op.args)
    constants = list(dict.fromkeys(WORD.wrap(x) for x in args if isinstance(x, int))) or [0]
    kinds: list[Callable[[], int]] = [
        lambda: chance.randint(0, 7),
        lambda: chance.randint(1, 9),
        lambda: chance.randint(0, 255),
        lambda: chance.randint(-100, 100),
        lambda: chance.randint(WORD.low, WORD.high),
        lambda: chance.choice(_EDGES),
        lambda: chance.choice(constants),
        lambda: WORD.wrap(chance.choice(constants) + chance.randint(-1, 1)),
        lambda: chance.getrandbits(chance.randint(1, WORD.bits - 1)),
    ]
    for length in INPUT_WORDS:
        for kind in kinds:
            first = [chance.randint(2, max(9, length // 8))] if chance.random() < 0.5 else []
            yield [*first, *(kind() for _ in range(chance.randint(length // 2, length)))]


def _run(mapped: Program, image: Image, trial: Trial, seed: int) -> bool:
    from simulator.run import simulate  # loads Numba

    try:
        output, fault = simulate(image, trial.words, seed=seed, max_steps=CHIP_STEPS).output, ""
    except RunFault as error:
        output, fault = error.result.output, error.message
        if error.result.opcodes > CHIP_STEPS and output == trial.output[: len(output)]:
            if not _spins(mapped, image, trial, error.result):
                return False
            fault = "a core never stops"
    if fault or output != trial.output:
        raise Refuted(f"on the input {show_input(trial.words)}, {fault or difference(output, trial.output)}")
    return bool(output)


def _spins(mapped: Program, image: Image, trial: Trial, result: Result) -> bool:
    """Whether some core has run far longer than all the work of the program could explain."""
    busiest = max(core.opcodes for core in result.nodes.values())
    steps = busiest // OPCODES_A_STEP - sum(1 for _ in mapped.walk())
    try:
        interpret(mapped, trial.words, steps, image.chip.tiles)
    except CompileError:
        return False
    return busiest > OPCODES_A_STEP * sum(1 for _ in mapped.walk())


def difference(output: Sequence[int], meant: Sequence[int]) -> str:
    at = next((at for at, pair in enumerate(zip(output, meant, strict=False)) if pair[0] != pair[1]), None)
    if at is None:
        return f"there are {len(output)} output words instead of {len(meant)}"
    return f"output word {at + 1} is {output[at]} instead of {meant[at]}"


def show_input(words: Sequence[int]) -> str:
    more = f" and {len(words) - SHOWN_WORDS} more words" if len(words) > SHOWN_WORDS else ""
    return f"[{' '.join(map(str, words[:SHOWN_WORDS]))}]{more}"
