"""The compiler's stages, in order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from chlorophyll.board.bridge import add_bridge
from chlorophyll.board.framing import frame
from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Program
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.result import Mapping
from chlorophyll.matrix.offer import Nest, Offer
from chlorophyll.opt.forms import Memo, Watcher, unwatched, variants
from chlorophyll.opt.precompute import precompute
from chlorophyll.opt.stack import deep_stack
from chlorophyll.report.image import to_image
from chlorophyll.source import CompileError
from chlorophyll.superopt.options import Resources
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.schedule import Goal
from chlorophyll.verify import Verdict, label, validate
from simulator.chip import Chip, load_chip
from simulator.image import Image

Progress = Callable[[str], None]  # is told what the compiler is doing


@dataclass(frozen=True)
class Options:
    chip: Chip = field(default_factory=load_chip)
    goal: Goal = "time"
    effort: int = 1  # of the superoptimizer; 0 turns it off
    resources: Resources = Resources()  # for effort 2, and the user's own rules
    recipe: Recipe = Recipe()


@dataclass(frozen=True)
class Build:
    mapping: Mapping
    image: Image
    rewrites_proved: int
    verdict: Verdict
    nests: tuple[Nest, ...] = ()
    tile_listing: str = ""


@deep_stack()
def build(
    program: Program, options: Options, watch: Watcher = unwatched, progress: Progress = lambda _: None
) -> Build:
    """Raises CompileError if the program is faulty, or too large for the chip."""
    watch("front", "as written", program)
    if (framed := frame(program, options.chip)) is not program:
        watch("front", "with the codes of the serial line", framed)
    stages = _Stages(framed, options, watch, progress)
    built = stages.best_of(offers_for(program, options))
    if options.effort == 2 and not built.verdict.doubts:
        built = stages.refined(built)
    for node, core in sorted(built.mapping.cores.items()):
        if core.body:
            watch("cores", f"node {node:03}: {core.role}", Program(core.body))
    mapping = add_bridge(built.mapping, options.chip)
    return replace(built, mapping=mapping, image=to_image(mapping, options.chip))


def offers_for(program: Program, options: Options) -> list[Offer]:
    """The program after its schedule's steps: with the chip's tiles and without, the likelier first."""
    program = precompute(frame(options.recipe.apply(program), options.chip))
    if not options.chip.tiles:
        return [Offer(program)]
    from chlorophyll.matrix.offload import offload  # loads Z3

    return offload(program, options.chip, options.goal)


def forms_of(
    offer: Offer, options: Options, watch: Watcher = unwatched, memo: Memo | None = None
) -> list[Program]:
    plans = options.recipe.schedules(options.goal, len(options.chip.nodes))
    # Only the streamed mapping can make calls, and they often keep it much smaller.
    distinct = variants(offer.program, [replace(plans[0], inline_ops=0), *plans], watch, memo)
    return [label(form) for form in distinct]


def forms_to_map(program: Program, options: Options) -> list[Program]:
    return forms_of(offers_for(program, options)[0], options)


class _Stages:
    def __init__(self, program: Program, options: Options, watch: Watcher, progress: Progress) -> None:
        """Every image is held to `program`."""
        self.program, self.options, self.watch, self.progress = program, options, watch, progress
        self.polisher = Polisher(own_rules=options.resources.rules) if options.effort else None

    def best_of(self, offers: list[Offer]) -> Build:
        first, *others = offers
        try:
            built = self.build(first)
        except _DoesNotMap as failure:
            if not others:
                raise failure.error from None
            nests = tuple(
                it.left_on_grid("its commands and transfers do not fit the chip") for it in first.nests
            )
            return self.best_of([replace(others[0], nests=nests) if first.listing else others[0]])
        if others and others[0].is_close:
            from chlorophyll.matrix.race import race  # loads Numba

            with suppress(_DoesNotMap):
                return race(self.program, built, self.build(others[0]), self.options.goal)
        return built

    def build(self, offer: Offer) -> Build:
        self.progress("optimising")
        if offer.listing:
            self.watch("matrix", "with commands for the tile", offer.program)
        forms = forms_of(offer, self.options, self.watch)
        built = self.mapped(forms, self.options.goal, self.polisher)
        if built.verdict.doubts:
            built = self.plainer(forms) or built
        return replace(built, nests=offer.nests, tile_listing=offer.listing)

    def mapped(self, forms: list[Program], goal: Goal, polisher: Polisher | None) -> Build:
        self.progress("mapping")
        chip = self.options.chip
        try:
            mapping = map_program(forms, chip, goal, polisher, self.options.recipe.mapper)
        except CompileError as error:
            raise _DoesNotMap(error) from None
        built = self.checked(mapping, polisher)
        if polisher and built.verdict.doubts:
            from chlorophyll.refine.repair import repair  # loads Numba

            built = self.checked(repair(mapping, chip, goal), polisher)
        return built

    def checked(self, mapping: Mapping, polisher: Polisher | None) -> Build:
        self.progress("proving")
        image = to_image(mapping, self.options.chip)
        return Build(
            mapping, image, polisher.proved if polisher else 0, validate(self.program, mapping, image)
        )

    def plainer(self, forms: list[Program]) -> Build | None:
        """An image without a proof may be wrong on some rare input, so a slower one with one is better."""
        goals: list[Goal] = [self.options.goal, "cores"]
        for goal in list(dict.fromkeys(goals))[self.polisher is None :]:  # not the build that is in doubt
            with suppress(_DoesNotMap, CompileError):
                built = self.mapped(forms, goal, None)
                if not built.verdict.doubts:
                    return built
        return None

    def refined(self, built: Build) -> Build:
        from chlorophyll.refine.search import refine  # loads Numba

        assert self.polisher
        chip, goal, resources = self.options.chip, self.options.goal, self.options.resources
        mapping = refine(self.program, built.mapping, chip, goal, self.polisher, resources, self.progress)
        return replace(
            self.checked(mapping, self.polisher), nests=built.nests, tile_listing=built.tile_listing
        )


class _DoesNotMap(Exception):
    """Unlike a fault of the program or of the compiler, this is a reason to try the next offer."""

    def __init__(self, error: CompileError) -> None:
        self.error = error
