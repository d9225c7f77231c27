"""Applies the steps of a schedule to a program.

Steps on `either`s run first and then those on functions, since folding and inlining would lose their targets.
Steps on loops follow in the order given. Those on arrays come last, to suit the loops as they end up.
"""

from collections.abc import Sequence
from functools import partial
from typing import get_args

from chlorophyll.front.errors import suggest
from chlorophyll.ir import Program
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.stack import deep_stack
from chlorophyll.source import CompileError
from chlorophyll.tune.steps.names import targets, with_names
from chlorophyll.tune.steps.prepare import prepared, settled, with_arrays_kept
from chlorophyll.tune.steps.registry import BUILT_IN, check_call
from chlorophyll.tune.steps.step import Argument, Call, Refusal, Step, TargetKind, check_size
from chlorophyll.tune.steps.trial import check_form, compare

KINDS: tuple[TargetKind, ...] = get_args(TargetKind)
MOST_WORK = 500_000  # ops copied for one call; the program is copied for each thing of the target's name
MOST_LISTED = 12  # names, in a hint


def apply_steps(program: Program, calls: Sequence[Call]) -> Program:
    """Takes the program as the front end gives it. Raises CompileError at the span of a call."""
    return transformed(program, calls).program if calls else program


@deep_stack()
def transformed(program: Program, calls: Sequence[Call]) -> "Subject":
    checked = [(call, *check_call(call)) for call in calls]
    laid_out = {call.target for call, step, _ in checked if step.target == "array"}
    subject = Subject(with_arrays_kept(with_names(program), laid_out))
    for call, step, arguments in sorted(checked, key=lambda each: KINDS.index(each[1].target)):
        try:
            subject.apply(step, call.target, arguments)
        except Refusal as refusal:
            message = f"cannot apply `{step.name}` to `{call.target}`: {refusal.message}"
            raise Refusal(message, call.span, refusal.hint) from None
    return subject


class Subject:
    """A program under way. A step on something that has vanished by itself has nothing to do."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.is_prepared = False
        self.vanished: set[tuple[TargetKind, str]] = set()  # as dead code, or as a loop of one turn

    def prepare(self) -> None:
        if not self.is_prepared:
            self._simplify_to(prepared(self.program))
            self.is_prepared = True

    def _simplify_to(self, simpler: Program) -> None:
        for kind in KINDS:
            self.vanished.update(
                (kind, it) for it in targets(self.program, kind).keys() - targets(simpler, kind)
            )
        self.program = simpler

    def _has_vanished(self, kind: TargetKind, name: str) -> bool:
        """So have the loops that steps would have made from it."""
        parts = name.split(".")
        stems = (".".join(parts[: n + 1]) for n in range(len(parts)))
        return any((kind, stem) in self.vanished for stem in stems) and name not in targets(
            self.program, kind
        )

    def apply(self, step: Step, name: str, arguments: dict[str, Argument]) -> None:
        if step.target in ("loop", "array"):
            self.prepare()
        if self._has_vanished(step.target, name):
            return
        before, found = self.program, targets(self.program, step.target)
        if name not in found:
            raise _unknown(step.target, name, list(found))
        after = _run(step, before, name, arguments | self._loop_lists(step, arguments))
        if not step.is_proved and not compare(before, after) and step.name not in BUILT_IN:
            raise Refusal("no made-up input gave any output, so its result cannot be tested")
        if step.target == "function":  # inlining also folds
            self._simplify_to(after)
        self.program = after
        if self.is_prepared:
            self._simplify_to(settled(after))

    def _loop_lists(self, step: Step, arguments: dict[str, Argument]) -> dict[str, Argument]:
        """Without the loops that have vanished."""
        return {
            parameter.name: tuple(it for it in names if not self._has_vanished("loop", str(it)))
            for parameter in step.parameters
            if parameter.loop and isinstance(names := arguments[parameter.name], tuple)
        }


def _unknown(kind: TargetKind, name: str, known: list[str]) -> Refusal:
    listed = ", ".join(known[:MOST_LISTED]) + ", ..." * (len(known) > MOST_LISTED)
    hint = suggest(name, known) or (f"at this step there are: {listed}" if known else "")
    return Refusal(f"there is no {'`either`' if kind == 'either' else kind} of that name", hint=hint)


def _run(step: Step, program: Program, name: str, arguments: dict[str, Argument]) -> Program:
    """From the last thing of that name to the first, so that those still to do keep their numbers."""
    count, ops, work = len(targets(program, step.target)[name]), count_ops(program), 0
    run = step.run if step.name in BUILT_IN else partial(_run_plug_in, step)
    for number in reversed(range(count)):
        if work + number * ops > MOST_WORK:
            raise Refusal(f"there are {count} copies of it", hint="apply this step before it is copied")
        for target in targets(program, step.target).get(name, [])[number : number + 1]:
            program = run(program, target, **arguments)
        if (grown := count_ops(program)) > ops:
            check_size(grown)
        ops, work = grown, work + ops
    return program


def _run_plug_in(step: Step, program: Program, target: object, /, **arguments: Argument) -> Program:
    try:
        return check_form(step.run(program, target, **arguments))
    except CompileError as error:
        raise Refusal(error.message, hint=error.hint) from error
    except Exception as error:
        raise Refusal(f"it raised {error!r}") from error
