"""Runs an image. Importing this module imports Numba.

The compiled scheduler is called for one stretch of simulated time after another. Between stretches
Python collects the output, checks the limits and faults, and can be interrupted.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simulator.board.protocol import uses_line
from simulator.engine.boot import boot, open_ledger
from simulator.engine.readout import describe_fault, last_clock, next_clock, read_result
from simulator.engine.scheduler import advance
from simulator.engine.state import NEVER, TIMES, Array, Ledger, Machine, Status, ticks
from simulator.engine.timeline import Recorder
from simulator.engine.totals import read_profile
from simulator.image import Image
from simulator.isa import signed
from simulator.limits import MAX_LOGGED_COMMANDS, MAX_OUTPUT, MAX_PIN_WRITES, MAX_STEPS
from simulator.pins import PinChange
from simulator.result import Result, RunFault
from simulator.rom import Rom
from simulator.stall import find_stall

SHORTEST_STRETCH, LONGEST_STRETCH = 64, 1 << 16  # in times of the fastest opcode on the fastest core

# Takes the place of `advance`. It returns NEVER, or a clock at which to end the run.
Drive = Callable[[Machine, Ledger | None, int, int], int]


def simulate(
    image: Image,
    words: Sequence[int] = (),
    *,
    pins: Sequence[PinChange] = (),
    until_ns: float | None = None,
    seed: int | None = None,
    rom: Rom | None = None,
    max_steps: int | None = None,
    profile: bool = False,
    drive: Drive | None = None,
) -> Result:
    """Runs until every core is asleep and `pins` are all played, or until `until_ns`, or raises RunFault.

    What the image leaves unset is zero. With a seed it is junk instead, and each core runs at its
    own speed, between half and twice the typical one. Without `max_steps`, the limit is MAX_STEPS
    unless `until_ns` already bounds the run; a tile keeps that limit even so, since it computes a
    command in one go. With `profile`, the result says where the time went.
    """
    if uses_line(image):
        from simulator.board.run import simulate_board  # which calls this function for the reset chip

        options: dict[str, Any] = {
            "until_ns": until_ns,
            "seed": seed,
            "max_steps": max_steps,
            "profile": profile,
        }
        return simulate_board(image, words, pins=pins, rom=rom, drive=drive, **options)
    logged = MAX_LOGGED_COMMANDS if profile else 0
    machine = boot(image, words, pins, rom, seed, LONGEST_STRETCH + 1, max_steps or MAX_STEPS, logged)
    ledger = open_ledger(len(machine.cores)) if profile else None
    recorder = Recorder(machine, image) if profile else None
    until = NEVER if until_ns is None else ticks(until_ns)
    if max_steps is None:
        max_steps = MAX_STEPS if until_ns is None else NEVER
    sent, writes, until = _run(machine, ledger, recorder, drive, image, until, max_steps)
    last = min(_fault_clocks(machine.cores, until).min(initial=NEVER), until - 1)
    output, clocks = sent[:, sent[1] <= last]
    signed_output: Array = signed(output)
    writes = writes[writes["clock"] <= last]
    result = read_result(machine, image, signed_output.tolist(), int(clocks.max(initial=0)), writes, until)
    if ledger and recorder:
        report = read_profile(machine, ledger, image, result, recorder.busy_units())
        result = replace(result, profile=report, timeline=recorder.timeline(ticks(result.end_ns)))
    if fault := _find_fault(machine, image, result, until, max_steps, len(writes)):
        raise RunFault(fault, result)
    return result


def _run(
    machine: Machine,
    ledger: Ledger | None,
    recorder: Recorder | None,
    drive: Drive | None,
    image: Image,
    until: int,
    max_steps: int,
) -> tuple[Array, Array, int]:
    """The output words above the clocks at which they were offered, the writes to pins, and `until`."""
    cores, host = machine.cores, machine.host[0]
    sent, writes = [np.zeros((2, 0), np.int64)], [machine.writes[:0]]
    fastest = min(getattr(image.chip.timing, name) for name in TIMES) * int(cores["pace"].min(initial=NEVER))
    steps = written = logged = 0
    while steps <= max_steps and written <= MAX_OUTPUT and logged <= MAX_PIN_WRITES:
        now = next_clock(machine)
        if now >= until or now > _fault_clocks(cores, until).min():
            break
        # Stretches shrink near the step limit, so that a run passes it only a little.
        reach = min(now + max((max_steps - steps) // len(cores), SHORTEST_STRETCH) * fastest, until)
        if recorder:
            reach = min(reach, recorder.sample_until(now))
        horizon = min(now + LONGEST_STRETCH * fastest, reach)
        if drive:
            until = min(until, drive(machine, ledger, horizon, reach))
        else:
            advance(machine, ledger, horizon, reach)
        if count := int(host["written"]):
            sent.append(np.stack([machine.output[:count], machine.output_clocks[:count]]))
        if host["logged"]:
            writes.append(machine.writes[: host["logged"]].copy())
        steps, written, logged = int(cores["steps"].sum()), written + count, logged + int(host["logged"])
    return np.concatenate(sent, axis=1), np.concatenate(writes), until


def _fault_clocks(cores: Array, until: int) -> Array:
    """A core that ran ahead to a fault after the end of the run has none."""
    faulty = (cores["status"] > Status.ASLEEP.value) & (cores["clock"] < until)
    return np.where(faulty, cores["clock"], NEVER)


def _find_fault(
    machine: Machine, image: Image, result: Result, until: int, max_steps: int, writes: int
) -> str | None:
    clocks = _fault_clocks(machine.cores, until)
    if clocks.min(initial=NEVER) != NEVER:
        return describe_fault(machine, int(clocks.argmin()), image)
    if result.opcodes > max_steps:
        name, core = max(result.nodes.items(), key=lambda item: item[1].opcodes)
        return (
            f"the run passed its limit of {max_steps:,} opcodes; the busiest core is {name}, now at "
            f"P={core.state.p:#05x}. If the program should run this long, raise --max-steps or give --until"
        )
    if len(result.output) > MAX_OUTPUT:
        return f"the run passed its limit of {MAX_OUTPUT:,} output words"
    if writes > MAX_PIN_WRITES:
        return (
            f"the run passed its limit of {MAX_PIN_WRITES:,} writes that change pins, at "
            f"{result.pins[-1].ns:,.0f} ns; stop it sooner with --until"
        )
    if last_clock(machine) >= until:
        return None
    return find_stall(image, result)
