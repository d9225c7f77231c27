"""Tests the result of a step that comes with no proof: a plug-in, or a choice among alternatives."""

from chlorophyll.ir import Program
from chlorophyll.ir.checker import InvalidProgram, check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from chlorophyll.tune.steps.step import Refusal
from chlorophyll.verify.trials import PROGRAM_STEPS, difference, make_trials, show_input

SLOWER = 100  # times as many steps as the original may take, before the result counts as stuck


def check_form(result: object) -> Program:
    if not isinstance(result, Program):
        raise Refusal(f"it returned {type(result).__name__} instead of a Program")
    try:
        check(result)
    except InvalidProgram as fault:
        raise Refusal(f"its result is not a valid program: {fault}") from None
    return result


def compare(before: Program, after: Program) -> int:
    """Returns the number of made-up inputs that gave some output, all of it the same. Raises Refusal."""
    agreed = 0
    for trial in make_trials(before):
        try:
            output = interpret(after, trial.words, SLOWER * PROGRAM_STEPS)
            fault = difference(output, trial.output) if output != trial.output else ""
        except CompileError as error:
            fault = f"line {error.span.line} fails: {error.message}"
        if fault:
            hint = "if the program is never given such input, say so with `assume`"
            words = show_input(trial.words)
            raise Refusal(f"it changes the output: on the input {words}, {fault}", hint=hint)
        agreed += bool(trial.output)
    return agreed
