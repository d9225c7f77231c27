"""The values in a schedule file."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from chlorophyll.front.errors import suggest
from chlorophyll.source import CompileError
from chlorophyll.tune.language import syntax
from chlorophyll.tune.language.parser import LARGEST
from chlorophyll.tune.language.syntax import Node, Value
from chlorophyll.tune.recipe import spell
from simulator.chip import Chip

Names = Mapping[str, Value]
Ask = Callable[[syntax.OneOf | syntax.Range | syntax.Turns, Names], Value]  # what a file alone cannot tell

ON_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
KINDS = {int: "a number", bool: "`true` or `false`", str: "a name", tuple: "a list"}


def facts_of(chip: Chip, goal: str) -> dict[str, Value]:
    """The names that every file knows."""
    facts: dict[str, Value] = {"name": chip.name, "rows": chip.rows, "columns": chip.columns}
    facts |= {"cores": len(chip.nodes), "tiles": len(chip.tiles)}
    for name in "rows", "columns", "scratchpad", "accumulators":
        facts[f"tile.{name}"] = getattr(chip.tiles[0], name) if chip.tiles else 0
    return {"goal": goal} | {f"chip.{name}": value for name, value in facts.items()}


def evaluate(node: Node, names: Names, ask: Ask) -> Value:
    match node:
        case syntax.Literal():
            return node.value
        case syntax.Name():
            return _look_up(node, names)
        case syntax.List():
            items = tuple(evaluate(item, names, ask) for item in node.items)
            if any(isinstance(item, tuple) for item in items):
                raise CompileError("a list cannot hold a list", node.span)
            return items
        case syntax.Operation():
            return _operate(node, names, ask)
    assert isinstance(node, syntax.OneOf | syntax.Range | syntax.Turns)
    return ask(node, names)


def evaluate_as(kind: type, node: Node, names: Names, ask: Ask) -> Any:
    if type(value := evaluate(node, names, ask)) is not kind:
        hint = suggest(value, names) if isinstance(value, str) else ""
        raise CompileError(f"expected {KINDS[kind]}, but this is `{spell(value)}`", node.span, hint)
    return value


def _look_up(name: syntax.Name, names: Names) -> Value:
    if name.text in names:
        return names[name.text]
    if name.stem == "chip":
        raise CompileError(f"there is no `{name.text}`", name.span, suggest(name.text, names))
    stem = names.get(name.stem)
    return stem + name.text.removeprefix(name.stem) if isinstance(stem, str) else name.text


def _operate(node: syntax.Operation, names: Names, ask: Ask) -> Value:
    if node.operator in ("!", "&&", "||"):
        truths = (evaluate_as(bool, it, names, ask) for it in node.operands)
        return not next(truths) if node.operator == "!" else (all if node.operator == "&&" else any)(truths)
    if node.operator in ("==", "!="):
        left = evaluate(node.operands[0], names, ask)
        return bool(left == evaluate_as(type(left), node.operands[1], names, ask)) == (node.operator == "==")
    *first, second = (evaluate_as(int, it, names, ask) for it in node.operands)
    if node.operator in ("/", "%") and not second:
        raise CompileError("division by zero", node.span)
    if abs(result := ON_NUMBERS[node.operator](first[0] if first else 0, second)) > LARGEST:
        raise CompileError(f"numbers go up to {LARGEST}", node.span)
    return result
