"""Runs all cores up to a time, and carries words between them.

The result is as if every access to a port or `io` were served in the order of (clock, node). Yet
most need no order. When each of two neighbours names just their shared port, nothing else can come
between them: the transfer starts at the later of their clocks, whichever was simulated first. So a
core runs until it blocks, on a clock of its own.

What a multiport access or a read of `io` sees does depend on who is waiting at that moment. Such an
access, and any that meets a sleeping multiport access, waits in `turns`. The earliest there is
served only when no core can run, so that nothing earlier is still to come, and it takes no notice
of neighbours that fell asleep at a later time. A wait for a pin takes a turn too, and the user's
changes to pins are made between the turns, in time order. A tile's ports count as cores.
"""

from pathlib import Path

from simulator.engine.core import INSTRUCTION, QUANTUM, resume, run_core, skip_delay
from simulator.engine.pads import drive_from_inside, drive_from_outside, is_woken, rouse, settle, show_levels
from simulator.engine.state import (
    FIRST_PORT,
    NO_CORE,
    NO_PAD,
    NO_TILE,
    UNPROGRAMMED,
    Array,
    Core,
    Ledger,
    Machine,
    Status,
)
from simulator.engine.tally import charge, hand_over
from simulator.engine.tile_ports import deliver, resume_tiles
from simulator.engine.turns import make_ready, set_turn, take_turn
from simulator.isa import IO, NO_PORTS, WAKE_PIN
from simulator.jit import cached, inline
from simulator.tile import units

ALL_PORTS = 0xF0
IO_ECHO = 0x201FF  # bits of `io` that read as the inverse of what was written, unless a pin is there
FIRST_STATUS_BIT = 1 << 16  # then two bits a port: no reader is waiting; a writer is waiting

_ENGINE = Path(__file__).parent
SOURCES = (  # all that goes into the compiled code
    *(_ENGINE / f"{name}.py" for name in ("core", "pads", "plan", "state", "tally", "tile_ports", "turns")),
    Path(__file__),
    *(_ENGINE.with_name(f"{name}.py") for name in ("isa", "jit", "meaning")),
    *units.SOURCES,
)


@inline
def sleeper(cores: Array, core: Core, port: int, writing: int) -> int:
    """The neighbour across a port, if it is asleep writing (or reading) there."""
    index = core.neighbours[port]
    if index < 0:
        return NO_CORE
    other = cores[index]
    found = other.status == Status.ASLEEP and other.ports & FIRST_PORT >> port and other.writing == writing
    return index if found else NO_CORE


@inline
def came_first(cores: Array, first: int, second: int) -> bool:
    return first != NO_CORE and cores[first].clock < cores[second].clock + (first < second)


@inline
def use_stream(machine: Machine, core: Core) -> int:
    """The word that a core takes from the host or gives to it, or -1 if it does neither."""
    host = machine.host[0]
    if core.writing and core.ports & core.output_port:
        machine.output[host.written], machine.output_clocks[host.written] = core.t, core.clock
        host.written += 1
        return core.t
    if not core.writing and core.ports & core.input_port and host.read < len(machine.input):
        host.read += 1
        return machine.input[host.read - 1]
    return -1


@inline
def serve_at_once(machine: Machine, ledger: Ledger | None, index: int) -> None:
    """Serves a new access if order cannot matter, or else gives it a turn."""
    cores, core = machine.cores, machine.cores[index]
    ports = core.ports = core.address ^ NO_PORTS
    if ports & (~ALL_PORTS | core.wake_port) or ports & ports - 1 or not ports:
        set_turn(machine.turns, index, core.clock)
        return
    port = (ports < FIRST_PORT) + (ports < FIRST_PORT >> 1) + (ports < FIRST_PORT >> 2)
    partner = sleeper(cores, core, port, 1 - core.writing)
    if partner != NO_CORE and cores[partner].ports == ports:
        other = cores[partner]
        word, now = core.t if core.writing else other.t, max(core.clock, other.clock)
        if ledger is not None:
            hand_over(ledger, cores, index, partner)
        resume(other, machine.plans, word, now, other.port_ps)
        make_ready(cores, machine.host[0], partner)
    elif partner != NO_CORE or (core.writing and core.neighbours[port] == UNPROGRAMMED):
        set_turn(machine.turns, index, core.clock)
        return
    else:
        word, now = use_stream(machine, core), core.clock
        if word < 0:
            core.status = Status.ASLEEP.value
            return
    resume(core, machine.plans, word, now, core.port_ps)


@inline
def follow_pad(machine: Machine, changed: int, now: int) -> None:
    """Brings a pad's levels up to date, and gives a turn to each core that they wake."""
    pad = machine.pads[changed]
    before = pad.levels
    settle(pad)
    if (before ^ pad.levels) >> WAKE_PIN & 1:
        for index in range(len(machine.cores)):
            if machine.cores[index].pad == changed and rouse(machine, machine.cores[index], now):
                set_turn(machine.turns, index, now)


@inline
def use_io(machine: Machine, index: int) -> int:
    cores, core = machine.cores, machine.cores[index]
    if core.writing:
        changed = drive_from_inside(machine, index)
        if changed != NO_PAD:
            follow_pad(machine, changed, core.clock)
        core.io = core.t
        return core.t
    word = show_levels(machine, core, ~core.io & IO_ECHO)
    for port in range(4):
        if not came_first(cores, sleeper(cores, core, port, 0), index):
            word |= FIRST_STATUS_BIT >> 2 * port
        if came_first(cores, sleeper(cores, core, port, 1), index):
            word |= FIRST_STATUS_BIT >> 2 * port + 1
    return word


@inline
def use_pin(machine: Machine, core: Core) -> int:
    """Ends an access that no neighbour answers: with junk if the pin does, or else with -1."""
    if not is_woken(machine, core):
        core.status = Status.ASLEEP.value
    elif core.access == INSTRUCTION:
        core.status = Status.RUNS_JUNK.value
    else:
        return core.junk
    return -1


@inline
def use_ports(machine: Machine, ledger: Ledger | None, index: int) -> int:
    """The word that passes, or -1 if the core falls asleep or faults instead."""
    cores, core = machine.cores, machine.cores[index]
    if core.ports & ~ALL_PORTS or not core.ports:
        core.status = Status.NO_SUCH_ADDRESS.value
        return -1
    for port in range(4):
        if core.writing and core.ports & FIRST_PORT >> port and core.neighbours[port] == UNPROGRAMMED:
            core.status = Status.WRITES_UNPROGRAMMED.value
            return -1
    word = use_stream(machine, core)
    if word >= 0:
        return word
    for port in range(4):
        partner = sleeper(cores, core, port, 1 - core.writing) if core.ports & FIRST_PORT >> port else NO_CORE
        if came_first(cores, partner, index):
            if word >= 0 and not core.writing:
                core.status = Status.TWO_WRITERS.value
                return -1
            word = core.t if core.writing else cores[partner].t
            if ledger is not None:
                hand_over(ledger, cores, index, partner)
            resume(cores[partner], machine.plans, word, core.clock, core.port_ps)
            make_ready(cores, machine.host[0], partner)
        elif partner != NO_CORE:  # it ran ahead, and has in truth still to arrive
            cores[partner].status = Status.ASKING.value
            set_turn(machine.turns, partner, cores[partner].clock)
    return word if word >= 0 else use_pin(machine, core)


@inline
def begin_stretch(machine: Machine, horizon: int) -> None:
    cores, host = machine.cores, machine.host[0]
    host.first_ready, host.written, host.logged = NO_CORE, 0, 0
    for index in range(len(cores)):
        if cores[index].status == Status.READY:
            make_ready(cores, host, index)
    resume_tiles(machine, machine.tiles, horizon)


@inline
def next_core(machine: Machine, ledger: Ledger | None, horizon: int) -> int:
    """Takes a ready core off the list, making pin changes and serving turns until there is one.

    NO_CORE ends the stretch: nothing more is due before `horizon`, or the log of writes is full.
    """
    cores, host = machine.cores, machine.host[0]
    while host.first_ready == NO_CORE:
        change = machine.changes[host.changed].clock
        if min(change, machine.turns[1]) >= horizon or host.logged == len(machine.writes):
            return NO_CORE
        if change <= machine.turns[1]:
            follow_pad(machine, drive_from_outside(machine), change)
            continue
        index = take_turn(machine.turns)
        core = cores[index]
        word = use_io(machine, index) if core.address == IO else use_ports(machine, ledger, index)
        if word >= 0:
            resume(core, machine.plans, word, core.clock, core.io_ps if core.address == IO else core.port_ps)
            return index
    index = host.first_ready
    host.first_ready = cores[index].next_ready
    return index


@inline
def run_step(machine: Machine, ledger: Ledger | None, index: int, quantum: int, horizon: int) -> None:
    """Runs a ready core for about `quantum` opcodes, or up to and through an access."""
    core = machine.cores[index]
    if deliver(machine, machine.tiles, ledger, index, horizon):
        return
    if core.tile != NO_TILE:
        core.status = Status.ASKING.value
    else:
        run_core(core, machine.plans, quantum)
        if ledger is not None:
            charge(ledger, machine.cores, index)
    if core.status == Status.ASKING:
        serve_at_once(machine, ledger, index)


@inline
def end_stretch(machine: Machine, ledger: Ledger | None) -> None:
    if ledger is not None:
        for index in range(len(machine.cores)):
            if machine.cores[index].tile == NO_TILE:
                charge(ledger, machine.cores, index)


@cached(*SOURCES)
def advance(machine: Machine, ledger: Ledger | None, horizon: int, reach: int) -> None:
    """Runs until every core is asleep, has faulted, or has a clock that has reached `horizon`.

    It returns sooner if the log of writes is full. A core in a delay loop may go on to `reach`.
    Numba compiles it apart for a `ledger` or `machine.tiles` of None, and drops the tests of those,
    so only a profile or a tile pays.
    """
    begin_stretch(machine, horizon)
    while True:
        index = next_core(machine, ledger, horizon)
        if index == NO_CORE:
            break
        core = machine.cores[index]
        while core.status == Status.READY and core.clock < horizon:
            run_step(machine, ledger, index, QUANTUM if ledger is None else 1, horizon)
            if core.status == Status.READY:
                skip_delay(core, reach)
    end_stretch(machine, ledger)
