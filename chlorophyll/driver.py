"""The compiler's stages, in order."""

from collections.abc import Callable
from dataclasses import dataclass, field

from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Program
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.result import Mapping
from chlorophyll.opt import STEPS
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.simplify import simplify
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.words import lower_to_words
from chlorophyll.report.image import to_image
from chlorophyll.tune.schedule import Goal, Schedule
from simulator.chip import Chip, load_chip
from simulator.image import Image

# The sizes that unrolling may grow a program to, in words for each core of the chip.
UNROLLING = {"time": (0, 4, 9, 18), "energy": (0, 5), "cores": (0,)}

Watcher = Callable[[str, str, Program], None]  # is shown a stage's name, a heading and its result


@dataclass(frozen=True)
class Options:
    chip: Chip = field(default_factory=load_chip)
    goal: Goal = "time"
    effort: int = 1  # of the superoptimizer; 0 turns it off


@dataclass(frozen=True)
class Build:
    mapping: Mapping
    image: Image
    rewrites_proved: int


def _ignore(*_: object) -> None:
    pass


@deep_stack()
def build(program: Program, options: Options, watch: Watcher = _ignore) -> Build:
    """Raises CompileError if the program is faulty, or too large for the chip."""
    watch("front", "as written", program)
    variants = [to_words(program, schedule, watch) for schedule in schedules(options)]
    distinct = list({count_ops(variant): variant for variant in variants}.values())
    polisher = Polisher(options.effort) if options.effort else None
    mapping = map_program(distinct, options.chip, options.goal, polisher)
    for node, core in sorted(mapping.cores.items()):
        if core.body:
            watch("cores", f"node {node:03}: {core.role}", Program(core.body))
    return Build(mapping, to_image(mapping, options.chip), polisher.proved if polisher else 0)


def schedules(options: Options) -> list[Schedule]:
    return [Schedule(options.goal, words * len(options.chip.nodes)) for words in UNROLLING[options.goal]]


def to_words(program: Program, schedule: Schedule, watch: Watcher = _ignore) -> Program:
    heading = f"unrolled to at most {schedule.unroll_words} words"
    for name, step in STEPS:
        program = step(program, schedule)
        watch(name, heading, program)
    program = simplify(lower_to_words(program))
    watch("words", heading, program)
    return program
