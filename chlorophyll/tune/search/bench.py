"""What is done to one recipe, in rising order of cost.

A *sketch* takes it to word level and describes the result. A *trial* also maps it and simulates it, but
leaves out the superoptimizer and the validator. A *build* is what `chlorc` would make. Each depends on
nothing but the task and the recipe, so it can be done in any process and remembered for ever.
"""

import gc
import math
import pickle
import threading
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

from chlorophyll import driver
from chlorophyll.board.bridge import add_bridge
from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.mapping.choose import map_program
from chlorophyll.matrix.offer import Offer
from chlorophyll.opt.forms import Memo
from chlorophyll.opt.stack import deep_stack
from chlorophyll.report.image import to_image
from chlorophyll.source import CompileError
from chlorophyll.tune.database import digest, program_digest
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.search.features import describe
from chlorophyll.tune.search.turns import Turns, count_turns, with_turns
from simulator.command import COLLECT_AFTER
from simulator.errors import Fault
from simulator.image import Image
from simulator.run import simulate

KEPT_FORMS = 1500  # a bench starts afresh when its passes have made so many; this bounds its memory
WRONG_OUTPUT = "its output differs from the interpreter's, which is a fault of the compiler"
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker may have several threads, and Z3 cannot be shared

Work = Literal["sketch", "trial", "build"]


@dataclass(frozen=True)
class Task:
    """What is tuned, and on what."""

    program: Program
    options: driver.Options
    inputs: list[list[int]]
    outputs: list[list[int]]  # by the interpreter


@dataclass(frozen=True)
class Sketch:
    digest: str = ""  # of the word-level forms
    features: dict[str, float] = field(default_factory=dict)
    refusal: str = ""  # a whole message


@dataclass(frozen=True)
class Outcome:
    """Time and energy are summed over the inputs."""

    ns: float = math.inf
    pj: float = math.inf
    cores: int = 0
    words: int = 0
    streamed: bool = False
    in_doubt: bool = False  # of a build: the validator could only test it
    failure: str = ""

    def cost(self, goal: str) -> float:
        size = self.cores + self.words / (64 * self.cores + 1)  # words only break ties
        return math.inf if self.failure else {"time": self.ns, "energy": self.pj, "cores": size}[goal]

    def __str__(self) -> str:
        return (
            self.failure
            or f"{self.ns:,.0f} ns, {self.pj:,.0f} pJ, {self.cores} core{'s' * (self.cores != 1)}"
        )


@dataclass(frozen=True)
class Stepped:
    """The program after a recipe's steps."""

    program: Program
    inputs: list[list[int]]
    offer: Offer
    memo: Memo = field(default_factory=dict)  # what the passes have made of it

    @cached_property
    def turns(self) -> Turns:
        """None are known with a tile, whose loops are not those of the source."""
        return {} if self.offer.listing else count_turns(self.program, self.inputs)


def perform(packed_task: bytes, work: Work, recipe: Recipe) -> Sketch | Outcome:
    """The task comes pickled, so that a worker can tell that it has seen it before."""
    gc.set_threshold(COLLECT_AFTER)  # as a command does; this may be a worker
    with _ONE_AT_A_TIME, deep_stack():
        bench = _bench(packed_task)
        if work == "sketch":
            return bench.sketch(recipe)
        try:
            return bench.trial(recipe) if work == "trial" else bench.build(recipe)
        except CompileError as error:
            return Outcome(failure=error.message)
        except Fault as fault:
            return Outcome(failure=str(fault))


@lru_cache(maxsize=1)
def _bench(packed_task: bytes) -> "Bench":
    return Bench(pickle.loads(packed_task))


class Bench:
    """Keeps what recipes have in common, which changes only its speed."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.polisher = Polisher() if task.options.effort else None
        self.stepped: dict[str, Stepped] = {}  # by the steps
        self.features: dict[str, dict[str, float]] = {}  # by the forms and the turns

    def sketch(self, recipe: Recipe) -> Sketch:
        try:
            forms = self.forms(recipe)
        except CompileError as error:
            return Sketch(refusal=str(error))
        name = digest(list(map(program_digest, forms)))
        forms = [with_turns(form, self.after_steps(recipe).turns) for form in forms]
        if (key := digest(name, [op.stride for form in forms for op in form.walk()])) not in self.features:
            self.features[key] = describe(forms, self.task.options.chip, self.task.options.goal)
        return Sketch(name, self.features[key])

    def trial(self, recipe: Recipe) -> Outcome:
        chip, goal = self.task.options.chip, self.task.options.goal
        mapping = map_program(self.forms(recipe), chip, goal, self.polisher, recipe.mapper)
        return self.measure(to_image(add_bridge(mapping, chip), chip), mapping.style)

    def build(self, recipe: Recipe) -> Outcome:
        built = driver.build(self.task.program, replace(self.task.options, recipe=recipe))
        return replace(self.measure(built.image, built.mapping.style), in_doubt=bool(built.verdict.doubts))

    def forms(self, recipe: Recipe) -> list[Program]:
        if sum(len(done) for it in self.stepped.values() for done in it.memo.values()) > KEPT_FORMS:
            self.stepped = {}
        stepped = self.after_steps(recipe)
        return driver.forms_of(stepped.offer, replace(self.task.options, recipe=recipe), memo=stepped.memo)

    def after_steps(self, recipe: Recipe) -> Stepped:
        if (key := str(Recipe(steps=recipe.steps))) not in self.stepped:
            program = self.apply_steps(recipe)
            offer = driver.offers_for(program, self.task.options)[0]
            self.stepped[key] = Stepped(program, self.task.inputs, offer)
        return self.stepped[key]

    def apply_steps(self, recipe: Recipe) -> Program:
        """Nothing proves that an `either` or a user's own step keeps the output, so that is tested."""
        task = self.task
        program = recipe.apply(task.program)
        if recipe.steps and [interpret(program, words) for words in task.inputs] != task.outputs:
            raise CompileError(f"these steps change the output: {Recipe(steps=recipe.steps)}")
        return program

    def measure(self, image: Image, style: str) -> Outcome:
        results = [simulate(image, words) for words in self.task.inputs]
        if [result.output for result in results] != self.task.outputs:
            return Outcome(failure=WRONG_OUTPUT)
        ns, pj = sum(result.ns for result in results), sum(result.pj for result in results)
        words = sum(len(node.ram) for node in image.nodes.values())
        return Outcome(ns, pj, len(image.nodes), words, style == "streamed")
