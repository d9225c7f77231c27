"""The compiler's stages, in order."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Program
from chlorophyll.ir.printer import show
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.result import Mapping
from chlorophyll.opt.bank_lines import line_up_banks
from chlorophyll.opt.pipeline import STEPS, Step, when
from chlorophyll.opt.precompute import precompute
from chlorophyll.opt.reassociate import reassociate
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.simplify import simplify, tidy
from chlorophyll.opt.stack import deep_stack
from chlorophyll.opt.words import lower_to_words
from chlorophyll.report.image import to_image
from chlorophyll.superopt.options import Resources
from chlorophyll.superopt.progress import Progress
from chlorophyll.superopt.workers import open_workers
from chlorophyll.tune.schedule import Goal, Schedule
from chlorophyll.verify import Verdict, label, validate
from simulator.chip import Chip, load_chip
from simulator.image import Image

# The sizes that unrolling may grow a program to, in words for each core of the chip.
UNROLLING = {"time": (4, 9, 18), "energy": (5, 18)}
MOST_CORES_FILLED = 1000  # by unrolling, which must stay within the limit on operations
TO_WORDS = [
    *STEPS,
    Step("lower", lambda program: simplify(lower_to_words(program))),
    Step("words", when(reassociate, tidy), "reassociate"),
    Step("lines", when(line_up_banks, lambda program: program), "bank_lines"),
]

Watcher = Callable[[str, str, Program], None]  # is shown a stage's name, a heading and its result


@dataclass(frozen=True)
class Options:
    chip: Chip = field(default_factory=load_chip)
    goal: Goal = "time"
    effort: int = 1  # of the superoptimizer; 0 turns it off
    resources: Resources = Resources()  # for effort 2


@dataclass(frozen=True)
class Build:
    mapping: Mapping
    image: Image
    rewrites_proved: int
    verdict: Verdict


def _ignore(*_: object) -> None:
    pass


@deep_stack()
def build(program: Program, options: Options, watch: Watcher = _ignore) -> Build:
    """Raises CompileError if the program is faulty, or too large for the chip."""
    watch("front", "as written", program)
    polisher = Polisher() if options.effort else None
    mapping = _map_and_polish(forms_to_map(program, options, watch), options, polisher)
    for node, core in sorted(mapping.cores.items()):
        if core.body:
            watch("cores", f"node {node:03}: {core.role}", Program(core.body))
    image = to_image(mapping, options.chip)
    return Build(mapping, image, polisher.proved if polisher else 0, validate(program, mapping, image))


def forms_to_map(program: Program, options: Options, watch: Watcher = _ignore) -> list[Program]:
    plans = schedules(options)
    # Only the streamed mapping can make calls, and they often keep it much smaller.
    distinct = variants(precompute(program), [replace(plans[0], inline_ops=0), *plans], watch)
    return [label(form) for form in distinct]


def _map_and_polish(forms: list[Program], options: Options, polisher: Polisher | None) -> Mapping:
    """At the highest effort, a first mapping shows which blocks there are to share the search among."""
    if polisher and options.effort == 2:
        with open_workers(options.resources) as workers:
            map_program(forms, options.chip, options.goal, polisher)
            polisher.search_longer(workers, Progress())
    return map_program(forms, options.chip, options.goal, polisher)


def schedules(options: Options) -> list[Schedule]:
    """The forms of a program that are worth offering to the mapper, the smallest first."""
    smallest, cores = Schedule(options.goal), min(len(options.chip.nodes), MOST_CORES_FILLED)
    if options.goal == "cores":
        return [smallest]
    smallest = replace(smallest, reassociate=True)
    lean = replace(smallest, tabulate=True, fuse=True, reuse=True)
    room = cores if options.goal == "time" else 0  # copies side by side save no energy
    compact = replace(lean, banks=8, specialise_ops=120, replicate_words=3 * room // 2)
    large = replace(lean, replicate_words=4 * room)
    unrolled = [replace(large, unroll_words=words * cores) for words in UNROLLING[options.goal]]
    return [smallest, replace(smallest, bank_lines=options.goal == "time"), compact, *unrolled]


def variants(program: Program, schedules: Sequence[Schedule], watch: Watcher = _ignore) -> list[Program]:
    """The distinct word-level forms. Each step runs once for all the schedules that agree so far."""
    forms = [program] * len(schedules)
    for step in TO_WORDS:
        done: dict[Hashable, Program] = {}
        for i, (form, schedule) in enumerate(zip(forms, schedules, strict=True)):
            key = form, step.chosen(schedule)
            if key not in done:
                result = step(form, schedule)
                twins = (other for other in done.values() if _reads_the_same(other, result))
                done[key] = next(twins, result)
                if done[key] is result:
                    watch(step.name, str(schedule), result)
            forms[i] = done[key]
    return list(dict.fromkeys(forms))


def _reads_the_same(one: Program, other: Program) -> bool:
    return one is other or (count_ops(one) == count_ops(other) and show(one) == show(other))


def to_words(program: Program, schedule: Schedule) -> Program:
    return variants(program, [schedule])[0]
