"""The passes over typed IR, in order."""

from collections.abc import Callable

from chlorophyll.ir import Program
from chlorophyll.opt.count import count_loops
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.faults import report_faults
from chlorophyll.opt.hoist import hoist
from chlorophyll.opt.induction import reduce_strength
from chlorophyll.opt.inline import inline
from chlorophyll.opt.promote import promote
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.resets import remove_resets
from chlorophyll.opt.simplify import tidy
from chlorophyll.opt.split import split_arrays
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.unroll import unroll
from chlorophyll.tune.schedule import Schedule

ROUNDS = 4  # of passes that open the way for one another

Step = Callable[[Program, Schedule], Program]


def _to_values(program: Program) -> Program:
    """A promoted variable may be the constant index that lets an array follow it."""
    program = tidy(promote(program))
    for _ in range(ROUNDS):
        if (promoted := promote(program)) is program:
            break
        program = tidy(promoted)
    return program


def _count(program: Program) -> Program:
    counted = count_loops(program)
    return program if counted is program else _to_values(counted)


def _unroll(program: Program, schedule: Schedule) -> Program:
    """Unrolling a loop may make the counts of the loops inside it constant."""
    for _ in range(ROUNDS):
        report_faults(program)
        if (unrolled := unroll(program, schedule.unroll_words)) is program:
            break
        program = _count(_to_values(unrolled))
    return program


def _split(program: Program) -> Program:
    split = split_arrays(program)
    return program if split is program else _to_values(tidy(split))


def _settle_faults(program: Program) -> Program:
    """Reports an op that must fail if every run reaches it, and drops it otherwise."""
    report_faults(program)
    return remove_dead_code(program)


_STEPS: dict[str, Step] = {
    "promote": lambda program, _: _to_values(program),
    "inline": lambda program, schedule: _to_values(inline(program, schedule.inline_ops)),
    "count": lambda program, _: _count(program),
    "unroll": _unroll,
    "narrow": lambda program, _: _count(_to_values(tidy(program, analyse(program)))),
    "split": lambda program, _: _split(program),
    "faults": lambda program, _: _settle_faults(program),
    "resets": lambda program, _: remove_resets(program),
    "induction": lambda program, _: remove_dead_code(tidy(reduce_strength(hoist(program)))),
}
STEPS: list[tuple[str, Step]] = [(name, deep_stack()(step)) for name, step in _STEPS.items()]


def optimise(program: Program, schedule: Schedule) -> Program:
    """Raises CompileError if the program is certain to fail at run time."""
    for _, step in STEPS:
        program = step(program, schedule)
    return program
