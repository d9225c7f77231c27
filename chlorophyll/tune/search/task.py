"""Sets up what is tuned, and checks that the program's own alternatives agree on it."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from chlorophyll.driver import Options
from chlorophyll.ir import Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError, CompileWarning
from chlorophyll.tune.search.bench import Task
from chlorophyll.tune.steps import alternatives, survey
from simulator.errors import Fault


def make_task(program: Program, options: Options, inputs: Mapping[str, list[int]]) -> Task:
    """Raises CompileError if the program fails on an input, and Fault if it prints nothing."""
    outputs = [interpret(program, words) for words in inputs.values()]
    for name, output in zip(inputs, outputs, strict=True):
        if not output:
            raise Fault(f"the program prints nothing on {name}, so there is no time to measure")
    return Task(program, options, list(inputs.values()), outputs)


def disagreements(task: Task, names: list[str]) -> Iterator[CompileWarning]:
    """Each alternative of an `either` that differs from the first. `names` are those of the inputs."""
    for either, programs in alternatives(task.program).items():
        for number, program in enumerate(programs[1:], 2):
            runs = zip(names, task.inputs, task.outputs, strict=True)
            faults = (
                f"on {name}, {it}" for name, words, right in runs if (it := _fault(program, words, right))
            )
            if fault := next(faults, ""):
                span = survey(task.program, task.options.chip).eithers[either].span
                yield CompileWarning(
                    f"alternative {number} of `{either}` disagrees with the first: {fault}", span
                )


def _fault(program: Program, words: list[int], right: list[int]) -> str:
    try:
        pairs = zip_longest(interpret(program, words), right, fillvalue="missing")
    except CompileError as error:
        return f"it fails at {error.span}: {error.message}"
    return next((f"output {n} is {a} and not {b}" for n, (a, b) in enumerate(pairs, 1) if a != b), "")
