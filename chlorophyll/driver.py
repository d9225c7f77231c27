"""The compiler's stages, in order."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Program
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.result import Mapping
from chlorophyll.opt.forms import Watcher, unwatched, variants
from chlorophyll.opt.precompute import precompute
from chlorophyll.opt.stack import deep_stack
from chlorophyll.report.image import to_image
from chlorophyll.source import CompileError
from chlorophyll.superopt.options import Resources
from chlorophyll.superopt.progress import Progress
from chlorophyll.superopt.workers import open_workers
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.schedule import Goal
from chlorophyll.verify import Verdict, label, validate
from simulator.chip import Chip, load_chip
from simulator.image import Image


@dataclass(frozen=True)
class Options:
    chip: Chip = field(default_factory=load_chip)
    goal: Goal = "time"
    effort: int = 1  # of the superoptimizer; 0 turns it off
    resources: Resources = Resources()  # for effort 2
    recipe: Recipe = Recipe()


@dataclass(frozen=True)
class Build:
    mapping: Mapping
    image: Image
    rewrites_proved: int
    verdict: Verdict


@deep_stack()
def build(program: Program, options: Options, watch: Watcher = unwatched) -> Build:
    """Raises CompileError if the program is faulty, or too large for the chip."""
    watch("front", "as written", program)
    forms = forms_to_map(program, options, watch)
    built = _build_forms(program, forms, options)
    if built.verdict.doubts:
        built = _plainer(program, forms, options) or built
    for node, core in sorted(built.mapping.cores.items()):
        if core.body:
            watch("cores", f"node {node:03}: {core.role}", Program(core.body))
    return built


def _build_forms(program: Program, forms: list[Program], options: Options) -> Build:
    polisher = Polisher() if options.effort else None
    mapping = _map_and_polish(forms, options, polisher)
    image = to_image(mapping, options.chip)
    return Build(mapping, image, polisher.proved if polisher else 0, validate(program, mapping, image))


def _plainer(program: Program, forms: list[Program], options: Options) -> Build | None:
    """An image without a proof may be wrong on some rare input, so a slower one with a proof is preferred."""
    goals: list[Goal] = [options.goal, "cores"]
    for plain in (replace(options, goal=goal, effort=0) for goal in dict.fromkeys(goals)):
        if plain == options:  # the build that is in doubt
            continue
        with suppress(CompileError):
            built = _build_forms(program, forms, plain)
            if not built.verdict.doubts:
                return built
    return None


def forms_to_map(program: Program, options: Options, watch: Watcher = unwatched) -> list[Program]:
    plans = options.recipe.schedules(options.goal, len(options.chip.nodes))
    # Only the streamed mapping can make calls, and they often keep it much smaller.
    distinct = variants(
        precompute(options.recipe.apply(program, options.chip)),
        [replace(plans[0], inline_ops=0), *plans],
        watch,
    )
    return [label(form) for form in distinct]


def _map_and_polish(forms: list[Program], options: Options, polisher: Polisher | None) -> Mapping:
    """At the highest effort, a first mapping shows which blocks there are to share the search among."""
    if polisher and options.effort == 2:
        with open_workers(options.resources) as workers:
            map_program(forms, options.chip, options.goal, polisher)
            polisher.search_longer(workers, Progress())
    return map_program(forms, options.chip, options.goal, polisher)
