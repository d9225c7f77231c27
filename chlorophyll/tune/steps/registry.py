"""The steps that a schedule can name, and their parameters."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points

from chlorophyll.front.errors import suggest
from chlorophyll.ir import Program
from chlorophyll.source import CompileError
from chlorophyll.tune.steps.choices import AUTO, choose, inline, offload
from chlorophyll.tune.steps.fission import fission
from chlorophyll.tune.steps.fusion import fuse
from chlorophyll.tune.steps.layout import LAYOUTS, layout
from chlorophyll.tune.steps.regroup import split, spread, unroll
from chlorophyll.tune.steps.reorder import interchange, tile
from chlorophyll.tune.steps.step import Argument, Call, Parameter, Step, TargetKind

ENTRY_POINTS = "chlorc.steps"
TURNS = range(1, 1 << 17)
WAYS = range(1, 65)


def _proved(run: Callable[..., Program], target: TargetKind, *parameters: Parameter) -> Step:
    return Step(run.__name__, target, run, parameters, is_proved=True)


_BUILT_IN = (
    _proved(unroll, "loop", Parameter("factor", TURNS, ("full",), default="full")),
    _proved(
        spread,
        "loop",
        Parameter("ways", WAYS),
        Parameter("style", words=("copies", "pipeline"), default="copies"),
    ),
    _proved(tile, "loop", Parameter("sizes", TURNS, many=True)),
    _proved(interchange, "loop", Parameter("order", loop=True, many=True, default=())),
    _proved(fuse, "loop"),
    _proved(
        split, "loop", Parameter("parts", WAYS, default=2), Parameter("at", range(TURNS.stop), default=0)
    ),
    _proved(fission, "loop", Parameter("after", TURNS, default=1)),
    _proved(
        offload,
        "loop",
        Parameter("side", words=("mxu", "grid", AUTO), default=AUTO),
        Parameter("dataflow", words=("output", "weight", AUTO), default=AUTO),
        Parameter("sums", range(TURNS.stop), default=0),
    ),
    _proved(inline, "function", Parameter("mode", words=("always", "never"), default="always")),
    _proved(
        layout,
        "array",
        Parameter("kind", words=LAYOUTS),
        Parameter("banks", WAYS, default=2),
        Parameter("dimension", range(17), default=0),
    ),
    Step(
        "choose",
        "either",
        choose,
        (
            Parameter("alternative", TURNS, default=1),
            Parameter("below", range(TURNS.stop), default=0),
            Parameter("otherwise", TURNS, default=1),
        ),
    ),
)
BUILT_IN = {step.name: step for step in _BUILT_IN}


def known_steps() -> dict[str, Step]:
    """A plug-in cannot take the name of a built-in step. Raises CompileError if one cannot be loaded."""
    entries = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)
    return BUILT_IN | {entry.name: _load(entry) for entry in entries if entry.name not in BUILT_IN}


def _load(entry: EntryPoint) -> Step:
    try:
        step = entry.load()
    except Exception as error:
        raise CompileError(f"cannot load the step `{entry.name}` from {entry.value}: {error!r}") from error
    if not isinstance(step, Step):
        raise CompileError(f"the entry point `{entry.name}` must be a `Step`, and {entry.value} is not")
    return replace(step, name=entry.name, is_proved=False)


def check_call(call: Call) -> tuple[Step, dict[str, Argument]]:
    """The step, and an argument for each of its parameters. Raises CompileError."""
    steps = BUILT_IN if call.step in BUILT_IN else known_steps()
    if call.step not in steps:
        hint = suggest(call.step, steps) or f"the steps are {', '.join(steps)}"
        raise CompileError(f"there is no step `{call.step}`", call.span, hint)
    step = steps[call.step]
    names = [parameter.name for parameter in step.parameters]
    for name in call.arguments:
        if name not in names:
            hint = suggest(name, names) or f"it takes {', '.join(names) or 'only its target'}"
            raise CompileError(f"`{step.name}` has no parameter `{name}`", call.span, hint)
    return step, {parameter.name: _argument(call, parameter) for parameter in step.parameters}


def _argument(call: Call, parameter: Parameter) -> Argument:
    value = call.arguments.get(parameter.name, parameter.default)
    if value is None:
        raise CompileError(f"`{call.step}` needs `{parameter.name}`: {parameter.valid}", call.span)
    if not parameter.accepts(value):
        message = f"`{parameter.name}` of `{call.step}` must be {parameter.valid}, not {value}"
        raise CompileError(message, call.span)
    return (value,) if parameter.many and not isinstance(value, tuple) else value
