"""The scheduler's loop again, with breakpoints, a log of events and an exact horizon.

When it returns, every opcode that begins before the horizon has run, and none that begins later. So a
core runs at full speed only while the horizon is further than a quantum can take it, and then goes an
opcode at a time. The exception is an empty delay loop, which may be skipped up to `reach`; a later
call with a smaller `reach` takes those turns back.

Cores run ahead of each other, so a breakpoint cannot just stop the loop. It is noted, and the driver
runs the stretch again with that time as the horizon.
"""

from pathlib import Path

from simulator.debug.probe import STEPPED, Event, Probe, Step
from simulator.engine.core import (
    FETCH,
    INSTRUCTION,
    STOP,
    act,
    begin_word,
    leave_memory,
    load,
    skip_delay,
    stop,
)
from simulator.engine.plan import END, SLOT_SHIFT, UNSETTLED
from simulator.engine.scheduler import SOURCES, begin_stretch, end_stretch, next_core, serve_at_once
from simulator.engine.state import NO_CORE, NO_HOME, Array, Core, Ledger, Machine, Status
from simulator.engine.tally import charge
from simulator.engine.tile_ports import deliver
from simulator.isa import B_MASK, PORT_BIT, RAM_WORDS, ROM_BIT, Opcode
from simulator.jit import cached, inline

SLOTS = 4


@inline
def plain_address(address: int) -> int:
    """Without P9, and with the mirrors of RAM and ROM folded onto them."""
    return address & B_MASK if address & PORT_BIT else address & (ROM_BIT | RAM_WORDS - 1)


@inline
def home_at(tracks: Array, index: int, address: int) -> int:
    """Of the word that a core has fetched from an address; see `engine/tally.py`."""
    if not address & (PORT_BIT | ROM_BIT):
        return index * RAM_WORDS + (address & RAM_WORDS - 1)
    return tracks[index].home if address & PORT_BIT else NO_HOME


@inline
def next_opcode(core: Core) -> int:
    """In a word that has begun. A plan leaves out `.`, and has UNSETTLED for an opcode that faults."""
    action, slot = core.code & (1 << SLOT_SHIFT) - 1, core.code >> SLOT_SHIFT & 3
    return Opcode.NOP.value if action == END or slot > core.slot else action


@inline
def log(probe: Probe, core: Core, index: int, kind: Event, address: int, opcode: int, home: int) -> None:
    state = probe.state[0]
    event = probe.events[min(state.events, len(probe.events) - 1)]
    event.clock, event.core, event.kind, event.home = core.clock, index, kind.value, home
    event.address, event.slot, event.opcode = address, core.slot, opcode
    event.t, event.s, event.r = core.passed if kind == Event.SERVED else core.t, core.s, core.r
    state.events += 1


@inline
def note_hit(probe: Probe, core: Core, index: int, number: int) -> None:
    state = probe.state[0]
    is_new = core.clock + (index > state.stop_core) > state.stop_clock
    if is_new and core.clock < state.hit_clock + (index < state.hit_core):
        state.hit_clock, state.hit_core, state.hit = core.clock, index, number


@inline
def look_at_word(probe: Probe, core: Core, index: int, address: int, home: int, previous: int) -> None:
    """A core enters a line when it comes from another, or jumps back within it."""
    watch, line = probe.watches[index], probe.lines[home]
    enters = line != 0 and (line != probe.lines[previous] or home <= previous)
    if probe.on_address[index, plain_address(address)]:
        note_hit(probe, core, index, probe.on_address[index, plain_address(address)])
    elif enters and probe.on_line[index, line]:
        note_hit(probe, core, index, probe.on_line[index, line])
    elif watch.step and (enters or watch.step != Step.LINE) and core.clock > watch.step_from:
        note_hit(probe, core, index, STEPPED)


@inline
def look(probe: Probe, ledger: Ledger, core: Core, index: int) -> None:
    """Sees the end of a core's last access, and the start of its next word."""
    watch = probe.watches[index]
    if watch.asked:
        watch.asked = False
        if watch.traces_ports:
            log(probe, core, index, Event.SERVED, core.address, core.writing, NO_HOME)
        if core.access == INSTRUCTION:
            look_at_word(
                probe, core, index, core.origin, home_at(ledger.tracks, index, core.origin), watch.previous
            )
    elif core.code == FETCH and load(core, core.p) >= 0:
        previous = home_at(ledger.tracks, index, core.origin) if core.steps else NO_HOME
        look_at_word(probe, core, index, core.p, home_at(ledger.tracks, index, core.p), previous)


@inline
def fetch(core: Core, plans: Array) -> int:
    word = load(core, core.p)
    return leave_memory(core, INSTRUCTION, core.p, 0, FETCH) if word < 0 else begin_word(core, plans, word)


@inline
def run_one(probe: Probe, ledger: Ledger, core: Core, index: int, plans: Array) -> None:
    """Runs one opcode, with the fetch of the next word if it is the last."""
    watch = probe.watches[index]
    if core.code == FETCH:
        code = fetch(core, plans)
        if code == STOP:
            return
        core.code = code
    if core.slot < SLOTS:
        opcode = next_opcode(core)
        if watch.step == Step.OPCODE and core.clock > watch.step_from:
            note_hit(probe, core, index, STEPPED)
        if watch.traces_opcodes and opcode != UNSETTLED:
            log(
                probe,
                core,
                index,
                Event.OPCODE,
                core.origin,
                opcode,
                home_at(ledger.tracks, index, core.origin),
            )
        code = core.code if opcode == Opcode.NOP else act(core, core.code, 0)
        if code != STOP:
            stop(core, Status.READY, 0 if code == FETCH else core.slot + 1, code)
    if core.slot == SLOTS:
        stop(core, Status.READY, 0, act(core, core.code, 0))


@inline
def run_to_mark(core: Core, plans: Array, quantum: int, marks: int) -> None:
    """As `run_core`, but it also pauses before a marked word, unless that is its first."""
    code, pause = core.code if core.code != FETCH else fetch(core, plans), core.steps + quantum
    while True:
        while code > FETCH:
            code = act(core, code, pause)
        if code == STOP:
            return
        if core.steps >= pause or marks >> (core.p & RAM_WORDS - 1) & 1:
            stop(core, Status.READY, 0, FETCH)
            return
        code = fetch(core, plans)


@inline
def take_back_turns(core: Core, watch: Core, reach: int) -> None:
    if core.clock == watch.skipped_to and core.clock > reach:
        turn = core.unext_ps * core.pace
        turns = min(watch.skipped, (core.clock - reach) // turn)
        core.r, core.steps, core.unexts = core.r + turns, core.steps - turns, core.unexts - turns
        core.extra -= turns * (core.unext_ps - core.alu_ps)
        core.clock -= turns * turn
        watch.skipped, watch.skipped_to = watch.skipped - turns, core.clock


@inline
def run_watched(machine: Machine, ledger: Ledger, probe: Probe, index: int, horizon: int, reach: int) -> None:
    core, watch, state = machine.cores[index], probe.watches[index], probe.state[0]
    look(probe, ledger, core, index)
    by_opcode, count = watch.traces_opcodes or watch.step == Step.OPCODE, core.r
    if not by_opcode:
        skip_delay(core, reach)
    if core.r != count:
        watch.skipped, watch.skipped_to = count - core.r, core.clock
    elif by_opcode or core.clock + state.margin >= horizon:
        run_one(probe, ledger, core, index, machine.plans)
    else:
        run_to_mark(core, machine.plans, state.quantum, watch.marks)
    if core.status == Status.ASKING:
        watch.asked, watch.previous = (
            True,
            home_at(ledger.tracks, index, core.origin) if core.steps else NO_HOME,
        )
        if watch.traces_ports:
            log(probe, core, index, Event.ASKS, core.address, core.writing, NO_HOME)
    charge(ledger, machine.cores, index)


@cached(*SOURCES, Path(__file__).with_name("probe.py"))
def advance_watched(machine: Machine, ledger: Ledger, probe: Probe, horizon: int, reach: int) -> None:
    """Stops short, in a state that is of no use, once it knows the first hit or its log is full."""
    state = probe.state[0]
    for index in range(len(probe.watches)):
        take_back_turns(machine.cores[index], probe.watches[index], reach)
    begin_stretch(machine, horizon)
    while state.events <= len(probe.events):
        index = next_core(machine, ledger, horizon)
        if index == NO_CORE:
            break
        core = machine.cores[index]
        while core.status == Status.READY and core.clock < horizon and state.events <= len(probe.events):
            if index < len(probe.watches):
                run_watched(machine, ledger, probe, index, horizon, reach)
                horizon = min(horizon, state.hit_clock + 1)
            elif deliver(machine, machine.tiles, ledger, index, horizon):  # a tile's port
                continue
            else:
                core.status = Status.ASKING.value
            if core.status == Status.ASKING:
                serve_at_once(machine, ledger, index)
    end_stretch(machine, ledger)
