"""Reads figures, states and faults out of the arrays that the inner loops work on."""

from simulator.chip import Chip
from simulator.engine.core import INSTRUCTION
from simulator.engine.state import (
    NEVER,
    TICKS_PER_NS,
    TYPICAL_PACE,
    UNPROGRAMMED,
    Array,
    Core,
    Machine,
    Status,
)
from simulator.image import Image
from simulator.isa import IO_AT_RESET, PORTS, RING, port_names
from simulator.pins import PinChange, written_changes
from simulator.result import CoreResult, Result, State, Wait
from simulator.tile.explain import explain_problem
from simulator.tile.readout import read_tiles
from simulator.tile.state import Problem


def next_clock(machine: Machine) -> int:
    """When the earliest thing happens that is still to do, or NEVER."""
    cores, change = machine.cores, machine.changes["clock"][machine.host[0]["changed"]]
    due = machine.tiles.tiles["due"].min() if machine.tiles else NEVER
    return int(cores["clock"][cores["status"] < Status.ASLEEP.value].min(initial=min(change, due)))


def last_clock(machine: Machine) -> int:
    """The latest time to which a core or a tile has come, or at which a tile is about to go on."""
    clock = machine.cores["clock"].max(initial=0)
    if machine.tiles:
        due = machine.tiles.tiles["due"]
        clock = max(clock, machine.tiles.tiles["free"].max(), due[due != NEVER].max(initial=0))
    return int(clock)


def read_result(
    machine: Machine, image: Image, output: list[int], output_clock: int, writes: Array, until: int
) -> Result:
    end_ns = min(last_clock(machine), until) / TICKS_PER_NS
    names = sorted(image.nodes)
    cores = {name: _read_core(machine.cores[index], image.chip, end_ns) for index, name in enumerate(names)}
    tiles = read_tiles(machine.tiles, image.chip.tiles, end_ns) if machine.tiles else []
    unused = len(image.chip.nodes) - len(cores)
    pj = sum(core.pj for core in cores.values()) + unused * _asleep_pj(image.chip, end_ns)
    pj += sum(tile.pj for tile in tiles)
    ns = (output_clock + image.chip.timing.port * TYPICAL_PACE) / TICKS_PER_NS if output else 0.0
    return Result(output, ns, end_ns, round(pj, 6), cores, _read_pins(image, writes), tiles=tiles)


def describe_fault(machine: Machine, index: int, image: Image) -> str:
    core = machine.cores[index]
    when = f"at {core['clock'] / TICKS_PER_NS:.1f} ns"
    if core["status"] == Status.BAD_COMMAND:
        limited = machine.tiles.tiles["problem"][core["tile"]] == Problem.TOO_MUCH_WORK
        advice = ". If it should do this much, raise --max-steps" if limited else ""
        return f"tile {core['tile']}, {when}: {explain_problem(machine.tiles, core['tile'])}{advice}"
    name, address = sorted(image.nodes)[index], int(core["address"])
    unused = [port for port, other in zip(PORTS, core["neighbours"], strict=True) if other == UNPROGRAMMED]
    idle = " and ".join(str(image.chip.neighbour(name, p)) for p in port_names(address) if p in unused)
    cause = {
        Status.UNSETTLED: "runs `+` or `+*` before the carry has settled; put `.` in front of it",
        Status.EXTENDED_MULTIPLY: "runs `+*` in extended arithmetic mode, where its result is not defined",
        Status.READS_ROM: f"reads ROM address {address:#05x}; give this node's ROM with --rom FILE",
        Status.WRITES_ROM: f"writes to ROM address {address:#05x}",
        Status.NO_SUCH_ADDRESS: f"uses address {address:#05x}, which is neither a port nor `io`",
        Status.WRITES_UNPROGRAMMED: f"writes to unprogrammed core {idle}, which would run the word as code",
        Status.TWO_WRITERS: "reads several ports while more than one neighbour is writing",
        Status.RUNS_JUNK: "is woken by its pin while it executes that port, and would run junk as code",
    }[Status(core["status"])]
    place = (
        f"word {core['origin']:#05x} slot {core['slot']}" if core["code"] else f"fetching {core['p']:#05x}"
    )
    return f"core {name}, {place}, {when}: {cause}"


def _read_pins(image: Image, writes: Array) -> list[PinChange]:
    """The image's own settings of `io` count as writes at time 0."""
    names = sorted(image.nodes)
    presets = [
        (0, i, IO_AT_RESET, io) for i, name in enumerate(names) if (io := image.nodes[name].io) is not None
    ]
    roles = [image.chip.role(name) for name in names]
    return [
        change
        for clock, index, old, new in presets + writes.tolist()
        for change in written_changes(clock / TICKS_PER_NS, names[index], roles[index], old, new)
    ]


def _read_wait(core: Core) -> Wait | None:
    if int(core["status"]) != Status.ASLEEP:
        return None
    on_pin = core["ports"] & core["wake_port"] and core["writing"] == core["wakes_writing"]
    for_pin = bool(on_pin and core["access"] != INSTRUCTION)
    return Wait(port_names(int(core["address"])), bool(core["writing"]), for_pin)


def _asleep_pj(chip: Chip, ns: float) -> float:
    return max(ns, 0) * chip.power.asleep_nw / 1e6


def _read_core(core: Core, chip: Chip, end_ns: float) -> CoreResult:
    opcodes, unexts = int(core["steps"] + core["slot"]), int(core["unexts"])
    busy_ns = (opcodes * chip.timing.alu + int(core["extra"])) / 1000
    pj = (busy_ns - unexts * chip.timing.unext / 1000) * chip.power.running_mw + unexts * chip.power.unext_pj
    pj += _asleep_pj(chip, end_ns - busy_ns)
    state = State(
        **{name: int(core[name]) for name in ("t", "s", "r", "a", "b", "p", "io", "carry")},
        data_stack=_unwind(core["data"].tolist(), int(core["data_top"])),
        return_stack=_unwind(core["returns"].tolist(), int(core["return_top"])),
        ram=core["ram"].tolist(),
    )
    return CoreResult(opcodes, busy_ns, round(pj, 6), state, _read_wait(core))


def _unwind(ring: list[int], top: int) -> list[int]:
    return ring[top % RING :] + ring[: top % RING]
