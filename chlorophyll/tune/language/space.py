"""The recipes that a schedule file allows.

A file is a small program. Running it asks a chooser at each set, range, `either` and `optional`, and ends
with a recipe. So the later choices may depend on the earlier ones, and a search needs to know nothing but
how to answer. A choice is named by its place and the calls that led there, which is what lets one point
borrow from another.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from chlorophyll.front.errors import suggest
from chlorophyll.ir import Program
from chlorophyll.opt.stack import deep_stack
from chlorophyll.source import CompileError, Span
from chlorophyll.tune.language import syntax
from chlorophyll.tune.language.check import TARGET, bind, check_file, parameters_of
from chlorophyll.tune.language.expressions import Names, evaluate, evaluate_as, facts_of
from chlorophyll.tune.language.parser import parse_file
from chlorophyll.tune.language.prune import prune
from chlorophyll.tune.language.syntax import Node, Value
from chlorophyll.tune.recipe import Recipe, spell_call
from chlorophyll.tune.settings import check_setting, idle_settings
from chlorophyll.tune.steps import Call, check_call, known_steps, survey
from simulator.chip import Chip

PRELUDE = Path(__file__).parents[1] / "data" / "prelude.tune"
MOST_STATEMENTS = 20_000  # in one run of a file
MOST_STEPS = 500


@dataclass(frozen=True)
class Choice:
    name: str  # the same in every run of the file
    options: Sequence[Value | None]  # None for one that is not a plain value
    setting: str  # that it gives a value to, if any
    span: Span

    @property
    def is_ordered(self) -> bool:
        """Whether options that stand near one another are alike."""
        return isinstance(self.options, range) or all(type(it) is int for it in self.options)


Chooser = Callable[[Choice], int]  # gives the index of an option


@dataclass(frozen=True, eq=False)
class Point:
    answers: dict[str, int]  # by the name of the choice
    choices: tuple[Choice, ...]
    recipe: Recipe | CompileError  # or why there is none


class Unmet(CompileError):
    """A `require` rules the point out."""


class Space:
    def __init__(self, text: str, file: str, program: Program, chip: Chip, goal: str) -> None:
        """Raises CompileError if the text is faulty."""
        self.program, self.chip, self.facts, self.steps = program, chip, facts_of(chip, goal), known_steps()
        tree = _with_prelude(parse_file(text, file))
        check_file(tree, self.steps)
        idle = idle_settings(program) | (set() if chip.tiles else {"offload"})
        self.tree, notes = prune(tree, self.facts, idle)
        self.notes = [note for note in notes if note.span.file == file]
        self.sequences = {sequence.name: sequence for sequence in self.tree.sequences}
        self._turns: dict[tuple[str, ...], dict[str, int]] = {}

    @deep_stack()
    def point(self, choose: Chooser) -> Point:
        run = _Run(self, choose)
        try:
            run.statements(self.tree.body, run.outermost)
            recipe: Recipe | CompileError = Recipe.of(run.calls, run.settings)
        except CompileError as error:
            recipe = error
        return Point(run.answers, tuple(run.choices), recipe)

    def points(self) -> Iterator[Point]:
        """Every point, in order. The last choice changes fastest."""
        answers: dict[str, int] = {}
        while True:
            yield (point := self.point(lambda choice: answers.get(choice.name, 0)))
            choices = list(point.choices)
            while choices and point.answers[choices[-1].name] + 1 == len(choices[-1].options):
                choices.pop()
            if not choices:
                return
            answers.clear()
            answers.update({it.name: point.answers[it.name] + (it is choices[-1]) for it in choices})

    def turns_after(self, calls: Sequence[Call]) -> dict[str, int]:
        """By loop; 0 where only the input can tell."""
        if (key := tuple(map(spell_call, calls))) not in self._turns:
            loops = survey(self.program, self.chip, tuple(calls)).loops
            self._turns[key] = {name: loop.turns or 0 for name, loop in loops.items()}
        return self._turns[key]


def _with_prelude(tree: syntax.File) -> syntax.File:
    """The file's own sequences hide those of the prelude."""
    own = {sequence.name for sequence in tree.sequences}
    given = parse_file(PRELUDE.read_text(), "<prelude>").sequences
    return syntax.File(tree.span, tree.body, (*tree.sequences, *(it for it in given if it.name not in own)))


class _Run:
    def __init__(self, space: Space, choose: Chooser) -> None:
        self.space, self.choose = space, choose
        self.outermost = ChainMap({}, space.facts)
        self.answers: dict[str, int] = {}
        self.choices: list[Choice] = []
        self.calls: list[Call] = []
        self.settings: dict[str, Value] = {}
        self.callers: list[syntax.Use] = []
        self.setting = ""  # whose value is being worked out
        self.executed = 0

    def statements(self, block: syntax.Block, names: ChainMap[str, Value]) -> None:
        for node in block.statements:
            self.executed += 1
            if self.executed > MOST_STATEMENTS or len(self.calls) > MOST_STEPS:
                limits = f"{MOST_STATEMENTS:,} statements or {MOST_STEPS} steps"
                raise CompileError(f"the schedule passes the limit of {limits} here", node.span)
            self.statement(node, names)

    def statement(self, node: Node, names: ChainMap[str, Value]) -> None:
        match node:
            case syntax.Block():
                self.statements(node, names.new_child())
            case syntax.Let():
                names[node.name] = evaluate(node.value, names, self.ask)
            case syntax.Set():
                self.setting = node.name
                self.settings[node.name] = value = evaluate(node.value, names, self.ask)
                self.setting = ""
                check_setting(node.name, value, node.value.span)
            case syntax.Require() if not evaluate_as(bool, node.condition, names, self.ask):
                raise Unmet("this requirement is not met", node.span)
            case syntax.Either():
                self.statement(node.blocks[self.pick(node, [None] * len(node.blocks))], names)
            case syntax.If():
                holds = evaluate_as(bool, node.condition, names, self.ask)
                self.statement(node.then if holds else node.otherwise, names)
            case syntax.Use() if node.name in self.space.sequences:
                self.enter(node, self.space.sequences[node.name], names)
            case syntax.Use():
                self.step(node, names)

    def enter(self, use: syntax.Use, sequence: syntax.Sequence, names: Names) -> None:
        depth = sum(caller.name == use.name for caller in self.callers)
        if depth and not sequence.depth:
            hint = f"bound it, as in `sequence {use.name}({', '.join(sequence.parameters)}) depth 3`"
            raise CompileError(f"`{use.name}` calls itself, but has no depth", use.span, hint)
        if depth < max(sequence.depth, 1):
            arguments = self.arguments(use, sequence.parameters, names)
            self.callers.append(use)
            self.statements(sequence.body, self.outermost.new_child(arguments))
            self.callers.pop()

    def step(self, use: syntax.Use, names: Names) -> None:
        arguments = self.arguments(use, parameters_of(self.space.steps[use.name]), names)
        if not isinstance(target := arguments.pop(TARGET), str):
            raise CompileError(f"`{use.name}` takes a name first", use.span)
        self.calls.append(Call(use.name, target, arguments, use.span))
        check_call(self.calls[-1])

    def arguments(self, use: syntax.Use, parameters: Sequence[str], names: Names) -> dict[str, Value]:
        return {name: evaluate(node, names, self.ask) for name, node in bind(use, parameters).items()}

    def ask(self, node: syntax.OneOf | syntax.Range | syntax.Turns, names: Names) -> Value:
        if isinstance(node, syntax.Turns):
            loop, turns = evaluate_as(str, node.loop, names, self.ask), self.space.turns_after(self.calls)
            if loop not in turns:
                raise CompileError(f"there is no loop `{loop}`", node.loop.span, suggest(loop, turns))
            return turns[loop]
        if isinstance(node, syntax.OneOf):
            shown = [None if it.has_choice else evaluate(it, names, self.ask) for it in node.items]
            return evaluate(node.items[self.pick(node, shown)], names, self.ask)
        first, last, step = (evaluate_as(int, it, names, self.ask) for it in node.children())
        if step < 1:
            raise CompileError("the step of a range is 1 or more", node.step.span)
        if not (numbers := range(first, last + 1, step)):
            raise Unmet(f"the range from {first} to {last} is empty", node.span)
        return numbers[self.pick(node, numbers)]

    def pick(self, node: Node, options: Sequence[Value | None]) -> int:
        if len(options) == 1:
            return 0
        name = "/".join(f"{it.span.line}:{it.span.column}" for it in (*self.callers, node))
        self.choices.append(Choice(name, options, self.setting, node.span))
        self.answers[name] = self.choose(self.choices[-1])
        return self.answers[name]
