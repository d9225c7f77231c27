"""Reads and checks a task: code, its inputs and outputs, and what may be assumed."""

import pkgutil
from typing import Any

from chlorophyll.superopt.isa import Isa, Reading
from chlorophyll.superopt.machine import LONGEST, MOST_BITS, MOST_CELLS, Fact, Machine
from simulator import fields
from simulator.errors import Fault

BUILT_IN = {"f18a": "chlorophyll.f18a.syntax:ISA", "rv32im": "chlorophyll.rv32im:ISA"}
MOST_VALUES = 8  # inputs, or outputs


def read_task(settings: dict[str, Any], place: str, cost: str | None = None) -> Reading:
    """`settings` are those of a task file."""
    fields.table(settings, place, ("isa", "code", "inputs", "outputs"), ("max_input", "assume"))
    isa, code = _find_isa(settings["isa"], f"{place}: isa"), settings["code"]
    if not isinstance(code, str):
        fields.refuse(code, f"{place}: code", "text")
    inputs, outputs = (
        fields.integer(settings[key], f"{place}: {key}", 0, MOST_VALUES) for key in ("inputs", "outputs")
    )
    try:
        reading = isa.read(code, inputs, outputs, fields.choice(cost or isa.costs[0], "--cost", isa.costs))
    except ValueError as error:
        raise Fault(f"{place}: code: {error}") from None
    _check_machine(reading.machine, f"{place}: isa")
    if len(reading.fragment.code) > LONGEST:
        raise Fault(f"{place}: code: has {len(reading.fragment.code)} instructions; the limit is {LONGEST}")
    facts = reading.fragment.facts + _facts(settings, place, reading)
    return reading._replace(fragment=reading.fragment._replace(facts=facts))


def _find_isa(name: object, place: str) -> Isa:
    wanted = f"{', '.join(BUILT_IN)}, or the module:name of an Isa"
    if not isinstance(name, str) or name not in BUILT_IN and ":" not in name:
        fields.refuse(name, place, wanted)
    try:
        isa = pkgutil.resolve_name(BUILT_IN.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise Fault(f"{place}: {error}") from None
    if not isinstance(isa, Isa):
        fields.refuse(name, place, wanted)
    return isa


def _check_machine(machine: Machine, place: str) -> None:
    if machine.bits > MOST_BITS or machine.cells > MOST_CELLS:
        raise Fault(f"{place}: a machine has at most {MOST_CELLS} cells of at most {MOST_BITS} bits")
    if any(len(row) != len(machine.operations) or min(row)[0] < 1 for row in machine.costs):
        raise Fault(f"{place}: every operation needs a cost of at least 1 in every phase")


def _facts(settings: dict[str, Any], place: str, reading: Reading) -> tuple[Fact, ...]:
    """What `assume` says of an input takes the place of `max_input`."""
    mask, facts = reading.machine.mask, {}
    if "max_input" in settings:
        most = fields.integer(settings["max_input"], f"{place}: max_input", 0, mask)
        facts = {cell: Fact(cell, 0, most) for cell in reading.inputs}
    for name, value in fields.table(
        settings.get("assume", {}), f"{place}: assume", (), reading.cells
    ).items():
        here, ends = f"{place}: assume.{name}", value if isinstance(value, list) else [value, value]
        if len(ends) != 2:
            fields.refuse(value, here, "a word, or [least, greatest]")
        low = fields.integer(ends[0], here, ~(mask >> 1), mask)
        high = fields.integer(ends[1], here, low, min(low + mask, mask))
        facts[reading.cells[name]] = Fact(reading.cells[name], low & mask, high & mask)
    return tuple(facts.values())
