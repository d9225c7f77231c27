"""Gives every loop and `either` the name by which a schedule addresses it, as the label of its span.

A name may stand for several ops: a function is copied for each set of arrays and for each call that is
inlined, and some steps copy loops.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from chlorophyll.ir import Array, Kind, Op, Program
from chlorophyll.tune.steps.editor import Editor, is_loop
from chlorophyll.tune.steps.step import TargetKind

Position = tuple[str, int, int, int]  # the last tells apart the loops of one macro


def is_either(op: Op) -> bool:
    return op.span.alternatives > 0


def source_name(function: str) -> str:
    """Without the arrays that this copy is for. The functions of a module go by their instance."""
    return function.partition(".")[0]


def with_names(program: Program) -> Program:
    """Takes the program as the front end gives it."""
    names = _names(program, is_loop, "loop") | _names(program, is_either, "either")
    editor = Editor()
    editor.spans = {op: replace(op.span, label=name) for op, name in names.items()}
    return editor.rewrite(program)


def _names(program: Program, is_wanted: Callable[[Op], bool], noun: str) -> dict[Op, str]:
    found: defaultdict[str, defaultdict[Position, list[Op]]] = defaultdict(lambda: defaultdict(list))
    owners: defaultdict[str, set[str]] = defaultdict(set)  # of each label
    for function, body in {"main": program.main, **program.functions}.items():
        earlier: Counter[str] = Counter()
        for op in filter(is_wanted, body.walk()):
            span = op.span
            found[source_name(function)][span.file, span.line, span.column, earlier[str(span)]].append(op)
            earlier[str(span)] += 1
            owners[span.label].add(source_name(function))
    names = {}
    for owner, places in found.items():
        for number, position in enumerate(sorted(places), 1):
            for op in places[position]:
                is_unique = op.span.label and len(owners[op.span.label]) == 1
                names[op] = op.span.label if is_unique else f"{owner}.{op.span.label or f'{noun}{number}'}"
    return names


def targets(program: Program, kind: TargetKind) -> dict[str, list[Op | Array | str]]:
    """Everything of this kind that can be addressed, by name, in the order of the program."""
    found: dict[str, list[Op | Array | str]] = {}
    if kind == "function":
        for function in program.functions:
            found.setdefault(source_name(function), []).append(function)
    elif kind == "array":
        for array in program.arrays():
            if array.size > 1:
                found.setdefault(array.name, []).append(array)
    else:
        for op in filter(is_loop if kind == "loop" else is_either, program.walk()):
            found.setdefault(op.span.label, []).append(op)
    return found


def describe(op: Op) -> str:
    """An op and its line, as a message gives them."""
    nouns = {Kind.IN: "`in()`", Kind.OUT: "`out()`", Kind.EXIT: "exit", Kind.IF: "`if`"}
    nouns |= {Kind.BOUND: "subscript", Kind.DIV: "division", Kind.REM: "division", Kind.ASSUME: "`assume`"}
    nouns |= {Kind.CALL: f"call of `{source_name(op.callee)}`", Kind.SHL: "shift", Kind.SHR: "shift"}
    if op.array:
        name = f"`{op.array.name}`"
        nouns |= {Kind.LOAD: f"load of {name}", Kind.STORE: f"store to {name}"}
        nouns |= {Kind.RESET: f"declaration of {name}"}
    noun = f"loop `{op.span.label}`" if is_loop(op) else nouns.get(op.kind, "operation")
    return f"the {noun} on line {op.span.line}"
