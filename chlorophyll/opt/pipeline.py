"""The passes over typed IR, in order."""

from collections.abc import Callable
from dataclasses import dataclass

from chlorophyll.ir import Program
from chlorophyll.opt.banks import bank_arrays
from chlorophyll.opt.count import count_loops
from chlorophyll.opt.dead_code import remove_dead_code
from chlorophyll.opt.faults import report_faults
from chlorophyll.opt.fuse import fuse_loops
from chlorophyll.opt.hoist import hoist
from chlorophyll.opt.induction import reduce_strength
from chlorophyll.opt.inline import inline
from chlorophyll.opt.lanes import add_lanes
from chlorophyll.opt.promote import promote
from chlorophyll.opt.ranges import analyse
from chlorophyll.opt.reassociate import reassociate
from chlorophyll.opt.replicate import replicate
from chlorophyll.opt.resets import remove_resets
from chlorophyll.opt.reuse import reuse_elements
from chlorophyll.opt.rings import straighten_rings
from chlorophyll.opt.simplify import tidy
from chlorophyll.opt.specialise import specialise
from chlorophyll.opt.split import split_arrays
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.tabulate import tabulate
from chlorophyll.opt.tile import tile_loops
from chlorophyll.opt.unroll import unroll
from chlorophyll.tune.schedule import Schedule

ROUNDS = 4  # of passes that open the way for one another

Pass = Callable[[Program], Program]


@dataclass(frozen=True)
class Step:
    """A pass names the choices that it reads, so schedules that agree on those can share the work."""

    name: str
    run: Callable[..., Program]
    choices: str = ""  # the fields of `Schedule` that are passed after the program

    def chosen(self, schedule: Schedule) -> tuple[int, ...]:
        return tuple(getattr(schedule, name) for name in self.choices.split())

    @deep_stack()
    def __call__(self, program: Program, schedule: Schedule) -> Program:
        return self.run(program, *self.chosen(schedule))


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


def _unroll(program: Program, words: int) -> Program:
    """Unrolling a loop may make the counts of the loops inside it constant."""
    for _ in range(ROUNDS):
        report_faults(program)
        if (unrolled := unroll(program, words)) is program:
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


def _within(change: Callable[..., Program], clean_up: Pass) -> Callable[..., Program]:
    """A step whose first choice is of how much, where 0 turns it off."""

    def run(program: Program, limit: int, *choices: int) -> Program:
        changed = change(program, limit, *choices) if limit else program
        return program if changed is program else clean_up(changed)

    return run


def when(change: Pass, clean_up: Pass) -> Callable[[Program, int], Program]:
    """A step for a choice of yes or no."""
    return _within(lambda program, _: change(program), clean_up)


def _fuse(program: Program) -> Program:
    for _ in range(ROUNDS):
        if (fused := fuse_loops(program)) is program:
            break
        program = tidy(fused)
    return program


def _replicate(program: Program, words: int, widen: bool) -> Program:
    return add_lanes(replicate(program, words, widen), words)


def _narrow(program: Program) -> Program:
    return _count(_to_values(tidy(program, analyse(program))))


STEPS = [
    Step("promote", _to_values),
    Step("inline", lambda program, ops: _to_values(inline(program, ops)), "inline_ops"),
    Step("count", _count),
    Step("tabulate", when(tabulate, tidy), "tabulate"),
    Step("tile", _within(tile_loops, lambda program: _count(_to_values(program))), "tile"),
    Step("banks", _within(bank_arrays, _to_values), "banks"),
    Step("unroll", _unroll, "unroll_words"),
    Step("rings", when(straighten_rings, _to_values), "reuse"),
    Step("specialise", _within(specialise, tidy), "specialise_ops"),
    Step("narrow", _narrow),
    Step("split", _split),
    Step("faults", _settle_faults),
    Step("resets", remove_resets),
    Step("fuse", when(_fuse, remove_dead_code), "fuse"),
    Step("reuse", when(reuse_elements, _to_values), "reuse"),
    Step("induction", lambda program: remove_dead_code(tidy(reduce_strength(hoist(program))))),
    Step("replicate", _within(_replicate, tidy), "replicate_words widen"),
    Step("reassociate", when(reassociate, tidy), "reassociate"),
]


def optimise(program: Program, schedule: Schedule) -> Program:
    """Raises CompileError if the program is certain to fail at run time."""
    for step in STEPS:
        program = step(program, schedule)
    return program
