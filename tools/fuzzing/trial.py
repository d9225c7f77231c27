"""Compiles one case and holds the chip to the interpreter."""

import random
import re
import shutil
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chlorophyll.driver import Build, Options, build
from chlorophyll.front import Settings, parse_program
from chlorophyll.ir import Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from simulator.chip import load_chip
from simulator.result import RunFault
from simulator.run import simulate
from tools.fuzzing.cases import Case
from tools.fuzzing.gcc import run_with_gcc
from tools.fuzzing.programs import random_input

SLOW_SECONDS = 60  # of CPU time, for one case
INTERPRETER_STEPS, SIMULATOR_STEPS = 2_000_000, 2_000_000_000
NAMES_ANNOTATIONS = re.compile(r"^case\.cl:", re.MULTILINE)  # in the message of a conflict
NODE_PINS = re.compile(r"^# \d+ --> \d+$", re.MULTILINE)
ROOMY = 3  # a program must fit a chip that has this many times the cores it takes on a GA144


@dataclass(frozen=True)
class Failure:
    kind: str  # stays the same while a case shrinks
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}\n{self.detail}\n"


class _TooSlow(BaseException):
    """Not an Exception, so that nothing in the compiler catches it."""


def try_case(case: Case) -> Failure | None:
    return watched(lambda: _compare(case))


def watched(job: Callable[[], Failure | None]) -> Failure | None:
    """Turns any error, and taking too long, into a failure."""
    try:
        with _cpu_limit(SLOW_SECONDS):
            return job()
    except _TooSlow:
        return Failure("slow", traceback.format_exc(-12))
    except RunFault as fault:
        return Failure("run fault", str(fault))
    except CompileError as error:
        return Failure(f"refused: {re.sub(r'[0-9]+', 'N', error.message)[:50]}", str(error))
    except Exception as error:
        return _crash(error)


def _crash(error: Exception) -> Failure:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    kind = f"{type(error).__name__} in {Path(frame.filename).name}, {frame.name}"
    return Failure(kind, "".join(traceback.format_exception(error, limit=-12)))


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGPROF, interrupt)
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)
    signal.setitimer(signal.ITIMER_REAL, 10 * seconds, 1)  # waiting for a fork takes no processor time
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _compare(case: Case) -> Failure | None:
    words = random_input(case.seed, 60 if case.tile is None else 1200)
    try:
        program = parse_program(case.source, "case.cl")
        expected = interpret(program, words, INTERPRETER_STEPS)
    except CompileError as error:
        return Failure("invalid", str(error))
    if case.portable and shutil.which("gcc"):
        second = run_with_gcc(case.source, words)
        if second not in (None, expected):
            return Failure("gcc differs", f"gcc: {second}\ninterpreter: {expected}")
    image = _build(case, program).image
    dice = random.Random(case.seed)
    for length in len(words), dice.randrange(4), dice.randrange(4, len(words) // 3):
        expected = interpret(program, words[:length])
        found = simulate(image, words[:length], seed=case.seed + length, max_steps=SIMULATOR_STEPS).output
        if found != expected:
            return Failure("wrong output", f"on {words[:length]}\nchip: {found}\ninterpreter: {expected}")
    return None


def _build(case: Case, program: Program) -> Build:
    """A program that may really be too large for a small chip is tried on a GA144.

    One whose annotations are said to conflict is tried without them.
    """
    chip, ga144 = case.chip, load_chip()
    try:
        return build(program, Options(chip, case.goal, case.effort))
    except CompileError as error:
        if NAMES_ANNOTATIONS.search(error.message):
            unpinned = NODE_PINS.sub("", case.source)  # ignoring places keeps the pins to nodes with I/O
            plain = parse_program(unpinned, "case.cl", settings=Settings(ignore_places=True))
            return build(plain, Options(chip, case.goal, case.effort))
        if len(chip.nodes) >= len(ga144.nodes):
            raise
        built = build(program, Options(ga144, case.goal, case.effort))
        if ROOMY * len(built.mapping.cores) <= len(chip.nodes):
            raise
        return built
