"""Runs an image. Importing this module imports Numba.

The compiled scheduler is called for one stretch of simulated time after another. Between stretches
Python collects the output, checks the limits and faults, and can be interrupted.
"""

from collections.abc import Sequence

import numpy as np

from simulator.engine.boot import boot
from simulator.engine.readout import describe_fault, read_result
from simulator.engine.scheduler import advance
from simulator.engine.state import NEVER, TIMES, Array, Machine, Status
from simulator.image import Image
from simulator.isa import signed
from simulator.limits import MAX_OUTPUT, MAX_STEPS
from simulator.result import Result, RunFault
from simulator.rom import Rom
from simulator.stall import find_stall

SHORTEST_STRETCH, LONGEST_STRETCH = 64, 1 << 16  # in times of the fastest opcode on the fastest core


def simulate(
    image: Image,
    words: Sequence[int] = (),
    *,
    seed: int | None = None,
    rom: Rom | None = None,
    max_steps: int = MAX_STEPS,
) -> Result:
    """Runs until every core is asleep, or raises RunFault.

    What the image leaves unset is zero. With a seed it is junk instead, and each core runs at its
    own speed, between half and twice the typical one.
    """
    machine = boot(image, words, rom, seed, output_room=LONGEST_STRETCH + 1)
    output, output_clock = _run(machine, image, max_steps)
    result = read_result(machine, image, output, output_clock)
    if fault := _find_fault(machine, image, result, max_steps):
        raise RunFault(fault, result)
    return result


def _run(machine: Machine, image: Image, max_steps: int) -> tuple[list[int], int]:
    """The output up to the first fault, and when its last word was offered."""
    cores, stretches = machine.cores, [np.zeros((2, 0), np.int64)]
    fastest = min(getattr(image.chip.timing, name) for name in TIMES) * int(cores["pace"].min(initial=NEVER))
    steps = written = 0
    while steps <= max_steps and written <= MAX_OUTPUT:
        now = int(cores["clock"][cores["status"] < Status.ASLEEP.value].min(initial=NEVER))
        if now == NEVER or now > _fault_clocks(cores).min():
            break
        # Stretches shrink near the step limit, so that a run passes it only a little.
        stretch = min(max((max_steps - steps) // len(cores), SHORTEST_STRETCH), LONGEST_STRETCH)
        advance(machine, now + stretch * fastest)
        count = int(machine.host["written"][0])
        if count:
            stretches.append(np.stack([machine.output[:count], machine.output_clocks[:count]]))
        steps, written = int(cores["steps"].sum()), written + count
    output, clocks = np.concatenate(stretches, axis=1)
    in_time = clocks <= _fault_clocks(cores).min(initial=NEVER)
    signed_output: Array = signed(output[in_time])
    return signed_output.tolist(), int(clocks[in_time].max(initial=0))


def _fault_clocks(cores: Array) -> Array:
    return np.where(cores["status"] > Status.ASLEEP.value, cores["clock"], NEVER)


def _find_fault(machine: Machine, image: Image, result: Result, max_steps: int) -> str | None:
    clocks = _fault_clocks(machine.cores)
    if clocks.min(initial=NEVER) != NEVER:
        first = clocks.argmin()
        return describe_fault(machine.cores[first], list(result.nodes)[first], image)
    if result.opcodes > max_steps:
        name, core = max(result.nodes.items(), key=lambda item: item[1].opcodes)
        return (
            f"the run passed its limit of {max_steps:,} opcodes; the busiest core is {name}, now at "
            f"P={core.state.p:#05x}. If the program should run this long, raise --max-steps"
        )
    if len(result.output) > MAX_OUTPUT:
        return f"the run passed its limit of {MAX_OUTPUT:,} output words"
    return find_stall(image, result.nodes)
