"""The Python API: a `Program` compiles to a `Build`, which makes a `Run`. docs/api.md is its manual."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import Any, get_args

from chlorophyll import driver
from chlorophyll.front import Settings
from chlorophyll.front.errors import suggest
from chlorophyll.front.preprocessor import read_source
from chlorophyll.ir.interpreter import outputs
from chlorophyll.report.compilation import Compilation, Costs, costs_of, explain, summarise
from chlorophyll.report.folder import Folder
from chlorophyll.report.page import Data, to_frame, to_page
from chlorophyll.report.placement import array_homes, spans_on
from chlorophyll.report.run_data import describe_outcome
from chlorophyll.report.sources import Source, parse_source
from chlorophyll.source import CompileError, CompileWarning
from chlorophyll.tune.schedule import Goal
from simulator.chip import DEFAULT_CHIP, Chip, load_chip
from simulator.errors import Fault
from simulator.image import Image
from simulator.pins import MAX_NS
from simulator.result import Result, RunFault
from simulator.streams import from_words, to_words

File = str | PathLike[str]
Defines = Mapping[str, object] | None
Numbers = Iterable[Any]  # Python numbers, rows of them, or an array of any shape
Values = list[int] | list[float]

TEXT_NAME = "app.cl"
EFFORTS = (0, 1, 2)
# The compiler raises the recursion limit as it works, and Z3 is not safe in threads, so threads take turns.
_COMPILER = threading.Lock()


class RunError(Exception):
    """Bad input, or a fault during a run. `output` has what the program had written by then."""

    def __init__(self, message: str, output: Values | None = None) -> None:
        super().__init__(message)
        self.output = output or []


def compile_text(
    text: str,
    *,
    name: str = TEXT_NAME,
    chip: File | Chip = DEFAULT_CHIP,
    defines: Defines = None,
    goal: Goal = "time",
    effort: int = 1,
    schedule: File | None = None,
) -> Build:
    """`parse_text` and then `Program.compile`."""
    return _parse(text, name, chip, defines).compile(goal=goal, effort=effort, schedule=schedule)


def compile_file(
    path: File,
    *,
    chip: File | Chip = DEFAULT_CHIP,
    defines: Defines = None,
    goal: Goal = "time",
    effort: int = 1,
    schedule: File | None = None,
) -> Build:
    """`parse_file` and then `Program.compile`."""
    program = _parse(read_source(Path(path)), str(Path(path)), chip, defines)
    return program.compile(goal=goal, effort=effort, schedule=schedule)


def parse_text(
    text: str, *, name: str = TEXT_NAME, chip: File | Chip = DEFAULT_CHIP, defines: Defines = None
) -> Program:
    """`name` stands for the text in errors and in a build's files, and says where its includes are."""
    return _parse(text, name, chip, defines)


def parse_file(path: File, *, chip: File | Chip = DEFAULT_CHIP, defines: Defines = None) -> Program:
    """`chip` is a name or a TOML file, and `defines` has the macros that `-D` would give."""
    return _parse(read_source(Path(path)), str(Path(path)), chip, defines)


def _parse(text: str, name: str, chip: File | Chip, defines: Defines) -> Program:
    if not isinstance(text, str):
        raise TypeError(f"the program's text must be a str, not {type(text).__name__}")
    macros = {key: int(it) if isinstance(it, bool) else it for key, it in (defines or {}).items()}
    found: list[CompileWarning] = []
    with _compiler():
        chip = chip if isinstance(chip, Chip) else load_chip(Path(chip))
        source = parse_source(text, name, macros, Settings(chip, warn=found.append))
    for warning in found:
        warnings.warn(str(warning), stacklevel=3)
    return Program(source, chip)


class Program:
    """A program that has been read and checked, for one chip."""

    def __init__(self, source: Source, chip: Chip) -> None:
        self._source, self._chip = source, chip

    def compile(self, *, goal: Goal = "time", effort: int = 1, schedule: File | None = None) -> Build:
        """`effort` is that of `-O`, and `schedule` a file such as `chlorc tune` writes."""
        for name, value, allowed in ("goal", goal, get_args(Goal)), ("effort", effort, EFFORTS):
            if value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
        program, options = self._source.program, driver.Options(self._chip, goal, effort)
        with _compiler():
            if schedule is not None:
                from chlorophyll.tune.replay import read_recipe

                options = replace(options, recipe=read_recipe(Path(schedule), program, self._chip, goal))
            return Build(self, Compilation(self._source, goal, driver.build(program, options)))

    def evaluate(
        self, input: Numbers = (), *, input_type: str | None = None, output_type: str | None = None
    ) -> Values:
        """The output of the reference interpreter, which raises RunError at a bad index and the like."""
        words, made = _words(input, input_type, output_type), list[int]()
        try:
            made.extend(outputs(self._source.program, words))
        except CompileError as error:
            raise RunError(str(error), from_words(made, output_type)) from None
        return from_words(made, output_type)

    def __repr__(self) -> str:
        return f"<Program {self._source.main.name} for {self._chip.name}>"


class Build:
    """A compiled and validated program. `str` gives the lines that `chlorc` prints."""

    def __init__(self, program: Program, compilation: Compilation) -> None:
        self.program = program
        self.image: Image = compilation.build.image
        self.costs: Costs = costs_of(compilation.build)
        self._compilation, self._mapping = compilation, compilation.build.mapping

    def run(
        self,
        input: Numbers = (),
        *,
        input_type: str | None = None,
        output_type: str | None = None,
        until_ns: float | None = None,
        max_steps: int | None = None,
    ) -> Run:
        """Simulates. A type is "int", "unsigned" or such as "fix4_t". The limits are those of `chlorsim`."""
        if max_steps is not None and max_steps < 1:
            raise ValueError(f"max_steps must be 1 or more, not {max_steps}")
        if until_ns is not None and not 0 <= until_ns <= MAX_NS:
            raise ValueError(f"until_ns must be from 0 to {MAX_NS:g}, not {until_ns}")
        words = _words(input, input_type, output_type)
        from simulator.run import simulate  # imports Numba

        return Run(
            self, partial(simulate, self.image, words, until_ns=until_ns, max_steps=max_steps), output_type
        )

    @property
    def roles(self) -> dict[int, str]:
        """Of each core that takes part, by its node: row * 100 + column."""
        return {node: core.role for node, core in sorted(self._mapping.cores.items())}

    def cores_of_line(self, line: int, file: File | None = None) -> tuple[int, ...]:
        """The cores that have code or data from a line of the program's own file, or of an included one."""
        source = self._compilation.source
        wanted = source.main if file is None else Path(file)
        paths = {realpath(wanted), realpath(source.main.parent / wanted)}
        files = [name for name in source.files if realpath(name) in paths][:1]
        if not files:
            raise KeyError(f"the code is from {', '.join(map(source.name, source.files))}, not from {file}")
        return self._cores_by_line.get((files[0], line), ())

    def cores_of_array(self, name: str) -> tuple[int, ...]:
        """The cores that hold any part of an array. There are none if its elements became plain values."""
        if name not in self._cores_by_array:
            hint = suggest(name, self._cores_by_array)
            raise KeyError(f"the program uses no array `{name}`" + (hint and f"; {hint}"))
        return self._cores_by_array[name]

    def explain(self) -> str:
        """Which loop nests went to the matrix tile, and why."""
        return explain(self._compilation.build)

    def html(self) -> str:
        """The text of report.html."""
        return to_page(self._folder.data)

    def save(self, folder: File) -> list[Path]:
        """Writes the files that `chlorc -o FOLDER` does, and returns their paths."""
        return self._folder.save(Path(folder))

    @cached_property
    def _folder(self) -> Folder:
        return Folder(self._compilation)

    @cached_property
    def _cores_by_array(self) -> dict[str, tuple[int, ...]]:
        return array_homes(self._compilation.source.program, self._mapping)

    @cached_property
    def _cores_by_line(self) -> dict[tuple[str, int], tuple[int, ...]]:
        found: dict[tuple[str, int], tuple[int, ...]] = {}
        for node, core in sorted(self._mapping.cores.items()):
            for line in {(span.file, span.line) for span in spans_on(core)}:
                found[line] = (*found.get(line, ()), node)
        return found

    def _repr_html_(self) -> str:
        return to_frame(self.html())

    def __str__(self) -> str:
        return summarise(self._compilation.build)

    def __repr__(self) -> str:
        name = self._compilation.source.main.name
        cores = f"{self.costs.cores} core{'s' * (self.costs.cores != 1)}"
        return f"<Build of {name}: {cores}, {self.costs.words} words>"


class Run:
    """A finished simulation. A profile slows one down, so it is repeated with one only if that is needed."""

    def __init__(self, build: Build, simulate: partial[Result], output_type: str | None) -> None:
        try:
            self.result: Result = simulate()  # with each core's time, energy and final state
        except Fault as fault:
            made = fault.result.output if isinstance(fault, RunFault) else []
            raise RunError(f"error: {fault}", from_words(made, output_type)) from None
        self.build, self._simulate = build, simulate
        self.output: Values = from_words(self.result.output, output_type)
        self.ns: float = self.result.ns  # when the last output word left the chip
        self.pj: float = self.result.pj  # by the chip's model

    @property
    def bottleneck(self) -> str:
        """In one sentence."""
        return self._data["bottleneck"]

    def html(self) -> str:
        """The text of report.html, with this run in it."""
        return to_page(self.build._folder.data, self._data)

    def save(self, folder: File) -> list[Path]:
        """As `Build.save`, with this run in the report."""
        return self.build._folder.save(Path(folder), self._data)

    @cached_property
    def _data(self) -> Data:
        return describe_outcome(
            self.build._folder.data, self.build.image, partial(self._simulate, profile=True)
        )

    def _repr_html_(self) -> str:
        return to_frame(self.html())

    def __repr__(self) -> str:
        return f"<Run: {len(self.output)} words in {self.ns:,.0f} ns>"


@contextmanager
def _compiler() -> Iterator[None]:
    """A fault in a chip or schedule file comes out as a CompileError, with the command's text."""
    try:
        with _COMPILER:
            yield
    except Fault as fault:
        raise CompileError(str(fault)) from None


def _words(input: Numbers, input_type: str | None, output_type: str | None) -> list[int]:
    try:
        from_words([], output_type)  # an unknown type is refused before the run
        return to_words(_row_by_row(input), input_type)
    except Fault as fault:
        raise RunError(f"error: {fault}") from None


def _row_by_row(input: Numbers) -> Numbers:
    if isinstance(input, str | PathLike):
        raise Fault("the input must be numbers; `simulator.streams.read_stream` reads them from a file")
    if hasattr(input, "ravel"):
        return input
    if hasattr(input, "__array__"):  # iterating over a pandas DataFrame would give its columns' labels
        return input.__array__()
    values = list(input)
    while values and all(isinstance(row, list | tuple) or getattr(row, "ndim", 0) for row in values):
        values = list(chain.from_iterable(values))
    return values
