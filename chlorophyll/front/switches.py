"""Arranges the sections of a `switch` as conditions.

Sections joined by falling through form a run. A ladder picks the run, and within a run each section but
the last is guarded by whether the selector entered at or before it.
"""

from dataclasses import dataclass, field
from itertools import groupby

from chlorophyll.front import flow, syntax
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.flow import Item, Label, Rung
from chlorophyll.ir import BOOL, Kind, Operand, Type
from chlorophyll.source import Span


@dataclass
class Section:
    """Some labels, and the statements up to the next label."""

    span: Span
    values: list[int] = field(default_factory=list)
    default: bool = False
    statements: list[syntax.Node] = field(default_factory=list)
    body: list[Item] = field(default_factory=list)


def dispatch(emit: Emitter, selector: Operand, type: Type, sections: list[Section], end: Label) -> list[Item]:
    """`end` is where `break` jumps to."""
    rungs: list[Rung] = []
    otherwise: list[Item] = []
    for run in _runs(sections):
        body = flow.region(run[0].span, end, _enter(emit, selector, type, run))
        if any(section.default for section in run):
            otherwise = body
        else:
            emit.span = run[0].span
            chosen = _is_among(emit, selector, type, [value for section in run for value in section.values])
            rungs.append(Rung(run[0].span, [*emit.take()], chosen, body))
    return flow.ladder(rungs, otherwise)


def _runs(sections: list[Section]) -> list[list[Section]]:
    runs: list[list[Section]] = []
    for section in sections:
        if runs and flow.falls(runs[-1][-1].body):
            runs[-1].append(section)
        else:
            runs.append([section])
    return runs


def _enter(emit: Emitter, selector: Operand, type: Type, run: list[Section]) -> list[Item]:
    """The code of a run, for a selector that is known to pick one of its sections."""
    default = next((index for index, section in enumerate(run) if section.default), len(run) - 1)
    entered: Operand = 0
    parts: list[list[Item]] = []
    for index, section in enumerate(run[:-1]):
        emit.span = section.span
        if index == default:
            later = [value for other in run[index + 1 :] for value in other.values]
            entered = emit.compute(Kind.EQ, _is_among(emit, selector, type, later), 0, type=BOOL)
        else:
            entered = _either(emit, entered, _is_among(emit, selector, type, section.values))
        parts.append(flow.branch(section.span, entered, section.body, []))
    body = flow.sequence([[*emit.take()], *parts, run[-1].body])
    return flow.unbroken(run[0].span, body) if len(parts) > 1 else body


def _is_among(emit: Emitter, selector: Operand, type: Type, values: list[int]) -> Operand:
    found: Operand = 0
    for _, group in groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0]):
        consecutive = [value for _, value in group]
        if len(consecutive) > 2:
            offset = emit.compute(Kind.SUB, selector, consecutive[0], type=Type(type.bits, signed=False))
            found = _either(emit, found, emit.compute(Kind.LE, offset, len(consecutive) - 1, type=BOOL))
        else:
            for value in consecutive:
                found = _either(emit, found, emit.compute(Kind.EQ, selector, value, type=BOOL))
    return found


def _either(emit: Emitter, x: Operand, y: Operand) -> Operand:
    return y if x == 0 else emit.compute(Kind.OR, x, y, type=BOOL)
