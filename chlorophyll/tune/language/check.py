"""Finds the faults of a schedule file that need no run to show, so that no choice can hide one."""

from collections.abc import Mapping, Sequence

from chlorophyll.front.errors import suggest
from chlorophyll.source import CompileError
from chlorophyll.tune.language import syntax
from chlorophyll.tune.settings import SETTINGS
from chlorophyll.tune.steps import Step

TARGET = "target"  # the first parameter of every step


def check_file(tree: syntax.File, steps: Mapping[str, Step]) -> None:
    sequences: dict[str, syntax.Sequence] = {}
    for sequence in tree.sequences:
        if sequence.name in sequences or sequence.name in steps:
            raise CompileError(f"there is already a step or a sequence `{sequence.name}`", sequence.span)
        if len(set(sequence.parameters)) < len(sequence.parameters):
            raise CompileError(f"two parameters of `{sequence.name}` have the same name", sequence.span)
        sequences[sequence.name] = sequence
    for node in tree.walk():
        match node:
            case syntax.Set() if node.name not in SETTINGS:
                raise CompileError(
                    f"there is no setting `{node.name}`", node.span, _hint(node.name, SETTINGS)
                )
            case syntax.Let() | syntax.Sequence():
                for name in node.parameters if isinstance(node, syntax.Sequence) else [node.name]:
                    if "." in name or name in ("chip", "goal"):
                        raise CompileError(f"`{name}` cannot be the name of a variable", node.span)
            case syntax.Use() if node.name in sequences:
                parameters = sequences[node.name].parameters
                _require(node, bind(node, parameters), parameters)
            case syntax.Use() if node.name in steps:
                step = steps[node.name]
                needed = [TARGET, *(it.name for it in step.parameters if it.default is None)]
                _require(node, bind(node, parameters_of(step)), needed)
            case syntax.Use():
                hint = _hint(node.name, {**steps, **sequences})
                raise CompileError(f"there is no step or sequence `{node.name}`", node.span, hint)


def parameters_of(step: Step) -> list[str]:
    return [TARGET, *(parameter.name for parameter in step.parameters)]


def bind(use: syntax.Use, parameters: Sequence[str]) -> dict[str, syntax.Node]:
    """The arguments by the names of their parameters."""
    bound: dict[str, syntax.Node] = {}
    takes = f"`{use.name}` takes {', '.join(parameters) or 'nothing'}"
    for position, argument in enumerate(use.arguments):
        name = argument.name or "".join(parameters[position : position + 1])
        if name not in parameters:
            message = f"`{use.name}` has no parameter `{name}`" if name else "this is one argument too many"
            raise CompileError(message, argument.span, takes)
        if name in bound:
            raise CompileError(f"`{name}` is given twice", argument.span, takes)
        bound[name] = argument.value
    return bound


def _require(use: syntax.Use, bound: Mapping[str, object], needed: Sequence[str]) -> None:
    if missing := [name for name in needed if name not in bound]:
        raise CompileError(f"`{use.name}` needs its `{missing[0]}`", use.span)


def _hint(name: str, known: Mapping[str, object]) -> str:
    return suggest(name, known) or f"there are {', '.join(known)}"
